"""Checks of the four pieces, each against its own protocol."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree

from .._data.batch import Batch
from .._networks.defaults import Blueprint
from .._pieces.discrepancy import Discrepancy
from .._pieces.divergences.means import IPM
from .._pieces.lipschitz import lipschitz_bound
from .._pieces.modules import apply, draw, gradient_norms, split_parameters, state_of
from .._pieces.objective import Objective
from .._pieces.protocols import Constraint, Critic, Generator
from ._common import expect, normal_pair
from ._losses import check_transformations


def _expect_to_learn(gradients: PyTree, whose: str) -> None:
    leaves = jax.tree.leaves(split_parameters(gradients)[0])
    expect(all(np.isfinite(each).all() for each in leaves), f"{whose} gradient is not finite.")
    expect(any(np.any(each) for each in leaves), f"{whose} parameters get no gradient.")


def check_discrepancy(discrepancy: Discrepancy) -> None:
    """Its value ignores the rows' order, and rows of weight zero; and what it declares holds."""
    x, y = (jnp.asarray(each) for each in normal_pair(0.5, (16, 16)))
    x, y = (x[:, 0], y[:, 0]) if discrepancy.family.needs_critic else (x, y)

    @eqx.filter_jit
    def value(x: Any, y: Any, weights: Any) -> Any:
        return discrepancy.value(Batch(x, weights), Batch(y), key=jax.random.key(0))

    every = jnp.ones(16)
    but_one = every.at[3].set(0)
    plain = value(x, y, every)
    expect(plain.shape == () and np.isfinite(plain), f"value is {plain}, not a finite scalar.")
    same = {
        "Only the weights' ratios should matter.": (value(x, y, 3 * every), plain),
        "The order of the rows matters.": (value(x[::-1], y, every), plain),
        "A row of weight zero counts. Take means with p.mean(scores).": (
            value(x.at[3].set(x[4]), y, but_one),
            value(x, y, but_one),
        ),
    }
    if discrepancy.shift_invariant:
        same["It is not shift invariant, as it declares."] = value(x + 1, y + 1, every), plain
    for fault, (first, second) in same.items():
        expect(np.isclose(first, second, 2e-2, 1e-5), fault)


def check_constraint(constraint: Constraint) -> None:
    """Its losses transform, it keeps the critic's form, and any bound that it certifies holds."""
    objective = Objective(IPM(), (constraint,))
    key = jax.random.key(0)
    check_transformations(objective)
    critic = Blueprint((2,), classes=0, width=16, outputs=1, sorting=constraint.certifies).critic(
        key
    )
    # Far too steep, so that the constraint has work to do.
    critic = jax.tree.map(lambda each: 9 * each if eqx.is_inexact_array(each) else each, critic)
    shapes = (jax.tree.map(np.shape, each) for each in (critic, constraint.project(critic)))
    expect(eqx.tree_equal(*shapes), "Projecting changes the critic's structure.")
    if constraint.certifies:
        rows = Batch(jnp.asarray(normal_pair()[0]))
        held = objective.constrained(critic, rows)
        steepest = max(
            float(gradient_norms(held, rows, key=key).max()), lipschitz_bound(held, rows) or 0
        )
        expect(
            steepest < 1.01, f"It certifies a Lipschitz constant of 1, but allows {steepest:.3g}."
        )


def check_critic(critic: Critic, example: tuple[int, ...]) -> None:
    """It runs under `jit` on examples of the shape `example`, and its parameters can learn."""
    key = jax.random.key(0)
    rows = Batch(jax.random.normal(key, (8, *example)))

    def total(critic: Critic) -> Any:
        return jnp.sin(apply(critic, rows, state_of(critic), key=key)[0]).sum()

    _expect_to_learn(eqx.filter_jit(eqx.filter_grad(total))(critic), "The critic's")


def check_generator(generator: Generator) -> None:
    """It gives as many rows as asked, fixed by the key, and gradients pass through them."""
    sample = eqx.filter_jit(lambda own, key: draw(own, 8, None, key=key)[0].values)
    first, again, other = (sample(generator, jax.random.key(seed)) for seed in (0, 0, 1))
    expect(len(first) == 8, f"Asked for 8 rows, it gave {len(first)}.")
    expect(np.array_equal(first, again), "One key gave two samples.")
    expect(not np.array_equal(first, other), "Two keys gave one sample.")
    gradients = eqx.filter_grad(lambda own: jnp.sin(sample(own, jax.random.key(0))).sum())
    _expect_to_learn(gradients(generator), "The generator's")
