"""Convolutional defaults for images."""

import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from .._data.images import layout_of
from .._pieces.layers import MoveAxis, Reshape, Unfold
from .._pieces.protocols import Critic

_COARSEST_SIDE = 8  # pixels; below it, dense layers take over from convolutions


def _levels(example: tuple[int, ...], width: int) -> list[tuple[int, int, int]]:
    """The shape at each resolution, from the image down to a side of at most 8."""
    layout = layout_of(example)
    levels = [(layout.channels, layout.height, layout.width)]
    while len(levels) < 2 or max(levels[-1][1:]) > _COARSEST_SIDE:
        _, rows, columns = levels[-1]
        # Twice the channels at half the resolution, up to the networks' width.
        channels = max(4, min(width // 8 << len(levels), width))
        levels.append((channels, math.ceil(rows / 2), math.ceil(columns / 2)))
    return levels


def image_generator(
    inputs: int, example: tuple[int, ...], width: int, key: PRNGKeyArray
) -> eqx.nn.Sequential:
    """Two dense layers, then a sub-pixel convolution for each doubling of the resolution."""
    levels = _levels(example, width)[::-1]
    first, second, *keys = jax.random.split(key, len(levels) + 1)
    activation = eqx.nn.Lambda(jax.nn.leaky_relu)
    stack: list[Any] = [
        eqx.nn.Linear(inputs, 2 * width, key=first),
        activation,
        eqx.nn.Linear(2 * width, math.prod(levels[0]), key=second),
        Reshape(levels[0]),
    ]
    for coarse, fine, key in zip(levels, levels[1:], keys, strict=False):
        convolution = eqx.nn.Conv2d(coarse[0], 4 * fine[0], 3, padding=1, key=key)
        stack += [activation, convolution, Unfold(fine[1:])]
    last = MoveAxis(0, -1) if layout_of(example).channels_last else Reshape(example)
    return eqx.nn.Sequential([*stack, eqx.nn.Lambda(jnp.tanh), last])


def image_critic(
    example: tuple[int, ...], classes: int, outputs: int, width: int, key: PRNGKeyArray
) -> Critic:
    """A strided convolution for each halving of the resolution, then two dense layers."""
    levels = _levels(example, width)
    first, second, *keys = jax.random.split(key, len(levels) + 1)
    activation = eqx.nn.Lambda(jax.nn.leaky_relu)
    stack: list[Any] = [MoveAxis(-1, 0) if layout_of(example).channels_last else Reshape(levels[0])]
    for fine, coarse, key in zip(levels, levels[1:], keys, strict=False):
        stack += [
            eqx.nn.Conv2d(fine[0], coarse[0], 4, stride=2, padding="SAME", key=key),
            activation,
        ]
    stack += [
        Reshape((-1,)),
        eqx.nn.Linear(math.prod(levels[-1]), 2 * width, key=first),
        activation,
        eqx.nn.Linear(2 * width, (1 + classes) * outputs, key=second),
    ]
    return _ClassHeads(eqx.nn.Sequential(stack)) if classes else eqx.nn.Sequential(stack)


class _ClassHeads(eqx.Module):
    """A projection critic: a shared output plus the output of the label's own head."""

    body: eqx.nn.Sequential

    def __call__(
        self, image: Float[Array, "..."], label: Float[Array, " classes"] | None = None
    ) -> Float[Array, " outputs"]:
        if label is None:
            raise TypeError("This critic is conditional: give label=, a one-hot vector.")
        heads = jnp.reshape(self.body(image), (1 + len(label), -1))
        return heads[0] + label @ heads[1:]
