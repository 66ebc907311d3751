"""The network of one column, from earlier columns' features to a distribution over outcomes.

Rows run along the last axis throughout, which is the layout in which the host makes them.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from discrepancy_core import extend

from ._conditionals import (
    COMPONENTS,
    FIRST_TIE,
    FIRST_TOKEN,
    SCALE_OF_COMPONENT,
    TRENDING,
    Observed,
)

Parameter = Array | np.ndarray
#: The logit of an outcome that cannot occur. It is finite, so that gradients stay so.
IMPOSSIBLE = -1e9
_LOG_SCALE_RANGE = (-9.0, 1.0)


class Weights(NamedTuple):
    """A perceptron with two hidden layers. Its outputs are means, log scales and logits."""

    first: Float[Parameter, "width inputs"]
    first_bias: Float[Parameter, "width 1"]
    second: Float[Parameter, "width width"]
    second_bias: Float[Parameter, "width 1"]
    last: Float[Parameter, "outputs width"]
    last_bias: Float[Parameter, "outputs 1"]


class Baseline(NamedTuple):
    """The model from which training starts and which the perceptron corrects.

    Attributes:
        centre: The mean of each input.
        slopes: A linear regression of the column's normal score on the inputs.
        means: Where each component lies, apart from that regression.
        spreads: The unit of each component's corrections and scale.
        logits: Each outcome's, or `IMPOSSIBLE`.
    """

    centre: Float[Parameter, "inputs 1"]
    slopes: Float[Parameter, " inputs"]
    means: Float[Parameter, "components 1"]
    spreads: Float[Parameter, "components 1"]
    logits: Float[Parameter, "outcomes 1"]


class Network(NamedTuple):
    """All the numbers of one network. In an ensemble, each has a first axis for the members."""

    baseline: Baseline
    weights: Weights


class Prediction(NamedTuple):
    """The logit of each outcome, and the normal distribution of each component."""

    logits: Float[Array, "outcomes rows"]
    means: Float[Array, "components rows"]
    log_scales: Float[Array, "components rows"]


def predict(
    network: Network,
    inputs: Float[Parameter, "inputs rows"],
    usable: Bool[Parameter, "offsets rows"],
) -> Prediction:
    """A column's distribution in each row.

    Args:
        network: The column's.
        inputs: Features of earlier columns.
        usable: Whether each offset has a value to start from.
    """
    baseline, weights = network
    inputs = jnp.asarray(inputs)
    # Centring goes into the bias, which saves a pass over the inputs.
    bias = weights.first_bias - weights.first @ baseline.centre
    hidden = jax.nn.relu(weights.first @ inputs + bias)
    hidden = hidden + jax.nn.relu(weights.second @ hidden + weights.second_bias)
    shifts, log_scales, logits = jnp.split(
        weights.last @ hidden + weights.last_bias, [COMPONENTS, 2 * COMPONENTS]
    )
    trend = (np.arange(COMPONENTS) < TRENDING)[:, None] * (
        baseline.slopes @ inputs - baseline.slopes @ baseline.centre
    )
    always = jnp.ones((1, inputs.shape[1]), bool)
    available = jnp.concatenate(
        [
            jnp.concatenate([always, usable])[SCALE_OF_COMPONENT],
            usable,
            always.repeat(len(logits) - FIRST_TOKEN, axis=0),
        ]
    )
    return Prediction(
        jnp.where(available, logits + baseline.logits, IMPOSSIBLE),
        shifts * baseline.spreads + baseline.means + trend,
        (log_scales + jnp.log(baseline.spreads)).clip(*_LOG_SCALE_RANGE),
    )


def log_likelihoods(prediction: Prediction, observed: Observed) -> Float[Array, " rows"]:
    """The log probability of each cell, summed over all the outcomes that could give it."""
    logits, means, log_scales = prediction
    starts = jnp.asarray(observed.starts)[SCALE_OF_COMPONENT]
    widths = jnp.asarray(observed.widths)[SCALE_OF_COMPONENT]
    # Each component has an interval of its own, so each is a mixture of one.
    components = extend.GaussianMixture(
        logits[:COMPONENTS, :, None], means[..., None], log_scales[..., None]
    )
    masses = components.log_masses(starts[..., None], jnp.where(widths > 0, widths, 1)[..., None])
    is_token = observed.tokens == jnp.arange(len(logits) - FIRST_TOKEN)[:, None]
    matching = jnp.concatenate(
        [
            jnp.where(widths > 0, masses[..., 0], IMPOSSIBLE),
            jnp.where(jnp.concatenate([observed.tied, is_token]), logits[FIRST_TIE:], IMPOSSIBLE),
        ]
    )
    return jax.nn.logsumexp(matching, axis=0) - jax.nn.logsumexp(logits, axis=0)
