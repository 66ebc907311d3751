"""MMD² of two whole samples, with its variance."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

import discrepancy_core as dc
from discrepancy_core import extend

from ._kernels import Kernel
from ._tiles import Position, Tile, above_diagonal, cut, diagonal_of, tile_size, upper_triangle


class _Side(NamedTuple):
    """Sums of the kernel for the rows of one sample, weighted by the other row's mass.

    Without groups each row is a group of its own. The last axis is for the rows of the same
    sample, and for those of the other.
    """

    mass: Float[np.ndarray, " rows"]
    apart: Float[np.ndarray, "rows 2"]  # over the rows of other groups
    together: Float[np.ndarray, "rows 2"]  # over the row's own group, itself included
    own_mass: Float[np.ndarray, "rows 2"]  # of that group
    diagonal: Float[np.ndarray, " rows"]  # each row with itself, unweighted
    squares: float  # of k², over this sample's pairs of rows from different groups

    @property
    def distinct_mass(self) -> Float[np.ndarray, " 2"]:
        """The total mass of the pairs from different groups."""
        return 1 - self.mass @ self.own_mass

    @property
    def embeddings(self) -> Float[np.ndarray, "rows 2"]:
        """The samples' kernel mean embeddings at each row, with that row's group left out."""
        return self.apart / (1 - self.own_mass)

    def value(self, *, biased: bool) -> float:
        """This side's E k(X, X') - E k(X, Y), as a V-statistic if `biased` or a U-statistic."""
        means = self.mass @ (self.apart + self.together if biased else self.apart)
        within, across = means if biased else means / self.distinct_mass
        return within - across

    def influences(self) -> Float[np.ndarray, " rows"]:
        """The U-statistic's Hájek projection: twice the centred witness function."""
        witness = self.embeddings[:, 0] - self.embeddings[:, 1]
        return 2 * (witness - self.mass @ witness)

    def degenerate_scale(self) -> float:
        """The root mean square of the doubly centred kernel, over the effective sample size."""
        embedding = self.embeddings[:, 0]
        mean = self.mass @ embedding
        mean_square = self.squares / self.distinct_mass[0] - 2 * self.mass @ embedding**2 + mean**2
        # The design effect: the centred kernel's sum within groups, over that on the diagonal.
        centring = mean - 2 * embedding
        of_groups = self.mass @ (self.together[:, 0] + self.own_mass[:, 0] * centring)
        of_rows = self.mass**2 @ (self.diagonal + centring)
        design_effect = max(of_groups / of_rows, 1) if of_rows > 0 else 1
        return design_effect * np.sum(self.mass**2) * max(mean_square, 0) ** 0.5


class _TileSums(NamedTuple):
    """One tile's part of the sums, with an entry for x's mass and one for y's."""

    of_rows: Float[Array, "kinds size 2"]  # over other groups and, with groups, over the same
    of_columns: Float[Array, "kinds size 2"]
    diagonal: Float[Array, " size"]
    squares: Float[Array, " 2"]


def value_and_variance(
    kernel: Kernel,
    rows: Float[np.ndarray, "rows columns"],
    x: dc.Sample,
    y: dc.Sample,
    *,
    biased: bool,
) -> tuple[float, float]:
    """MMD² of the pooled `rows`, x's first, and its variance.

    The variance is the jackknife's. For equal distributions the U-statistic is degenerate and the
    projection vanishes, so the second-order term of its Hoeffding decomposition sets a floor.
    """
    of_x, of_y = sides = _sides(kernel, rows, x, y)
    value = sum(side.value(biased=biased) for side in sides)
    first_order = extend.two_sample_variance(x, of_x.influences(), y, of_y.influences())
    second_order = 2 * sum(side.degenerate_scale() for side in sides) ** 2
    return float(value), float(max(first_order, second_order))


def _sides(
    kernel: Kernel, rows: Float[np.ndarray, "rows columns"], x: dc.Sample, y: dc.Sample
) -> tuple[_Side, _Side]:
    """The sums for x and for y, from one pass over the Gram matrix's upper triangle."""
    masses = np.zeros((len(rows), 2))
    masses[: len(x), 0] = x.mass
    masses[len(x) :, 1] = y.mass
    size = tile_size(len(rows))
    tiles = cut(rows, size)
    tile_masses = cut(masses, size)
    own_mass, tile_groups = masses, None
    if x.groups is not None and y.groups is not None:
        groups = np.concatenate([x.groups, y.groups])
        own_mass = np.column_stack([np.bincount(groups, each) for each in masses.T])[groups]
        tile_groups = cut(groups, size)

    def on_tile(i: int, j: int, position: Position) -> _TileSums:
        groups = None if tile_groups is None else (tile_groups[i], tile_groups[j])
        a_mass, b_mass = tile_masses[i], tile_masses[j]
        return _tile_sums(kernel, tiles[i], tiles[j], a_mass, b_mass, groups, position)

    sums = np.zeros((2, len(tiles), size, 2))
    diagonal = np.zeros((len(tiles), size))
    squares = np.zeros(2)
    for i, j, tile in upper_triangle(len(rows), size, on_tile):
        sums[: len(tile.of_rows), i] += tile.of_rows
        sums[: len(tile.of_rows), j] += tile.of_columns
        squares += 2 * tile.squares
        if i == j:
            diagonal[i] = tile.diagonal

    apart, together = sums.reshape(2, -1, 2)[:, : len(rows)]
    diagonal = diagonal.ravel()[: len(rows)]
    together = together + masses * diagonal[:, None]

    def side(place: int, own: slice) -> _Side:
        own_first = [place, 1 - place]
        return _Side(
            mass=masses[own, place],
            apart=apart[own, own_first],
            together=together[own, own_first],
            own_mass=own_mass[own, own_first],
            diagonal=diagonal[own],
            squares=squares[place],
        )

    return side(0, slice(len(x))), side(1, slice(len(x), None))


@jax.jit
def _tile_sums(
    kernel: Kernel,
    a: Tile,
    b: Tile,
    a_mass: Float[Array, "size 2"],
    b_mass: Float[Array, "size 2"],
    groups: tuple[Int[Array, " size"], Int[Array, " size"]] | None,
    position: Position,
) -> _TileSums:
    full = dc.split_rows(kernel(a, b), axis=1)
    grams = [jnp.where(above_diagonal(position, len(a)), full, 0)]
    if groups is not None:
        same = groups[0][:, None] == groups[1][None]
        grams = [jnp.where(same, 0, grams[0]), jnp.where(same, grams[0], 0)]
    sums = _TileSums(
        of_rows=jnp.stack([gram @ b_mass for gram in grams]),
        of_columns=jnp.stack([(a_mass.T @ gram).T for gram in grams]),
        diagonal=diagonal_of(full),
        squares=(grams[0] ** 2 @ b_mass * a_mass).sum(axis=0),
    )
    return dc.replicated(sums)
