"""One kind of key, from whichever the caller gives."""

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from .checks import checked

Seed = PRNGKeyArray | int | np.integer


@checked
def as_key(key: Seed) -> PRNGKeyArray:
    """A typed JAX key from a key of either style or an integer."""
    if isinstance(key, int | np.integer):
        return jax.random.key(key)
    return key if key.ndim == 0 else jax.random.wrap_key_data(key)
