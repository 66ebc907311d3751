"""Transport on a line, where the best plan matches equal quantiles."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

import discrepancy_core as dc

from ._host import order, sort, take


def line_costs(
    x: Float[Array, "lines n"], y: Float[Array, "lines m"], p: dc.Batch, q: dc.Batch, power: float
) -> Float[Array, " lines"]:
    """W_p to the power p along each line, with the weights of the batches `p` and `q`."""
    if p.weights is None and q.weights is None:
        x, y, n, m = sort(x), sort(y), len(p), len(q)
        if n == m:
            return _cost(x - y, power).mean(axis=1)
        # In units of 1/nm, every step of either quantile function is a whole number.
        steps = np.union1d(np.arange(n + 1) * m, np.arange(m + 1) * n)
        x, y, lengths = x[:, steps[:-1] // m], y[:, steps[:-1] // n], np.diff(steps) / (n * m)
        return (_cost(x - y, power) * lengths.astype(x.dtype)[None]).sum(axis=1)

    of_x, of_y = order(x), order(y)
    steps = jnp.concatenate([p.mass[of_x].cumsum(axis=1), q.mass[of_y].cumsum(axis=1)], axis=1)
    merged = order(steps)
    from_x = (merged < len(p)).astype(jnp.int32)
    passed = from_x.cumsum(axis=1) - from_x
    x = take(take(x, of_x), jnp.minimum(passed, len(p) - 1))
    y = take(
        take(y, of_y),
        jnp.minimum(jnp.arange(merged.shape[1], dtype=jnp.int32)[None] - passed, len(q) - 1),
    )
    return (_cost(x - y, power) * jnp.diff(take(steps, merged), axis=1, prepend=0)).sum(axis=1)


def _cost(gaps: Float[Array, "*shape"], power: float) -> Float[Array, "*shape"]:
    # Through the sign, so that the gradient at zero is zero.
    lengths = gaps * jax.lax.stop_gradient(jnp.sign(gaps))
    return lengths if power == 1 else lengths ** (int(power) if power % 1 == 0 else power)
