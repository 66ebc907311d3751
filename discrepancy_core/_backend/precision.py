"""Which floats the networks compute in. Under bfloat16, weights and losses stay in float32."""

from typing import TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

_Tree = TypeVar("_Tree")

# JAX compiles anew when it changes, as it does for its own settings.
in_bfloat16 = jax.make_user_context(False)


def narrowed(tree: _Tree) -> _Tree:
    """`tree` with its floating arrays in bfloat16."""
    return jax.tree.map(
        lambda leaf: leaf.astype(jnp.bfloat16) if eqx.is_inexact_array(leaf) else leaf, tree
    )


def working_dtype() -> np.dtype:
    """float32, or float64 where JAX is set to double precision."""
    return jax.dtypes.canonicalize_dtype(np.float64)
