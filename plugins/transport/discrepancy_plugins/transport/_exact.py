"""The exact Wasserstein distance: by sorting on a line, and by POT's network simplex above."""

from collections.abc import Callable
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

import discrepancy_core as dc

from ._base import Cost, Plan, Transport, check_power, cost_matrix, on_unit_scale, root
from ._host import Shape, on_host
from ._line import line_costs

MOST_PAIRS = 100_000_000


class Wasserstein(Transport):
    """W_p = (the least mean of cost^p over all couplings)^(1/p); the cost is the distance."""

    p: float = eqx.field(default=1, static=True)
    cost: Cost | None = None

    def __check_init__(self) -> None:
        check_power(self.p)

    @property
    def splits(self) -> bool:
        return False

    @property
    def unit(self) -> str:
        return "data units" if self.cost is None else ""

    @eqx.filter_jit
    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        p, q, unit = on_unit_scale(p, q) if self.cost is None else (p, q, 1)
        if self.cost is None and p.values.shape[1] == 1:
            return unit * root(line_costs(p.values.T, q.values.T, p, q, self.p)[0], self.p)
        rows, columns, mass, f, g = self._solve(p, q)
        pairs = jax.vmap(lambda a, b: self._costs(a[None], b[None], centred=True)[0, 0])
        moved = mass @ pairs(p.values[rows], q.values[columns])
        # At the optimum the plan gives the gradient by the rows, the potentials by the weights.
        dual = p.mean(f) + q.mean(g)
        return unit * root(moved + dual - jax.lax.stop_gradient(dual), self.p)

    def plan(self, p: dc.Batch, q: dc.Batch) -> Plan:
        p, q, unit = on_unit_scale(p, q) if self.cost is None else (p, q, 1)
        rows, columns, mass, f, g = jax.device_get(self._solve(p, q))
        self.check(mass.sum())
        matrix, scale = np.zeros((len(p), len(q))), float(unit) ** self.p
        np.add.at(matrix, (rows, columns), mass)
        return Plan(matrix, (scale * f, scale * g))

    def _costs(
        self, x: Float[Array, "n columns"], y: Float[Array, "m columns"], *, centred: bool = False
    ) -> Float[Array, "n m"]:
        if self.cost is not None:
            return cost_matrix(self.cost, x, y) ** self.p
        return (dc.distances(x - y, 0 * y) if centred else dc.distances(x, y)) ** self.p

    @eqx.filter_jit
    def _solve(self, p: dc.Batch, q: dc.Batch) -> list[Array]:
        n, m, dtype = len(p), len(q), p.values.dtype
        if n * m > MOST_PAIRS:
            raise ValueError(
                f"Exact transport takes at most {MOST_PAIRS:,} pairs of rows, such as 10,000 a "
                f"side, not {n:,} by {m:,}. Use 'sinkhorn', 'sliced-wasserstein' or "
                "'wgan-certified'."
            )
        import ot  # late, because it imports every array library that is installed

        shapes = [Shape((n + m,), each) for each in (jnp.int32, jnp.int32, dtype)]
        shapes += [Shape((n,), dtype), Shape((m,), dtype)]
        costs = self._costs(p.values, q.values)
        return on_host(partial(_simplex, ot.emd), shapes, costs, p.mass, q.mass)


def _simplex(
    emd: Callable[..., Any],
    costs: Float[np.ndarray, "n m"],
    a: Float[np.ndarray, " n"],
    b: Float[np.ndarray, " m"],
) -> list[np.ndarray]:
    """The plan as n + m rows, columns and masses, then the potentials."""
    n, m = costs.shape
    if not all(np.isfinite(each).all() for each in (costs, a, b)):
        return [np.zeros(n + m)] * 2 + [np.full(size, np.nan) for size in (n + m, n, m)]
    a, b = (each.astype(np.float64) / each.sum(dtype=np.float64) for each in (a, b))
    # The solver's tolerances are absolute.
    unit = float(np.abs(costs).max()) or 1.0
    plan, log = emd(a, b, np.divide(costs, unit, dtype=np.float64), numItermax=2**62, log=True)
    rows, columns = np.nonzero(plan)
    sparse = [np.pad(each, (0, n + m - len(rows))) for each in (rows, columns, plan[rows, columns])]
    return [*sparse, unit * log["u"], unit * log["v"]]
