"""A network for tables, where many columns say nothing."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

_GATE_SPEED, _SHARPEST = 3.0, 16.0


class Gated(eqx.Module):
    """A linear map plus an MLP, both behind a learned gate on each input. It starts near zero.

    One gate closes far sooner than all of an input's weights would, so few rows go a long way.
    """

    gates: Float[Array, " inputs"]
    linear: Float[Array, "outputs inputs"]
    mlp: eqx.nn.MLP

    def __init__(self, inputs: int, outputs: int, width: int = 64, *, key: PRNGKeyArray) -> None:
        key, bias_key = jax.random.split(key)
        mlp = eqx.nn.MLP(inputs, outputs, width, 2, jax.nn.silu, key=key)
        # Spread biases put each unit's bend somewhere else in the data.
        biases = jax.random.uniform(bias_key, (2, width), minval=-0.5, maxval=0.5)
        # With few inputs some units start sharp, or a fine pattern would give no gradient.
        sharpness = jnp.geomspace(1, max(1, _SHARPEST / inputs), width)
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
