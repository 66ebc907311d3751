"""HSIC from sums over the two Gram matrices, which are never held whole."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from .._kernels import Kernel, anchored
from .._tiles import Position, Tile, above_diagonal, cut, diagonal_of, upper_triangle
from .variable import Variable

# A variance below this share of the sums that it is the difference of is only their rounding.
_RELATIVE_ROUNDING = 1e-12


class Covariances(NamedTuple):
    """HSIC(X, Y), HSIC(X, X) and HSIC(Y, Y)."""

    between: float
    of_x: float
    of_y: float

    @property
    def both_vary(self) -> bool:
        """False for a constant, and for the U-statistic also where only one row differs."""
        return self.of_x > 0 and self.of_y > 0

    @property
    def correlation(self) -> float:
        if not self.both_vary:
            return 0.0
        return min(self.between / math.sqrt(self.of_x) / math.sqrt(self.of_y), 1.0)


class Sums(NamedTuple):
    """Sums over the Gram matrices of x and of y, which are variables 0 and 1.

    Attributes:
        products: At (a, b), the sum over i ≠ j of a's entry times b's.
        of_rows: Each row's sum, without the diagonal.
        diagonals: The diagonals.
    """

    products: Float[np.ndarray, "2 2"]
    of_rows: Float[np.ndarray, "2 rows"]
    diagonals: Float[np.ndarray, "2 rows"]

    def covariances(self, *, biased: bool) -> Covariances:
        """The V-statistics, tr(KHLH)/n², or the U-statistics of Song et al. (2012)."""
        products, of_rows, n = self.products, self.of_rows, self.of_rows.shape[1]
        if biased:
            products = products + self.diagonals @ self.diagonals.T
            of_rows = of_rows + self.diagonals
        row_count, total_count, pairs = (
            (n, n**2, n**2) if biased else (n - 2, (n - 1) * (n - 2), n * (n - 3))
        )
        totals = of_rows.sum(axis=1)
        centred = products - 2 * of_rows @ of_rows.T / row_count
        centred += np.outer(totals, totals) / total_count
        variances = np.diagonal(centred)
        variances = np.where(variances <= _RELATIVE_ROUNDING * np.diagonal(products), 0, variances)
        return Covariances(float(centred[0, 1] / pairs), *(variances / pairs).tolist())


class _TileSums(NamedTuple):
    """Sums over the entries of one tile that lie above the diagonal, and its own diagonal."""

    products: Float[Array, "2 2"]
    of_rows: Float[Array, "2 size"]
    of_columns: Float[Array, "2 size"]
    diagonals: Float[Array, "2 size"]


def tiled_sums(x: Variable, y: Variable) -> Sums:
    """The sums over every pair of rows, in float64."""
    count, size = len(x.rows), x.tile_size
    tiles = list(zip(cut(x.rows, size), cut(y.rows, size), strict=True))

    def on_tile(i: int, j: int, position: Position) -> _TileSums:
        return _tile_sums((x.kernel, y.kernel), tiles[i], tiles[j], position)

    products = np.zeros((2, 2))
    of_rows, diagonals = np.zeros((2, 2, len(tiles), size))
    for i, j, tile in upper_triangle(count, size, on_tile):
        products += 2 * tile.products
        of_rows[:, i] += tile.of_rows
        of_rows[:, j] += tile.of_columns
        if i == j:
            diagonals[:, i] = tile.diagonals
    return Sums(products, of_rows.reshape(2, -1)[:, :count], diagonals.reshape(2, -1)[:, :count])


@jax.jit
def _tile_sums(
    kernels: tuple[Kernel, Kernel],
    left: tuple[Tile, Tile],
    right: tuple[Tile, Tile],
    position: Position,
) -> _TileSums:
    full = list(map(anchored, kernels, left, right))
    pairs = above_diagonal(position, len(left[0]))
    grams = [jnp.where(pairs, each, 0) for each in full]
    # A CPU sums far faster by a product with ones than by XLA's reduction.
    ones = jnp.ones(len(pairs))
    return _TileSums(
        products=jnp.array([[jnp.vdot(a, b) for a in grams] for b in grams]),
        of_rows=jnp.stack([each @ ones for each in grams]),
        of_columns=jnp.stack([ones @ each for each in grams]),
        diagonals=jnp.stack([diagonal_of(each) for each in full]),
    )
