"""MMD² of two whole samples, with its variance."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

import discrepancy_core as dc

from ._kernels import Kernel
from ._tiles import Position, Tile, above_diagonal, cut, diagonal_of, tile_size, upper_triangle


class _Side(NamedTuple):
    """Sums of the kernel for the rows of one sample, weighted by the other row's mass."""

    mass: Float[np.ndarray, " rows"]
    within: Float[np.ndarray, " rows"]  # over the other rows of the same sample
    across: Float[np.ndarray, " rows"]  # over the rows of the other sample
    diagonal: Float[np.ndarray, " rows"]  # each row with itself, unweighted
    squares: float  # of k², over all pairs of distinct rows of this sample

    @property
    def distinct_mass(self) -> float:
        """The total mass of the pairs of distinct rows."""
        return 1 - np.sum(self.mass**2)

    @property
    def embedding(self) -> Float[np.ndarray, " rows"]:
        """The sample's kernel mean embedding at each of its rows, with that row left out."""
        return self.within / (1 - self.mass)

    def value(self, *, biased: bool) -> float:
        """This side's E k(X, X') - E k(X, Y), as a V-statistic if `biased` or a U-statistic."""
        if biased:
            return np.sum(self.mass * (self.within + self.mass * self.diagonal - self.across))
        return np.sum(self.mass * (self.within / self.distinct_mass - self.across))

    def projection_variance(self) -> float:
        """The variance of the U-statistic's Hájek projection: that of the witness function."""
        witness = self.embedding - self.across
        deviations = witness - np.sum(self.mass * witness)
        return 4 * np.sum((self.mass * deviations) ** 2) / self.distinct_mass

    def degenerate_scale(self) -> float:
        """The root mean square of the doubly centred kernel, over the effective sample size."""
        mean_square = (
            self.squares / self.distinct_mass
            - 2 * np.sum(self.mass * self.embedding**2)
            + np.sum(self.mass * self.embedding) ** 2
        )
        return np.sum(self.mass**2) * max(mean_square, 0) ** 0.5


class _TileSums(NamedTuple):
    """One tile's part of the sums, with an entry for x's mass and one for y's."""

    of_rows: Float[Array, "size 2"]
    of_columns: Float[Array, "size 2"]
    diagonal: Float[Array, " size"]
    squares: Float[Array, " 2"]


def value_and_variance(
    kernel: Kernel,
    rows: Float[np.ndarray, "rows columns"],
    x_mass: Float[np.ndarray, " n"],
    y_mass: Float[np.ndarray, " m"],
    *,
    biased: bool,
) -> tuple[float, float]:
    """MMD² of the pooled `rows`, x's first, and its variance.

    The variance is the jackknife's. For equal distributions the U-statistic is degenerate and the
    projection vanishes, so the second-order term of its Hoeffding decomposition sets a floor.
    """
    sides = _sides(kernel, rows, x_mass, y_mass)
    value = sum(side.value(biased=biased) for side in sides)
    first_order = sum(side.projection_variance() for side in sides)
    second_order = 2 * sum(side.degenerate_scale() for side in sides) ** 2
    return float(value), float(max(first_order, second_order))


def _sides(
    kernel: Kernel,
    rows: Float[np.ndarray, "rows columns"],
    x_mass: Float[np.ndarray, " n"],
    y_mass: Float[np.ndarray, " m"],
) -> tuple[_Side, _Side]:
    """The sums for x and for y, from one pass over the Gram matrix's upper triangle."""
    in_x = slice(len(x_mass))
    in_y = slice(len(x_mass), len(rows))
    masses = np.zeros((len(rows), 2))
    masses[in_x, 0] = x_mass
    masses[in_y, 1] = y_mass

    size = tile_size(len(rows))
    tiles = cut(rows, size)
    tile_masses = cut(masses, size)

    def on_tile(i: int, j: int, position: Position) -> _TileSums:
        return _tile_sums(kernel, tiles[i], tiles[j], tile_masses[i], tile_masses[j], position)

    sums = np.zeros((len(tiles), size, 2))
    diagonal = np.zeros((len(tiles), size))
    squares = np.zeros(2)
    for i, j, tile in upper_triangle(len(rows), size, on_tile):
        sums[i] += tile.of_rows
        sums[j] += tile.of_columns
        squares += 2 * tile.squares
        if i == j:
            diagonal[i] = tile.diagonal

    over_x, over_y = sums.reshape(-1, 2).T
    diagonal = diagonal.ravel()
    return (
        _Side(x_mass, over_x[in_x], over_y[in_x], diagonal[in_x], squares[0]),
        _Side(y_mass, over_y[in_y], over_x[in_y], diagonal[in_y], squares[1]),
    )


@jax.jit
def _tile_sums(
    kernel: Kernel,
    a: Tile,
    b: Tile,
    a_mass: Float[Array, "size 2"],
    b_mass: Float[Array, "size 2"],
    position: Position,
) -> _TileSums:
    full = dc.split_rows(kernel(a, b), axis=1)
    gram = jnp.where(above_diagonal(position, len(a)), full, 0)
    sums = _TileSums(
        of_rows=gram @ b_mass,
        of_columns=(a_mass.T @ gram).T,
        diagonal=diagonal_of(full),
        squares=(gram**2 @ b_mass * a_mass).sum(axis=0),
    )
    return dc.replicated(sums)
