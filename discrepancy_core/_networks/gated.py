"""A network for tables, where many columns say nothing."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from .weights import redrawn

_GATE_SPEED, _SHARPEST = 3.0, 16.0


class Gated(eqx.Module):
    """A linear map plus an MLP, both behind a learned gate on each input. It starts near zero.

    One gate closes far sooner than all of an input's weights would, so few rows go a long way.
    With `sharp` and few inputs, some units start steep, or a fine pattern would give no gradient.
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
        first, last = mlp.layers[0].weight * sharpness[:, None], mlp.layers[-1].weight / 6
        self.mlp = eqx.tree_at(
            lambda m: (
                *(layer.bias for layer in m.layers),
                m.layers[0].weight,
                m.layers[-1].weight,
            ),
            mlp,
            (biases[0] * sharpness, biases[1], jnp.zeros(outputs), first, last),
        )
        self.gates, self.linear = jnp.zeros(inputs), jnp.zeros((outputs, inputs))

    def __call__(self, example: Float[Array, "..."]) -> Float[Array, " outputs"]:
        inputs = example.ravel() * (1 + _GATE_SPEED * self.gates)
        return self.linear @ inputs + self.mlp(inputs)
