"""Sums over the Gram matrix of two pooled samples, a tile at a time.

Kernels are evaluated in float64, where distances from a matrix product keep their digits even
with outliers or distant clusters. Only the product with the labels, nearly all of the work, is
float32. Tiles have a fixed shape, so a new row count compiles nothing.
"""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Shaped

import discrepancy_core as dc

Tile = Float[Array, "size columns"]

MOST_ROWS = 400_000
_CENTRE_ROWS = 256


def centre_of(x: dc.Sample, y: dc.Sample) -> Float[np.ndarray, " columns"]:
    """A point amid the rows, which outliers do not move."""
    some = [each.values[:: -(-len(each) // _CENTRE_ROWS)] for each in (x, y)]
    return np.median(np.concatenate(some, dtype=np.float64), axis=0)


def pool(x: dc.Sample, y: dc.Sample, *, centred: bool) -> Float[np.ndarray, "rows columns"]:
    if len(x) + len(y) > MOST_ROWS:
        raise ValueError(
            f"This method compares every pair of rows, so it takes at most {MOST_ROWS:,} rows, "
            f"not {len(x) + len(y):,}. Test with 'mmd-adaptive', or take a random subsample."
        )
    rows = np.concatenate([x.values, y.values], dtype=np.float64)
    return np.subtract(rows, centre_of(x, y), out=rows) if centred else rows


def tile_size(rows: int) -> int:
    """The side of a tile, of which each device takes some columns."""
    largest = (512 if dc.on_cpu() else 8192) << (dc.device_count() - 1).bit_length() // 2
    return min(largest, max(256, (1 << (rows - 1).bit_length()) // 8))


def cut(array: Shaped[np.ndarray, "..."], size: int, axis: int = 0) -> list[Shaped[Array, "..."]]:
    """Equal pieces on the device, the last filled up with zeros."""
    pieces = np.split(array, range(size, array.shape[axis], size), axis)
    missing = [(0, (size - pieces[-1].shape[axis]) * (n == axis)) for n in range(array.ndim)]
    pieces[-1] = np.pad(pieces[-1], missing)
    return dc.to_devices([np.ascontiguousarray(each) for each in pieces])


def upper_triangle(
    rows: int, size: int, on_tile: Callable[[int, int, Int[np.ndarray, " 3"]], Any]
) -> Iterator[tuple[int, int, Any]]:
    """`on_tile(i, j, where)` for i ≤ j, fetched while the next row of tiles is under way."""
    count, waiting = -(-rows // size), []
    for i in range(count + 1):
        started = [
            (i, j, on_tile(i, j, np.int32([i * size, j * size, rows]))) for j in range(i, count)
        ]
        yield from ((a, b, jax.tree.map(np.asarray, found)) for a, b, found in waiting)
        waiting = started


def above_diagonal(where: Int[Array, " 3"], size: int) -> Bool[Array, "size size"]:
    """The entries of a tile that stand for a pair of real rows, each pair once."""
    left, right = (start + jnp.arange(size, dtype=where.dtype) for start in where[:2])
    return (left[:, None] < right[None, :]) & (right < where[2])[None, :]


def diagonal_of(gram: Float[Array, "size size"]) -> Float[Array, " size"]:
    """Indexing would first gather a tile that is split over devices."""
    if dc.device_count() == 1:
        return jnp.diagonal(gram)
    return jnp.where(jnp.eye(len(gram), dtype=bool), gram, 0).sum(axis=0)
