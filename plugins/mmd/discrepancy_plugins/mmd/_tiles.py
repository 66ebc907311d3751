"""Sums over the Gram matrix of two pooled samples, a tile at a time.

Kernels are evaluated in float64, where distances from a matrix product keep their digits even
with outliers or distant clusters. Only the product with the labels, nearly all of the work, is
float32. Tiles have a fixed shape, so a new row count compiles nothing.
"""

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Shaped

import discrepancy_core as dc
from discrepancy_core import extend

Tile = Float[Array, "size columns"]
# A tile's first row and first column in the Gram matrix, then the number of real rows. They
# travel as one array, so that a tile costs one transfer to the device.
Position = Int[Array, " 3"] | Int[np.ndarray, " 3"]
_Result = TypeVar("_Result")

# The work is quadratic in the pooled rows, so larger samples are refused.
MOST_ROWS = 400_000
# The rows of each sample from which the centre is taken. It need only be near the data.
_CENTRE_ROWS = 256

# A tile should stay in a CPU's cache, and be large enough to keep an accelerator busy.
_SMALLEST_TILE = 256
_LARGEST_CPU_TILE = 512
_LARGEST_ACCELERATOR_TILE = 8192
# Padding and the lower halves of diagonal tiles are wasted work, so a side has several tiles.
_TILES_A_SIDE = 8


def centre_of(*samples: dc.Sample) -> Float[np.ndarray, " columns"]:
    """The median of each column over evenly spaced rows, which outliers do not move."""
    subsamples = [each.values[:: math.ceil(len(each) / _CENTRE_ROWS)] for each in samples]
    return np.median(np.concatenate(subsamples, dtype=np.float64), axis=0)


def pool(x: dc.Sample, y: dc.Sample, *, centred: bool) -> Float[np.ndarray, "rows columns"]:
    """The rows of x and then those of y, in float64."""
    if len(x) + len(y) > MOST_ROWS:
        raise ValueError(
            f"This method compares every pair of rows, so it takes at most {MOST_ROWS:,} rows, "
            f"not {len(x) + len(y):,}. Test with 'mmd-adaptive', or take a random subsample."
        )
    rows = np.concatenate([x.values, y.values], dtype=np.float64)
    return np.subtract(rows, centre_of(x, y), out=rows) if centred else rows


def next_power_of_two(count: int) -> int:
    """The least power of two that is at least `count`."""
    return 1 << (count - 1).bit_length()


def tile_size(rows: int) -> int:
    """The side of a tile, of which each device takes some columns."""
    largest = _LARGEST_CPU_TILE if extend.on_cpu() else _LARGEST_ACCELERATOR_TILE
    # Four times the devices hold a tile of twice the side.
    largest *= 2 ** (math.ceil(math.log2(extend.device_count())) // 2)
    return min(largest, max(_SMALLEST_TILE, next_power_of_two(rows) // _TILES_A_SIDE))


def cut(array: Shaped[np.ndarray, "..."], size: int, axis: int = 0) -> list[Shaped[Array, "..."]]:
    """Equal pieces on the device, the last filled up with zeros."""
    pieces = np.split(array, range(size, array.shape[axis], size), axis)
    padding = [(0, 0)] * array.ndim
    padding[axis] = (0, size - pieces[-1].shape[axis])
    pieces[-1] = np.pad(pieces[-1], padding)
    return extend.to_devices([np.ascontiguousarray(piece) for piece in pieces])


def upper_triangle(
    rows: int, size: int, on_tile: Callable[[int, int, Position], _Result]
) -> Iterator[tuple[int, int, _Result]]:
    """`(i, j, on_tile(i, j, position))` for every tile with i ≤ j, as arrays on the host.

    Each row of tiles is fetched only once the next is under way, so the device never idles.
    """
    count = math.ceil(rows / size)
    waiting = []
    for i in range(count + 1):
        started = [
            (i, j, on_tile(i, j, np.array([i * size, j * size, rows], np.int32)))
            for j in range(i, count)
        ]
        for row, column, result in waiting:
            yield row, column, jax.tree.map(np.asarray, result)
        waiting = started


def real_rows(position: Position, size: int) -> Bool[Array, " size"]:
    """The rows of a tile that are not padding."""
    first_row, _, rows = position
    return jnp.arange(size, dtype=position.dtype) < rows - first_row


def above_diagonal(position: Position, size: int) -> Bool[Array, "size size"]:
    """The entries of a tile that stand for a pair of real rows, each pair once."""
    first_row, first_column, rows = position
    offsets = jnp.arange(size, dtype=position.dtype)
    i = (first_row + offsets)[:, None]
    j = (first_column + offsets)[None, :]
    return (i < j) & (j < rows)


def diagonal_of(gram: Float[Array, "size size"]) -> Float[Array, " size"]:
    """The diagonal, by a mask where indexing would first gather a tile from several devices."""
    if extend.device_count() == 1:
        return jnp.diagonal(gram)
    return jnp.where(jnp.eye(len(gram), dtype=bool), gram, 0).sum(axis=0)
