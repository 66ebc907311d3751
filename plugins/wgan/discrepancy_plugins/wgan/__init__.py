"""Wasserstein GANs: the difference of means, with four ways to keep the critic Lipschitz.

By Kantorovich-Rubinstein duality, W1(P, Q) is the largest E_P[f] - E_Q[f] over 1-Lipschitz critics
f. Only `wgan_certified` proves its critic's Lipschitz bound, so only its estimate is a bound on W1.
"""

from collections.abc import Mapping

from jaxtyping import ScalarLike

import discrepancy_core as dc

__all__ = ["wgan", "wgan_certified", "wgan_gp", "wgan_sn"]

# Five updates of the critic for each of the generator, as in the WGAN paper. W1 has a gradient
# between disjoint supports, so it needs no instance noise.
_RECIPE = dc.Recipe(critic_steps=5, noise=None)


@dc.checked
def wgan(*, clip: ScalarLike = 0.1) -> dc.Objective:
    """Wasserstein GAN with weight clipping.

    The critic f maximises E_P[f] - E_Q[f], and each of its parameters is clipped to ±`clip` after
    every update. That bounds its Lipschitz constant by an unknown number and favours simple
    critics, so `estimate` reads well below W1.

    Args:
        clip: The largest absolute value of a parameter.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`.

    References:
        Arjovsky, Chintala and Bottou (2017), https://arxiv.org/abs/1701.07875
    """
    return dc.Objective(dc.IPM(), (dc.WeightClipping(clip),), recipe=_RECIPE)


@dc.checked
def wgan_gp(*, penalty: ScalarLike = 10.0, one_sided: bool = True) -> dc.Objective:
    """Wasserstein GAN with a gradient penalty.

    The critic f maximises E_P[f] - E_Q[f] - penalty · E[(‖∇f(x̂)‖ - 1)²], where x̂ lies between a
    real and a generated example.

    Args:
        penalty: The penalty's weight.
        one_sided: Penalise only gradient norms above one. The original two-sided penalty also
            punishes flatness, so a critic whose gradient points the wrong way cannot turn round.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`.

    References:
        Gulrajani et al. (2017), https://arxiv.org/abs/1704.00028

        Petzka, Fischer and Lukovnikov (2018), https://arxiv.org/abs/1709.08894
    """
    constraint = dc.GradientPenalty(penalty, one_sided=one_sided)
    return dc.Objective(dc.IPM(), (constraint,), recipe=_RECIPE)


def wgan_sn() -> dc.Objective:
    """Wasserstein GAN with spectral normalisation.

    The critic f maximises E_P[f] - E_Q[f], with each layer's weights W replaced by W/σ(W). The
    largest singular value σ comes from power iteration, so the Lipschitz bound is approximate.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`.

    References:
        Miyato et al. (2018), https://arxiv.org/abs/1802.05957
    """
    return dc.Objective(dc.IPM(), (dc.SpectralNorm(),), recipe=_RECIPE)


def wgan_certified() -> dc.Objective:
    """A critic that is 1-Lipschitz by construction; its value is a lower bound on W1.

    The critic f maximises E_P[f] - E_Q[f], with every singular value of every layer held at one
    or just below. The default network sorts pairs of units (`MaxMin`), which preserves the
    gradient norm where a ReLU would lose it. `estimate` also tries a linear and a radial critic,
    keeps the best on validation rows, and divides by its proven Lipschitz bound.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`.

    References:
        Anil, Lucas and Grosse (2019), https://arxiv.org/abs/1811.05381
    """
    return dc.Objective(dc.IPM(), (dc.Orthonormal(),), recipe=_RECIPE)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"wgan": wgan, "wgan-gp": wgan_gp, "wgan-sn": wgan_sn, "wgan-certified": wgan_certified}
