"""Running networks in bfloat16 while their weights, losses and distances stay in float32."""

from typing import TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp

_Tree = TypeVar("_Tree")

# JAX compiles anew when it changes, as it does for its own settings.
in_bfloat16 = jax.make_user_context(False)


def narrowed(tree: _Tree) -> _Tree:
    return jax.tree.map(
        lambda leaf: leaf.astype(jnp.bfloat16) if eqx.is_inexact_array(leaf) else leaf, tree
    )
