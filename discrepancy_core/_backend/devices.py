"""Spreading work over the devices of a mesh.

A verb makes the caller's mesh the ambient one, as a single axis. Code then marks what may be
split, and XLA divides the rest to suit. With no mesh every mark does nothing, so each algorithm
is written once.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, PyTree, Shaped

from .notices import warn

_AXIS = "discrepancy"
_Tree = TypeVar("_Tree")
_mesh: ContextVar[Mesh | None] = ContextVar("mesh", default=None)


@contextmanager
def _ambient(mesh: Mesh | None) -> Iterator[None]:
    token = _mesh.set(mesh)
    try:
        with jax.set_mesh(mesh):
            yield
    finally:
        _mesh.reset(token)


@contextmanager
def spread(mesh: Mesh | None, algorithm: Any) -> Iterator[None]:
    """Work inside is split over `mesh`, if `algorithm` says that it `splits`."""
    if mesh is None:
        yield
        return
    devices = sorted(mesh.devices.flat, key=lambda each: (each.process_index, each.id))
    if not getattr(algorithm, "splits", False) and len(devices) > 1:
        name = type(algorithm).__name__
        if devices[0].process_index != devices[-1].process_index:
            raise ValueError(f"{name} cannot be split over hosts. Call it on one, without mesh=.")
        warn(f"{name} cannot be split over devices, so it runs on one.")
        devices = devices[:1]
    with _ambient(Mesh(np.array(devices), (_AXIS,), axis_types=(AxisType.Auto,))):
        yield


def one_device() -> Any:
    """Set aside the mesh of the running verb, for work that cannot be split.

    Returns:
        A context in which this host works alone again.
    """
    return nullcontext() if _mesh.get() is None else _ambient(None)


def ambient_devices() -> list[Any]:
    """The devices of the mesh that the running verb was given; none without a mesh."""
    mesh = _mesh.get()
    return [] if mesh is None else list(mesh.devices.flat)


def device_count() -> int:
    """How many devices share the work of the running verb.

    Returns:
        The size of its mesh, or 1 where it was given none.
    """
    mesh = jax.sharding.get_abstract_mesh()
    return mesh.shape[_AXIS] if _AXIS in mesh.auto_axes else 1


def on_cpu() -> bool:
    """Whether the work runs on a CPU.

    A CPU wants tiles that fit its cache; an accelerator wants them far larger.

    Returns:
        True if the mesh, or else JAX's default device, is a CPU.
    """
    devices = ambient_devices()
    return (devices[0].platform if devices else jax.default_backend()) == "cpu"


def _constrained(tree: _Tree, spec: PartitionSpec) -> _Tree:
    if device_count() == 1:
        return tree
    return jax.tree.map(
        lambda each: jax.lax.with_sharding_constraint(each, spec) if eqx.is_array(each) else each,
        tree,
    )


def split_rows(tree: _Tree, axis: int = 0) -> _Tree:
    """In compiled code, give each device of the mesh its share of every array.

    Args:
        tree: Any pytree. Leaves that are not arrays pass through.
        axis: The axis to divide. Its length need not be a multiple of the number of devices.

    Returns:
        The same values. Without a mesh, `tree` itself.
    """
    return _constrained(tree, PartitionSpec(*[None] * axis, _AXIS))


def replicated(tree: _Tree) -> _Tree:
    """In compiled code, give each device all of every array, so that any host can read it.

    Args:
        tree: Any pytree, usually what a compiled function is about to return.

    Returns:
        The same values. Without a mesh, `tree` itself.
    """
    return _constrained(tree, PartitionSpec())


def over_devices(function: Callable[..., _Tree], rows: PyTree, *shared: Any) -> _Tree:
    """`function(rows, *shared)`, for one that gives a row for each row. Each device does its own.

    Arrays that gradients pass through belong in `shared`, not in a closure.
    """
    count = device_count()
    if count == 1:
        return function(rows, *shared)
    length = len(jax.tree.leaves(rows)[0])
    arrays, rest = eqx.partition(shared, eqx.is_array)

    def filled(each: Array) -> Array:
        return jnp.pad(each, [(0, -length % count)] + [(0, 0)] * (each.ndim - 1), mode="edge")

    def own(rows: PyTree, arrays: PyTree) -> _Tree:
        return function(rows, *eqx.combine(arrays, rest))

    split = PartitionSpec(_AXIS)
    whole = PartitionSpec()
    every = jax.shard_map(own, in_specs=(split, whole), out_specs=split, check_vma=False)
    return jax.tree.map(lambda each: each[:length], every(jax.tree.map(filled, rows), arrays))


def map_over_devices(function: Callable[..., _Tree], items: PyTree, *shared: Any) -> _Tree:
    """`lax.map`, with the items divided among the devices of the mesh.

    Each item's work is done again for a gradient, so memory does not grow with their number.

    Args:
        function: Called as `function(item, *shared)`.
        items: A pytree of arrays, whose first axis counts the items.
        *shared: What every call reads. Arrays that gradients pass through belong here, and not
            in a closure.

    Returns:
        The results, stacked along a first axis.
    """

    def loop(own: PyTree, *shared: Any) -> _Tree:
        return jax.lax.map(jax.checkpoint(lambda item: function(item, *shared)), own)  # pyright: ignore[reportPrivateImportUsage]

    return over_devices(loop, items, *shared)


def to_devices(tree: PyTree) -> Any:
    """`jax.device_put`, with a copy on each device of the mesh.

    Args:
        tree: A pytree of arrays on the host, the same on every host.

    Returns:
        The same pytree, of JAX arrays.
    """
    mesh = _mesh.get()
    if mesh is None:
        return jax.device_put(tree)
    whole = NamedSharding(mesh, PartitionSpec())
    return jax.tree.map(
        lambda each: jax.make_array_from_process_local_data(whole, np.asarray(each)), tree
    )


def own_places(length: int) -> range:
    """This host's share of an axis, once that is filled up to divide among the devices."""
    hosts = [each.process_index for each in ambient_devices()] or [jax.process_index()]
    per_device = math.ceil(length / len(hosts))
    first_device = hosts.index(jax.process_index())
    own_devices = hosts.count(jax.process_index())
    return range(first_device * per_device, (first_device + own_devices) * per_device)


def from_own_places(values: Shaped[np.ndarray, "..."], axis: int) -> Shaped[Array, "..."]:
    """The array of which this host holds `values`, its `own_places` along `axis`."""
    mesh = _mesh.get()
    if mesh is None:
        return jax.device_put(values)
    sharding = NamedSharding(mesh, PartitionSpec(*[None] * axis, _AXIS))
    return jax.make_array_from_process_local_data(sharding, values)


def off_mesh(tree: _Tree) -> _Tree:
    """Arrays that lie on a mesh, each whole on this host, as plain ones."""

    def plain(leaf: Any) -> Any:
        if not isinstance(leaf, jax.Array) or not isinstance(leaf.sharding, NamedSharding):
            return leaf
        if jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            words = jnp.asarray(np.asarray(jax.random.key_data(leaf.addressable_data(0))))
            return jax.random.wrap_key_data(words, impl=jax.random.key_impl(leaf))
        return jax.device_put(np.asarray(leaf))

    with _ambient(None):
        return jax.tree.map(plain, tree)
