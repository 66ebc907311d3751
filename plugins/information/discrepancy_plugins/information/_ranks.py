"""A variable as the ranks of its columns, which no unit, offset or outlier changes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped
from scipy.special import entr, ndtri

import discrepancy_core as dc
from discrepancy_core import extend

# A column is also one-hot encoded if it has this many rows for each level on average, as long as
# the indicators of all columns together stay within `_MOST_INDICATORS`.
_LEAST_ROWS_A_LEVEL = 4
_MOST_INDICATORS = 256

# Features are padded to one of these widths, or else to a multiple of the step, so that a new
# table seldom compiles.
_SMALL_WIDTHS = (4, 16)
_WIDTH_STEP = 32


@dataclass(frozen=True)
class Ranks:
    """Each varying column's values, numbered from 0 in order of size: their dense ranks."""

    codes: Int[np.ndarray, "rows columns"]

    @classmethod
    def of(cls, sample: dc.Sample) -> Self:
        return cls(_codes(sample.values))

    @classmethod
    def of_pair(cls, x: dc.Sample, y: dc.Sample) -> tuple[Self, Self]:
        """Both variables, in an order of rows and of sides that depends on their values alone."""
        x_codes, y_codes = _codes(x.values), _codes(y.values)
        # The wider side goes first. Between equal widths, the bytes of the sorted rows decide.
        candidates = []
        for first, second in ((x_codes, y_codes), (y_codes, x_codes)):
            if first.shape[1] >= second.shape[1]:
                order = _canonical_order(np.hstack([first, second]))
                candidates.append((first[order], second[order]))
        first, second = min(candidates, key=lambda pair: pair[0].tobytes() + pair[1].tobytes())
        return cls(first), cls(second)

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Int[np.ndarray, " taken"]) -> Self:
        return type(self)(self.codes[rows])

    @property
    def columns(self) -> int:
        return self.codes.shape[1]

    @property
    def levels(self) -> Int[np.ndarray, " columns"]:
        """The number of distinct values in each column."""
        return self.codes.max(axis=0) + 1

    @cached_property
    def scores(self) -> Float[np.ndarray, "rows columns"]:
        """Normal scores: the normal quantile of each value's middle rank."""
        return np.column_stack([_scores(column) for column in self.codes.T])

    def entropy(self) -> float:
        """The plug-in entropy of the rows as labels, in nats. It is log N where all differ."""
        if self.levels.max() == len(self):
            return float(np.log(len(self)))
        _, counts = np.unique(self.codes, axis=0, return_counts=True)
        return float(entr(counts / len(self)).sum())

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


def _codes(values: Shaped[np.ndarray, "rows columns"]) -> Int[np.ndarray, "rows varying"]:
    """Dense ranks, without constant columns. One is kept if all are constant."""
    codes = [np.unique(column, return_inverse=True)[1].astype(np.int32) for column in values.T]
    varying = [column for column in codes if column.any()]
    return np.column_stack(varying or codes[:1])


def _scores(codes: Int[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    return ndtri(extend.middle_ranks(np.bincount(codes)))[codes]


def _canonical_order(codes: Int[np.ndarray, "rows columns"]) -> Int[np.ndarray, " rows"]:
    """The rows sorted by their bytes, which takes one sort however many columns there are."""
    whole_rows = np.ascontiguousarray(codes).view(f"V{codes.itemsize * codes.shape[1]}")
    return whole_rows[:, 0].argsort()
