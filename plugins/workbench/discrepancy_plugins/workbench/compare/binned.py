"""A column of both tables on the scale of its ranks, which no unit or outlier changes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtri

from discrepancy_core.extend import middle_ranks

from ..schema.coded import Coded

_BINS = 32
_OWN_BINS = 100  # for the commonest categories; the rest share `_BINS` more
# A category gets a flag among the features if more than this share of the rows hold it.
_LEAST_FLAGGED = 0.01
_MOST_FLAGS = 8
_MEAN_SIZE = 0.8  # of a normal score


@dataclass(frozen=True)
class Binned:
    """A coded column of A and B, with the bins and scores that the tests read."""

    column: Coded

    @cached_property
    def bins(self) -> Int[np.ndarray, " codes"]:
        """Each code's bin. Few enough values keep a bin each, so that a rare one stays visible."""
        totals = self.column.totals
        own = len(totals) if len(totals) < _BINS else 0 if self.column.ordered else _OWN_BINS
        shared = own + middle_ranks(totals[own:]) * _BINS
        return np.concatenate([np.arange(min(own, len(totals)) + 1), 1 + shared]).astype(np.uint8)

    @cached_property
    def counts(self) -> Int[np.ndarray, "2 bins"]:
        """How many rows of A and of B fall in each bin. The first holds the empty cells."""
        return np.array([np.bincount(self.bins, side) for side in self.column.counts]).astype(int)

    def features(self, rows: Int[np.ndarray, " rows"]) -> list[Float[np.ndarray, " rows"]]:
        """What these rows say in this column, the most telling first."""
        column = self.column
        codes = column.codes[rows]
        least = _LEAST_FLAGGED * len(column.codes)
        missing = [codes == 0] if column.counts[:, 0].sum() > least else []
        if column.ordered and len(column.levels) > 2:
            scores = np.append(0, middle_ranks(column.totals))[codes]
            scores = ndtri(np.where(codes == 0, 0.5, scores)).astype(np.float32)
            return [scores, *missing, np.where(codes == 0, _MEAN_SIZE, np.abs(scores))]
        common = np.flatnonzero(column.totals > least) + 1
        most = 1 if len(column.levels) <= 2 else _MOST_FLAGS
        return [codes == code for code in common[:most]] + missing
