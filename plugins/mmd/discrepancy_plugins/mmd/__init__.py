"""Kernel distances between samples: estimates, tests and losses, and tests of independence."""

from collections.abc import Mapping

from jaxtyping import ScalarLike

import discrepancy_core as dc

from ._adaptive import Adaptive
from ._discrepancy import MMD
from ._fuse import Fuse
from ._independence import HSIC
from ._kernels import (
    Custom,
    Distance,
    Gaussian,
    InverseMultiquadric,
    Kernel,
    Laplace,
    Linear,
    Polynomial,
    RowKernel,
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
    "dcor",
    "energy",
    "hsic",
    "kid",
    "mmd",
    "mmd_adaptive",
    "mmd_fuse",
    "mmd_gan",
    "witness",
]

# With no critic there is no game to destabilise, so the generator takes momentum and larger
# steps. A kernel distance has a gradient between disjoint supports, and needs no instance noise.
_WITHOUT_CRITIC = dc.Recipe(generator_rate=3e-3, betas=(0.9, 0.99), noise=None)

# MMD-GAN sums kernels of these bandwidths, since the scale of learned features is not known.
_FEATURE_BANDWIDTHS = (0.3, 1.0, 3.0)


@dc.checked
def mmd(
    *,
    bandwidth: ScalarLike | None = None,
    kernel: Kernel | RowKernel | None = None,
    biased: bool = False,
) -> dc.Objective:
    """Squared maximum mean discrepancy, by default with a Gaussian kernel.

    MMD² = E k(X, X') + E k(Y, Y') - 2 E k(X, Y), for independent X, X' ~ P and Y, Y' ~ Q. The
    Gaussian kernel is k(x, y) = exp(-‖x - y‖²/2σ²).

    Args:
        bandwidth: The Gaussian kernel's σ; by default the median distance between rows.
        kernel: Another kernel, or a function of two rows.
        biased: Whether each row is also paired with itself. The biased value is never negative;
            the unbiased one has mean zero for equal distributions.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`.

    References:
        Gretton et al. (2012), https://jmlr.org/papers/v13/gretton12a.html
    """
    return dc.Objective(MMD(_chosen(kernel, bandwidth), biased), recipe=_WITHOUT_CRITIC)


def energy(*, biased: bool = False) -> dc.Objective:
    """Energy distance, 2E|X-Y| - E|X-X'| - E|Y-Y'|; it has no bandwidth to choose.

    It is MMD² with the kernel -‖x - y‖, and is in the data's units.

    Args:
        biased: Whether each row is also paired with itself, as in SciPy's `energy_distance`,
            which gives the square root of that value.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`.

    References:
        Sejdinovic et al. (2013), https://arxiv.org/abs/1207.6076
    """
    return mmd(kernel=Distance(), biased=biased)


def mmd_fuse() -> dc.Tester:
    """The MMD-FUSE test of Biggs, Schrab and Gretton: twenty kernels, quadratic in the rows.

    The statistic is log mean_k exp(n(n - 1) · MMD²_k/√N_k), over ten Gaussian and ten Laplace
    kernels k. Here n is the smaller sample's size, and N_k the sum of k² over pairs of distinct
    pooled rows, divided by n(n - 1). The bandwidths come from the pooled distances, without the
    labels, so no rows are set aside to choose them.

    Returns:
        A method for `two_sample_test`. The diagnostics name the strongest kernel and bandwidth.

    References:
        Biggs, Schrab and Gretton (2023), https://arxiv.org/abs/2306.08777
    """
    return Fuse()


def mmd_adaptive() -> dc.Tester:
    """The test to use first: nothing to tune, an exact level, and time linear in the rows.

    It compares the samples' means of four families of features: each column's own distribution,
    the columns together, their products, and Gaussian kernels around some pooled rows. Each of 21
    whitened distances becomes a normal score z by its own permutation moments. The statistic is
    log Σ weight · exp(max(z, 0)²/2), and the same permutations give its p-value.

    Returns:
        A method for `two_sample_test`. `diagnostics["strongest"]` names the family with the most
            evidence.
    """
    return Adaptive()


@dc.checked
def mmd_gan(*, penalty: ScalarLike = 1.0, features: int = 16) -> dc.Objective:
    """MMD-GAN: a kernel distance on the features of a learned, penalised critic.

    The critic h maximises MMD² between h(X) and h(Y), under a sum of three inverse multiquadric
    kernels and a one-sided gradient penalty. The generator minimises the same MMD².

    Args:
        penalty: The gradient penalty's weight.
        features: The number of outputs of the default critic.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`.

    References:
        Li et al. (2017), https://arxiv.org/abs/1705.08584

        Bińkowski et al. (2018), https://arxiv.org/abs/1801.01401
    """
    narrow, middle, wide = map(InverseMultiquadric, _FEATURE_BANDWIDTHS)
    constraint = dc.GradientPenalty(penalty, one_sided=True)
    recipe = dc.Recipe(batch_size=128, critic_steps=2, features=features, noise=None)
    return dc.Objective(MMD(narrow + middle + wide), (constraint,), recipe=recipe)


@dc.checked
def hsic(
    *,
    bandwidth: ScalarLike | tuple[ScalarLike | None, ScalarLike | None] | None = None,
    kernel: Kernel | RowKernel | None = None,
    biased: bool = False,
) -> dc.IndependenceTester:
    """The Hilbert-Schmidt independence criterion, by default with Gaussian kernels.

    HSIC(X, Y) is the MMD² between the joint distribution and the product of its margins. The
    statistic is HSIC(X, Y)/√(HSIC(X, X) · HSIC(Y, Y)), which is at most 1. `hyppo` gives the
    same, except that it takes the bandwidths of both variables from x.

    Args:
        bandwidth: The Gaussian kernels' σ, or a pair of them for x and y. By default each
            variable has the median distance between its own rows.
        kernel: Another kernel for both variables, or a function of two rows.
        biased: Whether to report the V-statistic. The p-value is always the U-statistic's.

    Returns:
        A method for `independence_test`. `diagnostics["covariance"]` is HSIC(X, Y) itself.

    References:
        Gretton et al. (2007), A Kernel Statistical Test of Independence

        Song et al. (2012), https://jmlr.org/papers/v13/song12a.html
    """
    for_x, for_y = bandwidth if isinstance(bandwidth, tuple) else (bandwidth, bandwidth)
    return HSIC(_chosen(kernel, for_x), _chosen(kernel, for_y), biased)


@dc.checked
def dcor(*, biased: bool = False) -> dc.IndependenceTester:
    """Distance correlation, which is zero only under independence; it has no bandwidth to choose.

    It is `hsic` with the kernel -‖x - x'‖. The statistic is the bias-corrected squared distance
    correlation, `u_distance_correlation_sqr` in the package `dcor`.

    Args:
        biased: Whether to report the V-statistic, that package's `distance_correlation_sqr`. The
            p-value is always the U-statistic's.

    Returns:
        A method for `independence_test`. `diagnostics["covariance"]` is the squared distance
            covariance.

    References:
        Székely, Rizzo and Bakirov (2007), https://arxiv.org/abs/0803.4101

        Székely and Rizzo (2014), https://arxiv.org/abs/1310.2926
    """
    return hsic(kernel=Distance(), biased=biased)


def _chosen(kernel: Kernel | RowKernel | None, bandwidth: ScalarLike | None) -> Kernel:
    """The kernel that a method's two settings describe."""
    if kernel is None:
        return Gaussian(bandwidth)
    if bandwidth is not None:
        raise ValueError("Give the bandwidth to the kernel itself, as in Laplace(bandwidth=2.0).")
    return kernel if isinstance(kernel, Kernel) else Custom(kernel)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    family = (mmd, energy, mmd_fuse, mmd_adaptive, mmd_gan, hsic, dcor)
    return {each.__name__.replace("_", "-"): each for each in family}
