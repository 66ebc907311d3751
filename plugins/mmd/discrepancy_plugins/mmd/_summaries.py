"""The features of each unit of a permutation, read from the samples a piece at a time."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

import discrepancy_core as dc

from ._features import FeatureMap, Features, Rows

_EXAMPLES, _VALUES_A_PIECE = 2048, 1 << 21


def summarise(
    x: dc.Sample, y: dc.Sample, units: dc.Units, key: PRNGKeyArray
) -> tuple[Features, Float[np.ndarray, " units"], tuple[Features, Float[np.ndarray, " examples"]]]:
    """Each unit's sum of features and number of rows; then some single rows' and their mask.

    All are padded to a few sizes, so that a new row count seldom compiles.
    """
    rng, used = dc.host_rng(key, 5), np.flatnonzero(units.of_row >= 0)
    single = len(used) == len(units)

    def read(places: Int[np.ndarray, " rows"]) -> Float[np.ndarray, "rows columns"]:
        rows, in_x = np.empty((len(places), x.values.shape[1])), places < len(x)
        rows[in_x], rows[~in_x] = x.values[places[in_x]], y.values[places[~in_x] - len(x)]
        return rows

    def scaled(rows: Float[np.ndarray, "rows columns"]) -> Float[np.ndarray, "rows columns"]:
        return scaling.forward(rows).clip(-1e6, 1e6).astype(np.float32)

    chosen = rng.choice(used, min(len(used), _EXAMPLES), replace=False)
    rows = read(chosen)
    scaling = dc.Scaling.robust(rows)
    rows = scaled(rows)
    features = FeatureMap.of(rows, rng)
    if single:
        rows = rows[np.argsort(units.of_row[chosen])]
    real = _padded(np.ones(len(rows), np.float32))
    examples = _evaluate(features, _padded(rows))
    if single:
        return examples, real, (examples, real)

    order = used[np.argsort(units.of_row[used].astype(np.uint16), kind="stable")]
    owners = units.of_row[order]
    sizes = _padded(np.bincount(owners).astype(np.float32))
    piece = int(np.clip(_VALUES_A_PIECE // x.values.shape[1], 64, 1024 if dc.on_cpu() else 16_384))
    starts = np.arange(0, len(order), piece)
    most = (owners[np.minimum(starts + piece, len(order)) - 1] - owners[starts]).max() + 1
    span = 1 << max(2, int(most - 1).bit_length())
    sums = jax.tree.map(
        lambda each: np.zeros((len(sizes) + span, *each.shape[1:]), np.float32), examples
    )
    sums = dc.to_devices(sums)
    for start in starts:
        places = np.resize(order[start : start + piece], piece)
        local = np.full(piece, span, np.int32)
        local[: len(order) - start] = owners[start : start + piece] - owners[start]
        sums = _accumulate(
            sums, features, scaled(read(places)), local, np.int32(owners[start]), span
        )
    return jax.tree.map(lambda each: each[: len(sizes)], sums), sizes, (examples, real)


def _padded(values: Float[np.ndarray, "rows ..."]) -> Float[np.ndarray, "padded ..."]:
    size = 256 if len(values) <= 256 else -(-len(values) // 1024) * 1024
    return np.pad(values, [(0, size - len(values))] + [(0, 0)] * (values.ndim - 1))


@jax.jit
def _evaluate(features: FeatureMap, rows: Rows) -> Features:
    return dc.replicated(features(dc.split_rows(rows)))


@partial(jax.jit, static_argnames="span", donate_argnames="sums")
def _accumulate(
    sums: Features,
    features: FeatureMap,
    rows: Rows,
    owners: Int[Array, " rows"],
    first: Int[Array, ""],
    span: int,
) -> Features:
    membership = jax.nn.one_hot(owners, span, dtype=jnp.float32, axis=0)

    def add(total: Array, values: Array) -> Array:
        before = jax.lax.dynamic_slice_in_dim(total, first, span)
        after = before + jnp.tensordot(membership, values, 1)
        return jax.lax.dynamic_update_slice_in_dim(total, after, first, 0)

    return dc.replicated(jax.tree.map(add, sums, features(dc.split_rows(rows))))
