"""Keeping settings out of compiled programs."""

from typing import TypeVar

import jax
import jax.numpy as jnp

_Tree = TypeVar("_Tree")


def trace_floats(settings: _Tree) -> _Tree:
    """Turn Python floats into arrays, so that one compiled function serves every value of them.

    `eqx.filter_jit` treats a Python float as static, and compiles again for each new value.

    Args:
        settings: Any pytree, such as an `Objective`. Static fields are left as they are.

    Returns:
        The same pytree, with a scalar array in place of each float.
    """
    return jax.tree.map(
        lambda leaf: jnp.asarray(float(leaf)) if isinstance(leaf, float) else leaf, settings
    )
