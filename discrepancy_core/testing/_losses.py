"""Checks of a method's pure functions."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Scalar

from .._networks.defaults import Blueprint, critic_for
from .._pieces.objective import Objective
from .._verbs.registry import MethodLike, resolve
from ._common import expect, normal_pair, refused


def _with_critic(method: MethodLike) -> tuple[Objective, Any]:
    objective = resolve(method, "fit")
    assert isinstance(objective, Objective)
    return objective, critic_for(objective, None, Blueprint.of(objective, (2,)), jax.random.key(0))


def check_wrong_shape_raises(method: MethodLike) -> None:
    """`value` refuses samples of different widths."""
    objective, critic = _with_critic(method)
    with refused("A pair of different widths"):
        objective.value(jnp.zeros((8, 2)), jnp.zeros((8, 1)), critic=critic)


def check_transformations(method: MethodLike) -> None:
    """`value` agrees with itself under `vmap`, and all gradients are finite at distance zero."""
    objective, critic = _with_critic(method)
    x, y = map(jnp.asarray, normal_pair(0.5, (16, 16)))

    @jax.jit
    def value(y: Array) -> Scalar:
        return objective.value(x, y, critic=critic, key=1)

    @jax.jit
    def gradients(y: Array) -> Any:
        if critic is None:
            return jax.grad(value)(y)
        start, state = objective.init(critic, x)
        return (
            jax.grad(value)(y),
            jax.grad(lambda y: objective.generator_loss(start, state, x, y, key=1))(y),
            eqx.filter_grad(lambda c: objective.critic_loss(c, state, x, y, key=1)[0])(start),
        )

    expect(value(y).shape == (), "value is not a scalar.")
    mapped = jax.vmap(value)(jnp.stack([y, x]))
    expect(np.allclose(mapped, [value(y), value(x)], 1e-3, 1e-5), "vmap changes value.")
    for leaf in jax.tree.leaves((gradients(y), gradients(x))):
        expect(np.isfinite(leaf).all(), "A gradient is NaN or infinite.")
