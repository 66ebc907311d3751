"""Each column's normal scores, which no unit, offset or heavy tail changes."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np
from jaxtyping import Float, Int

Rows = Float[np.ndarray, "*rows columns"]

# A column's axis is squashed into so many cells, so that a look-up replaces a search. The number
# is odd, which puts the centre in the middle of a cell.
_CELLS = 1023
# A constant column has moved if it differs by more than float32 would round it.
_RELATIVE_ROUNDING = 2.0**-23
_LEAST_SPREAD = 1e-150
# Values further out than so many reaches are all equally wild.
_WILDEST = 100


@dataclass(frozen=True, eq=False)
class Margins:
    """The columns of some reference rows, one by one.

    Attributes:
        centre: The medians.
        spread: Twice the median distance from the centre, among the values that differ from it.
        reach: The largest such distance.
        table: The normal score of each cell's middle rank.
    """

    centre: Float[np.ndarray, " columns"]
    spread: Float[np.ndarray, " columns"]
    reach: Float[np.ndarray, " columns"]
    table: Float[np.ndarray, "columns cells"]

    @classmethod
    def fit(cls, rows: Rows) -> Self:
        count, columns = rows.shape
        centre = np.quantile(rows, 0.5, axis=0, method="lower")
        distances = np.sort(np.abs(rows - centre), axis=0)
        tied = np.count_nonzero(distances == 0, axis=0)
        spread = 2 * distances[np.minimum((count + tied) // 2, count - 1), np.arange(columns)]
        if_constant = np.maximum(_CELLS * _RELATIVE_ROUNDING * np.abs(centre), _LEAST_SPREAD)
        spread = np.where(spread > 0, np.maximum(spread, _LEAST_SPREAD), if_constant)
        reach = np.maximum(distances[-1], spread / _CELLS)

        cells = _cells(rows - centre, spread).ravel()
        counts = np.bincount(cells, minlength=columns * _CELLS).reshape(columns, _CELLS)
        doubled_ranks = 2 * counts.cumsum(axis=1) - counts
        shares = (np.arange(2 * count + 1) + 1) / (2 * count + 2)
        scores = np.array(list(map(NormalDist().inv_cdf, shares)), np.float32)
        return cls(centre, spread, reach, scores[doubled_ranks])

    def __call__(self, rows: Rows) -> tuple[Rows, Float[np.ndarray, " *rows"]]:
        """The normal scores, and the log of how many reaches out each row's wildest value lies."""
        offsets = rows - self.centre
        scores = self.table.take(_cells(offsets, self.spread))
        reaches = (np.abs(offsets) / self.reach).max(axis=-1, initial=1)
        return scores, np.log(np.minimum(reaches, _WILDEST))


def _cells(offsets: Rows, spread: Float[np.ndarray, " columns"]) -> Int[np.ndarray, "..."]:
    """Each value's place in the flattened table."""
    squashed = offsets / (spread + np.abs(offsets))
    middles = np.arange(_CELLS / 2, _CELLS * len(spread), _CELLS)
    return (squashed * (_CELLS // 2) + middles).astype(np.intp)
