"""The exact Wasserstein distance: by sorting on a line, and by POT's network simplex above."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar

import discrepancy_core as dc
from discrepancy_core import extend

from ._base import MOST_PAIRS, Cost, Plan, Transport, check_power, cost_matrix, on_unit_scale, root
from ._host import Shape, on_host
from ._line import line_costs

# The network simplex always ends, so its limit on iterations is put out of reach.
_MOST_PIVOTS = 2**62


class _SparsePlan(NamedTuple):
    """An optimal plan and its potentials. It has fewer than n + m entries; the rest are zeros."""

    rows: Int[Array, " entries"]
    columns: Int[Array, " entries"]
    mass: Float[Array, " entries"]
    f: Float[Array, " n"]
    g: Float[Array, " m"]


class Wasserstein(Transport):
    """The exact Wasserstein distance, W_p = (min E[c(X, Y)^p])^(1/p) over couplings of P and Q.

    Attributes:
        p: The order, at least 1.
        cost: The function c of two rows; by default their Euclidean distance.

    References:
        Peyré and Cuturi (2019), https://arxiv.org/abs/1803.00567
    """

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
        plan = self._solve(p, q)
        pair_costs = jax.vmap(self._pair_cost)(p.values[plan.rows], q.values[plan.columns])
        # By the envelope theorem, the plan gives the gradient by the rows, and the potentials give
        # that by the weights. The dual's value cancels, and only its gradient stays.
        primal = plan.mass @ pair_costs
        dual = p.mean(plan.f) + q.mean(plan.g)
        return unit * root(primal + dual - jax.lax.stop_gradient(dual), self.p)

    def plan(self, p: dc.Batch, q: dc.Batch) -> Plan:
        """The optimal coupling of two batches, with potentials in units of the cost to the p."""
        p, q, unit = on_unit_scale(p, q) if self.cost is None else (p, q, 1)
        sparse = jax.device_get(self._solve(p, q))
        self.check(sparse.mass.sum())
        matrix = np.zeros((len(p), len(q)))
        np.add.at(matrix, (sparse.rows, sparse.columns), sparse.mass)
        scale = float(unit) ** self.p
        return Plan(matrix, (scale * sparse.f, scale * sparse.g))

    def _costs(
        self, x: Float[Array, "n columns"], y: Float[Array, "m columns"]
    ) -> Float[Array, "n m"]:
        costs = extend.distances(x, y) if self.cost is None else cost_matrix(self.cost, x, y)
        return costs**self.p

    def _pair_cost(self, x: Float[Array, " columns"], y: Float[Array, " columns"]) -> Scalar:
        if self.cost is None:
            # Subtracting first keeps the digits of a short distance between rows far from zero.
            x, y = x - y, jnp.zeros_like(y)
        return self._costs(x[None], y[None])[0, 0]

    @eqx.filter_jit
    def _solve(self, p: dc.Batch, q: dc.Batch) -> _SparsePlan:
        n, m = len(p), len(q)
        if n * m > MOST_PAIRS:
            raise ValueError(
                f"Exact transport takes at most {MOST_PAIRS:,} pairs of rows, such as 10,000 a "
                f"side, not {n:,} by {m:,}. Use 'sinkhorn', 'sliced-wasserstein' or "
                "'wgan-certified'."
            )
        import ot  # late, because it imports every array library that is installed

        dtype = p.values.dtype
        places = Shape((n + m,), jnp.int32)
        shapes = [places, places, Shape((n + m,), dtype), Shape((n,), dtype), Shape((m,), dtype)]
        costs = self._costs(p.values, q.values)
        return _SparsePlan(*on_host(partial(_simplex, ot.emd), shapes, costs, p.mass, q.mass))


def _simplex(
    emd: Callable[..., Any],
    costs: Float[np.ndarray, "n m"],
    a: Float[np.ndarray, " n"],
    b: Float[np.ndarray, " m"],
) -> list[np.ndarray]:
    """The fields of a `_SparsePlan`, by POT's `emd`; NaN for input that is not finite."""
    n, m = costs.shape
    if not all(np.isfinite(each).all() for each in (costs, a, b)):
        places = np.zeros(n + m)
        return [places, places, np.full(n + m, np.nan), np.full(n, np.nan), np.full(m, np.nan)]
    a, b = (each.astype(np.float64) / each.sum(dtype=np.float64) for each in (a, b))
    # The solver's tolerances are absolute.
    unit = float(np.abs(costs).max()) or 1.0
    scaled = np.divide(costs, unit, dtype=np.float64)
    plan, log = emd(a, b, scaled, numItermax=_MOST_PIVOTS, log=True)
    rows, columns = np.nonzero(plan)
    sparse = [np.pad(each, (0, n + m - len(rows))) for each in (rows, columns, plan[rows, columns])]
    return [*sparse, unit * log["u"], unit * log["v"]]
