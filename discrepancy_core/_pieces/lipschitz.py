"""Proven bounds on the Lipschitz constant of a network whose layers are all known."""

import math
from collections.abc import Iterator
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from .._data.batch import Batch
from .layers import OneLipschitz
from .modules import flat_with_labels
from .protocols import Critic

# The largest derivative of each, rounded up.
_ACTIVATION_BOUNDS = (
    (jax.nn.relu, 1.0),
    (jax.nn.leaky_relu, 1.0),
    (jax.nn.elu, 1.0),
    (jax.nn.softplus, 1.0),
    (jnp.tanh, 1.0),
    (jax.nn.sigmoid, 0.25),
    (jax.nn.silu, 1.1),
    (jax.nn.gelu, 1.13),
)


def chain(module: Any) -> Iterator[Any]:
    """The layers and activations of a network, in the order in which they act."""
    # Exact types: a subclass may compute something else.
    if type(module) is eqx.nn.Sequential:
        for layer in module.layers:
            yield from chain(layer)
    elif type(module) is eqx.nn.MLP:
        for layer in module.layers[:-1]:
            yield from (layer, module.activation)
        yield module.layers[-1]
        if module.final_activation is not _mlp_default():
            yield module.final_activation
    elif type(module) not in (eqx.nn.Identity, eqx.nn.Dropout):
        yield module.fn if type(module) is eqx.nn.Lambda else module


def _mlp_default() -> Any:
    return eqx.filter_eval_shape(eqx.nn.MLP, 1, 1, 1, 0, key=jax.random.key(0)).final_activation


def lipschitz_bound(critic: Critic, examples: Batch) -> float | None:
    """The product of the layers' operator norms, in float64; `None` if a layer is not known."""
    rows = examples.values if examples.labels is None else flat_with_labels(examples)
    bound = 1.0
    inputs = jax.ShapeDtypeStruct(rows.shape[1:], rows.dtype)
    for layer in chain(critic):
        norm = layer_bound(layer, inputs.shape)
        if norm is None:
            return None
        bound *= norm
        inputs = eqx.filter_eval_shape(layer, inputs)
    return bound


def layer_bound(layer: Any, shape: tuple[int, ...]) -> float | None:
    """One layer's Lipschitz constant on inputs of this shape; `None` if it is not known."""
    if isinstance(layer, OneLipschitz) or layer is jnp.ravel:
        return 1.0
    if type(layer) is eqx.nn.Linear:
        return float(np.linalg.norm(np.asarray(layer.weight, np.float64), 2))
    if type(layer) in (eqx.nn.Conv, eqx.nn.Conv1d, eqx.nn.Conv2d, eqx.nn.Conv3d):
        return _convolution_norm(layer, shape[1:])
    return next((bound for function, bound in _ACTIVATION_BOUNDS if layer is function), None)


def _convolution_norm(layer: eqx.nn.Conv, size: tuple[int, ...]) -> float | None:
    """A zero-padded convolution is part of a circular one, whose norm its spectrum gives.

    See Sedghi, Gupta and Long (2019), https://arxiv.org/abs/1805.10408
    """
    if layer.padding_mode != "ZEROS" or layer.groups != 1 or set(layer.dilation) != {1}:
        return None
    kernel = np.asarray(layer.weight, np.float64)
    # With a stride, each phase of the input acts as channels of its own.
    for axis, stride in enumerate(layer.stride, start=2):
        padding = [(0, 0)] * kernel.ndim
        padding[axis] = (0, -kernel.shape[axis] % stride)
        kernel = np.pad(kernel, padding)
        phases = [kernel.take(range(s, kernel.shape[axis], stride), axis) for s in range(stride)]
        kernel = np.concatenate(phases, axis=1)
    sides = zip(size, layer.stride, kernel.shape[2:], strict=True)
    grid = [math.ceil(side / stride) + reach for side, stride, reach in sides]
    spectrum = np.fft.rfftn(kernel, grid, axes=range(2, kernel.ndim))
    return float(np.linalg.norm(spectrum, 2, axis=(0, 1)).max())
