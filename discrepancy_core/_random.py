"""One kind of key for both JAX's and NumPy's random numbers."""

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from ._checks import checked

Seed = PRNGKeyArray | int | np.integer


@checked
def as_key(key: Seed) -> PRNGKeyArray:
    """A typed JAX key from a key of either style or an integer."""
    if isinstance(key, int | np.integer):
        return jax.random.key(key)
    return key if key.ndim == 0 else jax.random.wrap_key_data(key)


def host_rng(key: Seed, *stream: int) -> np.random.Generator:
    """A NumPy generator fixed by `key` and `stream`. XLA shuffles far too slowly on a CPU."""
    return np.random.default_rng([*np.asarray(jax.random.key_data(as_key(key))), *stream])
