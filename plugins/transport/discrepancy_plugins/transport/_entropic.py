"""One entropic transport problem, solved in memory linear in the rows once it is large.

The unknown is the column potential g. Given g the rows are solved exactly, and the kernel is
rebuilt around it, so the iterations in between are two products with a well-scaled matrix.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Scalar, ScalarLike

import discrepancy_core as dc

Rows, Columns = Float[Array, " n"], Float[Array, " m"]
Costs = Callable[
    [Float[Array, "block columns"], Float[Array, "m columns"]], Float[Array, "block m"]
]

_MEMORY = 8  # steps that Anderson's acceleration looks back
_REACH = 15.0  # how far, in units of ε, g may move before the kernel is rebuilt


class Solved(NamedTuple):
    g: Columns
    error: Scalar  # the total mass that misses its marginal
    iterations: Int[Array, ""]


def _room() -> tuple[int, int]:
    """The entries of the kernel in one block, and the most that a device keeps."""
    return (1 << 19, 1 << 25) if dc.on_cpu() else (1 << 26, 1 << 28)


class Problem(NamedTuple):
    costs: Costs
    x: Float[Array, "n columns"]
    y: Float[Array, "m columns"]
    a: Rows
    b: Columns

    def blocks(self) -> tuple[Float[Array, "blocks block columns"], Float[Array, "blocks block"]]:
        """The rows and their weights in equal blocks, filled up with weightless repeats."""
        n = len(self.x)
        count = min(n, -(-n * len(self.y) // _room()[0]))
        count += -count % dc.device_count()
        size = -(-n // count)
        x = jnp.pad(self.x, ((0, count * size - n), (0, 0)), mode="edge")
        return x.reshape(count, size, -1), jnp.pad(self.a, (0, count * size - n)).reshape(
            count, size
        )

    def shares(
        self, x: Float[Array, "block columns"], g: Columns, epsilon: Scalar
    ) -> tuple[Float[Array, "block m"], Float[Array, " block"]]:
        """exp((g - C)/ε) with each row's largest entry made one, and the logarithm taken out."""
        exponents = jnp.where(
            (self.b > 0)[None], (g[None] - self.costs(x, self.y)) / epsilon, -jnp.inf
        )
        top = jax.lax.stop_gradient(exponents.max(axis=1))
        return jnp.exp(exponents - top[:, None]), top

    def row_potential(self, g: Columns, epsilon: Scalar) -> Rows:
        def block(x: Array, whole: Problem, g: Columns, epsilon: Scalar) -> Float[Array, " block"]:
            kernel, top = whole.shares(x, g, epsilon)
            return -epsilon * (top + jnp.log(_dot(kernel, whole.b)))

        return dc.map_over_devices(block, self.blocks()[0], self, g, epsilon).ravel()[: len(self.x)]

    def objective(self, g: Columns, epsilon: Scalar) -> Scalar:
        """The dual. At the best g its gradient, with g held still, is that of the optimum."""
        g = jax.lax.stop_gradient(g)
        return _dot(self.a, self.row_potential(g, epsilon)) + _dot(self.b, g)

    def sweeper(self, kernel_of: Callable[[Array], Array]) -> Callable[..., Any]:
        """A scan over the kernel: kept whole if it fits, and otherwise recomputed in blocks."""
        (x, a), devices = self.blocks(), dc.device_count()
        if len(self.x) * len(self.y) <= _room()[1] * devices:
            kernel = dc.map_over_devices(kernel_of, x).reshape(a.size, -1)
            return lambda step, start: step(start, dc.split_rows(kernel), a.ravel())

        def sweep(step: Callable[..., Any], start: Any) -> Any:
            def scan(own: tuple[Array, Array]) -> Any:
                return jax.lax.scan(lambda c, b: step(c, kernel_of(b[0]), b[1]), start, own)

            # Each device scans its own blocks from zero, and their totals are added once.
            shares = jax.tree.map(lambda each: each.reshape(devices, -1, *each.shape[1:]), (x, a))
            totals, found = dc.map_over_devices(scan, shares)
            return jax.tree.map(lambda each: each.sum(axis=0), totals), found

        return sweep


def _dot(a: Array, b: Array) -> Array:
    return jnp.matmul(a, b, precision="highest")


def solve_symmetric(problem: Problem, epsilon: Scalar, tolerance: ScalarLike, most: int) -> Solved:
    """A cloud against itself, where the diagonal keeps the plain kernel well scaled."""
    sweep = problem.sweeper(lambda x: jnp.exp(-problem.costs(x, problem.y) / epsilon))
    b = problem.b

    def step(state: Solved) -> Solved:
        mass = b * jnp.exp(state.g)
        sums = sweep(lambda _, kernel, a: (None, _dot(kernel, mass)), None)[1].ravel()[: len(b)]
        excess = jnp.where(b > 0, state.g + jnp.log(sums), 0)
        # The kernel's eigenvalues lie from 0 to 1, so this step cuts the error to a third.
        return Solved(
            state.g - 2 / 3 * excess, _dot(b, jnp.abs(jnp.expm1(excess))), state.iterations + 1
        )

    start = Solved(jnp.zeros_like(b), jnp.array(jnp.inf, b.dtype), jnp.int32(0))
    found = jax.lax.while_loop(lambda s: (s.error > tolerance) & (s.iterations < most), step, start)
    return found._replace(g=epsilon * found.g)


def solve(
    problem: Problem, epsilon: Scalar, spread: Scalar, tolerance: ScalarLike, most: int
) -> Solved:
    """`spread` is the size of the costs. ε falls from there in stages, each starting the next."""

    def stage(
        state: tuple[Solved, Scalar, Bool[Array, ""]],
    ) -> tuple[Solved, Scalar, Bool[Array, ""]]:
        solved, current, _ = state
        last = current <= epsilon
        wanted = jnp.where(last, tolerance, 0.02)
        solved = _iterate(problem, solved, current, wanted, most)
        met = solved.error <= wanted
        return solved, jnp.where(met, jnp.maximum(current / 3, epsilon), current), last & met

    def unfinished(state: tuple[Solved, Scalar, Bool[Array, ""]]) -> Bool[Array, ""]:
        return ~state[2] & (state[0].iterations < most) & ~jnp.isnan(state[0].error)

    start = Solved(jnp.zeros_like(problem.b), jnp.array(jnp.inf, problem.b.dtype), jnp.int32(0))
    first = jnp.maximum(epsilon, spread / 50)
    solved, _, done = jax.lax.while_loop(unfinished, stage, (start, first, jnp.array(False)))
    # An error met at a larger ε says nothing about this one.
    return solved._replace(error=jnp.maximum(solved.error, jnp.where(done, 0, 2 * tolerance)))


class _Point(NamedTuple):
    shift: Columns  # of g, in units of ε
    step: Columns  # Sinkhorn's from here
    gain: Scalar  # the dual objective, up to a constant
    error: Scalar


def _iterate(
    problem: Problem, start: Solved, epsilon: Scalar, tolerance: Scalar, most: int
) -> Solved:
    """Sinkhorn's steps with Anderson's acceleration, kept only while they raise the dual."""
    b, zero = problem.b, jnp.zeros((), problem.b.dtype)

    def normalised(x: Float[Array, "block columns"]) -> Float[Array, "block m"]:
        kernel, _ = problem.shares(x, start.g, epsilon)
        return kernel / _dot(kernel, b)[:, None]

    sweep = problem.sweeper(normalised)

    def visit(shift: Columns) -> _Point:
        mass = b * jnp.exp(shift)

        def add(carry: tuple[Columns, Scalar], kernel: Array, a: Array) -> tuple[Any, None]:
            sums = _dot(kernel, mass)
            return (carry[0] + _dot(a / sums, kernel), carry[1] + _dot(a, jnp.log(sums))), None

        (received, spent), _ = sweep(add, (jnp.zeros_like(b), zero))
        ratio = jnp.where(b > 0, received * jnp.exp(shift), 1)
        step = jnp.clip(-jnp.log(ratio), -_REACH, _REACH)
        return _Point(shift, step, _dot(b, shift) - spent, _dot(b, jnp.abs(ratio - 1)))

    def advance(state: tuple[_Point, Array, Array, Array]) -> tuple[_Point, Array, Array, Array]:
        here, moves, changes, count = state
        weighted = changes * b[None]
        gram = _dot(weighted, changes.T)
        ridge = jnp.diag(1e-4 * jnp.diagonal(gram) + 1e-30)
        mix = jnp.linalg.solve(gram + ridge, _dot(weighted, here.step))
        leap = here.step - _dot(mix, moves + changes)
        there = visit(here.shift + leap / jnp.maximum(1, jnp.abs(leap).max() / _REACH))
        # A plain step, which is all that an empty memory gives, never lowers the dual.
        good = (there.gain >= here.gain - 4 * jnp.finfo(b.dtype).eps) | (gram[0, 0] == 0)
        moves = jnp.roll(moves, 1, axis=0).at[0].set(there.shift - here.shift)
        changes = jnp.where(good, jnp.roll(changes, 1, axis=0).at[0].set(there.step - here.step), 0)
        here = jax.tree.map(lambda new, old: jnp.where(good, new, old), there, here)
        return here, jnp.where(good, moves, 0), changes, count + 1

    def unfinished(state: tuple[_Point, Array, Array, Array]) -> Bool[Array, ""]:
        here, _, _, count = state
        return (here.error > tolerance) & (count < most) & (jnp.abs(here.shift).max() < _REACH)

    memory = jnp.zeros((_MEMORY, len(b)), b.dtype)
    first = visit(jnp.zeros_like(b)), memory, memory, start.iterations + 1
    here, _, _, count = jax.lax.while_loop(unfinished, advance, first)
    return Solved(start.g + epsilon * here.shift, here.error, count)
