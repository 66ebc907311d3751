"""Streams with no change, drawn from the features of the held-out reference rows."""

import math
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from ._averages import BLOCK, MEMORIES, Averages, moving_averages
from ._features import LIMIT, SCALARS, Features, Values

#: The rows of a simulated stream: several times the longest memory.
ROWS = 2048
# So many rows' averages stay in the cache.
_PIECE = 128
# Runs are shortened until the rows hold so many.
_FEWEST_RUNS = 8
# Long runs only replay a series, and never go further out than it did. So each stream also has its
# features scaled at random, by this over the root of the number of runs. A standard deviation from
# so many normal values errs by 0.71; a little more brought simulated series to their run length.
_SCALE_ERROR = 0.8


class Bootstrap:
    """The Bayesian bootstrap, with a circular block bootstrap inside it for a series.

    Each stream comes from a distribution of its own that the reference might have been drawn from.
    So the streams' alarms include those that the reference's own sampling error would cause.
    """

    def __init__(self, features: Features, held_out: Values, run: int) -> None:
        # One more row stands for all that the reference was too small to show.
        unseen = -features.mean
        unseen[[each.start for each in features.vectors]] = LIMIT
        unseen[-len(SCALARS) :] = LIMIT
        self.rows = np.concatenate([held_out, unseen[None]])
        self.run = min(run, len(held_out) // _FEWEST_RUNS)

    def scales(self, rng: np.random.Generator) -> Float[np.ndarray, " features"]:
        """A factor for each feature of one stream; 1 for independent rows."""
        error = _SCALE_ERROR * math.sqrt((self.run - 1) / len(self.rows))
        return rng.lognormal(0, error, self.rows.shape[1]).astype(np.float32)

    def stream(
        self, rng: np.random.Generator
    ) -> Iterator[Float[np.ndarray, "piece scales features"]]:
        """The moving averages of one stream, a piece at a time."""
        count = math.ceil(len(self.rows) / self.run)
        starts = rng.integers(len(self.rows)) + self.run * np.arange(count)
        drawn = rng.choice(starts, math.ceil(ROWS / self.run), p=rng.dirichlet(np.ones(count)))
        order = (drawn[:, None] + np.arange(self.run)).ravel()[:ROWS]
        last: Averages = np.zeros((len(MEMORIES), self.rows.shape[1]), np.float32)
        for piece in order.reshape(-1, _PIECE // BLOCK, BLOCK):
            averages = moving_averages(self.rows.take(piece, axis=0, mode="wrap"), last)
            last = averages[-1].copy()
            yield averages
