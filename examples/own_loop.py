"""A discrepancy as a loss in a loop of your own: points flow down its gradient onto a spiral."""

import jax
import numpy as np
import optax
from _shared import panels, save, size
from jaxtyping import Array, Float, PRNGKeyArray

import discrepancy_core as dc

turns = np.sqrt(np.linspace(1, 150, 500))
spiral = np.column_stack([turns * np.cos(turns), turns * np.sin(turns)]) / 6
distance, optimiser = dc.method("sliced-wasserstein", p=2), optax.adam(0.03)


@jax.jit
def update(
    points: Float[Array, "rows 2"], state: optax.OptState, key: PRNGKeyArray
) -> tuple[optax.Params, optax.OptState]:
    gradient = jax.grad(lambda own: distance.value(spiral, own, key=key))(points)
    updates, state = optimiser.update(gradient, state)
    return optax.apply_updates(points, updates), state


points = jax.random.normal(jax.random.key(0), spiral.shape) / 5
state, row = optimiser.init(points), panels(3)
for axes, steps in zip(row, (0, 20, size(500, 5)), strict=True):
    for key in jax.random.split(jax.random.key(steps), steps):
        points, state = update(points, state, key)
    axes.plot(*spiral.T, color="0.85", linewidth=4)
    axes.plot(*np.transpose(points), ".", markersize=3)
    axes.set(aspect="equal", title=f"{steps} more steps" if steps else "at the start")
save(row[0], "own_loop")
