"""The classic GAN and its best-known variants."""

from collections.abc import Mapping

from jaxtyping import ScalarLike

import discrepancy_core as dc

from ._losses import Hinge, LeastSquares, Loss, Relativistic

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
def rpgan(*, penalty: ScalarLike = 0.05, loss: Loss = "minimax") -> dc.Objective:
    """Relativistic GAN with zero-centred penalties: slow, and best at finding every mode."""
    penalties = [dc.GradientPenalty(penalty, target=0.0, at=side) for side in ("real", "fake")]
    recipe = dc.Recipe(
        steps=60_000,
        batch_size=384,
        critic_steps=1,
        generator_rate=7e-4,
        penalty_decay=0.003,
        noise=0.3,
    )
    return dc.Objective(Relativistic(loss), penalties, recipe=recipe)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"gan": gan, "gan-minimax": gan_minimax, "lsgan": lsgan, "sngan": sngan, "rpgan": rpgan}
