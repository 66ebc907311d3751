"""The features of each unit of a permutation, read from the samples a piece at a time."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend

from ._features import FeatureMap, Features, Rows
from ._tiles import next_power_of_two

Places = Int[np.ndarray, " rows"]
HostRows = Float[np.ndarray, "rows columns"]

# More units than this are merged into bins. As many rows fit the features and their covariance,
# so where every unit is a single row, those rows are all of them.
MOST_UNITS = 2048
_EXAMPLE_STREAM = 5
# Scaled values are clipped here, far out in the compressed tails, so that they fit in float32.
_LARGEST_VALUE = 1e6

# Rows are padded to the small size or to a multiple of the step, so a new count seldom compiles.
_SMALL_SIZE = 256
_SIZE_STEP = 1024

# A piece holds about this many values, within these limits on its rows.
_VALUES_A_PIECE = 2**21
_LEAST_PIECE_ROWS = 64
_MOST_CPU_PIECE_ROWS = 1024
_MOST_ACCELERATOR_PIECE_ROWS = 16_384
# The units that one piece can touch are rounded up to a power of two, and at least to this.
_LEAST_SPAN = 4


class Summary(NamedTuple):
    """The sufficient statistics of the adaptive test, padded with zeros to a few sizes.

    Attributes:
        sums: Each unit's sum of features.
        sizes: Each unit's number of rows.
        examples: The features of some single rows, for their covariance.
        example_mask: One for a real example, and zero for padding.
    """

    sums: Features
    sizes: Float[np.ndarray, " units"]
    examples: Features
    example_mask: Float[np.ndarray, " examples"]


def summarise(x: dc.Sample, y: dc.Sample, units: dc.Units, key: PRNGKeyArray) -> Summary:
    """Fit the features to random pooled rows, and add them up within each unit."""
    rng = extend.host_rng(key, _EXAMPLE_STREAM)
    used = np.flatnonzero(units.of_row >= 0)
    chosen = rng.choice(used, min(len(used), MOST_UNITS), replace=False)
    unscaled = _pooled_rows(x, y, chosen)
    scaling = dc.Scaling.robust(unscaled)
    rows = _scaled(scaling, unscaled)
    feature_map = FeatureMap.of(rows, rng)
    mask = _padded(np.ones(len(rows), np.float32))

    if len(used) == len(units):
        # Every unit is one row, so the examples are the sums once they are in the units' order.
        examples = _evaluate(feature_map, _padded(rows[np.argsort(units.of_row[chosen])]))
        return Summary(sums=examples, sizes=mask, examples=examples, example_mask=mask)

    def read(places: Places) -> HostRows:
        return _scaled(scaling, _pooled_rows(x, y, places))

    examples = _evaluate(feature_map, _padded(rows))
    # NumPy's stable sort of 16-bit integers is a radix sort, which takes linear time.
    order = used[np.argsort(units.of_row[used].astype(np.uint16), kind="stable")]
    owners = units.of_row[order]
    sizes = _padded(np.bincount(owners).astype(np.float32))
    sums = _unit_sums(feature_map, read, order, owners, len(sizes), like=examples)
    return Summary(sums=sums, sizes=sizes, examples=examples, example_mask=mask)


def _unit_sums(
    feature_map: FeatureMap,
    read: Callable[[Places], HostRows],
    order: Places,
    owners: Int[np.ndarray, " rows"],
    units: int,
    *,
    like: Features,
) -> Features:
    """The features of the rows at `order`, summed by their units `owners`, which ascend."""
    most_rows = _MOST_CPU_PIECE_ROWS if extend.on_cpu() else _MOST_ACCELERATOR_PIECE_ROWS
    columns = feature_map.knots.shape[1]
    piece = int(np.clip(_VALUES_A_PIECE // columns, _LEAST_PIECE_ROWS, most_rows))
    starts = np.arange(0, len(order), piece)
    lasts = np.minimum(starts + piece, len(order)) - 1
    most_units = int((owners[lasts] - owners[starts]).max()) + 1
    span = max(_LEAST_SPAN, next_power_of_two(most_units))

    # The spare units leave room for a whole span from the last real one.
    zeros = jax.tree.map(lambda each: np.zeros((units + span, *each.shape[1:]), np.float32), like)
    sums = extend.to_devices(zeros)
    for start in starts:
        # The last piece is filled up with repeats, which belong to no unit within the span.
        rows = read(np.resize(order[start : start + piece], piece))
        offsets = np.full(piece, span, np.int32)
        offsets[: len(order) - start] = owners[start : start + piece] - owners[start]
        sums = _accumulate(sums, feature_map, rows, offsets, np.int32(owners[start]), span)
    return jax.tree.map(lambda each: each[:units], sums)


def _pooled_rows(x: dc.Sample, y: dc.Sample, places: Places) -> HostRows:
    """Rows by their places in x followed by y, without reading the rest of a memory map."""
    in_x = places < len(x)
    rows = np.empty((len(places), x.values.shape[1]))
    rows[in_x] = x.values[places[in_x]]
    rows[~in_x] = y.values[places[~in_x] - len(x)]
    return rows


def _scaled(scaling: dc.Scaling, rows: HostRows) -> HostRows:
    return scaling.forward(rows).clip(-_LARGEST_VALUE, _LARGEST_VALUE).astype(np.float32)


def _padded(values: Float[np.ndarray, "rows ..."]) -> Float[np.ndarray, "padded ..."]:
    rows = len(values)
    size = _SMALL_SIZE if rows <= _SMALL_SIZE else math.ceil(rows / _SIZE_STEP) * _SIZE_STEP
    return np.pad(values, [(0, size - rows)] + [(0, 0)] * (values.ndim - 1))


@jax.jit
def _evaluate(feature_map: FeatureMap, rows: Rows) -> Features:
    return dc.replicated(feature_map(dc.split_rows(rows)))


@partial(jax.jit, static_argnames="span", donate_argnames="sums")
def _accumulate(
    sums: Features,
    feature_map: FeatureMap,
    rows: Rows,
    offsets: Int[Array, " rows"],
    first: Int[Array, ""],
    span: int,
) -> Features:
    """Add each row's features to the unit `first + offset`, for offsets below `span`."""
    membership = jax.nn.one_hot(offsets, span, dtype=jnp.float32, axis=0)

    def add(total: Float[Array, "units *shape"], values: Float[Array, "rows *shape"]) -> Array:
        before = jax.lax.dynamic_slice_in_dim(total, first, span)
        after = before + jnp.tensordot(membership, values, 1)
        return jax.lax.dynamic_update_slice_in_dim(total, after, first, 0)

    return dc.replicated(jax.tree.map(add, sums, feature_map(dc.split_rows(rows))))
