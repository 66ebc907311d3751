"""The unbiased MMD² of every labelling, for one kernel or several.

With u a labelling and K the Gram matrix, the sum within x is u'Ku, and the other two sums
follow from K's row sums. So all labellings cost one matrix product.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Scalar

import discrepancy_core as dc

from ._kernels import Gram
from ._tiles import Tile, above_diagonal, cut, diagonal_of, tile_size, upper_triangle


class Kernels(Protocol):
    def each(self, a: Tile, b: Tile, use: Callable[[Gram], Any]) -> Any:
        """`use` of each kernel's Gram matrix, stacked along a new first axis."""


@dataclass(frozen=True)
class Permuted:
    values: Float[np.ndarray, "labellings kernels"]
    rounding: Float[np.ndarray, " kernels"]
    squares: Float[np.ndarray, " kernels"]  # the sum of k² over distinct rows
    spread: Float[np.ndarray, " kernels"]  # the variance within the samples, in feature space

    def effect_size(self, kernel: int) -> float:
        value, spread = self.values[0, kernel], self.spread[kernel]
        if value <= self.rounding[kernel]:
            return 0.0
        return math.sqrt(value / spread) if spread > self.rounding[kernel] else math.inf


def permute(
    kernels: Kernels,
    rows: Float[np.ndarray, "rows columns"],
    x: dc.Sample,
    y: dc.Sample,
    permutations: int,
    key: PRNGKeyArray,
) -> Permuted:
    # With x's rows all first, the observed labelling alone would add up large partial sums.
    order = dc.host_rng(key, 8).permutation(len(rows))
    tiles, blocks = cut(rows[order], tile_size(len(rows))), []
    for labels in dc.Units.of(x, y).row_labellings(permutations, key):
        # Uniform labellings of single rows are as uniform in any order.
        moved = slice(1 if x.groups is None else None)
        labels[moved] = labels[moved][:, order]
        sizes = np.array([[len(x)]]) if x.groups is None else labels.sum(axis=1, keepdims=True)
        blocks.append(_block(kernels, tiles, labels, sizes.astype(np.float64)))
    return replace(blocks[0], values=np.concatenate([each.values for each in blocks]))


def _block(
    kernels: Kernels,
    tiles: list[Tile],
    labels: Bool[np.ndarray, "labellings rows"],
    n: Float[np.ndarray, "#labellings 1"],
) -> Permuted:
    size, rows = len(tiles[0]), labels.shape[1]
    m, share, flags = rows - n, np.float32(n[0, 0] / rows), cut(labels, size, axis=1)
    zero = np.zeros(1)
    forms, squares, trace, sums = zero, zero, zero, [zero] * len(tiles)
    for i, j, (form, left, right, norm, diagonal) in upper_triangle(
        rows,
        size,
        lambda i, j, at: _forms(kernels, tiles[i], tiles[j], flags[i], flags[j], share, at),
    ):
        forms, squares = forms + 2 * form.T, squares + 2 * norm.astype(np.float64) ** 2
        trace = trace + diagonal * (i == j)
        sums[i] = sums[i] + left
        sums[j] = sums[j] + right
    total, share = np.sum(sums, axis=(0, 2)), float(share)
    if np.all(n == m):
        # Here these sums cancel from the values, and only the observed spread needs them.
        of_x = np.concatenate(sums, axis=1)[:, :rows][:, labels[0]].sum(axis=1)
    else:
        of_x = np.sum(jax.device_get(list(map(_flagged_sums, flags, sums))), axis=0)
    within_x = forms + 2 * share * of_x - share**2 * total
    within_y, across = total - 2 * of_x + within_x, of_x - within_x
    values = within_x / (n * (n - 1)) + within_y / (m * (m - 1)) - 2 * across / (n * m)
    weight = (1 / (n * (n - 1)) + 1 / (m * (m - 1)) + 2 / (n * m))[0]
    rounding = 1e-5 * weight * (share * (1 - share) * np.sqrt(squares) + np.abs(forms[0]))
    spread = (trace - (within_x / (n - 1) + within_y / (m - 1))[0]) / rows
    return Permuted(values, rounding, squares, spread)


@jax.jit
def _forms(
    kernels: Kernels,
    a: Tile,
    b: Tile,
    a_flags: Bool[Array, "labellings size"],
    b_flags: Bool[Array, "labellings size"],
    share: Scalar,
    where: Int[Array, " 3"],
) -> tuple[Float[Array, "kernels ..."], ...]:
    b, b_flags = dc.split_rows(b), dc.split_rows(b_flags, axis=1)
    # Centred labels and a normalised tile leave float32 nothing large to cancel.
    left, right = (each.astype(jnp.float32) - share for each in (a_flags, b_flags))
    pairs, real = (
        above_diagonal(where, len(a)),
        jnp.arange(len(a), dtype=where.dtype) < where[2] - where[0],
    )

    def use(full: Gram) -> tuple[Float[Array, "..."], ...]:
        gram = dc.split_rows(jnp.where(pairs, full, 0), axis=1)
        norm = jnp.sqrt((gram**2).sum())
        narrow = (gram * jnp.where(norm > 0, 1 / norm, 0)).astype(jnp.float32)
        product = jnp.matmul(left, narrow, precision="highest")
        form = norm * (product * right).sum(axis=1).astype(norm.dtype)
        trace = jnp.where(real, diagonal_of(full), 0).sum()
        return form, gram.sum(axis=1), gram.sum(axis=0), norm, trace

    return dc.replicated(kernels.each(a, b, use))


@jax.jit
def _flagged_sums(
    flags: Bool[Array, "labellings size"], sums: Float[Array, "kernels size"]
) -> Float[Array, "labellings kernels"]:
    return dc.replicated(flags.astype(sums.dtype) @ sums.T)
