"""One of two paired variables, with its kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import jax
import numpy as np
from jaxtyping import Float

import discrepancy_core as dc
from discrepancy_core import extend

from .._kernels import Kernel, anchored
from .._median import median_distance
from .._tiles import centre_of, cut, next_power_of_two, tile_size

Rows = Float[np.ndarray, "rows columns"]

# A few dozen rows would spend most of their time on the padding of an ordinary tile.
_SMALLEST_TILE = 64

_anchored = jax.jit(anchored)


@dataclass(frozen=True)
class Variable:
    """Rows made ready for a kernel. All its methods need JAX's 64-bit mode.

    Attributes:
        rows: In float64, and centred where the kernel allows it.
        kernel: With every bandwidth filled in. It is always used anchored at the origin.
        median: The median distance between rows, if the kernel needed it.
        rng: For choices among this variable's rows.
    """

    rows: Rows
    kernel: Kernel
    median: float | None
    rng: np.random.Generator

    @classmethod
    def of(cls, sample: dc.Sample, kernel: Kernel, rng: np.random.Generator) -> Self:
        rows = sample.values.astype(np.float64)
        if kernel.shift_invariant:
            rows -= centre_of(sample)
        median = None

        def find_median() -> float:
            nonlocal median
            median = median or median_distance(rows, int(rng.integers(2**31)))
            return median

        kernel = extend.to_devices(kernel.with_bandwidth(find_median))
        return cls(rows, kernel, median, rng)

    @property
    def tile_size(self) -> int:
        count = len(self.rows)
        return min(tile_size(count), max(next_power_of_two(count), _SMALLEST_TILE))

    def gram_strips(self, rows: Rows, others: Rows) -> Iterator[Float[np.ndarray, "some others"]]:
        """The Gram matrix between two sets of rows, from the top, a row of tiles at a time."""
        size = self.tile_size
        other_tiles = cut(others, size)
        for start in range(0, len(rows), size):
            (tile,) = cut(rows[start : start + size], size)
            started = [_anchored(self.kernel, tile, other) for other in other_tiles]
            yield np.concatenate(started, axis=1)[: len(rows) - start, : len(others)]
