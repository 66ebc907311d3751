"""The peer of `fit`: WGAN-GP as a plain PyTorch loop with fused Adam."""

import torch
from torch import nn


def train(data, width, batch, steps, device):
    torch.set_default_device(device)

    def network(outputs):
        hidden = [
            layer for size in (2, width, width) for layer in (nn.Linear(size, width), nn.ReLU())
        ]
        return nn.Sequential(*hidden, nn.Linear(width, outputs))

    data, generator, critic = torch.tensor(data, dtype=torch.float32), network(2), network(1)
    for_generator, for_critic = (
        torch.optim.Adam(each.parameters(), 1e-4, (0.5, 0.9), fused=True)
        for each in (generator, critic)
    )
    for _ in range(steps):
        for _ in range(5):
            real, share = data[torch.randint(len(data), (batch,))], torch.rand(batch, 1)
            with torch.no_grad():
                fake = generator(torch.randn(batch, 2))
            mixed = (share * real + (1 - share) * fake).requires_grad_()
            (slope,) = torch.autograd.grad(critic(mixed).sum(), mixed, create_graph=True)
            penalty = (slope.norm(dim=1) - 1).relu().square().mean()
            for_critic.zero_grad()
            (critic(fake).mean() - critic(real).mean() + 10 * penalty).backward()
            for_critic.step()
        for_generator.zero_grad()
        (-critic(generator(torch.randn(batch, 2))).mean()).backward(
            inputs=list(generator.parameters())
        )
        for_generator.step()
    return float(generator[0].bias[0].detach())  # waits for the device
