"""The adaptive test's statistics, for every labelling at once.

Each is a function of the difference between the two samples' mean features, whitened by the
pooled covariance. A mean of squares finds a change that is spread over many features, and a soft
maximum one that is confined to a few.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.nn import logsumexp
from jaxtyping import Array, Bool, Float

import discrepancy_core as dc

from ._features import Features
from ._whitening import Spectrum, Whitener, scale_rows

Values = Float[Array, " labellings"]

# The effect size reads this many of each column's terms, and this rank of each local family.
_EFFECT_TERMS = 10
_EFFECT_RANK = 24
# Added to the variance at each landmark, so that one with no rows near it cannot stand out.
_LANDMARK_RIDGE = 1e-3


class Statistic(NamedTuple):
    """One way to look for a difference.

    Attributes:
        weight: Its share of the prior belief about what differences are like. The weights were
            set on the published and design tasks of the power study.
        values: The statistic of each labelling.
    """

    weight: float
    values: Values


class Statistics(NamedTuple):
    """All that the test reads from one block of labellings.

    Attributes:
        families: The statistics, by the name of their family.
        squared_distances: Between the two means, in pooled standard deviations.
    """

    families: dict[str, list[Statistic]]
    squared_distances: Float[Array, "labellings distances"]


class _Projected:
    """Differences of mean features along the principal axes of their pooled covariance."""

    def __init__(self, differences: Float[Array, "labellings size"], spectrum: Spectrum) -> None:
        self._components = differences @ spectrum.axes
        self._spectrum = spectrum

    def hotelling(self, *, rank: int | None) -> Values:
        """Hotelling's T², with a ridge that leaves about `rank` degrees of freedom."""
        return self._components**2 @ (1 / self._spectrum.ridged(rank))

    def squared_witness(self, *, rank: int) -> Float[Array, "labellings size"]:
        """The square of the whitened witness function at each landmark, over its variance."""
        variances, axes = self._spectrum
        ridged = self._spectrum.ridged(rank)
        witness = (self._components * jax.lax.rsqrt(ridged)[None]) @ axes.T
        null_variance = axes**2 @ (variances / ridged) + _LANDMARK_RIDGE
        return witness**2 / null_variance[None]


@jax.jit
def statistics(
    whitener: Whitener,
    sums: Features,
    sizes: Float[Array, " units"],
    labels: Bool[Array, "labellings units"],
) -> Statistics:
    """From each unit's sum of features and number of rows. Units of no rows are padding."""
    in_x = dc.split_rows(labels).astype(sizes.dtype)
    total = sizes.sum()
    n = in_x @ sizes
    effective_rows = n * (total - n) / total
    # Scaled so that, for independent rows, a difference of means has its feature's variance.
    contrasts = jnp.where(sizes[None] > 0, in_x - (n / total)[:, None], 0)
    contrasts *= jax.lax.rsqrt(effective_rows)[:, None]

    def difference(unit_sums: Float[Array, "units *shape"], mean: Array) -> Array:
        return jnp.tensordot(contrasts, unit_sums - scale_rows(sizes, mean[None]), 1)

    differences = jax.tree.map(difference, sums, whitener.mean)
    columns = jnp.einsum("cij,bjc->bci", whitener.columns, differences.columns)
    pairs = (differences.pairs * whitener.pairs[None]) ** 2
    means = _Projected(differences.linear, whitener.linear).hotelling(rank=None)
    local = [
        _Projected(differences.local[:, bandwidth], Spectrum(variances, axes))
        for bandwidth, (variances, axes) in enumerate(zip(*whitener.local, strict=True))
    ]

    families = {
        "columns": _column_statistics(columns),
        "means": [Statistic(1.0, means)],
        "correlations": [Statistic(1.0, _soft_maximum(pairs)), Statistic(0.4, pairs.mean(axis=1))],
        "local": _local_statistics(local),
    }
    multivariate = jnp.stack([means, *(each.hotelling(rank=_EFFECT_RANK) for each in local)], 1)
    squares = jnp.concatenate([_smooth_test(columns, terms=_EFFECT_TERMS), pairs, multivariate], 1)
    return dc.replicated(Statistics(families, squares / effective_rows[:, None]))


def _column_statistics(columns: Float[Array, "labellings columns orders"]) -> list[Statistic]:
    """The first term sees a column's location, the second its scale, and the rest its shape."""
    width = columns.shape[1]
    all_shifted = columns[..., 0].sum(axis=1) ** 2 / width
    all_widened = columns[..., 1].sum(axis=1) ** 2 / width
    return [
        Statistic(1.5, _soft_maximum(_smooth_test(columns, terms=1))),
        Statistic(2.0, _smooth_test(columns, terms=1).mean(axis=1)),
        Statistic(0.7, _soft_maximum(_smooth_test(columns, terms=2))),
        Statistic(0.5, _soft_maximum(_smooth_test(columns, terms=4))),
        Statistic(1.0, _soft_maximum(_smooth_test(columns, terms=7))),
        Statistic(0.7, _smooth_test(columns, terms=7).mean(axis=1)),
        Statistic(0.3, _smooth_test(columns, terms=10).mean(axis=1)),
        Statistic(0.4, all_shifted),
        Statistic(0.7, all_widened),
    ]


def _local_statistics(by_bandwidth: list[_Projected]) -> list[Statistic]:
    finest, fine, middle, wide, widest = by_bandwidth
    return [
        Statistic(4.0, finest.hotelling(rank=24)),
        Statistic(2.5, _soft_maximum(finest.squared_witness(rank=4))),
        Statistic(2.0, fine.hotelling(rank=24)),
        Statistic(5.0, fine.hotelling(rank=48)),
        Statistic(5.0, middle.hotelling(rank=48)),
        Statistic(3.0, wide.hotelling(rank=24)),
        Statistic(1.0, wide.hotelling(rank=100)),
        Statistic(3.0, _soft_maximum(wide.squared_witness(rank=24))),
        Statistic(4.0, widest.hotelling(rank=100)),
    ]


def _smooth_test(
    columns: Float[Array, "labellings columns orders"], *, terms: int
) -> Float[Array, "labellings columns"]:
    """Neyman's smooth test of each column: the sum of its first whitened terms' squares."""
    return (columns[..., :terms] ** 2).sum(axis=-1)


def _soft_maximum(squares: Float[Array, "labellings count"]) -> Values:
    """2 log mean exp(χ²/2), which is near the largest χ² where one stands out."""
    return 2 * logsumexp(squares / 2, axis=1) - 2 * jnp.log(squares.shape[1])
