"""Maximum likelihood for a conditional density, with early stopping."""

from collections.abc import Callable
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Scalar

import discrepancy_core as dc

from .._folds import Fold
from .network import ConditionalDensity, Flag, Points, Terms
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
    x: Values, y: dc.Sample, fold: Fold, steps: int, rng: np.random.Generator, *, may_fold: bool
) -> ConditionalDensity:
    """The density that did best on the fold's validation rows, in so many steps on its training."""
    model = ConditionalDensity(x.shape[1], y.values.shape[1], rng)
    optimiser = _start(model)
    mass = y.take(fold.training).mass
    x_validation, y_validation = x[fold.validation], y.take(fold.validation)

    def validation_score(model: ConditionalDensity) -> float:
        terms = log_densities(model, x_validation, y_validation.values, may_fold=may_fold)
        return float(y_validation.mass @ np.maximum(terms, np.median(terms) - _WORST_ROW))

    best, best_score = model, validation_score(model)
    for call in range(steps // _STEPS_A_CALL):
        rows = rng.choice(fold.training, (_STEPS_A_CALL, _BATCH), p=mass)
        numbers = call * _STEPS_A_CALL + np.arange(1.0, _STEPS_A_CALL + 1)
        rates = _RATE * np.minimum(numbers / _WARM_UP, 1 - numbers / steps)
        batches = x[rows], y.values[rows], numbers, rates
        model, optimiser = _update(model, optimiser, batches, np.array(may_fold))
        if (call + 1) % _CALLS_A_CHECK == 0:
            score = validation_score(model)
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


def log_densities(
    model: ConditionalDensity, x: Values, y: Values, *, may_fold: bool
) -> Float[np.ndarray, " rows"]:
    """log q(y | x) of each row."""
    return in_batches(partial(_log_density, may_fold=np.array(may_fold)), model, x, y)


@eqx.filter_jit
def _log_density(model: ConditionalDensity, x: Points, y: Points, may_fold: Flag) -> Terms:
    return model(x, y, may_fold)


@eqx.filter_jit
def _start(model: ConditionalDensity) -> list[Soap]:
    return [Soap.start(weights) for weights in jax.tree.leaves(model)]


@eqx.filter_jit
def _update(
    model: ConditionalDensity, optimiser: list[Soap], steps: Any, may_fold: Flag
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
        gradients = jax.tree.leaves(jax.grad(lambda each: -each(x, y, may_fold).mean())(model))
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
