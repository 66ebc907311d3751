"""One update of one network. Every verb that trains goes through here."""

from collections.abc import Callable
from typing import Any, TypeVar

import equinox as eqx
import jax
from jaxtyping import PRNGKeyArray, PyTree, Scalar, ScalarLike

from .._backend.devices import on_cpu
from .._data.batch import Batch
from .._pieces.information import Information
from .._pieces.modules import layers, split_parameters
from .._pieces.objective import Objective, ObjectiveState
from .._pieces.protocols import Critic, Optimiser

_Carry = TypeVar("_Carry")


class CriticState(eqx.Module):
    """A critic in training, with its optimiser's and its objective's state."""

    network: Any
    optimiser: PyTree
    objective: ObjectiveState


def convolves(networks: PyTree, example: tuple[int, ...]) -> bool:
    """Whether the networks have convolutions, or may have for examples of this shape."""
    found = layers(networks, eqx.nn.Conv) + layers(networks, eqx.nn.ConvTranspose)
    return bool(found) or len(example) > 1


def avoids_loops(networks: PyTree, example: tuple[int, ...]) -> bool:
    """Inside a compiled loop, XLA's CPU convolutions run some 25 times slower than outside."""
    return on_cpu() and convolves(networks, example)


def descend(
    loss: Callable[[Any], tuple[Scalar, Any]], network: Any, optimiser: Optimiser, state: PyTree
) -> tuple[Any, PyTree, Any]:
    """The network and optimiser's state after one step, and what `loss` returned beside itself."""
    parameters, rest = split_parameters(network)
    gradients, extra = jax.grad(lambda p: loss(eqx.combine(p, rest)), has_aux=True)(parameters)
    # optax raises floats to the power of its integer count, which strict promotion forbids.
    with jax.numpy_dtype_promotion("standard"):
        updates, state = optimiser.update(gradients, state, parameters)
    return eqx.apply_updates(network, updates), state, extra


def start_critic(
    objective: Objective | Information,
    optimiser: Optimiser,
    critic: Critic,
    examples: Any,
    key: PRNGKeyArray,
) -> CriticState:
    """A critic before its first update."""
    critic, state = objective.init(critic, examples, key=key)
    return CriticState(critic, optimiser.init(split_parameters(critic)[0]), state)


def update_critic(
    objective: Objective | Information,
    optimiser: Optimiser,
    state: CriticState,
    p: Batch,
    q: Batch,
    key: PRNGKeyArray,
    penalty_scale: ScalarLike = 1.0,
) -> tuple[CriticState, dict[str, Scalar]]:
    """One update for each entry along the first axis of p and q, and the mean loss terms."""

    def update(
        state: CriticState, inputs: tuple[Batch, Batch, PRNGKeyArray]
    ) -> tuple[CriticState, dict[str, Scalar]]:
        p, q, key = inputs
        critic, moments, (carried, terms) = descend(
            lambda critic: objective.critic_loss(
                critic, state.objective, p, q, key=key, penalty_scale=penalty_scale
            ),
            state.network,
            optimiser,
            state.optimiser,
        )
        critic, carried = objective.step(critic, carried)
        return CriticState(critic, moments, carried), terms

    unroll = avoids_loops(state.network, p.values.shape[2:])
    state, terms = _scan(update, state, (p, q, jax.random.split(key, len(p))), unroll)
    return state, {name: term.mean() for name, term in terms.items()}


def _scan(
    update: Callable[[_Carry, Any], tuple[_Carry, Any]], carry: _Carry, inputs: PyTree, unroll: bool
) -> tuple[_Carry, Any]:
    """`lax.scan` for a carry that also holds functions."""
    arrays, static = eqx.partition(carry, eqx.is_array)

    def body(arrays: PyTree, each: PyTree) -> tuple[PyTree, Any]:
        carry, output = update(eqx.combine(arrays, static), each)
        return eqx.filter(carry, eqx.is_array), output

    arrays, outputs = jax.lax.scan(body, arrays, inputs, unroll=unroll)
    return eqx.combine(arrays, static), outputs
