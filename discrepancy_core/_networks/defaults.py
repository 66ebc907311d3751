"""The networks used where the caller gives none."""

import math
from dataclasses import dataclass

import equinox as eqx
import jax
from jaxtyping import PRNGKeyArray

from .._protocols import Critic
from .images import image_critic, image_generator, is_image
from .layers import Reshape
from .pushforward import Pushforward

_DEPTH = 3


@dataclass(frozen=True)
class Blueprint:
    """All that is needed to build the default networks again. Saved models hold one.

    A change to what these fields build is a change to the file format.
    """

    example: tuple[int, ...]
    classes: int
    width: int
    outputs: int

    @eqx.filter_jit
    def generator(self, key: PRNGKeyArray) -> Pushforward:
        size = math.prod(self.example)
        noise = min(max(8, 2 * size), 64 if is_image(self.example) else 256)
        if is_image(self.example):
            network = image_generator(noise + self.classes, self.example, self.width, key)
        else:
            mlp = eqx.nn.MLP(noise + self.classes, size, self.width, _DEPTH, key=key)
            network = (
                mlp if len(self.example) == 1 else eqx.nn.Sequential([mlp, Reshape(self.example)])
            )
        return Pushforward(network, noise)

    @eqx.filter_jit
    def critic(self, key: PRNGKeyArray) -> Critic:
        if is_image(self.example):
            return image_critic(self.example, self.classes, self.outputs, self.width, key)
        inputs = math.prod(self.example) + self.classes
        mlp = eqx.nn.MLP(inputs, self.outputs, self.width, _DEPTH, jax.nn.leaky_relu, key=key)
        return mlp if len(self.example) == 1 else eqx.nn.Sequential([Reshape((inputs,)), mlp])
