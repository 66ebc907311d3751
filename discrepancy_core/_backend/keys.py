"""One kind of key, from whichever the caller gives."""

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from .checks import checked

Seed = PRNGKeyArray | int | np.integer


@checked
def as_key(key: Seed) -> PRNGKeyArray:
    """One kind of key, from whichever kind the caller gives.

    Args:
        key: An integer, a typed JAX key or a legacy `PRNGKey`.

    Returns:
        A typed key. The integer n gives `jax.random.key(n)`.
    """
    if isinstance(key, int | np.integer):
        return jax.random.key(key)
    return key if key.ndim == 0 else jax.random.wrap_key_data(key)
