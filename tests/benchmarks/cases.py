"""Each side of a case prepares its data and returns the call to time.

Imports are inside the sides, so that a process holds only what its side needs.
"""

from functools import partial

import numpy as np


def pair(rows, columns, shift=0.0, dtype=np.float64, seed=0):
    x, y = np.random.default_rng(seed).standard_normal((2, rows, columns), dtype)
    y[:, 0] += shift
    return x, y


def our_test(method, permutations, *data):
    import discrepancy_core as dc

    x, y = pair(*data)
    return lambda: f"p = {dc.two_sample_test(x, y, method, permutations=permutations).p_value:.2g}"


def pted_test(rows, columns, tensors):
    import torch
    from pted import pted

    x, y = (
        torch.tensor(each, dtype=torch.float32) if tensors else each for each in pair(rows, columns)
    )
    return lambda: f"p = {pted(x, y, permutations=999, two_tailed=False, rng=0):.2g}"


def direct_fuse(rows, columns):
    from direct_fuse import p_value

    x, y = pair(rows, columns)
    return lambda: f"p = {float(p_value(x, y)):.2g}"


def power(side, rows=65_536, columns=32, shift=0.03):
    """One test a call, on new data; the note is the share of rejections so far."""
    if side == "ours":
        import discrepancy_core as dc

        def rejects(x, y):
            return dc.two_sample_test(x, y, "mmd-adaptive").p_value <= 0.05
    else:
        from goodpoints.ctt import ctt

        def rejects(x, y):
            return ctt(
                x, y, g=side, lam=(2.0 * columns) ** 0.5, null_seed=0, statistic_seed=0
            ).rejects

    pairs, found = [pair(rows, columns, shift, seed=seed) for seed in range(20)], []

    def call():
        found.extend(rejects(*each) for each in pairs)
        return f"power {np.mean(found):.2f}"

    return call


def our_fit(width, batch, steps):
    import equinox as eqx
    import jax

    import discrepancy_core as dc

    data, (first, second) = pair(5000, 2)[0], jax.random.split(jax.random.key(0))
    generator = dc.Pushforward(eqx.nn.MLP(2, 2, width, 3, key=first), 2)
    critic = eqx.nn.MLP(2, "scalar", width, 3, key=second)

    def call():
        dc.fit(
            data,
            "wgan-gp",
            generator=generator,
            critic=critic,
            steps=steps,
            batch_size=batch,
            critic_steps=5,
        )

    return call


def torch_fit(width, batch, steps):
    from torch_wgan import train

    return partial(train, pair(5000, 2)[0], width, batch, steps)


def ceiling(width, batch, steps):
    """The same number of operations as one large product after another.

    Through two square layers, a step passes 60 batches: ten for each critic update with its
    penalty, five to draw the fakes, and five for the generator's update.
    """
    import jax
    import jax.numpy as jnp

    square = jnp.ones((2048, 2048))
    products = round(steps * 60 * batch * 2 * width**2 / 2048**3)

    def call():
        for _ in range(products):
            jax.block_until_ready(square @ square)

    return call


CASES = {}
for size in ((700, 8), (700, 100), (2100, 32), (5000, 8), (5000, 100)):
    CASES["energy {} × {}".format(*size)] = {
        "ours": partial(our_test, "energy", 999, *size),
        "pted, NumPy": partial(pted_test, *size, False),
        "pted, float32 tensors": partial(pted_test, *size, True),
    }
CASES["energy 50000 × 8"] = {"ours": partial(our_test, "energy", 999, 50_000, 8)}
for rows in (500, 2000):
    CASES[f"fuse {rows} × 32"] = {
        "ours": partial(our_test, "mmd-fuse", 2000, rows, 32),
        "direct MMD-FUSE": partial(direct_fuse, rows, 32),
        "our mmd-adaptive": partial(our_test, "mmd-adaptive", 2000, rows, 32),
    }
for rows in (100_000, 1_000_000):
    CASES[f"adaptive {rows} × 32"] = {
        "ours": partial(our_test, "mmd-adaptive", 999, rows, 32, 0.02)
    }
CASES["power, 20 tests of 65536 × 32"] = {"ours": partial(power, "ours")} | {
    f"CTT, g = {g}": partial(power, g) for g in (0, 2)
}
for size in ((64, 128, 2000), (160, 192, 500), (512, 256, 100)):
    CASES["fit width {}, batch {}, {} steps".format(*size)] = {
        "ours": partial(our_fit, *size),
        "PyTorch": partial(torch_fit, *size),
        "matrix products alone": partial(ceiling, *size),
    }
