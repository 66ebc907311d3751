"""The settings that a method suggests for training."""

import equinox as eqx


class Recipe(eqx.Module):
    """Defaults for `fit`, each used only where the caller gives no choice of their own.

    Attributes:
        steps: Updates of the generator.
        batch_size: Rows a side in each update; at most 64 for images.
        critic_steps: Updates of the critic before each update of the generator.
        generator_rate: Adam's first learning rate, which decays along a cosine. Networks
            narrower than 128 start higher, by the root of the ratio.
        critic_rate: The same for the critic.
        betas: Adam's two decay rates.
        penalty_decay: Penalties shrink geometrically to this share of their weight.
        noise: Instance noise: both sides are blurred by Gaussian noise of this size, in scaled
            units, which fades to the spacing of the rows. It gives a gradient to divergences that
            see no geometry. `None` turns it off.
        width: Units in each of the three hidden layers of the default networks.
        features: Outputs of the default critic of a discrepancy that reads features.
    """

    steps: int = 2000
    batch_size: int = 256
    critic_steps: int = 3
    generator_rate: float = 1e-3
    critic_rate: float = 3e-3
    betas: tuple[float, float] = (0.0, 0.99)
    penalty_decay: float = 1.0
    noise: float | None = 1.0
    width: int = 128
    features: int = 16
