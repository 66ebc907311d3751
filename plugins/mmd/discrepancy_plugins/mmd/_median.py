"""The median heuristic: the median distance between rows, as the default bandwidth.

Where most pairs are tied it is the median of the rest, and where all are, one.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Scalar

import discrepancy_core as dc
from discrepancy_core import extend

from ._kernels import Gram
from ._tiles import Tile, cut

_TILE = 256
# Up to this many rows every pair is measured. Beyond it, random tiles hold as many pairs as that.
_MOST_EXACT_ROWS = 2048
_SAMPLED_TILES = 32
_SAMPLING_STREAM = 1
# Under `jit` the median is taken at every step of training, so it reads fewer rows.
_MOST_TRACED_ROWS = 1024

# A float32 without its sign, and the bit pattern of infinity. Larger patterns are NaN.
_MAGNITUDE_BITS = 31
_INFINITY_BITS = 0x7F800000

euclidean = jax.jit(extend.distances)


def pair_distances(
    rows: Float[np.ndarray, "rows columns"],
    key: dc.Seed,
    metric: Callable[[Tile, Tile], Gram],
) -> Float[np.ndarray, " pairs"]:
    """All pairs' distances; past 2,048 rows, two million pairs chosen without regard to order."""
    if len(rows) <= _MOST_EXACT_ROWS:
        places = [(i, j) for j in range(math.ceil(len(rows) / _TILE)) for i in range(j + 1)]
    else:
        rng = extend.host_rng(key, _SAMPLING_STREAM)
        # Each draw fills both sides of one tile, so no row meets itself.
        draws = [rng.choice(len(rows), 2 * _TILE, replace=False) for _ in range(_SAMPLED_TILES)]
        rows = rows[np.concatenate(draws)]
        places = [(2 * draw, 2 * draw + 1) for draw in range(_SAMPLED_TILES)]
    tiles = cut(rows, _TILE)
    started = [metric(tiles[i], tiles[j]) for i, j in places]
    distances = []
    for (i, j), padded in zip(places, started, strict=True):
        tile = np.asarray(padded)[: len(rows) - i * _TILE, : len(rows) - j * _TILE]
        distances.append(tile[~np.tri(len(tile), dtype=bool)] if i == j else tile.ravel())
    return np.concatenate(distances)


def median_distance(rows: Float[np.ndarray, "rows columns"], key: dc.Seed) -> float:
    """The median Euclidean distance between the rows, on the host."""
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
    stride = math.ceil((len(p) + len(q)) / _MOST_TRACED_ROWS)
    rows = jax.lax.stop_gradient(jnp.concatenate([p.values, q.values])[::stride])
    has_weight = (jnp.concatenate([p.mass, q.mass]) > 0)[::stride]
    unit = extend.largest(rows)
    distances = extend.distances(dc.split_rows(rows / unit), rows / unit).astype(jnp.float32)
    pairs = jnp.triu(has_weight[:, None] & has_weight[None, :], 1)
    untied = pairs & (distances > 0)
    mostly_tied = 2 * untied.sum() <= pairs.sum()
    median = _masked_median(distances, jnp.where(mostly_tied, untied, pairs))
    return jnp.where(untied.any(), unit * median.astype(unit.dtype), 1)


def _masked_median(values: Float[Array, "n n"], counted: Bool[Array, "n n"]) -> Scalar:
    """By bisection on the bits, which order positive floats: XLA sorts slowly on a CPU."""
    values = jnp.where(counted, values, jnp.inf)
    count = counted.sum()

    def settle_bit(step: int, bits: Int[Array, ""]) -> Int[Array, ""]:
        trial = bits | jnp.left_shift(1, _MAGNITUDE_BITS - 1 - step).astype(jnp.int32)
        smaller = (values < trial.view(jnp.float32)).sum(dtype=jnp.float32)
        not_past_median = (2 * smaller < count.astype(jnp.float32)) & (trial < _INFINITY_BITS)
        return jnp.where(not_past_median, trial, bits)

    lower = jax.lax.fori_loop(0, _MAGNITUDE_BITS, settle_bit, jnp.int32(0)).view(jnp.float32)
    upper = jnp.where(values > lower, values, jnp.inf).min()
    return jnp.where(2 * (values <= lower).sum() > count, lower, (lower + upper) / 2)
