"""NumPy's random numbers from the same keys as JAX's. XLA shuffles far too slowly on a CPU."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from .keys import Seed


def host_rng(key: "Seed", *stream: int) -> np.random.Generator:
    """A NumPy generator fixed by `key`. Each `stream` is independent of the others."""
    if isinstance(key, int) and 0 <= key < 2**31:
        # The words of such a key are known without importing JAX.
        return np.random.default_rng([0, key, *stream])
    import jax

    from .keys import as_key

    return np.random.default_rng([*np.asarray(jax.random.key_data(as_key(key))), *stream])
