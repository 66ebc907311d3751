"""Kernel distances between samples: estimates, tests and losses."""

from collections.abc import Callable, Mapping
from typing import Any

from jaxtyping import ScalarLike

import discrepancy_core as dc

from ._adaptive import Adaptive
from ._discrepancy import MMD
from ._fuse import Fuse
from ._kernels import (
    Custom,
    Distance,
    Gaussian,
    InverseMultiquadric,
    Kernel,
    Laplace,
    Linear,
    Polynomial,
)
from ._readouts import kid, witness

__all__ = [
    "MMD",
    "Custom",
    "Distance",
    "Gaussian",
    "InverseMultiquadric",
    "Kernel",
    "Laplace",
    "Linear",
    "Polynomial",
    "energy",
    "kid",
    "mmd",
    "mmd_adaptive",
    "mmd_fuse",
    "mmd_gan",
    "witness",
]

_WITHOUT_CRITIC = dc.Recipe(generator_rate=3e-3, betas=(0.9, 0.99), noise=None)


@dc.checked
def mmd(
    *,
    bandwidth: ScalarLike | None = None,
    kernel: Kernel | Callable[..., Any] | None = None,
    biased: bool = False,
) -> dc.Objective:
    """Squared maximum mean discrepancy, by default with a Gaussian kernel.

    Args:
        bandwidth: The Gaussian kernel's σ; by default the median distance between rows.
        kernel: Another kernel, or a function of two rows.
        biased: Whether each row is also paired with itself.
    """
    if kernel is None:
        kernel = Gaussian(bandwidth)
    elif bandwidth is not None:
        raise ValueError("Give the bandwidth to the kernel itself, as in Laplace(bandwidth=2.0).")
    kernel = kernel if isinstance(kernel, Kernel) else Custom(kernel)
    return dc.Objective(MMD(kernel, biased), recipe=_WITHOUT_CRITIC)


def energy(*, biased: bool = False) -> dc.Objective:
    """Energy distance, 2E|X-Y| - E|X-X'| - E|Y-Y'|; it has no bandwidth to choose."""
    return mmd(kernel=Distance(), biased=biased)


def mmd_fuse() -> dc.Tester:
    """The MMD-FUSE test of Biggs, Schrab and Gretton: twenty kernels, quadratic in the rows."""
    return Fuse()


def mmd_adaptive() -> dc.Tester:
    """The test to use first: nothing to tune, an exact level, and time linear in the rows."""
    return Adaptive()


@dc.checked
def mmd_gan(*, penalty: ScalarLike = 1.0, features: int = 16) -> dc.Objective:
    """MMD-GAN: a kernel distance on the features of a learned, penalised critic."""
    kernel = InverseMultiquadric(0.3) + InverseMultiquadric(1.0) + InverseMultiquadric(3.0)
    recipe = dc.Recipe(batch_size=128, critic_steps=2, features=features, noise=None)
    return dc.Objective(MMD(kernel), (dc.GradientPenalty(penalty, one_sided=True),), recipe=recipe)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    family = (mmd, energy, mmd_fuse, mmd_adaptive, mmd_gan)
    return {each.__name__.replace("_", "-"): each for each in family}
