"""One entropic transport problem, visited in memory linear in the rows once it is large.

The problem is to minimise ⟨π, C⟩ + ε·KL(π, a×b) over plans π with marginals a and b. Its dual has
a potential f for the rows and g for the columns. Given g the best f has a closed form, so g is the
only unknown: this is the semi-dual.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree, Scalar

import discrepancy_core as dc
from discrepancy_core import extend

Rows = Float[Array, " n"]
Columns = Float[Array, " m"]
Block = Float[Array, "block columns"]
BlockMass = Float[Array, " block"]
BlockMatrix = Float[Array, "block m"]
Costs = Callable[[Block, Float[Array, "m columns"]], BlockMatrix]

# As in `jax.lax.scan`, a step takes the totals so far and one block, here of the kernel with its
# rows' masses. It gives the new totals and an output for that block.
Step = Callable[[PyTree, BlockMatrix, BlockMass], tuple[PyTree, PyTree]]
Sweep = Callable[[Step, PyTree], tuple[PyTree, PyTree]]


class Limits(NamedTuple):
    """How many entries of the Gibbs kernel a device works on at once, and how many it may store."""

    block: int
    stored: int


def _limits() -> Limits:
    # A CPU's block should stay in its cache, and an accelerator's should keep it busy.
    return (
        Limits(block=2**19, stored=2**25) if extend.on_cpu() else Limits(block=2**26, stored=2**28)
    )


def dot(a: Float[Array, "..."], b: Float[Array, "..."]) -> Float[Array, "..."]:
    """A matrix product at full precision, where a GPU would otherwise use TF32."""
    return jnp.matmul(a, b, precision="highest")


class Problem(NamedTuple):
    """To move the masses `a` at the points `x` onto the masses `b` at `y`, at these `costs`."""

    costs: Costs
    x: Float[Array, "n columns"]
    y: Float[Array, "m columns"]
    a: Rows
    b: Columns

    def blocks(self) -> tuple[Float[Array, "blocks block columns"], Float[Array, "blocks block"]]:
        """The rows and their masses in equal blocks, filled up with repeats of no mass."""
        rows = len(self.x)
        count = min(rows, math.ceil(rows * len(self.y) / _limits().block))
        count += -count % extend.device_count()
        size = math.ceil(rows / count)
        spare = count * size - rows
        x = jnp.pad(self.x, ((0, spare), (0, 0)), mode="edge")
        a = jnp.pad(self.a, (0, spare))
        return x.reshape(count, size, -1), a.reshape(count, size)

    def stabilised_kernel(
        self, x: Block, g: Columns, epsilon: Scalar
    ) -> tuple[BlockMatrix, Float[Array, " block"]]:
        """exp((g - C)/ε) over each row's largest entry, and the logarithms of those entries."""
        exponents = (g[None] - self.costs(x, self.y)) / epsilon
        exponents = jnp.where((self.b > 0)[None], exponents, -jnp.inf)
        largest = jax.lax.stop_gradient(exponents.max(axis=1))
        return jnp.exp(exponents - largest[:, None]), largest

    def row_potential(self, g: Columns, epsilon: Scalar) -> Rows:
        """The best f for this g, its soft c-transform: -ε log Σⱼ bⱼ exp((gⱼ - Cᵢⱼ)/ε)."""

        def of_block(x: Block, problem: Problem, g: Columns, epsilon: Scalar) -> Array:
            kernel, largest = problem.stabilised_kernel(x, g, epsilon)
            return -epsilon * (largest + jnp.log(dot(kernel, problem.b)))

        x, _ = self.blocks()
        return dc.map_over_devices(of_block, x, self, g, epsilon).ravel()[: len(self.x)]

    def objective(self, g: Columns, epsilon: Scalar) -> Scalar:
        """The semi-dual, ⟨a, f⟩ + ⟨b, g⟩.

        By the envelope theorem, its gradient with the best g held still is that of the optimum.
        """
        g = jax.lax.stop_gradient(g)
        return dot(self.a, self.row_potential(g, epsilon)) + dot(self.b, g)

    def sweeper(self, kernel_of: Callable[[Block], BlockMatrix]) -> Sweep:
        """A scan over the kernel: stored whole if it fits, and otherwise recomputed in blocks.

        A step must only add to its totals, and they must start at zero.
        """
        x, a = self.blocks()
        devices = extend.device_count()
        if len(self.x) * len(self.y) <= _limits().stored * devices:
            kernel = dc.map_over_devices(kernel_of, x).reshape(a.size, -1)
            return lambda step, zero: step(zero, dc.split_rows(kernel), a.ravel())

        def sweep(step: Step, zero: PyTree) -> tuple[PyTree, PyTree]:
            def on_block(totals: PyTree, block: tuple[Block, BlockMass]) -> tuple[PyTree, PyTree]:
                rows, mass = block
                return step(totals, kernel_of(rows), mass)

            def on_device(blocks: tuple[Array, Array]) -> tuple[PyTree, PyTree]:
                return jax.lax.scan(on_block, zero, blocks)

            # Each device scans its own blocks from zero, and their totals are added once.
            by_device = tuple(each.reshape(devices, -1, *each.shape[1:]) for each in (x, a))
            totals, outputs = dc.map_over_devices(on_device, by_device)
            return jax.tree.map(lambda each: each.sum(axis=0), totals), outputs

        return sweep
