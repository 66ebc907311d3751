"""NumPy's random numbers from the same keys as JAX's. XLA shuffles far too slowly on a CPU."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from .keys import Seed


def host_rng(key: "Seed", *stream: int) -> np.random.Generator:
    """A NumPy generator that is fixed by a JAX key.

    Args:
        key: A JAX key or an integer. An integer gives the same numbers as its key.
        *stream: Whole numbers that select one of the key's independent streams.

    Returns:
        A new generator, at the start of that stream.
    """
    if isinstance(key, int) and 0 <= key < 2**31:
        # The words of such a key are known without importing JAX.
        return np.random.default_rng([0, key, *stream])
    import jax

    from .keys import as_key

    return np.random.default_rng([*np.asarray(jax.random.key_data(as_key(key))), *stream])
