"""The networks used where the caller gives none."""

import math
from dataclasses import dataclass

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from .._pieces.layers import Cone, MaxMin, Reshape
from .._pieces.protocols import Critic
from .images import image_critic, image_generator, is_image
from .pushforward import Pushforward
from .weights import redrawn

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
    sorting: bool  # whether the critic sorts pairs of units instead of bending them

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
        return Pushforward(redrawn(network, key), noise)

    @eqx.filter_jit
    def critic(self, key: PRNGKeyArray) -> Critic:
        return redrawn(self._critic(key), key)

    def _critic(self, key: PRNGKeyArray) -> Critic:
        inputs = math.prod(self.example) + self.classes
        if self.sorting:
            return _sorting_critic(inputs, self.outputs, self.width, key)
        if is_image(self.example):
            return image_critic(self.example, self.classes, self.outputs, self.width, key)
        mlp = eqx.nn.MLP(inputs, self.outputs, self.width, _DEPTH, jax.nn.leaky_relu, key=key)
        return mlp if len(self.example) == 1 else eqx.nn.Sequential([Reshape((inputs,)), mlp])


def _sorting_critic(inputs: int, outputs: int, width: int, key: PRNGKeyArray) -> Critic:
    sizes, stack = [inputs, *[width + width % 2] * _DEPTH, outputs], []
    for before, after, own in zip(
        sizes, sizes[1:], jax.random.split(key, _DEPTH + 1), strict=False
    ):
        stack += [MaxMin() if stack else Reshape((inputs,)), eqx.nn.Linear(before, after, key=own)]
    return eqx.nn.Sequential(stack)


def simple_critics(
    p: Float[np.ndarray, "n *example"], q: Float[np.ndarray, "m *example"]
) -> list[Critic]:
    """A plane and a cone: the best critics of slope one for a shift, and for a move along rays.

    With many columns, a network needs far more rows than they do to find the same.
    """
    p, q = p.reshape(len(p), -1), q.reshape(len(q), -1)

    def linear(weight: Float[np.ndarray, " inputs"]) -> eqx.nn.Linear:
        layer = eqx.nn.Linear(len(weight), 1, use_bias=False, key=jax.random.key(0))
        return eqx.tree_at(lambda each: each.weight, layer, jax.device_put(weight[None]))

    outwards = np.linalg.norm(p, axis=1).mean() - np.linalg.norm(q, axis=1).mean()
    cone = [Cone(jax.device_put(np.zeros_like(p[0]))), linear(np.array([outwards]))]
    plane = [linear(p.mean(axis=0) - q.mean(axis=0))]
    return [eqx.nn.Sequential([Reshape((-1,)), *layers]) for layers in (plane, cone)]
