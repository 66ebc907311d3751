"""The classic GAN and its best-known variants."""

from collections.abc import Mapping

import discrepancy_core as dc

from ._losses import Hinge, LeastSquares, Relativistic

__all__ = ["Hinge", "LeastSquares", "Relativistic", "gan", "gan_minimax", "lsgan", "rpgan", "sngan"]


def gan() -> dc.Objective:
    """The classic GAN with the non-saturating loss; its value bounds Jensen-Shannon."""
    return dc.Objective(dc.JensenShannon(loss="non-saturating"))


def gan_minimax() -> dc.Objective:
    """The classic GAN with the minimax loss; its value bounds Jensen-Shannon."""
    return dc.Objective(dc.JensenShannon(loss="minimax"))


def lsgan() -> dc.Objective:
    """Least-squares GAN; its value bounds the triangular discrimination."""
    return dc.Objective(LeastSquares())


def sngan() -> dc.Objective:
    """Hinge-loss GAN with spectral normalisation; its value bounds total variation."""
    return dc.Objective(Hinge(), (dc.SpectralNorm(),))


@dc.checked
def rpgan(*, penalty: float = 0.05, saturating: bool = False) -> dc.Objective:
    """Relativistic GAN with zero-centred penalties: slow, and best at finding every mode."""
    penalties = [dc.GradientPenalty(penalty, target=0.0, at=side) for side in ("real", "fake")]
    recipe = dc.Recipe(
        steps=40_000, critic_steps=1, generator_rate=3e-3, critic_rate=3e-3, penalty_decay=0.03
    )
    return dc.Objective(Relativistic(saturating), penalties, recipe=recipe)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"gan": gan, "gan-minimax": gan_minimax, "lsgan": lsgan, "sngan": sngan, "rpgan": rpgan}
