"""The classic GAN and its best-known variants.

Below, v is the critic's raw output, σ the logistic function, P the data and Q the generator.
"""

from collections.abc import Mapping

from jaxtyping import ScalarLike

import discrepancy_core as dc

from ._losses import Hinge, LeastSquares, Loss, Relativistic

__all__ = ["Hinge", "LeastSquares", "Relativistic", "gan", "gan_minimax", "lsgan", "rpgan", "sngan"]

# A long run in which the penalties fade: strong ones keep the early game stable, and weak ones
# let the critic resolve narrow modes at the end.
_RELATIVISTIC_RECIPE = dc.Recipe(
    steps=60_000,
    batch_size=384,
    critic_steps=1,
    generator_rate=7e-4,
    penalty_decay=0.003,
    noise=0.3,
)


def gan() -> dc.Objective:
    """The classic GAN with the non-saturating loss; its value bounds Jensen-Shannon.

    The discriminator D = σ(v) maximises E_P[log D] + E_Q[log(1 - D)]. The generator minimises
    -E_Q[log D], which keeps its gradient where D rejects every generated example.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`.

    References:
        Goodfellow et al. (2014), https://arxiv.org/abs/1406.2661
    """
    return dc.Objective(dc.JensenShannon(loss="non-saturating"))


def gan_minimax() -> dc.Objective:
    """The classic GAN with the minimax loss; its value bounds Jensen-Shannon.

    The discriminator D = σ(v) maximises E_P[log D] + E_Q[log(1 - D)], and the generator minimises
    the same. At the best D that is 2·JS(P, Q) - log 4; the value is reported on the scale of JS.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`.

    References:
        Goodfellow et al. (2014), https://arxiv.org/abs/1406.2661
    """
    return dc.Objective(dc.JensenShannon(loss="minimax"))


def lsgan() -> dc.Objective:
    """Least-squares GAN; its value bounds the triangular discrimination.

    The critic minimises E_P[(v - 1)²] + E_Q[(v + 1)²], and the generator E_Q[(v - 1)²].

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`.

    References:
        Mao et al. (2017), https://arxiv.org/abs/1611.04076
    """
    return dc.Objective(LeastSquares())


def sngan() -> dc.Objective:
    """Hinge-loss GAN with spectral normalisation; its value bounds total variation.

    The critic minimises E_P[max(0, 1 - v)] + E_Q[max(0, 1 + v)], with each layer's weights divided
    by their largest singular value. The generator minimises -E_Q[v].

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`.

    References:
        Miyato et al. (2018), https://arxiv.org/abs/1802.05957
    """
    return dc.Objective(Hinge(), (dc.SpectralNorm(),))


@dc.checked
def rpgan(*, penalty: ScalarLike = 0.05, loss: Loss = "minimax") -> dc.Objective:
    """Relativistic GAN with zero-centred penalties: slow, and best at finding every mode.

    The critic minimises -E[log σ(v(X) - v(Y))] + penalty · (E_P[‖∇v‖²] + E_Q[‖∇v‖²]), for
    independent X ~ P and Y ~ Q. The two penalties are known as R1 and R2.

    Args:
        penalty: The weight of each penalty at the first step. `fit` lets it decay.
        loss: The generator's loss. `"minimax"` negates the critic's, and `"non-saturating"` is
            the critic's with real and generated examples exchanged.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`.

    References:
        Huang et al. (2024), https://arxiv.org/abs/2501.05441
    """
    penalties = [dc.GradientPenalty(penalty, target=0.0, at=side) for side in ("real", "fake")]
    return dc.Objective(Relativistic(loss), penalties, recipe=_RELATIVISTIC_RECIPE)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"gan": gan, "gan-minimax": gan_minimax, "lsgan": lsgan, "sngan": sngan, "rpgan": rpgan}
