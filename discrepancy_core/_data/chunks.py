"""Reading a large array a chunk at a time, so that a memory map is never copied whole."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from jaxtyping import Float, Shaped

from .._backend.hosts import from_each_host, host_count, host_place

_VALUES_A_CHUNK = 1 << 22  # 32 MiB in float64


def chunks(
    values: Shaped[np.ndarray, "rows *example"],
) -> Iterator[tuple[int, Shaped[np.ndarray, "chunk *example"]]]:
    """Runs of consecutive rows, each with the number of its first row."""
    size = max(1, _VALUES_A_CHUNK // math.prod(values.shape[1:]))
    for start in range(0, len(values), size):
        yield start, values[start : start + size]


def over_chunks(
    summary: Callable[[int, Shaped[np.ndarray, "chunk *example"]], Any],
    values: Shaped[np.ndarray, "rows *example"],
) -> Float[np.ndarray, "chunks ..."]:
    """`summary(first_row, chunk)` of each chunk. On several hosts, each reads only its share."""
    every = list(chunks(values))
    if len(every) < max(2, host_count()):
        return np.array([summary(*each) for each in every], np.float64)
    shares = np.array_split(np.arange(len(every)), host_count())
    own = np.array([summary(*every[place]) for place in shares[host_place()]], np.float64)
    # Hosts exchange arrays of one shape, and the first share is the longest.
    gathered = from_each_host(np.resize(own, (len(shares[0]), *own.shape[1:])))
    return np.concatenate([each[: len(own)] for each, own in zip(gathered, shares, strict=True)])
