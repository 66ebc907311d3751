"""Convolutional defaults for images."""

import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from .._pieces.layers import MoveAxis, Reshape, Unfold
from .._pieces.protocols import Critic

_SMALLEST_SIDE, _MOST_CHANNELS = 8, 4


def _layout(example: tuple[int, ...]) -> tuple[int, int, int, bool]:
    """Channels, height, width, and whether the channels come last."""
    if len(example) == 2:
        return 1, *example, False
    a, b, c = example
    return (c, a, b, True) if c <= _MOST_CHANNELS < a else (a, b, c, False)


def is_image(example: tuple[int, ...]) -> bool:
    return len(example) in (2, 3) and min(_layout(example)[1:3]) >= _SMALLEST_SIDE


def _levels(example: tuple[int, ...], width: int) -> list[tuple[int, int, int]]:
    """The shape at each resolution, from the image down to a side of at most 8."""
    levels = [_layout(example)[:3]]
    while len(levels) < 2 or max(levels[-1][1:]) > _SMALLEST_SIDE:
        _, rows, columns = levels[-1]
        channels = max(4, min(width // 8 << len(levels), width))
        levels.append((channels, math.ceil(rows / 2), math.ceil(columns / 2)))
    return levels


def image_generator(
    inputs: int, example: tuple[int, ...], width: int, key: PRNGKeyArray
) -> eqx.nn.Sequential:
    levels = _levels(example, width)[::-1]
    first, second, *keys = jax.random.split(key, len(levels) + 1)
    bend = eqx.nn.Lambda(jax.nn.leaky_relu)
    stack: list[Any] = [
        eqx.nn.Linear(inputs, 2 * width, key=first),
        bend,
        eqx.nn.Linear(2 * width, math.prod(levels[0]), key=second),
        Reshape(levels[0]),
    ]
    for coarse, fine, key in zip(levels, levels[1:], keys, strict=False):
        convolution = eqx.nn.Conv2d(coarse[0], 4 * fine[0], 3, padding=1, key=key)
        stack += [bend, convolution, Unfold(fine[1:])]
    last = MoveAxis(0, -1) if _layout(example)[3] else Reshape(example)
    return eqx.nn.Sequential([*stack, eqx.nn.Lambda(jnp.tanh), last])


def image_critic(
    example: tuple[int, ...], classes: int, outputs: int, width: int, key: PRNGKeyArray
) -> Critic:
    levels = _levels(example, width)
    first, second, *keys = jax.random.split(key, len(levels) + 1)
    bend = eqx.nn.Lambda(jax.nn.leaky_relu)
    stack: list[Any] = [MoveAxis(-1, 0) if _layout(example)[3] else Reshape(levels[0])]
    for fine, coarse, key in zip(levels, levels[1:], keys, strict=False):
        stack += [eqx.nn.Conv2d(fine[0], coarse[0], 4, stride=2, padding="SAME", key=key), bend]
    stack += [
        Reshape((-1,)),
        eqx.nn.Linear(math.prod(levels[-1]), 2 * width, key=first),
        bend,
        eqx.nn.Linear(2 * width, (1 + classes) * outputs, key=second),
    ]
    return _ClassHeads(eqx.nn.Sequential(stack)) if classes else eqx.nn.Sequential(stack)


class _ClassHeads(eqx.Module):
    """A shared output plus the output of the label's own head."""

    body: eqx.nn.Sequential

    def __call__(
        self, image: Float[Array, "..."], label: Float[Array, " classes"] | None = None
    ) -> Float[Array, " outputs"]:
        if label is None:
            raise TypeError("This critic is conditional: give label=, a one-hot vector.")
        heads = jnp.reshape(self.body(image), (1 + len(label), -1))
        return heads[0] + label @ heads[1:]
