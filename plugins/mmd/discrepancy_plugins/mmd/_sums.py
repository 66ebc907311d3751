"""MMD² on the host's samples: once with an interval, or for a thousand labellings."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Scalar

from ._kernels import Kernel
from ._tiles import above_diagonal, cut, tile_size, upper_triangle

Tile = Float[Array, "size columns"]


def value_and_variance(
    kernel: Kernel,
    rows: Float[np.ndarray, "rows columns"],
    x_mass: Float[np.ndarray, " n"],
    y_mass: Float[np.ndarray, " m"],
    biased: bool,
) -> tuple[float, float]:
    """The variance is the jackknife's, which errs on the wide side where the samples agree."""
    n, size = len(x_mass), tile_size(len(rows))
    masses = np.zeros((len(rows), 2))
    masses[:n, 0], masses[n:, 1] = x_mass, y_mass
    tiles, tile_masses = cut(rows, size), cut(masses, size)
    means, diagonal = np.zeros((len(tiles), size, 2)), np.zeros((len(tiles), size))
    for i, j, (left, right, own) in upper_triangle(
        len(rows),
        size,
        lambda i, j, at: _weighted_sums(
            kernel, tiles[i], tiles[j], tile_masses[i], tile_masses[j], at
        ),
    ):
        means[i] += left
        means[j] += right
        diagonal[i] += own * (i == j)
    means, diagonal, value, variance = means.reshape(-1, 2), diagonal.ravel(), 0.0, 0.0
    for side, (place, mass) in enumerate(((slice(n), x_mass), (slice(n, len(rows)), y_mass))):
        within, across = means[place, side], means[place, 1 - side]
        distinct = 1 - np.sum(mass**2)
        if biased:
            value += np.sum(mass * (within + mass * diagonal[place] - across))
        else:
            value += np.sum(mass * (within / distinct - across))
        witness = within / (1 - mass) - across
        variance += 4 * np.sum((mass * (witness - np.sum(mass * witness))) ** 2) / distinct
    return float(value), float(variance)


@eqx.filter_jit
def _weighted_sums(
    kernel: Kernel,
    a: Tile,
    b: Tile,
    a_mass: Float[Array, "size 2"],
    b_mass: Float[Array, "size 2"],
    where: Int[Array, " 3"],
) -> tuple[Float[Array, "size 2"], Float[Array, "size 2"], Float[Array, " size"]]:
    full = kernel(a, b)
    gram = jnp.where(above_diagonal(where, len(a)), full, 0)
    return gram @ b_mass, (a_mass.T @ gram).T, jnp.diagonal(full)


def permuted_values(
    kernel: Kernel, rows: Float[np.ndarray, "rows columns"], labels: Bool[np.ndarray, "many rows"]
) -> tuple[Float[np.ndarray, " many"], float]:
    """The unbiased MMD² of each labelling, and a limit on its rounding error.

    With u a labelling and K the Gram matrix, the sum within x is u'Ku and the other two sums
    follow from K's row sums. So all labellings cost one matrix product.
    """
    size, share = tile_size(len(rows)), np.float32(labels[0].mean())
    tiles, flags = cut(rows, size), cut(labels, size, axis=1)
    forms, sums, squares = np.zeros(len(labels)), np.zeros((len(tiles), size)), 0.0
    for i, j, (form, left, right, norm) in upper_triangle(
        len(rows),
        size,
        lambda i, j, at: _forms(kernel, tiles[i], tiles[j], flags[i], flags[j], share, at),
    ):
        forms += 2 * form
        sums[i] += left
        sums[j] += right
        squares += 2 * norm**2
    of_x = np.sum([np.asarray(each) for each in map(_flagged_sum, flags, sums)], axis=0)
    total, share = sums.sum(), float(share)
    within_x = forms + 2 * share * of_x - share**2 * total
    n = int(labels[0].sum())
    m = len(rows) - n
    within_y, across = total - 2 * of_x + within_x, of_x - within_x
    values = within_x / (n * (n - 1)) + within_y / (m * (m - 1)) - 2 * across / (n * m)
    weight = 1 / (n * (n - 1)) + 1 / (m * (m - 1)) + 2 / (n * m)
    return values, 1e-5 * weight * (share * (1 - share) * squares**0.5 + abs(forms[0]))


@eqx.filter_jit
def _forms(
    kernel: Kernel,
    a: Tile,
    b: Tile,
    a_flags: Bool[Array, "many size"],
    b_flags: Bool[Array, "many size"],
    share: Scalar,
    where: Int[Array, " 3"],
) -> tuple[Float[Array, " many"], Float[Array, " size"], Float[Array, " size"], Scalar]:
    # Terms of one row alone cancel from the statistic. Taking them out, and centring the
    # labels, leaves float32 nothing large to cancel.
    origin = jnp.zeros_like(a[:1])
    gram = kernel(a, b) - kernel(a, origin) - kernel(origin, b) + kernel(origin, origin)
    gram = jnp.where(above_diagonal(where, len(a)), gram, 0)
    norm = jnp.sqrt((gram**2).sum())
    narrow = (gram * jnp.where(norm > 0, 1 / norm, 0)).astype(jnp.float32)
    product = jnp.matmul(a_flags - share, narrow, precision="highest")
    return (
        norm * (product * (b_flags - share)).sum(axis=1),
        gram.sum(axis=1),
        gram.sum(axis=0),
        norm,
    )


@eqx.filter_jit
def _flagged_sum(
    flags: Bool[Array, "many size"], values: Float[Array, " size"]
) -> Float[Array, " many"]:
    return jnp.where(flags, values, 0).sum(axis=1)
