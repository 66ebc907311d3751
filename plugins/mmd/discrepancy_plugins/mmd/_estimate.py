"""MMD² of two whole samples, with its variance."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

import discrepancy_core as dc

from ._kernels import Kernel
from ._tiles import Tile, above_diagonal, cut, diagonal_of, tile_size, upper_triangle


def value_and_variance(
    kernel: Kernel,
    rows: Float[np.ndarray, "rows columns"],
    x_mass: Float[np.ndarray, " n"],
    y_mass: Float[np.ndarray, " m"],
    biased: bool,
) -> tuple[float, float]:
    """The variance is the jackknife's, but no less than that of two samples from one source."""
    n, size = len(x_mass), tile_size(len(rows))
    masses = np.zeros((len(rows), 2))
    masses[:n, 0], masses[n:, 1] = x_mass, y_mass
    tiles, tile_masses = cut(rows, size), cut(masses, size)
    means, diagonal = np.zeros((len(tiles), size, 2)), np.zeros((len(tiles), size))
    squares, scatter = np.zeros(2), 0.0
    for i, j, (left, right, own, squared) in upper_triangle(
        len(rows),
        size,
        lambda i, j, at: _weighted_sums(
            kernel, tiles[i], tiles[j], tile_masses[i], tile_masses[j], at
        ),
    ):
        means[i] += left
        means[j] += right
        diagonal[i] += own * (i == j)
        squares += 2 * squared
    means, diagonal, value, variance = means.reshape(-1, 2), diagonal.ravel(), 0.0, 0.0
    for side, (place, mass) in enumerate(((slice(n), x_mass), (slice(n, len(rows)), y_mass))):
        within, across = means[place, side], means[place, 1 - side]
        distinct = 1 - np.sum(mass**2)
        if biased:
            value += np.sum(mass * (within + mass * diagonal[place] - across))
        else:
            value += np.sum(mass * (within / distinct - across))
        average = within / (1 - mass)
        witness = average - across
        variance += 4 * np.sum((mass * (witness - np.sum(mass * witness))) ** 2) / distinct
        # The kernel's mean square once centred, which sets the noise where nothing differs.
        centred = (
            squares[side] / distinct - 2 * np.sum(mass * average**2) + np.sum(mass * average) ** 2
        )
        scatter += np.sum(mass**2) * max(centred, 0) ** 0.5
    return float(value), float(max(variance, 2 * scatter**2))


@jax.jit
def _weighted_sums(
    kernel: Kernel,
    a: Tile,
    b: Tile,
    a_mass: Float[Array, "size 2"],
    b_mass: Float[Array, "size 2"],
    where: Int[Array, " 3"],
) -> tuple[Float[Array, "..."], ...]:
    full = dc.split_rows(kernel(a, b), axis=1)
    gram = jnp.where(above_diagonal(where, len(a)), full, 0)
    squares = (gram**2 @ b_mass * a_mass).sum(axis=0)
    return dc.replicated((gram @ b_mass, (a_mass.T @ gram).T, diagonal_of(full), squares))
