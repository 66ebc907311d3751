"""The debiased Sinkhorn divergence."""

import math
from functools import partial
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Scalar, ScalarLike

import discrepancy_core as dc

from ._base import Cost, Plan, Transport, cost_matrix, on_unit_scale
from ._entropic import Problem, Solved, solve, solve_symmetric
from ._exact import MOST_PAIRS

MOST_ROWS = 200_000
_EPSILON_SHARE = 0.05


class ConvergenceError(ValueError):
    """Sinkhorn's iterations did not reach their tolerance."""


class Solution(NamedTuple):
    """The divergence, with what is needed to trust it.

    Attributes:
        value: The divergence from the last iterate, whether or not that converged.
        converged: Whether all three problems met the tolerance.
        marginal_error: The most mass by which any of their plans misses a marginal.
        iterations: Those of the three together.
        epsilon: The ε that was used.
    """

    value: Scalar
    converged: Bool[Array, ""]
    marginal_error: Scalar
    iterations: Int[Array, ""]
    epsilon: Scalar


class _Setting(NamedTuple):
    """The clouds as they are solved, in units where a cost of one stands for `unit`²."""

    p: dc.Batch
    q: dc.Batch
    offset: Float[Array, " columns"]
    unit: Scalar
    spread: Scalar
    epsilon: Scalar


class Sinkhorn(Transport):
    """OT(P, Q) - OT(P, P)/2 - OT(Q, Q)/2, where OT is the least cost plus ε·KL(plan, product).

    Attributes:
        epsilon: In units of the cost; by default 5% of the mean cost within the two samples.
        cost: A function of two rows; by default their squared distance.
        tolerance: The most mass by which a plan may miss its marginals.
        max_iterations: For each of the three problems.
    """

    epsilon: ScalarLike | None = None
    cost: Cost | None = None
    tolerance: ScalarLike = 1e-4
    max_iterations: int = eqx.field(default=10_000, static=True)

    def __check_init__(self) -> None:
        dc.positive("epsilon", 1.0 if self.epsilon is None else self.epsilon)
        dc.positive("tolerance", self.tolerance)
        dc.whole("max_iterations", self.max_iterations)

    @property
    def unit(self) -> str:
        return "data units squared" if self.cost is None else ""

    def bias_rate(self, columns: int) -> float:
        return 2 / (columns + 1)

    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        """Raises if the iterations do not converge; under `jit`, where it cannot, gives NaN."""
        solution = self.solve(p, q)
        value = solution.value * jnp.where(solution.converged, 1, jnp.nan)
        if not isinstance(solution.converged, jax.core.Tracer) and not solution.converged:  # pyright: ignore[reportAttributeAccessIssue]
            self.check(math.nan)
        return value

    def generator_loss(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        # One slow batch should not end a run; its gradient is still nearly right.
        return self.solve(p, q).value

    def check(self, value: float) -> None:
        if math.isnan(value):
            raise ConvergenceError(
                f"Sinkhorn did not converge in {self.max_iterations:,} iterations, or met a cost "
                "that is not finite. Raise epsilon or max_iterations, or use 'wasserstein'."
            )

    def solve(self, p: dc.Batch, q: dc.Batch) -> Solution:
        """The divergence and how its iterations ended. It never raises for want of convergence."""
        if max(len(p), len(q)) > MOST_ROWS:
            raise ValueError(
                f"Sinkhorn visits every pair of rows, so it takes at most {MOST_ROWS:,} a side. "
                "Use 'sliced-wasserstein', or a random subsample."
            )
        return _solve(dc.trace_floats(self), p, q)

    def plan(self, p: dc.Batch, q: dc.Batch) -> Plan:
        if len(p) * len(q) > MOST_PAIRS:
            raise ValueError(f"A plan holds at most {MOST_PAIRS:,} pairs of rows. Subsample.")
        matrix, f, g, error = jax.device_get(_plan(dc.trace_floats(self), p, q))
        self.check(0.0 if error <= self.tolerance else math.nan)
        return Plan(np.asarray(matrix), (f, g))


def _setting(method: Sinkhorn, p: dc.Batch, q: dc.Batch) -> _Setting:
    if method.cost is None:
        # The squared distance between the means separates out exactly, however far that is.
        p, q, unit = on_unit_scale(p, q)
        centres = [jnp.matmul(each.mass, each.values, precision="highest") for each in (p, q)]
        p, q = (
            b.holding(b.values - centre[None]) for b, centre in zip((p, q), centres, strict=True)
        )
        offset = centres[0] - centres[1]
        spread = p.mean((p.values**2).sum(axis=1)) + q.mean((q.values**2).sum(axis=1))
        within = spread
    else:
        unit, offset = jnp.ones((), p.values.dtype), jnp.zeros_like(p.values[0])
        x, y = (each.values[:: -(-len(each) // 256)] for each in (p, q))
        spread = jnp.abs(cost_matrix(method.cost, x, y)).mean()
        within = sum(jnp.abs(cost_matrix(method.cost, each, each)).mean() for each in (x, y)) / 2
    spread, within = jax.lax.stop_gradient((spread, within))
    default = _EPSILON_SHARE * jnp.where(within > 1e-12 * spread + 1e-30, within, spread + 1)
    epsilon = default if method.epsilon is None else method.epsilon / unit / unit
    return _Setting(p, q, offset, unit, spread, jnp.asarray(epsilon, spread.dtype))


def _solved(
    method: Sinkhorn, setting: _Setting, p: dc.Batch, q: dc.Batch, *, same: bool
) -> tuple[Problem, Solved]:
    costs = dc.squared_distances if method.cost is None else partial(cost_matrix, method.cost)
    arrays = p.values, q.values, p.mass, q.mass
    still, epsilon = (
        Problem(costs, *jax.lax.stop_gradient(arrays)),
        jax.lax.stop_gradient(setting.epsilon),
    )
    if same and method.cost is None:
        solved = solve_symmetric(still, epsilon, method.tolerance, method.max_iterations)
    else:
        solved = solve(still, epsilon, setting.spread, method.tolerance, method.max_iterations)
    return Problem(costs, *arrays), solved


@eqx.filter_jit
def _solve(method: Sinkhorn, p: dc.Batch, q: dc.Batch) -> Solution:
    setting = _setting(method, p, q)
    p, q, unit, epsilon = setting.p, setting.q, setting.unit, setting.epsilon
    value, errors, iterations = (setting.offset**2).sum(), [], jnp.int32(0)
    for share, pair in ((1.0, (p, q)), (-0.5, (p, p)), (-0.5, (q, q))):
        problem, solved = _solved(method, setting, *pair, same=share < 0)
        value += share * problem.objective(solved.g, epsilon)
        errors, iterations = [*errors, solved.error], iterations + solved.iterations
    error = jnp.stack(errors).max()
    return Solution(
        value * unit * unit, error <= method.tolerance, error, iterations, epsilon * unit * unit
    )


@eqx.filter_jit
def _plan(method: Sinkhorn, p: dc.Batch, q: dc.Batch) -> tuple[Array, ...]:
    setting = _setting(method, p, q)
    p, q, offset, epsilon = setting.p, setting.q, setting.offset, setting.epsilon
    problem, solved = _solved(method, setting, p, q, same=False)
    f, g = problem.row_potential(solved.g, epsilon), solved.g
    exponents = (f[:, None] + g[None] - problem.costs(p.values, q.values)) / epsilon
    matrix = p.mass[:, None] * q.mass[None] * jnp.exp(exponents)
    # Back from the centred clouds to the real ones.
    f, g = f + (2 * p.values + offset[None]) @ offset, g - 2 * q.values @ offset
    return matrix, f * setting.unit**2, g * setting.unit**2, solved.error
