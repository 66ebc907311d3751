"""Transport on a line, where the best plan matches equal quantiles.

With F and G the two distribution functions, W_p^p = ∫ |F⁻¹(u) - G⁻¹(u)|^p du over u from 0 to 1.
Both quantile functions are step functions, so the integral is a sum over their merged steps.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

import discrepancy_core as dc

from ._sorting import argsort, sort, take


def line_costs(
    x: Float[Array, "lines n"], y: Float[Array, "lines m"], p: dc.Batch, q: dc.Batch, power: float
) -> Float[Array, " lines"]:
    """W_p to the power p along each line, with the weights of the batches `p` and `q`."""
    if p.weights is None and q.weights is None:
        return _unweighted_costs(sort(x), sort(y), power)
    return _weighted_costs(x, y, p.mass, q.mass, power)


def _unweighted_costs(
    x: Float[Array, "lines n"], y: Float[Array, "lines m"], power: float
) -> Float[Array, " lines"]:
    """For sorted lines, whose steps depend only on their sizes and so are known when tracing."""
    n, m = x.shape[1], y.shape[1]
    if n == m:
        return _cost(x - y, power).mean(axis=1)
    # In units of 1/nm, every step of either quantile function is a whole number.
    levels = np.union1d(np.arange(n + 1) * m, np.arange(m + 1) * n)
    x_quantiles = x[:, levels[:-1] // m]
    y_quantiles = y[:, levels[:-1] // n]
    widths = (np.diff(levels) / (n * m)).astype(x.dtype)
    return (_cost(x_quantiles - y_quantiles, power) * widths[None]).sum(axis=1)


def _weighted_costs(
    x: Float[Array, "lines n"],
    y: Float[Array, "lines m"],
    x_mass: Float[Array, " n"],
    y_mass: Float[Array, " m"],
    power: float,
) -> Float[Array, " lines"]:
    n, m = x.shape[1], y.shape[1]
    x_order, y_order = argsort(x), argsort(y)
    levels = jnp.concatenate([x_mass[x_order].cumsum(axis=1), y_mass[y_order].cumsum(axis=1)], 1)
    merged = argsort(levels)
    widths = jnp.diff(take(levels, merged), axis=1, prepend=0)

    # The rank of a sample's quantile at a step is the number of its own levels before that step.
    from_x = (merged < n).astype(jnp.int32)
    x_ranks = from_x.cumsum(axis=1) - from_x
    y_ranks = jnp.arange(n + m, dtype=jnp.int32)[None] - x_ranks
    x_quantiles = take(take(x, x_order), jnp.minimum(x_ranks, n - 1))
    y_quantiles = take(take(y, y_order), jnp.minimum(y_ranks, m - 1))
    return (_cost(x_quantiles - y_quantiles, power) * widths).sum(axis=1)


def _cost(gaps: Float[Array, "*shape"], power: float) -> Float[Array, "*shape"]:
    """|gap|^power, with a zero gradient at zero."""
    lengths = gaps * jax.lax.stop_gradient(jnp.sign(gaps))
    if power == 1:
        return lengths
    # A whole power compiles to products, which cost less than a general one.
    return lengths ** (int(power) if power % 1 == 0 else power)
