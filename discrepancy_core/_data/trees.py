"""Pytrees as named arrays and a plain description of all else in them."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree

_Tree = TypeVar("_Tree")


def _name(prefix: str, path: Any) -> str:
    return f"{prefix}.{jax.tree_util.keystr(path, simple=True, separator='.')}"


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def named_arrays(tree: PyTree, prefix: str) -> dict[str, np.ndarray]:
    """Every array of `tree` by its path. Renaming a field changes the file format."""
    return {
        _name(prefix, path): np.asarray(jax.random.key_data(leaf) if _is_key(leaf) else leaf)
        for path, leaf in jax.tree.leaves_with_path(tree)
        if eqx.is_array(leaf)
    }


def fill(template: _Tree, arrays: Mapping[str, np.ndarray], prefix: str) -> _Tree:
    """`template` holding the saved arrays, which must match its own one for one."""
    unused = {name for name in arrays if name.startswith(f"{prefix}.")}

    def saved(path: Any, leaf: Any) -> Any:
        if not (eqx.is_array(leaf) or isinstance(leaf, jax.ShapeDtypeStruct)):
            return leaf
        name = _name(prefix, path)
        if name not in arrays:
            raise ValueError(f"The file has no array {name}. Give the network that was saved.")
        unused.discard(name)
        # JAX would narrow a float64 array that the template keeps on the host.
        array = (
            arrays[name] if isinstance(leaf, np.ndarray | np.generic) else jnp.asarray(arrays[name])
        )
        if isinstance(leaf, jax.Array) and _is_key(leaf):
            array = jax.random.wrap_key_data(jnp.asarray(array), impl=jax.random.key_impl(leaf))
        if array.shape != leaf.shape:
            raise ValueError(
                f"{name} has shape {array.shape} in the file but {leaf.shape} in the network "
                "given. Give the network that was saved."
            )
        return array

    filled = jax.tree.map_with_path(saved, template)
    if unused:
        raise ValueError(
            f"The network has no place for {min(unused)}. Give the one that was saved."
        )
    return filled


def describe(tree: Any, prefix: str) -> dict[str, Any]:
    """Classes, settings and functions by path. Array shapes are for `fill` to check."""
    return dict(_entries(tree, prefix))


def _entries(node: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(node, eqx.nn.StateIndex):
        return
    if dataclasses.is_dataclass(node):
        yield path, type(node).__name__
        for field in dataclasses.fields(node):
            # A trained network is switched to inference; its template is not.
            if field.name != "inference" and not field.name.startswith("_"):
                yield from _entries(getattr(node, field.name, None), f"{path}.{field.name}")
    elif isinstance(node, tuple | list | dict):
        yield path, len(node)
        for place, each in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _entries(each, f"{path}.{place}")
    elif isinstance(node, str | int | float | None):
        yield path, node
    elif callable(node):
        yield path, _behaviour(node)


def _behaviour(function: Any) -> list[float] | str:
    """A function's values at a few points: names do not tell two lambdas apart."""
    try:
        values = np.asarray(function(jnp.array([-0.7, 0.3, 1.9, 7.0])), np.float64)
    except Exception:
        return getattr(function, "__name__", type(function).__name__)
    return np.nan_to_num(values).ravel()[:8].tolist()


def differences(saved: Mapping[str, Any], given: Mapping[str, Any]) -> list[str]:
    """Where two descriptions disagree. An entry that one release lacks is no disagreement."""
    found = []
    for path in (each for each in given if each in saved):
        was = saved[path]
        now = given[path]
        if isinstance(was, list) and isinstance(now, list):
            if len(was) != len(now) or not np.allclose(was, now, rtol=1e-4, atol=1e-6):
                found.append(f"{path} was another function")
        elif was != now:
            found.append(f"{path} was {was!r} and is now {now!r}")
    return found
