"""The median distance between rows, the default bandwidth.

Where most pairs are tied it is the median of the rest, and where all are, one.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, Scalar

import discrepancy_core as dc

from ._kernels import Gram
from ._tiles import Tile, cut

_TILE, _EXACT_ROWS, _SAMPLED_TILES = 256, 2048, 32
_TRACED_ROWS = 1024
euclidean = jax.jit(dc.distances)


def pair_distances(
    rows: Float[np.ndarray, "rows columns"],
    key: PRNGKeyArray,
    metric: Callable[[Tile, Tile], Gram],
) -> Float[np.ndarray, " pairs"]:
    """All pairs' distances; past 2,048 rows, two million pairs chosen without regard to order."""
    count, exact = len(rows), len(rows) <= _EXACT_ROWS
    if exact:
        pairs = [(i, j) for j in range(-(-count // _TILE)) for i in range(j + 1)]
    else:
        rng = dc.host_rng(key, 1)
        draws = [rng.choice(count, 2 * _TILE, replace=False) for _ in range(_SAMPLED_TILES)]
        rows, pairs = rows[np.concatenate(draws)], [(2 * i, 2 * i + 1) for i in range(len(draws))]
    tiles = cut(rows, _TILE)
    found = []
    for (i, j), tile in zip(pairs, [metric(tiles[i], tiles[j]) for i, j in pairs], strict=True):
        tile = np.asarray(tile)[: len(rows) - i * _TILE, : len(rows) - j * _TILE]
        found.append(tile[~np.tri(len(tile), dtype=bool)] if i == j else tile.ravel())
    return np.concatenate(found)


def median_distance(rows: Float[np.ndarray, "rows columns"], key: PRNGKeyArray) -> float:
    distances = pair_distances(rows, key, euclidean)
    if np.count_nonzero(distances) * 2 <= len(distances):
        distances = distances[distances > 0]
    if len(distances) == 0:
        return 1.0
    # np.median selects both middle values, at several times the cost.
    middle = len(distances) // 2
    distances.partition(middle)
    below = distances[middle] if len(distances) % 2 else distances[:middle].max()
    return float(below + distances[middle]) / 2


def traced_median_distance(p: dc.Batch, q: dc.Batch) -> Scalar:
    """The same under `jit`, from at most 1,024 evenly spaced rows. It passes no gradient."""
    stride = -(-(len(p) + len(q)) // _TRACED_ROWS)
    rows = jax.lax.stop_gradient(jnp.concatenate([p.values, q.values])[::stride])
    real = (jnp.concatenate([p.mass, q.mass]) > 0)[::stride]
    unit = dc.largest(rows)
    distances = dc.distances(dc.split_rows(rows / unit), rows / unit).astype(jnp.float32)
    pairs = jnp.triu(real[:, None] & real[None, :], 1)
    apart = pairs & (distances > 0)
    median = _median(distances, jnp.where(2 * apart.sum() <= pairs.sum(), apart, pairs))
    return jnp.where(apart.any(), unit * median.astype(unit.dtype), 1)


def _median(values: Float[Array, "n n"], counted: Bool[Array, "n n"]) -> Scalar:
    """By bisection on the bits, which order positive floats: XLA sorts slowly on a CPU."""
    values, count = jnp.where(counted, values, jnp.inf), counted.sum()

    def settle_bit(place: int, bits: Array) -> Array:
        trial = bits | jnp.left_shift(1, 30 - place).astype(jnp.int32)
        smaller = (values < trial.view(jnp.float32)).sum(dtype=jnp.float32)
        return jnp.where(
            (2 * smaller < count.astype(jnp.float32)) & (trial < 0x7F800000), trial, bits
        )

    low = jax.lax.fori_loop(0, 31, settle_bit, jnp.int32(0)).view(jnp.float32)
    above = jnp.where(values > low, values, jnp.inf).min()
    return jnp.where(2 * (values <= low).sum() > count, low, (low + above) / 2)
