"""Kernel distances between samples: estimates, tests and losses."""

from collections.abc import Callable, Mapping
from typing import Any

from jaxtyping import ScalarLike

import discrepancy_core as dc

from ._discrepancy import MMD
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
    "mmd",
]

_WITHOUT_CRITIC = dc.Recipe(generator_rate=3e-3, betas=(0.9, 0.99))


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


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"mmd": mmd, "energy": energy}
