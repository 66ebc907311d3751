"""Sinkhorn's iterations for the column potential g, with ε-scaling and Anderson acceleration.

The iterations are stabilised by absorption: the kernel is rebuilt around the current g, so the
iterations in between are two products with a well-scaled matrix.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Scalar, ScalarLike

from ._problem import Block, BlockMass, BlockMatrix, Columns, Problem, dot

# ε-scaling starts at the typical cost over `_FIRST_DIVISOR` and divides ε at each stage. A stage
# before the last only gives the next its start, so it is solved loosely.
_FIRST_DIVISOR = 50
_STAGE_DIVISOR = 3
_STAGE_TOLERANCE = 0.02

# How far g may move, in units of ε, before it is absorbed into a new kernel.
_ABSORPTION_THRESHOLD = 15.0

# The past steps that Anderson acceleration combines, and the relative ridge on their least squares.
_ANDERSON_MEMORY = 8
_ANDERSON_RIDGE = 1e-4
# A step may lower the dual by this many machine epsilons, which rounding alone can do.
_DUAL_ROUNDING = 4

# The symmetric update's Jacobian has eigenvalues from 1 to 2, so a step of this length cuts the
# error to a third at worst.
_SYMMETRIC_STEP = 2 / 3


class Solved(NamedTuple):
    """Where the iterations stand."""

    g: Columns
    error: Scalar  # the total mass that misses its marginal
    iterations: Int[Array, ""]


class _Stage(NamedTuple):
    """The state of ε-scaling."""

    solved: Solved
    epsilon: Scalar
    converged: Bool[Array, ""]  # at the final ε


class _Iterate(NamedTuple):
    """A value of g, and what one sweep over the kernel says of it."""

    shift: Columns  # from the g that the kernel was built around, in units of ε
    step: Columns  # Sinkhorn's from here
    dual: Scalar  # the objective, up to a constant
    error: Scalar


class _Anderson(NamedTuple):
    """The current iterate with its history, the newest first. Rows of zeros are empty."""

    current: _Iterate
    shift_changes: Float[Array, "memory m"]
    step_changes: Float[Array, "memory m"]
    iterations: Int[Array, ""]


def _unsolved(b: Columns) -> Solved:
    return Solved(g=jnp.zeros_like(b), error=jnp.array(jnp.inf, b.dtype), iterations=jnp.int32(0))


def solve_symmetric(
    problem: Problem, epsilon: Scalar, tolerance: ScalarLike, max_iterations: int
) -> Solved:
    """A sample against itself, where f = g and a damped fixed-point iteration finds it.

    The cost is zero on the diagonal, which keeps the plain Gibbs kernel well scaled.
    """
    b = problem.b
    sweep = problem.sweeper(lambda x: jnp.exp(-problem.costs(x, problem.y) / epsilon))

    def step(state: Solved) -> Solved:
        # Within the loop, g is in units of ε.
        mass = b * jnp.exp(state.g)
        _, sums = sweep(lambda _, kernel, a: (None, dot(kernel, mass)), None)
        log_marginal_ratio = jnp.where(b > 0, state.g + jnp.log(sums.ravel()[: len(b)]), 0)
        return Solved(
            g=state.g - _SYMMETRIC_STEP * log_marginal_ratio,
            error=dot(b, jnp.abs(jnp.expm1(log_marginal_ratio))),
            iterations=state.iterations + 1,
        )

    def unfinished(state: Solved) -> Bool[Array, ""]:
        return (state.error > tolerance) & (state.iterations < max_iterations)

    solved = jax.lax.while_loop(unfinished, step, _unsolved(b))
    return solved._replace(g=epsilon * solved.g)


def solve(
    problem: Problem,
    epsilon: Scalar,
    typical_cost: Scalar,
    tolerance: ScalarLike,
    max_iterations: int,
) -> Solved:
    """Any problem, by ε-scaling: ε falls in stages, and each stage's g starts the next."""

    def advance(stage: _Stage) -> _Stage:
        last = stage.epsilon <= epsilon
        wanted = jnp.where(last, tolerance, _STAGE_TOLERANCE)
        solved = _iterate(problem, stage.solved, stage.epsilon, wanted, max_iterations)
        met = solved.error <= wanted
        smaller = jnp.maximum(stage.epsilon / _STAGE_DIVISOR, epsilon)
        return _Stage(solved, jnp.where(met, smaller, stage.epsilon), converged=last & met)

    def unfinished(stage: _Stage) -> Bool[Array, ""]:
        has_time = stage.solved.iterations < max_iterations
        return ~stage.converged & has_time & ~jnp.isnan(stage.solved.error)

    first_epsilon = jnp.maximum(epsilon, typical_cost / _FIRST_DIVISOR)
    start = _Stage(_unsolved(problem.b), first_epsilon, converged=jnp.array(False))
    end = jax.lax.while_loop(unfinished, advance, start)
    # A tolerance met at a larger ε says nothing about this one, so it is reported as missed.
    least_error = jnp.where(end.converged, 0, 2 * tolerance)
    return end.solved._replace(error=jnp.maximum(end.solved.error, least_error))


def _iterate(
    problem: Problem, start: Solved, epsilon: Scalar, tolerance: Scalar, max_iterations: int
) -> Solved:
    """Iterate at one ε until the tolerance is met, or g has moved enough to need a new kernel."""
    b = problem.b
    evaluate = _evaluator(problem, start.g, epsilon)

    def unfinished(state: _Anderson) -> Bool[Array, ""]:
        well_scaled = jnp.abs(state.current.shift).max() < _ABSORPTION_THRESHOLD
        return (state.current.error > tolerance) & (state.iterations < max_iterations) & well_scaled

    empty = jnp.zeros((_ANDERSON_MEMORY, len(b)), b.dtype)
    first = _Anderson(evaluate(jnp.zeros_like(b)), empty, empty, start.iterations + 1)
    end = jax.lax.while_loop(unfinished, lambda state: _anderson_step(state, evaluate, b), first)
    return Solved(start.g + epsilon * end.current.shift, end.current.error, end.iterations)


def _evaluator(problem: Problem, g: Columns, epsilon: Scalar) -> Callable[[Columns], _Iterate]:
    """Absorb g into the kernel, and give the function that evaluates a shift from it."""
    b = problem.b

    def normalised_kernel(x: Block) -> BlockMatrix:
        kernel, _ = problem.stabilised_kernel(x, g, epsilon)
        return kernel / dot(kernel, b)[:, None]

    sweep = problem.sweeper(normalised_kernel)

    def evaluate(shift: Columns) -> _Iterate:
        mass = b * jnp.exp(shift)

        def add_block(
            totals: tuple[Columns, Scalar], kernel: BlockMatrix, a: BlockMass
        ) -> tuple[tuple[Columns, Scalar], None]:
            column_sums, mean_log_row_sum = totals
            row_sums = dot(kernel, mass)
            column_sums += dot(a / row_sums, kernel)
            mean_log_row_sum += dot(a, jnp.log(row_sums))
            return (column_sums, mean_log_row_sum), None

        zeros = jnp.zeros_like(b), jnp.zeros((), b.dtype)
        (column_sums, mean_log_row_sum), _ = sweep(add_block, zeros)
        # The mass that each column receives, over the mass that it should.
        marginal_ratio = jnp.where(b > 0, column_sums * jnp.exp(shift), 1)
        return _Iterate(
            shift=shift,
            step=jnp.clip(-jnp.log(marginal_ratio), -_ABSORPTION_THRESHOLD, _ABSORPTION_THRESHOLD),
            dual=dot(b, shift) - mean_log_row_sum,
            error=dot(b, jnp.abs(marginal_ratio - 1)),
        )

    return evaluate


def _anderson_step(
    state: _Anderson, evaluate: Callable[[Columns], _Iterate], b: Columns
) -> _Anderson:
    """One safeguarded step: if it lowers the dual, it is dropped and the history is emptied."""
    current = state.current
    # Least squares, weighted by b, for the mix of past changes that best cancels the current step.
    weighted = state.step_changes * b[None]
    gram = dot(weighted, state.step_changes.T)
    ridge = jnp.diag(_ANDERSON_RIDGE * jnp.diagonal(gram) + 1e-30)
    mix = jnp.linalg.solve(gram + ridge, dot(weighted, current.step))
    step = current.step - dot(mix, state.shift_changes + state.step_changes)
    overshoot = jnp.maximum(1, jnp.abs(step).max() / _ABSORPTION_THRESHOLD)
    trial = evaluate(current.shift + step / overshoot)

    # A plain step, which is all that an empty history gives, never lowers the dual.
    plain = gram[0, 0] == 0
    accepted = (trial.dual >= current.dual - _DUAL_ROUNDING * jnp.finfo(b.dtype).eps) | plain

    def updated(history: Float[Array, "memory m"], newest: Columns) -> Float[Array, "memory m"]:
        return jnp.where(accepted, jnp.roll(history, 1, axis=0).at[0].set(newest), 0)

    return _Anderson(
        current=jax.tree.map(lambda new, old: jnp.where(accepted, new, old), trial, current),
        shift_changes=updated(state.shift_changes, trial.shift - current.shift),
        step_changes=updated(state.step_changes, trial.step - current.step),
        iterations=state.iterations + 1,
    )
