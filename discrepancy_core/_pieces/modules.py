"""Running any equinox module on a batch: keys, labels and stateful layers.

Between calls, running statistics live in the module's own `StateIndex` nodes, so a trained
network is one pytree that can be saved, averaged or passed on.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeGuard, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from .._backend.devices import split_rows
from .._backend.precision import in_bfloat16, narrowed
from .._data.batch import Batch
from .protocols import Critic, Generator

_Module = TypeVar("_Module")
_Layer = TypeVar("_Layer")


def layers(module: PyTree, kind: type[_Layer]) -> list[_Layer]:
    """Every layer of this kind in `module`."""
    leaves = jax.tree.leaves(module, is_leaf=lambda node: isinstance(node, kind))
    return [leaf for leaf in leaves if isinstance(leaf, kind)]


def map_layers(change: Callable[[_Layer], Any], module: _Module, kind: type[_Layer]) -> _Module:
    """`module` with `change` applied to every layer of this kind."""
    return jax.tree.map(
        lambda node: change(node) if isinstance(node, kind) else node,
        module,
        is_leaf=lambda node: isinstance(node, kind),
    )


def split_parameters(module: PyTree) -> tuple[PyTree, PyTree]:
    """The trainable arrays, and all else, running statistics included."""
    trainable = jax.tree.map(
        eqx.is_inexact_array, module, is_leaf=lambda node: isinstance(node, eqx.nn.StateIndex)
    )
    return eqx.partition(module, trainable)


def state_of(module: PyTree) -> eqx.nn.State | None:
    """The running statistics that `module` holds, if it has stateful layers."""
    if not layers(module, eqx.nn.StateIndex):
        return None
    try:
        return jax.lax.stop_gradient(eqx.nn.State(module))
    except ValueError as error:
        raise ValueError(
            "eqx.nn.make_with_state has taken this network's state out. Build the network "
            "directly, or put the state back with dc.with_state(network, state)."
        ) from error


def with_state(module: _Module, state: eqx.nn.State | None) -> _Module:
    """Put running statistics back into a network from which `eqx.nn.make_with_state` took them.

    Args:
        module: The network.
        state: Its state, or `None` if it has no stateful layers.

    Returns:
        A network that holds its own statistics, as the verbs expect.
    """
    if state is None:
        return module
    return map_layers(
        lambda index: eqx.tree_at(lambda i: i.init, index, state.get(index)),
        module,
        eqx.nn.StateIndex,
    )


def with_fixed_statistics(module: _Module) -> _Module:
    """`module` using its running statistics. Dropout stays on: a generator was matched with it."""
    return map_layers(eqx.nn.inference_mode, module, eqx.nn.StatefulLayer)


def apply(
    module: Callable[..., Any], batch: Batch, state: eqx.nn.State | None, *, key: PRNGKeyArray
) -> tuple[Float[Array, "rows ..."], eqx.nn.State | None]:
    """Run a module that takes one example on every row."""
    if not any(map(eqx.is_array, jax.tree.leaves(module))):
        return _apply(module, batch, state, key)
    batch = split_rows(batch)
    if not in_bfloat16.value:
        return _apply(module, batch, state, key)
    if state is not None:
        raise ValueError("Running statistics need float32. Leave precision= out, or use LayerNorm.")
    outputs, _ = _apply(*narrowed((module, batch)), None, key)
    return outputs.astype(batch.values.dtype), None


def _apply(
    module: Callable[..., Any], batch: Batch, state: eqx.nn.State | None, key: PRNGKeyArray
) -> tuple[Float[Array, "rows ..."], eqx.nn.State | None]:
    names = inspect.signature(module).parameters
    if batch.labels is not None and "label" not in names:
        batch = Batch(flat_with_labels(batch))
    if _is_plain_mlp(module):
        return _by_columns(module, batch.values), state

    def one(example: Array, label: Array | None, key: PRNGKeyArray) -> tuple[Array, Any]:
        extras: dict[str, Any] = {"key": key} if "key" in names else {}
        if label is not None:
            extras["label"] = label
        if state is None:
            return module(example, **extras), None
        return module(example, state=state, **extras)

    axes = {norm.axis_name for norm in layers(module, eqx.nn.BatchNorm)}
    every = jax.vmap(one, out_axes=(0, None), axis_name=next(iter(axes), "batch"))
    return every(batch.values, batch.labels, jax.random.split(key, len(batch)))


def _is_plain_mlp(mlp: Any) -> TypeGuard[eqx.nn.MLP]:
    if type(mlp) is not eqx.nn.MLP:
        return False
    learned = jax.tree.leaves(eqx.filter((mlp.activation, mlp.final_activation), eqx.is_array))
    return not learned and all(type(layer) is eqx.nn.Linear for layer in mlp.layers)


def _by_columns(mlp: eqx.nn.MLP, rows: Float[Array, "rows ..."]) -> Float[Array, "rows ..."]:
    """The same as `vmap(mlp)`, but with an example a column, which XLA's CPU code prefers."""
    if rows.shape[1:] != (mlp.layers[0].weight.shape[1],):
        raise ValueError(
            f"The network takes {mlp.in_size} inputs but gets shape {rows.shape[1:]}, counting "
            "any one-hot label. Change the size of its first layer."
        )
    x = rows.T
    for layer in mlp.layers:
        x = layer.weight @ x if layer.bias is None else layer.weight @ x + layer.bias[:, None]
        activation = mlp.final_activation if layer is mlp.layers[-1] else mlp.activation
        x = jax.vmap(jax.vmap(activation))(x)
    return x[0] if mlp.out_size == "scalar" else x.T


def flat_with_labels(batch: Batch) -> Float[Array, "rows features"]:
    """Each example as a vector, followed by its label if it has one."""
    flat = batch.values.reshape(len(batch), -1)
    return flat if batch.labels is None else jnp.concatenate([flat, batch.labels], axis=1)


def draw(
    generator: Generator, n: int, labels: Float[Array, "n classes"] | None, *, key: PRNGKeyArray
) -> tuple[Batch, eqx.nn.State | None]:
    """A batch from any generator, and its running statistics afterwards."""
    sample: Callable[..., Any] = generator.sample
    extras = {} if labels is None else {"labels": labels}
    state = state_of(generator)
    if state is None:
        values = sample(n, key=key, **extras)
    else:
        values, state = sample(n, key=key, state=state, **extras)
    return Batch(values[:, None] if values.ndim == 1 else values, labels=labels), state


def gradient_norms(critic: Critic, batch: Batch, *, key: PRNGKeyArray) -> Float[Array, " rows"]:
    """‖∇critic‖ at each row; for features, that of their projection on a random direction."""
    run_key, direction_key = jax.random.split(key)
    state = state_of(critic)
    outputs, pull_back = jax.vjp(
        lambda values: apply(critic, batch.holding(values), state, key=run_key)[0], batch.values
    )
    direction = jnp.ones_like(outputs)
    if outputs.size > len(batch):
        direction = jax.random.normal(direction_key, (len(batch), outputs[0].size), outputs.dtype)
        direction /= jnp.linalg.norm(direction, axis=1, keepdims=True)
    (gradients,) = pull_back(direction.reshape(outputs.shape))
    squares = (gradients.reshape(len(batch), -1) ** 2).sum(axis=1)
    # The floor keeps the root's own gradient finite where the critic is flat.
    return jnp.sqrt(squares + 1e-20)
