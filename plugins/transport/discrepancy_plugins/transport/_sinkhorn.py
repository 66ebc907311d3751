"""The debiased Sinkhorn divergence."""

import math
from functools import partial
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Scalar, ScalarLike

import discrepancy_core as dc
from discrepancy_core import extend

from ._base import MOST_PAIRS, Cost, Plan, Transport, cost_matrix, on_unit_scale
from ._entropic import Solved, solve, solve_symmetric
from ._problem import Problem, dot

# Every iteration is quadratic in the rows, so larger samples are refused.
MOST_ROWS = 200_000
# The default ε as a share of the cost within the samples, which makes it follow their units.
_EPSILON_SHARE = 0.05
# The typical size of a user's cost is measured on this many evenly spaced rows a side.
_COST_SAMPLE_ROWS = 256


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
    """The two samples as they are solved.

    Attributes:
        p: The first, scaled and centred on its own mean where the cost is the squared distance.
        q: The second, likewise.
        offset: The difference of the means that were taken out.
        unit: A cost of one here stands for the square of this in the data's units.
        typical_cost: The mean cost between p and q, from which ε-scaling starts.
        epsilon: In the units of these costs.
    """

    p: dc.Batch
    q: dc.Batch
    offset: Float[Array, " columns"]
    unit: Scalar
    typical_cost: Scalar
    epsilon: Scalar


class _DensePlan(NamedTuple):
    matrix: Float[Array, "n m"]
    f: Float[Array, " n"]
    g: Float[Array, " m"]
    marginal_error: Scalar


class Sinkhorn(Transport):
    """OT(P, Q) - OT(P, P)/2 - OT(Q, Q)/2, where OT is the least cost plus ε·KL(plan, product).

    Attributes:
        epsilon: The strength ε of the regularisation, in units of the cost. By default it is 5% of
            the mean cost within the two samples.
        cost: A function of two rows; by default their squared distance.
        tolerance: The most mass by which a plan may miss its marginals.
        max_iterations: The most iterations for each of the three problems.

    References:
        Feydy et al. (2019), https://arxiv.org/abs/1810.08278
    """

    epsilon: ScalarLike | None = None
    cost: Cost | None = None
    tolerance: ScalarLike = 1e-4
    max_iterations: int = eqx.field(default=10_000, static=True)

    def __check_init__(self) -> None:
        extend.positive("epsilon", 1.0 if self.epsilon is None else self.epsilon)
        extend.positive("tolerance", self.tolerance)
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
        if not isinstance(solution.converged, Tracer) and not solution.converged:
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
        return _solve(extend.trace_floats(self), p, q)

    def plan(self, p: dc.Batch, q: dc.Batch) -> Plan:
        """The entropic coupling of two batches, that of OT(P, Q). Raises unless it converges."""
        if len(p) * len(q) > MOST_PAIRS:
            raise ValueError(f"A plan holds at most {MOST_PAIRS:,} pairs of rows. Subsample.")
        plan = jax.device_get(_plan(extend.trace_floats(self), p, q))
        self.check(0.0 if plan.marginal_error <= self.tolerance else math.nan)
        return Plan(np.asarray(plan.matrix), (plan.f, plan.g))


def _setting(method: Sinkhorn, p: dc.Batch, q: dc.Batch) -> _Setting:
    if method.cost is None:
        # The squared distance between the means separates out exactly, however far that is.
        p, q, unit = on_unit_scale(p, q)
        p_mean, q_mean = dot(p.mass, p.values), dot(q.mass, q.values)
        p = p.holding(p.values - p_mean[None])
        q = q.holding(q.values - q_mean[None])
        offset = p_mean - q_mean
        # Once both are centred, either mean cost is the sum of their total variances.
        across = within = p.mean((p.values**2).sum(axis=1)) + q.mean((q.values**2).sum(axis=1))
    else:
        unit = jnp.ones((), p.values.dtype)
        offset = jnp.zeros_like(p.values[0])
        x, y = (each.values[:: math.ceil(len(each) / _COST_SAMPLE_ROWS)] for each in (p, q))
        across = jnp.abs(cost_matrix(method.cost, x, y)).mean()
        within = sum(jnp.abs(cost_matrix(method.cost, each, each)).mean() for each in (x, y)) / 2
    across, within = jax.lax.stop_gradient((across, within))

    if method.epsilon is None:
        # Two point masses have no cost within, and any positive ε gives their exact distance.
        has_spread = within > 1e-12 * across + 1e-30
        epsilon = _EPSILON_SHARE * jnp.where(has_spread, within, across + 1)
    else:
        epsilon = method.epsilon / unit / unit  # twice, since the square may overflow
    return _Setting(p, q, offset, unit, across, jnp.asarray(epsilon, across.dtype))


def _solve_pair(
    method: Sinkhorn, setting: _Setting, p: dc.Batch, q: dc.Batch, *, symmetric: bool
) -> tuple[Problem, Solved]:
    """The differentiable problem of moving p onto q, and its solution, which passes no gradient."""
    costs = extend.squared_distances if method.cost is None else partial(cost_matrix, method.cost)
    arrays = p.values, q.values, p.mass, q.mass
    detached = Problem(costs, *jax.lax.stop_gradient(arrays))
    epsilon = jax.lax.stop_gradient(setting.epsilon)
    # A user's cost need be neither symmetric nor zero on the diagonal.
    if symmetric and method.cost is None:
        solved = solve_symmetric(detached, epsilon, method.tolerance, method.max_iterations)
    else:
        solved = solve(
            detached, epsilon, setting.typical_cost, method.tolerance, method.max_iterations
        )
    return Problem(costs, *arrays), solved


@eqx.filter_jit
def _solve(method: Sinkhorn, p: dc.Batch, q: dc.Batch) -> Solution:
    setting = _setting(method, p, q)

    def transport(p: dc.Batch, q: dc.Batch, *, symmetric: bool) -> tuple[Scalar, Solved]:
        problem, solved = _solve_pair(method, setting, p, q, symmetric=symmetric)
        return problem.objective(solved.g, setting.epsilon), solved

    across, of_both = transport(setting.p, setting.q, symmetric=False)
    within_p, of_p = transport(setting.p, setting.p, symmetric=True)
    within_q, of_q = transport(setting.q, setting.q, symmetric=True)
    value = (setting.offset**2).sum() + across - within_p / 2 - within_q / 2
    error = jnp.stack([of_both.error, of_p.error, of_q.error]).max()
    return Solution(
        value=value * setting.unit * setting.unit,
        converged=error <= method.tolerance,
        marginal_error=error,
        iterations=of_both.iterations + of_p.iterations + of_q.iterations,
        epsilon=setting.epsilon * setting.unit * setting.unit,
    )


@eqx.filter_jit
def _plan(method: Sinkhorn, p: dc.Batch, q: dc.Batch) -> _DensePlan:
    setting = _setting(method, p, q)
    p, q = setting.p, setting.q
    problem, solved = _solve_pair(method, setting, p, q, symmetric=False)
    f = problem.row_potential(solved.g, setting.epsilon)
    exponents = (f[:, None] + solved.g[None] - problem.costs(p.values, q.values)) / setting.epsilon
    matrix = p.mass[:, None] * q.mass[None] * jnp.exp(exponents)

    # Centring took terms in one row alone out of the cost. The potentials take them back.
    f = f + (2 * p.values + setting.offset[None]) @ setting.offset
    g = solved.g - 2 * q.values @ setting.offset
    return _DensePlan(matrix, f * setting.unit**2, g * setting.unit**2, solved.error)
