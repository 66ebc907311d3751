"""The adaptive test's features. They are chosen from pooled rows, never from the labels."""

from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.polynomial.chebyshev import cheb2poly

import discrepancy_core as dc

Rows = Float[Array, "rows columns"]

LANDMARKS = 128
_KNOTS = 16
_MOST_DIRECTIONS, _MOST_PAIRED = 256, 32
_NEIGHBOURHOODS = (0.012, 0.03, 0.07, 0.15, 0.5)
_TAIL = 3.0


class Features(NamedTuple):
    """Four views of a row, for four kinds of change."""

    columns: Float[Array, "rows orders columns"]  # each column's own distribution
    linear: Float[Array, "rows directions"]  # means, against the columns' correlations
    pairs: Float[Array, "rows pairs"]  # correlations
    local: Float[Array, "rows bandwidths landmarks"]  # anything else, at several scales


def _tamed(z: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Outliers drawn in, so that they keep their order but cannot own a feature."""
    inside = jnp.clip(z, -_TAIL, _TAIL)
    return inside + 2 * jax.nn.soft_sign((z - inside) / 2)


class FeatureMap(eqx.Module):
    """Maps rows, already on a robust common scale, to their `Features`."""

    knots: Float[Array, "knots columns"]
    sketch: Float[Array, "columns directions"] | None
    mean: Float[Array, " directions"]
    whitening: Float[Array, "directions paired"]
    landmarks: Float[Array, "landmarks directions"]
    bandwidths: Float[Array, " bandwidths"]

    @classmethod
    def of(cls, rows: Float[np.ndarray, "rows columns"], rng: np.random.Generator) -> Self:
        """From pooled rows in random order."""
        count, columns = rows.shape
        places = np.linspace(0, count - 1, _KNOTS + 1).round().astype(int)
        knots, sketch = np.sort(rows, axis=0)[places], None
        if columns > _MOST_DIRECTIONS:
            sketch = rng.standard_normal((columns, _MOST_DIRECTIONS), np.float32) / columns**0.5
        some = np.resize(rows, (1024, columns))
        tamed, mean, whitening, distances = _geometry(some, sketch)
        distances = np.asarray(distances)
        apart = np.sort(distances[distances > 1e-3 * distances.max()])
        widths = np.ones(len(_NEIGHBOURHOODS), np.float32)
        if len(apart):
            widths = apart[(np.array(_NEIGHBOURHOODS) * len(apart)).astype(int)]
        # In many dimensions all distances are alike, so the quantiles alone would be too.
        widths = np.minimum(widths, widths[-1] / 1.3 ** np.arange(len(widths))[::-1])
        parts = knots, sketch, mean, whitening, np.asarray(tamed)[:LANDMARKS], widths
        return cls(*jax.device_put(jax.tree.map(lambda a: np.asarray(a, np.float32), parts)))

    def __call__(self, rows: Rows) -> Features:
        tamed = _tamed(rows)
        directions = _sketched(tamed, self.sketch) - self.mean[None]
        white = _tamed(directions @ self.whitening)
        pairs = jnp.concatenate(
            [white[:, i:] * white[:, i, None] for i in range(white.shape[1])], 1
        )
        squares = dc.squared_distances(directions, self.landmarks)
        local = jnp.exp(-squares[:, None, :] / (2 * self.bandwidths[None, :, None] ** 2))
        return Features(self._columns(rows, tamed), directions, pairs, local)

    def _columns(self, rows: Rows, tamed: Rows) -> Float[Array, "rows orders columns"]:
        """The value, its square, and cosines of its rank: Neyman's smooth test."""
        terms, width = [tamed[:, None], tamed[:, None] ** 2], rows.shape[1]
        cosines = 8 if width <= 64 else 2 if width <= 1024 else 0
        gaps = jnp.diff(self.knots, axis=0)
        # Across tied knots a step, with half of it at the tie.
        ramps = [
            jnp.clip(0.5 + (rows - middle[None]) * steepness[None], 0, 1)
            for middle, steepness in zip(
                self.knots[:-1] + gaps / 2, 1 / jnp.maximum(gaps, 1e-12), strict=True
            )
        ]
        first = jnp.cos(jnp.pi * jnp.asarray(sum(ramps)) / _KNOTS)[:, None]
        # cos kθ is Chebyshev's polynomial of cos θ, which costs far less than a cosine.
        table = [np.pad(cheb2poly(np.eye(k + 1)[k]), (0, cosines - k)) for k in range(cosines + 1)]
        waves = jnp.zeros_like(first)
        for coefficients in np.array(table, np.float32)[1:].T[::-1]:
            waves = waves * first + coefficients[None, :, None]
        return jnp.concatenate([*terms, waves], axis=1)


def _sketched(rows: Rows, sketch: Float[Array, "columns directions"] | None) -> Rows:
    return rows if sketch is None else rows @ sketch


@jax.jit
def _geometry(rows: Rows, sketch: Float[Array, "columns directions"] | None) -> tuple[Array, ...]:
    directions = _sketched(_tamed(rows), sketch)
    mean = directions.mean(axis=0)
    directions -= mean[None]
    variances, axes = jnp.linalg.eigh(directions.T @ directions / len(rows))
    whitening = axes * jax.lax.rsqrt(jnp.maximum(variances, 0) + 1e-4 * variances[-1] + 1e-20)[None]
    # Turned back where all fit, so that a change in one pair of columns stays in one feature.
    whitening = whitening @ axes.T if len(axes) <= _MOST_PAIRED else whitening[:, -_MOST_PAIRED:]
    return directions, mean, whitening, dc.distances(directions[:LANDMARKS], directions[-512:])
