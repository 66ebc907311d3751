"""The networks used where the caller gives none."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import equinox as eqx
import jax
from jaxtyping import PRNGKeyArray

from .._data.images import is_image
from .._pieces.layers import MaxMin, Reshape
from .._pieces.objective import Objective
from .._pieces.protocols import Critic
from .images import image_critic, image_generator
from .pushforward import Pushforward
from .weights import redrawn

_DEPTH = 3  # hidden layers
# The noise has twice the entries of an example, within these limits.
_LEAST_NOISE = 8
_MOST_NOISE = 256
_MOST_IMAGE_NOISE = 64


@dataclass(frozen=True)
class Blueprint:
    """All that is needed to build the default networks again. Saved models hold one.

    A change to these fields, or to what they build, is a change to the file format.

    Attributes:
        example: The shape of one example.
        classes: The length of a one-hot label; 0 for none.
        width: Units in each hidden layer.
        outputs: The critic's outputs.
        sorting: Whether the critic's activation is `MaxMin`, as a certified one needs.
    """

    example: tuple[int, ...]
    classes: int
    width: int
    outputs: int
    sorting: bool

    @classmethod
    def of(cls, objective: Objective, example: tuple[int, ...], classes: int = 0) -> Self:
        """The networks that suit this objective and these examples."""
        outputs = objective.family.output_size(objective.recipe)
        return cls(example, classes, objective.recipe.width, outputs, objective.certified)

    @eqx.filter_jit
    def generator(self, key: PRNGKeyArray) -> Pushforward:
        size = math.prod(self.example)
        most_noise = _MOST_IMAGE_NOISE if is_image(self.example) else _MOST_NOISE
        noise = min(max(_LEAST_NOISE, 2 * size), most_noise)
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


def critic_for(
    objective: Objective, given: Critic | None, blueprint: Blueprint, key: PRNGKeyArray
) -> Critic | None:
    """The caller's critic if there is one, or else the default one if one is needed."""
    if given is not None or not objective.needs_critic:
        return given
    objective.family.check_trainable(objective.constraints, type(objective.discrepancy).__name__)
    return blueprint.critic(key)


def _sorting_critic(inputs: int, outputs: int, width: int, key: PRNGKeyArray) -> Critic:
    even_width = width + width % 2
    sizes = [inputs, *[even_width] * _DEPTH, outputs]
    keys = jax.random.split(key, _DEPTH + 1)
    stack: list[Any] = []
    for (before, after), layer_key in zip(pairwise(sizes), keys, strict=True):
        stack.append(MaxMin() if stack else Reshape((inputs,)))
        stack.append(eqx.nn.Linear(before, after, key=layer_key))
    return eqx.nn.Sequential(stack)
