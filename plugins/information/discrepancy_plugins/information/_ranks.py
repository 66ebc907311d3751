"""A variable as the ranks of its columns, which no unit, offset or outlier changes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped
from scipy.special import ndtri

from discrepancy_core import extend

# A column is also one-hot encoded if it has this many rows for each level on average, as long as
# the indicators of all columns together stay within `_MOST_INDICATORS`.
_LEAST_ROWS_A_LEVEL = 4
_MOST_INDICATORS = 256

# Features are padded to one of these widths, or else to a multiple of the step, so that a new
# table seldom compiles.
_SMALL_WIDTHS = (4, 16)
_WIDTH_STEP = 32

# A row of almost no weight would have a normal score far beyond the others'.
_LEAST_TAIL_SHARE = 1e-7
# A column's values may be categories, whose order means nothing, if this share are repeats.
_LEAST_REPEATED_SHARE = 0.1


@dataclass(frozen=True)
class Ranks:
    """A variable's columns, without the constant ones unless all are.

    Attributes:
        values: The rows as given.
        codes: Each column's values, numbered from 0 in order of size: their dense ranks.
        weights: A weight for each row, or `None` where all are equal.
    """

    values: Shaped[np.ndarray, "rows columns"]
    codes: Int[np.ndarray, "rows columns"]
    weights: Float[np.ndarray, " rows"] | None = None

    @classmethod
    def of(
        cls,
        values: Shaped[np.ndarray, "rows given"],
        weights: Float[np.ndarray, " rows"] | None = None,
    ) -> Self:
        whole = cls.of_all(values, weights)
        varies = whole.levels > 1
        varies[0] |= not varies.any()
        return whole if varies.all() else whole.select(np.flatnonzero(varies))

    @classmethod
    def of_all(
        cls,
        values: Shaped[np.ndarray, "rows columns"],
        weights: Float[np.ndarray, " rows"] | None = None,
    ) -> Self:
        """The same with any constant columns kept in their places."""
        codes = np.empty(values.shape, np.int32)
        for place, column in enumerate(values.T):
            codes[:, place] = np.unique(column, return_inverse=True)[1]
        return cls(values, codes, weights)

    def __len__(self) -> int:
        return len(self.codes)

    def take(
        self, rows: Int[np.ndarray, " taken"], weights: Float[np.ndarray, " taken"] | None
    ) -> Self:
        return type(self)(self.values[rows], self.codes[rows], weights)

    def select(self, columns: Int[np.ndarray, " chosen"]) -> Self:
        return type(self)(self.values[:, columns], self.codes[:, columns], self.weights)

    @property
    def columns(self) -> int:
        return self.codes.shape[1]

    @cached_property
    def levels(self) -> Int[np.ndarray, " columns"]:
        """The number of distinct values in each column."""
        return self.codes.max(axis=0) + 1

    @cached_property
    def may_be_categories(self) -> Bool[np.ndarray, " columns"]:
        """Which columns have several values that repeat, and so perhaps no meaningful order."""
        return (self.levels > 2) & (self.levels <= (1 - _LEAST_REPEATED_SHARE) * len(self))

    @cached_property
    def shares(self) -> Float[np.ndarray, "rows columns"]:
        """Each value's middle rank, as a share between 0 and 1."""
        shares = np.empty(self.codes.shape, order="F")
        for place, codes in enumerate(self.codes.T):
            shares[:, place] = extend.middle_ranks(np.bincount(codes, self.weights))[codes]
        return shares.clip(_LEAST_TAIL_SHARE, 1 - _LEAST_TAIL_SHARE, out=shares)

    @cached_property
    def scores(self) -> Float[np.ndarray, "rows columns"]:
        """Normal scores: the normal quantile of each value's middle rank."""
        return ndtri(self.shares)

    def cosines(
        self, rows: Int[np.ndarray, " taken"] | slice, count: int
    ) -> Float[np.ndarray, "taken cosines"]:
        """cos(kπu) of each middle rank u for k from 1 to `count`, each column's together."""
        shares = self.shares[rows].astype(np.float32)
        frequencies = np.pi * np.arange(1, count + 1, dtype=np.float32)
        return np.cos(shares[:, :, None] * frequencies).reshape(len(shares), -1)

    @cached_property
    def features(self) -> Float[np.ndarray, "rows features"]:
        """A critic's inputs: normal scores, the normal score of their norm, and indicators."""
        parts = [self.scores]
        if self.columns > 1:
            # The norm reveals a scale that is common to all columns.
            squared_norms = (self.scores**2).sum(axis=1)
            parts.append(ndtri(extend.rank_transform(squared_norms)))
        parts += self._indicators()
        features = np.column_stack([part.astype(np.float32) for part in parts])
        width = features.shape[1]
        return np.pad(features, ((0, 0), (0, _padded_width(width) - width)))

    def _indicators(self) -> list[Bool[np.ndarray, "rows _levels"]]:
        """One-hot encodings of the columns with few levels, whose order may mean nothing."""
        levels = self.levels
        room = _MOST_INDICATORS
        indicators = []
        for column in levels.argsort(stable=True):
            count = int(levels[column])
            # The normal scores of two levels are an indicator already.
            if 2 < count <= min(room, len(self) // _LEAST_ROWS_A_LEVEL):
                indicators.append(self.codes[:, column, None] == np.arange(count))
                room -= count
        return indicators


def _padded_width(width: int) -> int:
    large = math.ceil(width / _WIDTH_STEP) * _WIDTH_STEP
    return next((small for small in _SMALL_WIDTHS if width <= small), large)
