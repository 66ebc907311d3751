"""One round of training for one column's network: some updates, and then validation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int

from ._conditionals import Observed
from ._network import Baseline, Network, Parameter, Weights, log_likelihoods, predict

_MOST_GRADIENT_NORM = 3.0
_ADAM = optax.chain(optax.clip_by_global_norm(_MOST_GRADIENT_NORM), optax.scale_by_adam(0.9, 0.99))
# No cell costs more nats than this, so one wild value cannot decide when training stops.
_WORST_LOSS = 60.0


class Batch(NamedTuple):
    """Rows of one column, with its network's inputs. Those not `counted` are ignored."""

    inputs: Float[np.ndarray, "*batch inputs rows"]
    observed: Observed
    counted: Bool[np.ndarray, "*batch rows"]


class Optimised(NamedTuple):
    """What gradient descent carries from one update to the next."""

    weights: Weights
    average: Weights
    moments: optax.OptState


class Rates(NamedTuple):
    """The settings of one round. They are traced, so that all rounds share a program."""

    learning: float
    weight_decay: float
    averaging: float


def start_optimising(weights: Weights) -> Optimised:
    """The state before the first update."""
    return Optimised(weights, weights, jax.device_get(_ADAM.init(weights)))


def _loss(
    weights: Weights, baseline: Baseline, batch: Batch, kept: Array | None = None
) -> Float[Array, ""]:
    prediction = predict(Network(baseline, weights), batch.inputs, batch.observed.usable, kept)
    losses = jnp.minimum(-log_likelihoods(prediction, batch.observed), _WORST_LOSS)
    return jnp.where(batch.counted, losses, 0).sum() / jnp.maximum(batch.counted.sum(), 1)


validation_loss = jax.jit(_loss)


@jax.jit
def take_updates(
    state: Optimised,
    baseline: Baseline,
    batches: Batch,
    rates: Rates,
    masks: Float[Parameter, "masks rows"],
    mask_starts: Int[np.ndarray, " updates"],
) -> tuple[Optimised, Float[Array, ""]]:
    """AdamW on each batch in turn, with a moving average of the weights; and the mean loss.

    Dropout reads a stretch of `masks`, since drawing new ones would cost as much as the update.
    """
    width = len(state.weights.first)

    def update(state: Optimised, step: tuple[Batch, Array]) -> tuple[Optimised, Array]:
        batch, start = step
        kept = jax.lax.dynamic_slice_in_dim(masks, start, 2 * width).reshape(2, width, -1)
        loss, gradients = jax.value_and_grad(_loss)(state.weights, baseline, batch, kept)
        directions, moments = _ADAM.update(gradients, state.moments)
        weights = jax.tree.map(
            lambda each, direction: each - rates.learning * (direction + rates.weight_decay * each),
            state.weights,
            directions,
        )
        average = jax.tree.map(lambda old, new: old + rates.averaging * (new - old), state.average, weights)
        return Optimised(weights, average, moments), loss

    state, losses = jax.lax.scan(update, state, (batches, mask_starts))
    return state, losses.mean()
