"""First weights that compile quickly."""

import math
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from .._pieces.modules import layers

_Network = TypeVar("_Network")


def redrawn(network: _Network, key: PRNGKeyArray) -> _Network:
    """Equinox's own distribution of weights, all cut from one draw.

    Each draw of a new shape takes XLA a tenth of a second to compile. Under `jit`, the draws that
    this replaces are dropped.
    """
    found: list[Any] = layers(network, eqx.nn.Linear) + layers(network, eqx.nn.Conv)
    pairs = [(each, layer) for layer in found for each in jax.tree.leaves(layer)]
    ends = np.cumsum([each.size for each, _ in pairs])
    draws = jnp.split(jax.random.uniform(key, (int(ends[-1]),), minval=-1), ends[:-1])
    fresh = {
        id(each): draw.reshape(each.shape) / math.sqrt(math.prod(layer.weight.shape[1:]))
        for (each, layer), draw in zip(pairs, draws, strict=True)
    }
    return jax.tree.map(lambda leaf: fresh.get(id(leaf), leaf), network)
