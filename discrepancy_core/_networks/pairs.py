"""The default critics of pairs."""

import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from .._data.images import is_image
from .._pieces.pairs import Separable
from .gated import Gated
from .images import image_critic

_WIDTH = 64  # units in a hidden layer
_FEATURES = 32  # the length of u and of v


class _Encoder(eqx.Module):
    """One side of u·v - ½Σs(u² + v²) + a(x) + b(y).

    That is the log ratio of any Gaussian pair for linear u and v, and at s = 1 a distance.
    """

    network: Any
    curvature: Float[Array, " features"]
    first: bool = eqx.field(static=True)

    def __call__(self, example: Float[Array, "..."]) -> Float[Array, " features+2"]:
        outputs = self.network(example)
        u, offset = outputs[:-1], outputs[-1]
        ends = [offset - (self.curvature * u**2).sum() / 2, 1]
        return jnp.concatenate([u, jnp.array(ends if self.first else ends[::-1], u.dtype)])


@eqx.filter_jit
def pair_critic(x: tuple[int, ...], y: tuple[int, ...], joint: bool, key: PRNGKeyArray) -> Any:
    """A critic for pairs of examples of these shapes."""
    if joint:
        return Gated(math.prod(x) + math.prod(y), 1, _WIDTH, key=key)

    def encoder(example: tuple[int, ...], first: bool, key: PRNGKeyArray) -> _Encoder:
        if is_image(example):
            network = image_critic(example, 0, _FEATURES + 1, _WIDTH, key)
        else:
            network = Gated(math.prod(example), _FEATURES + 1, _WIDTH, sharp=False, key=key)
        return _Encoder(network, jnp.ones(_FEATURES), first)

    x_key, y_key = jax.random.split(key)
    return Separable(encoder(x, first=True, key=x_key), encoder(y, first=False, key=y_key))
