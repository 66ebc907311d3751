"""Spectral normalisation of dense and convolutional layers."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from ..._data.batch import Batch
from ..modules import apply, state_of
from ..protocols import Constraint, Critic

_CONVOLUTIONS = (eqx.nn.Conv, eqx.nn.ConvTranspose)
_FIRST_ITERATIONS = 100  # for a convolution, whose top singular values lie close together

Vectors = list[Float[Array, "..."]]


class SpectralNorm(Constraint):
    """Divides each matrix and each convolution W of the critic by its operator norm: W / σ(W).

    The norm is tracked by one step of power iteration an update. For a convolution it is that
    of the operator on inputs of the size that it receives, not of the flattened kernel.

    References:
        Miyato et al. (2018), https://arxiv.org/abs/1802.05957
    """

    def init(self, critic: Critic, batch: Batch, *, key: PRNGKeyArray) -> Vectors:
        maps = jax.lax.stop_gradient(_linear_maps(critic))
        if not maps:
            raise ValueError("SpectralNorm finds no matrix or convolution in this critic.")
        shapes = _input_shapes(critic, batch, key)
        return [_top_vector(each, shapes.get(place), key) for place, each in enumerate(maps)]

    def reparameterise(self, critic: Critic, state: Vectors) -> Critic:
        pairs = zip(_linear_maps(critic), state, strict=True)
        scaled = [_weight(each) / _norm(_act(each, vector)) for each, vector in pairs]
        return eqx.tree_at(lambda c: _weights(c, critic), critic, scaled)

    def advance(self, critic: Critic, state: Vectors) -> Vectors:
        return [_iterate(*pair) for pair in zip(_linear_maps(critic), state, strict=True)]


def _nodes(critic: Critic) -> list[Any]:
    whole = (*_CONVOLUTIONS, eqx.nn.StateIndex, eqx.nn.LayerNorm, eqx.nn.RMSNorm)
    return jax.tree.leaves(critic, is_leaf=lambda node: isinstance(node, whole))


def _is_linear(node: Any) -> bool:
    return isinstance(node, _CONVOLUTIONS) or (eqx.is_inexact_array(node) and node.ndim >= 2)


def _linear_maps(critic: Critic) -> list[Any]:
    return [node for node in _nodes(critic) if _is_linear(node)]


def _places(tree: Critic, critic: Critic) -> list[Any]:
    """The linear maps' nodes in `tree`, the copy of `critic` that `tree_at` searches."""
    pairs = zip(_nodes(tree), _nodes(critic), strict=True)
    return [place for place, node in pairs if _is_linear(node)]


def _weights(tree: Critic, critic: Critic) -> list[Any]:
    return [_weight(place) for place in _places(tree, critic)]


def _weight(linear: Any) -> Any:
    return linear.weight if isinstance(linear, _CONVOLUTIONS) else linear


def _act(linear: Any, vector: Float[Array, "*inputs"]) -> Float[Array, "*outputs"]:
    """The linear part of a layer, applied to `vector`."""
    if not isinstance(linear, _CONVOLUTIONS):
        return linear.reshape(len(linear), -1) @ vector
    return linear(vector) if linear.bias is None else linear(vector) - linear.bias


def _norm(vector: Float[Array, "..."]) -> Float[Array, ""]:
    return jnp.sqrt((vector**2).sum() + 1e-30)


def _iterate(linear: Any, vector: Float[Array, "*inputs"]) -> Float[Array, "*inputs"]:
    """One step of power iteration on WᵀW."""
    image, pull_back = jax.vjp(lambda v: _act(linear, v), vector)
    (back,) = pull_back(image / _norm(image))
    # A layer that starts at zero keeps its vector for when it grows.
    return jnp.where(jnp.any(back != 0), back / _norm(back), vector)


def _top_vector(
    linear: Any, shape: tuple[int, ...] | None, key: PRNGKeyArray
) -> Float[Array, "..."]:
    if not isinstance(linear, _CONVOLUTIONS):
        return jnp.linalg.svd(linear.reshape(len(linear), -1), full_matrices=False)[2][0]
    if shape is None:
        raise ValueError("SpectralNorm finds a convolution that the critic never calls.")
    start = jax.random.normal(key, shape, linear.weight.dtype)
    return jax.lax.fori_loop(0, _FIRST_ITERATIONS, lambda _, v: _iterate(linear, v), start)


def _input_shapes(critic: Critic, batch: Batch, key: PRNGKeyArray) -> dict[int, tuple[int, ...]]:
    """The shape that each convolution receives, found by tracing the critic once."""
    shapes: dict[int, tuple[int, ...]] = {}

    def recorded(place: int, layer: Any) -> Callable[..., Array]:
        def call(x: Array, *, key: PRNGKeyArray | None = None) -> Array:
            shapes[place] = x.shape
            return layer(x)

        return call if isinstance(layer, _CONVOLUTIONS) else layer

    stand_ins = [recorded(*pair) for pair in enumerate(_linear_maps(critic))]
    spy = eqx.tree_at(lambda c: _places(c, critic), critic, stand_ins)
    jax.eval_shape(lambda: apply(spy, batch, state_of(critic), key=key)[0])
    return shapes
