"""The adaptive test's statistics, for every labelling at once."""

from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.nn import logsumexp
from jaxtyping import Array, Bool, Float

import discrepancy_core as dc

from ._features import Features

Values = Float[Array, " labellings"]


class Statistic(NamedTuple):
    """One way to look for a difference."""

    weight: float  # its share of the prior belief about what differences are like
    values: Values


class Whitener(eqx.Module):
    """The pooled covariance of each family of features, factored."""

    mean: Features
    columns: Float[Array, "columns orders orders"]
    pairs: Float[Array, " pairs"]
    linear: tuple[Float[Array, " size"], Float[Array, "size size"]]
    local: tuple[Float[Array, "bandwidths size"], Float[Array, "bandwidths size size"]]

    @classmethod
    def of(cls, examples: Features, real: Float[Array, " rows"]) -> Self:
        return cls(*_factor(examples, real))


@jax.jit
def _factor(examples: Features, real: Float[Array, " rows"]) -> tuple:
    mass = real / real.sum()
    # From the first row, so that a constant feature is exactly zero.
    mean = jax.tree.map(lambda each: each[0] + jnp.tensordot(mass, each - each[:1], 1), examples)
    centred = jax.tree.map(lambda each, m: _by_row(jnp.sqrt(mass), each - m[None]), examples, mean)

    def covariance(values: Float[Array, "rows sets size"]) -> Float[Array, "sets size size"]:
        values = values.transpose(1, 2, 0)
        return values @ values.mT

    # In order, each term less what the earlier ones explain; the ridge drops repeats.
    within = covariance(centred.columns.mT)
    ridge = 1e-3 * jnp.diagonal(within, axis1=1, axis2=2) + 1e-8
    identity = jnp.broadcast_to(jnp.eye(within.shape[1], dtype=within.dtype), within.shape)
    lower = jnp.linalg.cholesky(within + ridge[:, None, :] * identity)
    return (
        mean,
        jax.scipy.linalg.solve_triangular(lower, identity, lower=True),
        jax.lax.rsqrt((centred.pairs**2).sum(axis=0) + 1e-6),
        tuple(jnp.linalg.eigh(centred.linear.T @ centred.linear)),
        tuple(jnp.linalg.eigh(covariance(centred.local))),
    )


def _by_row(factors: Float[Array, " rows"], values: Float[Array, "rows ..."]) -> Array:
    return factors.reshape(-1, *[1] * (values.ndim - 1)) * values


@jax.jit
def statistics(
    whitener: Whitener,
    sums: Features,
    sizes: Float[Array, " units"],
    labels: Bool[Array, "labellings units"],
) -> tuple[dict[str, list[Statistic]], Float[Array, "labellings distances"]]:
    """The statistics by family; and squared distances, in pooled standard deviations."""
    labels = dc.split_rows(labels).astype(sizes.dtype)
    total, n = sizes.sum(), labels @ sizes
    balance = n * (total - n) / total
    contrasts = jnp.where(sizes[None] > 0, labels - (n / total)[:, None], 0)
    contrasts *= jax.lax.rsqrt(balance)[:, None]
    # Of unit variance once whitened, for independent rows.
    gaps = jax.tree.map(
        lambda each, mean: jnp.tensordot(contrasts, each - _by_row(sizes, mean[None]), 1),
        sums,
        whitener.mean,
    )
    columns = jnp.einsum("cij,bjc->bci", whitener.columns, gaps.columns)
    pairs = (gaps.pairs * whitener.pairs[None]) ** 2
    linear = _Spectrum(gaps.linear, *whitener.linear)
    # From the finest bandwidth to the widest.
    local = [_Spectrum(gaps.local[:, b], *(each[b] for each in whitener.local)) for b in range(5)]

    def terms(count: int) -> Float[Array, "labellings columns"]:
        return (columns[..., :count] ** 2).sum(axis=-1)

    # The weights were set on the published and design tasks of the power study.
    found = {
        "columns": [
            Statistic(1.5, _few(terms(1))),
            Statistic(2.0, terms(1).mean(axis=1)),
            Statistic(0.7, _few(terms(2))),
            Statistic(0.5, _few(terms(4))),
            Statistic(1.0, _few(terms(7))),
            Statistic(0.7, terms(7).mean(axis=1)),
            Statistic(0.3, terms(10).mean(axis=1)),
            # All columns moved one way, or all widened.
            Statistic(0.4, columns[..., 0].sum(axis=1) ** 2 / columns.shape[1]),
            Statistic(0.7, columns[..., 1].sum(axis=1) ** 2 / columns.shape[1]),
        ],
        "means": [Statistic(1.0, linear.distance(None))],
        "correlations": [Statistic(1.0, _few(pairs)), Statistic(0.4, pairs.mean(axis=1))],
        "local": [
            Statistic(4.0, local[0].distance(24)),
            Statistic(2.5, _few(local[0].spots(4))),
            Statistic(2.0, local[1].distance(24)),
            Statistic(5.0, local[1].distance(48)),
            Statistic(5.0, local[2].distance(48)),
            Statistic(3.0, local[3].distance(24)),
            Statistic(1.0, local[3].distance(100)),
            Statistic(3.0, _few(local[3].spots(24))),
            Statistic(4.0, local[4].distance(100)),
        ],
    }
    whole = jnp.stack([each.values for each in found["means"]] + [s.distance(24) for s in local], 1)
    distances = jnp.concatenate([terms(10), pairs, whole], axis=1) / balance[:, None]
    return dc.replicated((found, distances))


def _few(squares: Float[Array, "labellings count"]) -> Values:
    """A soft maximum, for a change in only a few of the terms."""
    return 2 * logsumexp(squares / 2, axis=1) - 2 * jnp.log(squares.shape[1])


class _Spectrum:
    """Gaps along principal axes. A `rank` whitens about that many and fades out the rest."""

    def __init__(
        self,
        gaps: Float[Array, "labellings size"],
        variances: Float[Array, " size"],
        axes: Float[Array, "size size"],
    ) -> None:
        self._along, self._variances, self._axes = gaps @ axes, jnp.maximum(variances, 0), axes

    def _ridged(self, rank: int | None) -> Float[Array, " size"]:
        floor = 1e-5 * self._variances[-1] + 1e-12
        return self._variances + floor + (0 if rank is None else self._variances[-rank - 1])

    def distance(self, rank: int | None) -> Values:
        return self._along**2 @ (1 / self._ridged(rank))

    def spots(self, rank: int) -> Float[Array, "labellings size"]:
        """The squared, whitened gap around each landmark."""
        ridged = self._ridged(rank)
        spread = self._axes**2 @ (self._variances / ridged) + 1e-3
        return ((self._along * jax.lax.rsqrt(ridged)[None]) @ self._axes.T) ** 2 / spread[None]
