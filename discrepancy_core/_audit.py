"""How steep a trained critic is: what can be seen, and what can be proven."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from ._batch import Batch
from ._checks import checked
from ._constraints.penalty import between
from ._modules import flat_with_labels, slopes
from ._networks.layers import Rearrangement
from ._protocols import Critic
from ._random import Seed, as_key, host_rng
from ._samples import read_pair
from ._scaling import working_dtype

_ROWS_A_CALL = 512
_ACTIVATION_SLOPES = (
    (jax.nn.relu, 1.0),
    (jax.nn.leaky_relu, 1.0),
    (jax.nn.elu, 1.0),
    (jax.nn.softplus, 1.0),
    (jnp.tanh, 1.0),
    (jax.nn.sigmoid, 0.25),
    (jax.nn.silu, 1.1),
    (jax.nn.gelu, 1.13),
)


@dataclass(frozen=True)
class Audit:
    """A critic's Lipschitz constant lies between these two.

    Attributes:
        largest_slope: The steepest gradient seen on the rows and between them.
        bound: The product of the layers' operator norms, in float64. It is `None` unless the
            critic is an `MLP` or a `Sequential` of dense layers, zero-padded convolutions and
            common activations.
    """

    largest_slope: float
    bound: float | None


@checked
def audit(critic: Critic, x: Any, y: Any, *, key: Seed = 0, labels: Any = None) -> Audit:
    """Find a critic's largest slope around two samples, and prove a bound where possible.

    Give the samples as the critic takes them: for `fit.critic`, through `fit.scaling.forward`.
    A conditional critic also needs `labels`, one-hot rows for x; y is then paired with x.
    """
    p, q = (sample.values.astype(working_dtype()) for sample in read_pair(x, y))
    if labels is not None and not len(p) == len(q) == len(labels):
        raise ValueError("With labels, x, y and labels must have the same number of rows.")
    critic, key, largest = eqx.nn.inference_mode(critic), as_key(key), 0.0
    order = host_rng(key).permutation(max(len(p), len(q)))
    for start in range(0, len(order), _ROWS_A_CALL):
        rows = np.resize(order[start : start + _ROWS_A_CALL], _ROWS_A_CALL)
        hot = None if labels is None else jnp.asarray(np.asarray(labels)[rows], p.dtype)
        batches = [Batch(jnp.asarray(each[rows % len(each)]), labels=hot) for each in (p, q)]
        largest = np.maximum(
            largest, _steepest(critic, *batches, key=jax.random.fold_in(key, start))
        )
    example = p[0] if labels is None else flat_with_labels(batches[0])[0]  # pyright: ignore[reportPossiblyUnboundVariable]
    return Audit(float(largest), _bound(critic, jnp.asarray(example)))


@eqx.filter_jit
def _steepest(critic: Critic, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
    return jnp.stack([slopes(critic, at, key=key) for at in (p, q, between(p, q, key=key))]).max()


def _chain(module: Any) -> Iterator[Any]:
    # Exact types: a subclass may compute something else.
    if type(module) is eqx.nn.Sequential:
        for layer in module.layers:
            yield from _chain(layer)
    elif type(module) is eqx.nn.MLP:
        for layer in module.layers[:-1]:
            yield from (layer, module.activation)
        yield module.layers[-1]
        if module.final_activation is not _mlp_default():
            yield module.final_activation
    elif type(module) not in (eqx.nn.Identity, eqx.nn.Dropout):
        yield module.fn if type(module) is eqx.nn.Lambda else module


def _mlp_default() -> Any:
    return eqx.filter_eval_shape(eqx.nn.MLP, 1, 1, 1, 0, key=as_key(0)).final_activation


def _bound(critic: Critic, example: Float[Array, "*example"]) -> float | None:
    bound, shape = 1.0, jax.ShapeDtypeStruct(example.shape, example.dtype)
    for layer in _chain(critic):
        norm = _layer_norm(layer, shape.shape)
        if norm is None:
            return None
        bound, shape = bound * norm, eqx.filter_eval_shape(layer, shape)
    return bound


def _layer_norm(layer: Any, shape: tuple[int, ...]) -> float | None:
    if isinstance(layer, Rearrangement) or layer is jnp.ravel:
        return 1.0
    if type(layer) is eqx.nn.Linear:
        return float(np.linalg.norm(np.asarray(layer.weight, np.float64), 2))
    if type(layer) in (eqx.nn.Conv, eqx.nn.Conv1d, eqx.nn.Conv2d, eqx.nn.Conv3d):
        return _convolution_norm(layer, shape[1:])
    return next((slope for function, slope in _ACTIVATION_SLOPES if layer is function), None)


def _convolution_norm(layer: eqx.nn.Conv, size: tuple[int, ...]) -> float | None:
    """A zero-padded convolution is part of a circular one, whose norm its spectrum gives."""
    if layer.padding_mode != "ZEROS" or layer.groups != 1 or set(layer.dilation) != {1}:
        return None
    kernel = np.asarray(layer.weight, np.float64)
    # With a stride, each phase of the input acts as channels of its own.
    for axis, stride in enumerate(layer.stride, start=2):
        padding = [
            (0, -kernel.shape[axis] % stride * (each == axis)) for each in range(kernel.ndim)
        ]
        kernel = np.pad(kernel, padding)
        phases = [kernel.take(range(s, kernel.shape[axis], stride), axis) for s in range(stride)]
        kernel = np.concatenate(phases, axis=1)
    sides = zip(size, layer.stride, kernel.shape[2:], strict=True)
    grid = [math.ceil(side / stride) + reach for side, stride, reach in sides]
    spectrum = np.fft.rfftn(kernel, grid, axes=range(2, kernel.ndim))
    return float(np.linalg.norm(spectrum, 2, axis=(0, 1)).max())
