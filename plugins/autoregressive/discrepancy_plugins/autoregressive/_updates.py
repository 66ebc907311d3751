"""One round of training for one column's network: some updates, and then validation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float

from ._conditionals import Observed
from ._network import Baseline, Network, Weights, log_likelihoods, predict

_MOST_GRADIENT_NORM = 3.0
_ADAM = optax.chain(optax.clip_by_global_norm(_MOST_GRADIENT_NORM), optax.scale_by_adam(0.9, 0.99))
# No cell costs more nats than this, so one wild value cannot decide when training stops.
_WORST_LOSS = 60.0
# An input whose weights have this norm gets half the group lasso's penalty.
_SPARED_NORM = 1.5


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
    sparsity: float
    averaging: float


def start_optimising(weights: Weights) -> Optimised:
    """The state before the first update."""
    return Optimised(weights, weights, jax.device_get(_ADAM.init(weights)))


def _loss(weights: Weights, baseline: Baseline, batch: Batch) -> Float[Array, ""]:
    prediction = predict(Network(baseline, weights), batch.inputs, batch.observed.usable)
    losses = jnp.minimum(-log_likelihoods(prediction, batch.observed), _WORST_LOSS)
    return jnp.where(batch.counted, losses, 0).sum() / jnp.maximum(batch.counted.sum(), 1)


validation_loss = jax.jit(_loss)


@jax.jit
def take_updates(
    state: Optimised, baseline: Baseline, batches: Batch, rates: Rates
) -> tuple[Optimised, Float[Array, ""]]:
    """An update on each batch in turn, with a moving average of the weights; and the mean loss."""

    def update(state: Optimised, batch: Batch) -> tuple[Optimised, Array]:
        loss, gradients = jax.value_and_grad(_loss)(state.weights, baseline, batch)
        directions, moments = _ADAM.update(gradients, state.moments)
        moved = jax.tree.map(lambda w, d: w - rates.learning * d, state.weights, directions)
        weights = _regularised(moved, rates)
        average = jax.tree.map(lambda a, w: a + rates.averaging * (w - a), state.average, weights)
        return Optimised(weights, average, moments), loss

    state, losses = jax.lax.scan(update, state, batches)
    return state, losses.mean()


def _regularised(weights: Weights, rates: Rates) -> Weights:
    """Decoupled weight decay, and the group lasso's proximal step, which drops useless inputs."""
    decay = 1 - rates.learning * rates.weight_decay
    norms = jnp.sqrt((weights.first**2).sum(axis=0) + 1e-12)
    # The penalty is concave, so that it spares the inputs that a sharp curve needs large.
    penalty = rates.sparsity / (1 + (norms / _SPARED_NORM) ** 2)
    shrinkage = jnp.maximum(decay - rates.learning * penalty / norms, 0)
    return weights._replace(
        first=weights.first * shrinkage, second=weights.second * decay, last=weights.last * decay
    )
