"""A variable as the ranks of its columns, which no unit, offset or outlier changes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float, Int
from scipy.special import entr, ndtri

import discrepancy_core as dc

_MOST_FLAGS, _ROWS_A_LEVEL = 256, 4


@dataclass(frozen=True)
class Ranks:
    """Each varying column's values, numbered from 0 in order of size."""

    codes: Int[np.ndarray, "rows columns"]

    @classmethod
    def of(cls, sample: dc.Sample) -> Self:
        return cls(_codes(sample.values))

    @classmethod
    def of_pair(cls, x: dc.Sample, y: dc.Sample) -> tuple[Self, Self]:
        """Both variables, in an order of rows and of sides that depends on their values alone."""
        sides = [_codes(each.values) for each in (x, y)]
        versions = []
        for first, second in (sides, sides[::-1]):
            if first.shape[1] >= second.shape[1]:
                order = _sorting(np.hstack([first, second]))
                versions.append((first[order], second[order]))
        first, second = min(versions, key=lambda pair: b"".join(map(np.ndarray.tobytes, pair)))
        return cls(first), cls(second)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def levels(self) -> Int[np.ndarray, " columns"]:
        return self.codes.max(axis=0) + 1

    @cached_property
    def scores(self) -> Float[np.ndarray, "rows columns"]:
        """The normal quantile of each value's rank."""
        return np.column_stack([_scores(column) for column in self.codes.T])

    def entropy(self) -> float:
        """Of the rows as labels. It is log N where all differ."""
        if self.levels.max() == len(self):
            return float(np.log(len(self)))
        return float(entr(np.unique(self.codes, axis=0, return_counts=True)[1] / len(self)).sum())

    def features(self) -> Float[np.ndarray, "rows features"]:
        """Normal scores; their length, for a scale common to all columns; and flags of levels."""
        found = [self.scores]
        if self.scores.shape[1] > 1:
            found.append(_scores(_codes((self.scores**2).sum(axis=1, keepdims=True))[:, 0]))
        # Few levels may be codes whose order means nothing.
        room, levels = _MOST_FLAGS, self.levels
        for column in levels.argsort(stable=True):
            if 2 < levels[column] <= min(room, len(self) // _ROWS_A_LEVEL):
                found.append(self.codes[:, column, None] == np.arange(levels[column]))
                room -= levels[column]
        features = np.column_stack([each.astype(np.float32) for each in found])
        # A few widths serve all inputs, so that a new table seldom compiles.
        width = features.shape[1]
        padded = 4 if width <= 4 else 16 if width <= 16 else -(-width // 32) * 32
        return np.pad(features, ((0, 0), (0, padded - width)))


def _codes(values: np.ndarray) -> Int[np.ndarray, "rows columns"]:
    codes = [np.unique(column, return_inverse=True)[1].astype(np.int32) for column in values.T]
    return np.column_stack([each for each in codes if each.any()] or codes[:1])


def _scores(codes: Int[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    counts = np.bincount(codes)
    return ndtri((counts.cumsum() - counts / 2) / len(codes))[codes]


def _sorting(codes: Int[np.ndarray, "rows columns"]) -> Int[np.ndarray, " rows"]:
    whole_rows = np.ascontiguousarray(codes).view(f"V{codes.itemsize * codes.shape[1]}")
    return whole_rows[:, 0].argsort()
