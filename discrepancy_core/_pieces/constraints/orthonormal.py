"""A critic that is 1-Lipschitz by construction."""

from collections.abc import Callable

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from ..._data.batch import Batch
from ..lipschitz import chain, layer_bound
from ..modules import map_layers
from ..protocols import Constraint, Critic

Matrix = Float[Array, "rows columns"]


class Orthonormal(Constraint):
    """Makes the critic 1-Lipschitz, by holding each layer's singular values at or just below 1.

    It applies Björck's iteration, W → (3W - WWᵀW)/2. The critic must be an `MLP` or a `Sequential`
    of dense layers and 1-Lipschitz activations. With `MaxMin`, as in the default critic, a
    gradient keeps its norm all the way through.

    References:
        Anil, Lucas and Grosse (2019), https://arxiv.org/abs/1811.05381
    """

    @property
    def certifies(self) -> bool:
        return True

    def init(self, critic: Critic, batch: Batch, *, key: PRNGKeyArray) -> None:
        for layer in chain(critic):
            if type(layer) is eqx.nn.Linear:
                continue
            bound = None if isinstance(layer, eqx.nn.Conv) else layer_bound(layer, ())
            if bound is None or bound > 1:
                raise ValueError(
                    f"Orthonormal cannot prove that {layer!r:.60} is 1-Lipschitz. Use an MLP or "
                    "a Sequential of Linear layers with dc.MaxMin, relu or tanh."
                )

    def project(self, critic: Critic) -> Critic:
        def nearer(weight: Matrix) -> Matrix:
            # The largest absolute row sum bounds the eigenvalues, so none now exceeds one.
            top = jnp.abs(_times(weight, weight.T)).sum(axis=1).max()
            return _bjorck(_bjorck(weight / jnp.sqrt(top + 1e-30)))

        return _map_weights(nearer, critic)

    def reparameterise(self, critic: Critic, state: None) -> Critic:
        # Its derivative also drops the part of a gradient that projection would undo.
        return _map_weights(_bjorck, critic)


def _times(a: Float[Array, "n k"], b: Float[Array, "k m"]) -> Float[Array, "n m"]:
    return jnp.matmul(a, b, precision="highest")


def _bjorck(weight: Matrix) -> Matrix:
    """Takes each singular value σ to (3σ - σ³)/2: nearer to one, and never past it."""
    return 1.5 * weight - 0.5 * _times(_times(weight, weight.T), weight)


def _map_weights(change: Callable[[Matrix], Matrix], critic: Critic) -> Critic:
    def on_layer(layer: eqx.nn.Linear) -> eqx.nn.Linear:
        weight = layer.weight
        changed = change(weight) if len(weight) <= weight.shape[1] else change(weight.T).T
        return eqx.tree_at(lambda each: each.weight, layer, changed)

    return map_layers(on_layer, critic, eqx.nn.Linear)
