"""The adaptive test's features. They are chosen from pooled rows, never from the labels."""

from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.polynomial.chebyshev import cheb2poly

from discrepancy_core import extend

Rows = Float[Array, "rows columns"]
Sketch = Float[Array, "columns directions"]

# Tails are compressed beyond this many robust standard deviations, into this many more.
_TAIL_START = 3.0
_TAIL_ROOM = 2

# A column's distribution function is taken as linear between this many equal quantile steps.
_QUANTILE_STEPS = 16
# The cosines of each column's rank, by the most columns that get so many. Wider rows get none.
_COSINES_BY_WIDTH = {64: 8, 1024: 2}

# Wider rows are sketched: randomly projected to this many directions.
_MOST_DIRECTIONS = 256
# Products grow as the square of the directions, so only this many leading ones are multiplied.
_MOST_PAIRED = 32
# Whitening adds this share of the largest variance to each, so that it cannot magnify rounding.
_WHITENING_RIDGE = 1e-4

# The geometry is fitted to a fixed number of rows, so that one compiled shape serves all samples.
_GEOMETRY_ROWS = 1024
# Local features are Gaussian kernels centred on this many of those rows, the landmarks.
_LANDMARKS = 128
# Their bandwidths are these quantiles of the distances from the landmarks to some other rows.
_BANDWIDTH_QUANTILES = (0.012, 0.03, 0.07, 0.15, 0.5)
_DISTANCE_ROWS = 512
# Distances below this share of the largest count as ties, and set no bandwidth.
_TIED_DISTANCE = 1e-3
# In many dimensions all distances are alike, and so would the quantiles be. So the k-th bandwidth
# below the widest is at most the widest over the k-th power of this.
_BANDWIDTH_RATIO = 1.3


class Features(NamedTuple):
    """Four views of a row, for four kinds of change."""

    columns: Float[Array, "rows orders columns"]  # each column's own distribution
    linear: Float[Array, "rows directions"]  # means, against the columns' correlations
    pairs: Float[Array, "rows pairs"]  # correlations
    local: Float[Array, "rows bandwidths landmarks"]  # anything else, at several scales


class FeatureMap(eqx.Module):
    """Maps rows, already on a robust common scale, to their `Features`.

    Attributes:
        knots: Evenly spaced quantiles of each column, from its least value to its largest.
        sketch: A Gaussian random projection; `None` where the columns are few enough.
        mean: That of the sketched rows.
        whitening: Takes centred, sketched rows to uncorrelated ones of unit variance.
        landmarks: The centres of the local features.
        bandwidths: Theirs, from the finest to the widest.
    """

    knots: Float[Array, "knots columns"]
    sketch: Sketch | None
    mean: Float[Array, " directions"]
    whitening: Float[Array, "directions paired"]
    landmarks: Float[Array, "landmarks directions"]
    bandwidths: Float[Array, " bandwidths"]

    @classmethod
    def of(cls, rows: Float[np.ndarray, "rows columns"], rng: np.random.Generator) -> Self:
        """From pooled rows in random order."""
        count, columns = rows.shape
        knot_ranks = np.linspace(0, count - 1, _QUANTILE_STEPS + 1).round().astype(int)
        knots = np.sort(rows, axis=0)[knot_ranks]
        sketch = None
        if columns > _MOST_DIRECTIONS:
            sketch = rng.standard_normal((columns, _MOST_DIRECTIONS), np.float32) / columns**0.5
        geometry = _geometry(np.resize(rows, (_GEOMETRY_ROWS, columns)), sketch)
        bandwidths = _bandwidths(np.asarray(geometry.distances))
        fields = knots, sketch, geometry.mean, geometry.whitening, geometry.landmarks, bandwidths
        fields = jax.tree.map(lambda field: np.asarray(field, np.float32), fields)
        return cls(*jax.device_put(fields))

    def __call__(self, rows: Rows) -> Features:
        compressed = _compress_tails(rows)
        # The value, its square and cosines of its rank: the terms of Neyman's smooth test.
        terms = [compressed[:, None], compressed[:, None] ** 2, self._rank_cosines(rows)]

        directions = _sketched(compressed, self.sketch) - self.mean[None]
        white = _compress_tails(directions @ self.whitening)
        products = [white[:, i:] * white[:, i, None] for i in range(white.shape[1])]

        squares = extend.squared_distances(directions, self.landmarks)
        return Features(
            columns=jnp.concatenate(terms, axis=1),
            linear=directions,
            pairs=jnp.concatenate(products, axis=1),
            local=jnp.exp(-squares[:, None, :] / (2 * self.bandwidths[None, :, None] ** 2)),
        )

    def _rank_cosines(self, rows: Rows) -> Float[Array, "rows cosines columns"]:
        """cos(kπF) for k = 1, 2, ..., where F is each column's pooled distribution function."""
        gaps = jnp.diff(self.knots, axis=0)
        middles = self.knots[:-1] + gaps / 2
        # Between tied knots a ramp becomes a step, with half of its height at the tie.
        gradients = 1 / jnp.maximum(gaps, 1e-12)
        ramps = [
            jnp.clip(0.5 + (rows - middle[None]) * gradient[None], 0, 1)
            for middle, gradient in zip(middles, gradients, strict=True)
        ]
        first = jnp.cos(jnp.pi * jnp.asarray(sum(ramps)) / _QUANTILE_STEPS)[:, None]

        # cos kθ is Chebyshev's polynomial of cos θ. Horner's rule costs far less than a cosine.
        width = rows.shape[1]
        count = next((count for most, count in _COSINES_BY_WIDTH.items() if width <= most), 0)
        cosines = jnp.zeros_like(first)
        for coefficients in _chebyshev_coefficients(count)[::-1]:
            cosines = cosines * first + coefficients[None, :, None]
        return cosines


def _chebyshev_coefficients(count: int) -> Float[np.ndarray, "powers polynomials"]:
    """Those of the polynomials T₁ to T_count, from the constant term up."""
    table = np.zeros((count + 1, count), np.float32)
    for degree in range(1, count + 1):
        table[: degree + 1, degree - 1] = cheb2poly([0] * degree + [1])
    return table


def _compress_tails(z: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """A bounded, increasing map, so that outliers keep their order but cannot own a feature."""
    inside = jnp.clip(z, -_TAIL_START, _TAIL_START)
    return inside + _TAIL_ROOM * jax.nn.soft_sign((z - inside) / _TAIL_ROOM)


def _sketched(rows: Rows, sketch: Sketch | None) -> Float[Array, "rows directions"]:
    return rows if sketch is None else rows @ sketch


class _Geometry(NamedTuple):
    mean: Float[Array, " directions"]
    whitening: Float[Array, "directions paired"]
    landmarks: Float[Array, "landmarks directions"]
    distances: Float[Array, "landmarks others"]


@jax.jit
def _geometry(rows: Rows, sketch: Sketch | None) -> _Geometry:
    directions = _sketched(_compress_tails(rows), sketch)
    mean = directions.mean(axis=0)
    directions -= mean[None]

    variances, axes = jnp.linalg.eigh(directions.T @ directions / len(rows))
    ridged = jnp.maximum(variances, 0) + _WHITENING_RIDGE * variances[-1] + 1e-20
    principal = axes * jax.lax.rsqrt(ridged)[None]
    # ZCA whitening where all directions fit, so that a change in one pair of columns stays in one
    # feature. Otherwise the leading principal components.
    whitening = principal @ axes.T if len(axes) <= _MOST_PAIRED else principal[:, -_MOST_PAIRED:]

    landmarks = directions[:_LANDMARKS]
    distances = extend.distances(landmarks, directions[-_DISTANCE_ROWS:])
    return _Geometry(mean, whitening, landmarks, distances)


def _bandwidths(
    distances: Float[np.ndarray, "landmarks others"],
) -> Float[np.ndarray, " bandwidths"]:
    untied = np.sort(distances[distances > _TIED_DISTANCE * distances.max()])
    if len(untied):
        quantiles = untied[(np.array(_BANDWIDTH_QUANTILES) * len(untied)).astype(int)]
    else:
        quantiles = np.ones(len(_BANDWIDTH_QUANTILES), np.float32)
    steps_below_widest = np.arange(len(quantiles))[::-1]
    return np.minimum(quantiles, quantiles[-1] / _BANDWIDTH_RATIO**steps_below_widest)
