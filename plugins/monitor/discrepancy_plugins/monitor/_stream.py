"""What a monitor remembers of its stream, and how that moves on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from ._averages import BLOCK, MEMORIES, Averages, in_blocks, moving_averages
from ._features import Features
from ._margins import Rows
from ._neighbours import Recent
from ._thresholds import Thresholds

# The blocks that are kept to date a change: three times the longest memory.
_KEPT_BLOCKS = 64


@dataclass(frozen=True, eq=False)
class Stream:
    """The state after the last full block, and the rows since.

    Attributes:
        averages: The features' moving averages.
        recent: The last rows, as the search for neighbours reads them.
        history: The last blocks as they came. States share them, so a new one copies little.
        pending: The rows of the block that is not full yet.
    """

    averages: Averages
    recent: Recent
    history: tuple[Float[np.ndarray, "block columns"], ...]
    pending: Rows

    @classmethod
    def start(cls, features: Features) -> Self:
        averages = np.zeros((len(MEMORIES), len(features.mean)), np.float32)
        return cls(averages, features.neighbours.start(), (), np.zeros((0, features.columns)))

    def advance(
        self, features: Features, thresholds: Thresholds, rows: Rows
    ) -> tuple[Self, Float[np.ndarray, "rows scales charts"]]:
        """The state after some more rows, and the charts' scores at each of them."""
        rows = np.concatenate([self.pending, rows], dtype=np.float64)
        blocks, full = in_blocks(rows), len(rows) // BLOCK
        values, points = features(blocks, self.recent)
        averages = moving_averages(values, self.averages)
        last, recent, history = self.averages, self.recent, self.history
        if full:
            last = averages[full * BLOCK - 1].copy()
            recent = points[full * BLOCK :][: len(recent)].copy()
            history = (*history, *map(np.copy, blocks[:full]))[-_KEPT_BLOCKS:]
        state = type(self)(last, recent, history, rows[full * BLOCK :].copy())
        return state, thresholds.scores(features, averages[len(self.pending) : len(rows)])

    def last_rows(self) -> Rows:
        return np.concatenate([*self.history, self.pending])
