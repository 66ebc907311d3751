"""A network for tables, where many columns say nothing."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from .weights import redrawn

_GATE_SPEED = 3.0  # how much faster than a weight a gate moves
_SHARPEST = 16.0  # the largest factor on a first-layer unit's weights, for one input
_OUTPUT_SHRINKAGE = 6  # so that the network starts near zero, where a log ratio says nothing


class Gated(eqx.Module):
    """A critic for tables: A(g∘x) + MLP(g∘x), with a learned gate g on each input.

    One gate closes far sooner than all of an input's weights would, so few rows go a long way.
    The output starts near zero.

    Args:
        inputs: Entries in one example.
        outputs: Scores or features to give.
        width: Units in each of the two hidden layers.
        sharp: Whether, with few inputs, some units start steep. Without that a fine pattern gives
            no gradient.
        key: For the first weights.
    """

    gates: Float[Array, " inputs"]
    linear: Float[Array, "outputs inputs"]
    mlp: eqx.nn.MLP

    def __init__(
        self, inputs: int, outputs: int, width: int = 64, *, sharp: bool = True, key: PRNGKeyArray
    ) -> None:
        mlp = redrawn(eqx.nn.MLP(inputs, outputs, width, 2, jax.nn.silu, key=key), key)
        # Biases from -1/2 to 1/2 put each unit's bend somewhere else in the data.
        biases = [jnp.asarray(each.bias) * each.weight.shape[1] ** 0.5 / 2 for each in mlp.layers]
        sharpness = jnp.geomspace(1, max(1, sharp * _SHARPEST / inputs), width)
        first = mlp.layers[0].weight * sharpness[:, None]
        last = mlp.layers[-1].weight / _OUTPUT_SHRINKAGE
        self.mlp = eqx.tree_at(
            lambda m: (
                *(layer.bias for layer in m.layers),
                m.layers[0].weight,
                m.layers[-1].weight,
            ),
            mlp,
            (biases[0] * sharpness, biases[1], jnp.zeros(outputs), first, last),
        )
        self.gates = jnp.zeros(inputs)
        self.linear = jnp.zeros((outputs, inputs))

    def __call__(self, example: Float[Array, "..."]) -> Float[Array, " outputs"]:
        inputs = example.ravel() * (1 + _GATE_SPEED * self.gates)
        return self.linear @ inputs + self.mlp(inputs)
