"""Maximum likelihood for a conditional density, with early stopping."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Scalar

import discrepancy_core as dc

from .._folds import Fold
from .._pair import Rows
from .network import ConditionalDensity, Points, Terms
from .soap import Soap

Values = Float[np.ndarray, "rows columns"]

_BATCH = 256
_STEPS_A_CALL = 25  # between two eigendecompositions
_CALLS_A_CHECK = 2
_RATE = 0.02  # the peak, from which it falls to zero in a line
_WARM_UP = 50
_WEIGHT_DECAY = 0.05
# One wild validation row counts for no more than this many nats below the median.
_WORST_ROW = 20.0
_ROWS_A_CALL = 1024


def train_density(
    x: Values, y: dc.Sample, fold: Fold, steps: int, rng: np.random.Generator
) -> ConditionalDensity:
    """The density that did best on the fold's validation rows, in so many steps on its training."""
    model = ConditionalDensity(x.shape[1], y.values.shape[1], rng)
    optimiser = _start(model)
    mass = y.take(fold.training).mass
    best, best_score = model, _mean_log_density(model, x, y, fold.validation)
    for call in range(steps // _STEPS_A_CALL):
        rows = rng.choice(fold.training, (_STEPS_A_CALL, _BATCH), p=mass)
        numbers = call * _STEPS_A_CALL + np.arange(1.0, _STEPS_A_CALL + 1)
        rates = _RATE * np.minimum(numbers / _WARM_UP, 1 - numbers / steps)
        model, optimiser = _update(model, optimiser, (x[rows], y.values[rows], numbers, rates))
        if (call + 1) % _CALLS_A_CHECK == 0:
            score = _mean_log_density(model, x, y, fold.validation)
            if score > best_score:
                best, best_score = model, score
    return best


def in_batches(function: Callable[..., Array], model: Any, *columns: Values) -> np.ndarray:
    """`function(model, *columns)` on any number of rows, through one compiled shape."""
    rows = len(columns[0])
    found = []
    for start in range(0, rows, _ROWS_A_CALL):
        batch = np.arange(start, start + _ROWS_A_CALL) % rows
        found.append(np.asarray(function(model, *(each[batch] for each in columns)), np.float64))
    return np.concatenate(found)[:rows]


@eqx.filter_jit
def log_density(model: ConditionalDensity, x: Points, y: Points) -> Terms:
    return model(x, y)


def _mean_log_density(model: ConditionalDensity, x: Values, y: dc.Sample, rows: Rows) -> float:
    terms = in_batches(log_density, model, x[rows], y.values[rows])
    return float(y.take(rows).mass @ np.maximum(terms, np.median(terms) - _WORST_ROW))


@eqx.filter_jit
def _start(model: ConditionalDensity) -> list[Soap]:
    return [Soap.start(weights) for weights in jax.tree.leaves(model)]


@eqx.filter_jit
def _update(
    model: ConditionalDensity, optimiser: list[Soap], steps: Any
) -> tuple[ConditionalDensity, list[Soap]]:
    """Some steps, each given as a batch of x and of y, its number and its learning rate."""
    # Decay would pull the broken lines back to the ranks' noise.
    decays = jax.tree.map(lambda _: _WEIGHT_DECAY, model)
    decays = eqx.tree_at(lambda m: (m.x_warp.log_slopes, m.y_warp.log_slopes), decays, (0.0, 0.0))

    def step(
        state: tuple[ConditionalDensity, list[Soap]], given: tuple[Points, Points, Scalar, Scalar]
    ) -> tuple[tuple[ConditionalDensity, list[Soap]], None]:
        model, optimiser = state
        x, y, number, rate = given
        gradients = jax.tree.leaves(jax.grad(lambda each: -each(x, y).mean())(model))
        # A row far out in a sharp density's tail would otherwise throw the weights off.
        norm = optax.tree.norm(gradients)
        optimiser = [
            each.observe(jnp.nan_to_num(gradient / norm))
            for each, gradient in zip(optimiser, gradients, strict=True)
        ]
        directions = [each.direction(number) for each in optimiser]
        model = jax.tree.map(
            lambda weights, direction, decay: weights - rate * (direction + decay * weights),
            model,
            jax.tree.unflatten(jax.tree.structure(model), directions),
            decays,
        )
        return (model, optimiser), None

    (model, optimiser), _ = jax.lax.scan(step, (model, optimiser), steps)
    return model, [each.refreshed() for each in optimiser]
