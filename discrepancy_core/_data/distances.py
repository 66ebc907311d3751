"""Distances between rows, and between batches of rows."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Scalar

from .._backend.checks import checked
from .._backend.devices import on_cpu, over_devices
from .batch import Batch

Gram = Callable[[Float[Array, "n columns"], Float[Array, "m columns"]], Float[Array, "n m"]]

# Entries of the kernel that are held at once.
_CPU_TILE = 1 << 20
_ACCELERATOR_TILE = 1 << 26


@checked
def squared_distances(
    x: Float[Array, "n columns"], y: Float[Array, "m columns"]
) -> Float[Array, "n m"]:
    """Every squared Euclidean distance |xᵢ - yⱼ|², from one matrix product at full precision.

    Args:
        x: Rows, which should be centred first: far from the origin their digits cancel.
        y: More rows, about the same centre.

    Returns:
        A matrix with a row for each row of x. It is exactly zero where two rows are equal.
    """
    norms = (x * x).sum(axis=1)[:, None] + (y * y).sum(axis=1)[None, :]
    # GPUs would otherwise multiply in TF32.
    squares = norms - 2 * jnp.matmul(x, y.T, precision="highest")
    # The error of the product grows with the root of its length.
    rounding = (2 + x.shape[1] ** 0.5 / 2) * jnp.finfo(squares.dtype).eps
    return jnp.where(squares <= rounding * norms, 0, squares)


def distances(x: Float[Array, "n columns"], y: Float[Array, "m columns"]) -> Float[Array, "n m"]:
    """Every Euclidean distance |xᵢ - yⱼ|.

    Args:
        x: Centred rows, as for `squared_distances`.
        y: More rows, about the same centre.

    Returns:
        A matrix with a row for each row of x. Where it is zero, so is its gradient.
    """
    squares = squared_distances(x, y)
    return jnp.where(squares == 0, 0, jnp.sqrt(jnp.where(squares == 0, 1, squares)))


def pairwise(
    function: Callable[[Float[Array, " columns"], Float[Array, " columns"]], Scalar],
    x: Float[Array, "n columns"],
    y: Float[Array, "m columns"],
    name: str,
) -> Float[Array, "n m"]:
    """A user's function of two rows, on every pair.

    Args:
        function: From one row of x and one of y to a number.
        x: Rows.
        y: More rows.
        name: What an error calls the function, such as `"kernel"`.

    Returns:
        The matrix of `function(x[i], y[j])`.
    """
    matrix = jax.vmap(lambda a: jax.vmap(lambda b: function(a, b))(y))(x)
    if matrix.ndim != 2:
        raise ValueError(f"A {name} gives one number for two rows, not shape {matrix.shape[2:]}.")
    return matrix


def largest(*arrays: Float[Array, "..."]) -> Scalar:
    """A unit in which all these values are at most one, so that their powers cannot overflow.

    Args:
        *arrays: Arrays of any shapes.

    Returns:
        The largest absolute value, or 1 if all are zero. It passes no gradient.
    """
    size = jax.lax.stop_gradient(jnp.stack([jnp.abs(each).max() for each in arrays]).max())
    return jnp.where(size == 0, 1, size)


def squared_mmd(gram: Gram, p: Batch, q: Batch, *, biased: bool = False) -> Scalar:
    """MMD² = E k(X, X') + E k(Y, Y') - 2 E k(X, Y), in memory linear in the rows.

    Args:
        gram: `gram(x, y)` is the kernel k between every row of x and every row of y. The negated
            distance gives the energy distance.
        p: A batch of X, with or without weights.
        q: A batch of Y.
        biased: Whether each row is also paired with itself, which gives the V-statistic in place
            of the unbiased U-statistic.

    Returns:
        The estimate.

    References:
        Gretton et al. (2012), https://jmlr.org/papers/v13/gretton12a.html
    """
    if not biased and min(len(p), len(q)) < 2:
        raise ValueError("An unbiased kernel distance needs at least 2 rows a side.")
    within = _mean_kernel(gram, p, p, not biased) + _mean_kernel(gram, q, q, not biased)
    return within - 2 * _mean_kernel(gram, p, q, False)


def _mean_kernel(gram: Gram, p: Batch, q: Batch, distinct: bool) -> Scalar:
    """The weighted mean of the kernel; with `distinct`, over pairs of different rows only."""
    means = over_devices(_row_means, (jnp.arange(len(p)), p.values), gram, q, distinct)
    return p.mean(means) / (1 - (p.mass**2).sum() if distinct else 1)


def _row_means(
    rows: tuple[Int[Array, " rows"], Float[Array, "rows columns"]],
    gram: Gram,
    q: Batch,
    distinct: bool,
) -> Float[Array, " rows"]:
    def row(place: Int[Array, ""], values: Float[Array, " columns"]) -> Scalar:
        kernel = gram(values[None], q.values)[0]
        return q.mean(jnp.where(jnp.arange(len(q)) == place, 0, kernel) if distinct else kernel)

    block = max(1, (_CPU_TILE if on_cpu() else _ACCELERATOR_TILE) // len(q))
    if block >= len(rows[0]):
        return jax.vmap(row)(*rows)
    return jax.lax.map(jax.checkpoint(lambda pair: row(*pair)), rows, batch_size=block)  # pyright: ignore[reportPrivateImportUsage]
