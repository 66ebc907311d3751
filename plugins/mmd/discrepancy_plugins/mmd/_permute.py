"""The unbiased MMD² of every labelling, for one kernel or several.

With u a labelling (one for the rows called x) and K the Gram matrix without its diagonal, the sum
within x is the quadratic form u'Ku, and the other two sums follow from K's row sums. So all
labellings cost one matrix product.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, Scalar

import discrepancy_core as dc
from discrepancy_core import extend

from ._kernels import Gram
from ._tiles import (
    Position,
    Tile,
    above_diagonal,
    cut,
    diagonal_of,
    real_rows,
    tile_size,
    upper_triangle,
)

Result = TypeVar("Result")

# The relative error allowed to a float32 quadratic form: about a hundred units in the last place.
_RELATIVE_ROUNDING = 1e-5
# The stream of random numbers that shuffles the rows, apart from the one that draws labellings.
_SHUFFLE_STREAM = 8


class Kernels(Protocol):
    """One kernel or several, which may share the work of computing distances."""

    def each(self, a: Tile, b: Tile, use: Callable[[Gram], Result]) -> Result:
        """`use` of each kernel's Gram matrix, stacked along a new first axis."""
        ...


@dataclass(frozen=True)
class Permuted:
    """The permutation distribution of MMD² under each kernel.

    Attributes:
        values: The unbiased MMD² of each labelling. The first is the observed one.
        rounding: The error that float32 may leave in a value, within which values are tied.
        squares: The sum of k² over pairs of distinct rows.
        pooled_variance: The variance within the two samples, in the kernel's feature space.
    """

    values: Float[np.ndarray, "labellings kernels"]
    rounding: Float[np.ndarray, " kernels"]
    squares: Float[np.ndarray, " kernels"]
    pooled_variance: Float[np.ndarray, " kernels"]

    def effect_size(self, kernel: int) -> float:
        """Cohen's d in this kernel's feature space: the MMD over the pooled standard deviation."""
        value = self.values[0, kernel]
        variance = self.pooled_variance[kernel]
        if value <= self.rounding[kernel]:
            return 0.0
        return math.sqrt(value / variance) if variance > self.rounding[kernel] else math.inf


class _TileSums(NamedTuple):
    """Sums over one tile's entries above the diagonal, and over the tile's own diagonal."""

    forms: Float[Array, "*kernels labellings"]
    of_rows: Float[Array, "*kernels size"]
    of_columns: Float[Array, "*kernels size"]
    norm: Float[Array, "*kernels"]  # Frobenius's
    trace: Float[Array, "*kernels"]


class _GramSums(NamedTuple):
    """Sums over the whole Gram matrix. All but the trace leave out the diagonal."""

    forms: Float[np.ndarray, "labellings kernels"]  # (u - share)'K(u - share)
    of_rows: list[Float[np.ndarray, "kernels size"]]  # a tile an item
    squares: Float[np.ndarray, " kernels"]
    trace: Float[np.ndarray, " kernels"]


def permute(
    kernels: Kernels,
    rows: Float[np.ndarray, "rows columns"],
    x: dc.Sample,
    y: dc.Sample,
    permutations: int,
    key: PRNGKeyArray,
) -> Permuted:
    """MMD² of the pooled `rows` as x and y divide them, and under random relabellings."""
    # With x's rows all first, the observed labelling alone would add up large partial sums.
    order = extend.host_rng(key, _SHUFFLE_STREAM).permutation(len(rows))
    tiles = cut(rows[order], tile_size(len(rows)))
    blocks = []
    for labels in dc.Units.of(x, y).row_labellings(permutations, key):
        if x.groups is None:
            # Uniform labellings of single rows are as uniform in any order, so only the first,
            # which may be the observed one, has to follow the rows.
            labels[0] = labels[0, order]
            x_sizes = np.array([[len(x)]])
        else:
            labels = labels.take(order, axis=1)
            x_sizes = labels.sum(axis=1, keepdims=True)
        blocks.append(_block(kernels, tiles, labels, x_sizes.astype(np.float64)))
    return replace(blocks[0], values=np.concatenate([block.values for block in blocks]))


def _block(
    kernels: Kernels,
    tiles: list[Tile],
    labels: Bool[np.ndarray, "labellings rows"],
    n: Float[np.ndarray, "#labellings 1"],
) -> Permuted:
    """The U-statistics of one block of labellings, which call `n` rows x and `m` rows y."""
    rows = labels.shape[1]
    m = rows - n
    # Rounded as the device will see it, so that the centring is undone exactly.
    share = float(np.float32(n[0, 0] / rows))
    label_tiles = cut(labels, len(tiles[0]), axis=1)
    sums = _gram_sums(kernels, tiles, label_tiles, rows, share)

    total = np.sum(sums.of_rows, axis=(0, 2))
    if np.all(n == m):
        # Here these sums cancel from the values, and only the observed variance needs them.
        row_sums = np.concatenate(sums.of_rows, axis=1)[:, :rows]
        x_total = row_sums[:, labels[0]].sum(axis=1)
    else:
        by_tile = list(map(_labelled_sums, label_tiles, sums.of_rows))
        x_total = np.sum(jax.device_get(by_tile), axis=0)

    within_x = sums.forms + 2 * share * x_total - share**2 * total
    within_y = total - 2 * x_total + within_x
    across = x_total - within_x
    values = within_x / (n * (n - 1)) + within_y / (m * (m - 1)) - 2 * across / (n * m)

    # A form's error grows with its typical size under permutation, and with its observed size.
    form_size = share * (1 - share) * np.sqrt(sums.squares) + np.abs(sums.forms[0])
    form_coefficient = (1 / (n * (n - 1)) + 1 / (m * (m - 1)) + 2 / (n * m))[0]
    rounding = _RELATIVE_ROUNDING * form_coefficient * form_size

    pooled_variance = (sums.trace - (within_x / (n - 1) + within_y / (m - 1))[0]) / rows
    return Permuted(values, rounding, sums.squares, pooled_variance)


def _gram_sums(
    kernels: Kernels,
    tiles: list[Tile],
    label_tiles: list[Bool[Array, "labellings size"]],
    rows: int,
    share: float,
) -> _GramSums:
    """The tiles' sums added in float64. The matrix is symmetric, so each tile counts twice."""

    def on_tile(i: int, j: int, position: Position) -> _TileSums:
        labels = label_tiles[i], label_tiles[j]
        return _forms(kernels, tiles[i], tiles[j], *labels, np.float32(share), position)

    # Each total takes its shape from the first tile, by broadcasting.
    forms = squares = trace = np.zeros(1)
    of_rows = [np.zeros(1) for _ in tiles]
    for i, j, tile in upper_triangle(rows, len(tiles[0]), on_tile):
        forms = forms + 2 * tile.forms.T
        squares = squares + 2 * tile.norm.astype(np.float64) ** 2
        of_rows[i] = of_rows[i] + tile.of_rows
        of_rows[j] = of_rows[j] + tile.of_columns
        if i == j:
            trace = trace + tile.trace
    return _GramSums(forms, of_rows, squares, trace)


@jax.jit
def _forms(
    kernels: Kernels,
    a: Tile,
    b: Tile,
    a_labels: Bool[Array, "labellings size"],
    b_labels: Bool[Array, "labellings size"],
    share: Scalar,
    position: Position,
) -> _TileSums:
    """One tile's quadratic forms in the labels less `share`, the share of rows that are x."""
    b = dc.split_rows(b)
    b_labels = dc.split_rows(b_labels, axis=1)
    # Centred labels and a normalised tile leave float32 nothing large to cancel.
    left = a_labels.astype(jnp.float32) - share
    right = b_labels.astype(jnp.float32) - share
    pairs = above_diagonal(position, len(a))
    real = real_rows(position, len(a))

    def sums_of(full: Gram) -> _TileSums:
        gram = dc.split_rows(jnp.where(pairs, full, 0), axis=1)
        norm = jnp.sqrt((gram**2).sum())
        normalised = (gram * jnp.where(norm > 0, 1 / norm, 0)).astype(jnp.float32)
        product = jnp.matmul(left, normalised, precision="highest")
        return _TileSums(
            forms=norm * (product * right).sum(axis=1).astype(norm.dtype),
            of_rows=gram.sum(axis=1),
            of_columns=gram.sum(axis=0),
            norm=norm,
            trace=jnp.where(real, diagonal_of(full), 0).sum(),
        )

    return dc.replicated(kernels.each(a, b, sums_of))


@jax.jit
def _labelled_sums(
    labels: Bool[Array, "labellings size"], row_sums: Float[Array, "kernels size"]
) -> Float[Array, "labellings kernels"]:
    return dc.replicated(labels.astype(row_sums.dtype) @ row_sums.T)
