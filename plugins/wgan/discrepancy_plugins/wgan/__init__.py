"""Wasserstein GANs: the difference of means, with four ways to limit the critic's slope.

Only `wgan_certified` guarantees a slope of one, so only its estimate is a bound on W1.
"""

from collections.abc import Mapping

from jaxtyping import ScalarLike

import discrepancy_core as dc

__all__ = ["wgan", "wgan_certified", "wgan_gp", "wgan_sn"]

# The distance itself sees geometry, so it needs no blurring.
_RECIPE = dc.Recipe(critic_steps=5, noise=None)


@dc.checked
def wgan(*, clip: ScalarLike = 0.1) -> dc.Objective:
    """Wasserstein GAN with weight clipping."""
    return dc.Objective(dc.IPM(), (dc.WeightClipping(clip),), recipe=_RECIPE)


@dc.checked
def wgan_gp(*, penalty: ScalarLike = 10.0, one_sided: bool = True) -> dc.Objective:
    """Wasserstein GAN with a gradient penalty.

    Only slopes above one are penalised by default. The original two-sided penalty also punishes
    flatness, so a critic that slopes the wrong way cannot turn round.
    """
    return dc.Objective(
        dc.IPM(), (dc.GradientPenalty(penalty, one_sided=one_sided),), recipe=_RECIPE
    )


def wgan_sn() -> dc.Objective:
    """Wasserstein GAN with spectral normalisation."""
    return dc.Objective(dc.IPM(), (dc.SpectralNorm(),), recipe=_RECIPE)


def wgan_certified() -> dc.Objective:
    """A critic that is 1-Lipschitz by construction; its value is a lower bound on W1."""
    return dc.Objective(dc.IPM(), (dc.Orthonormal(),), recipe=_RECIPE)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"wgan": wgan, "wgan-gp": wgan_gp, "wgan-sn": wgan_sn, "wgan-certified": wgan_certified}
