"""Exponentially weighted moving averages at several time scales, a block of rows at a time.

A matrix product rounds differently for different shapes. So rows always pass in blocks of one size
that are counted from the stream's first row, and a block that is not full yet is filled up and
computed again later. That makes every bit independent of how the caller batches the rows.
"""

import numpy as np
from jaxtyping import Float

Averages = Float[np.ndarray, "scales features"]

BLOCK = 16
# The rows over which each average forgets by a factor e. A change is found soonest by the average
# whose memory is about its delay; steps of three lose a few percent between them.
MEMORIES = np.array([4, 12, 36, 108, 324])

_DECAYS = np.exp(-1 / MEMORIES)
#: The weight of the newest row. With it, independent rows of unit variance keep that variance.
WEIGHTS = np.sqrt(1 - _DECAYS**2)


def _transition() -> Float[np.ndarray, "outputs inputs"]:
    """From the averages before a block and its rows, to the averages after each of those rows."""
    steps = np.arange(BLOCK)[:, None, None]
    lags = steps - np.arange(BLOCK)
    of_rows = (lags >= 0) * WEIGHTS[:, None] * _DECAYS[:, None] ** lags
    of_averages = np.diag(_DECAYS) ** (steps + 1)
    both = np.concatenate([of_averages, of_rows], axis=-1)
    return both.reshape(BLOCK * len(MEMORIES), -1).astype(np.float32)


_TRANSITION = _transition()


def moving_averages(
    features: Float[np.ndarray, "blocks block features"],
    start: Averages,
) -> Float[np.ndarray, "rows scales features"]:
    """The averages after each row, from those before the first."""
    blocks, _, width = features.shape
    averages = np.empty((blocks, len(_TRANSITION), width), np.float32)
    for block, out in zip(features, averages, strict=True):
        np.matmul(_TRANSITION, np.concatenate([start, block]), out=out)
        start = out[-len(MEMORIES) :]
    return averages.reshape(blocks * BLOCK, len(MEMORIES), width)


def in_blocks(rows: Float[np.ndarray, "rows columns"]) -> Float[np.ndarray, "blocks block columns"]:
    """The rows, with the last one repeated to fill its block."""
    places = np.arange(len(rows) + -len(rows) % BLOCK).reshape(-1, BLOCK)
    return rows.take(places, axis=0, mode="clip")
