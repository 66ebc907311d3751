"""A column as the estimators see it: the order of its values, and a binary tree over them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int, Real

from discrepancy_core import extend

from ..schema.coded import Coded

Labels = Int[np.ndarray, " rows"]

_LARGEST = 1e100  # An infinity stands as this, where values and not only their order are read.


@dataclass(frozen=True)
class Split:
    """One depth of a tree: each row's side of its node, and the share of rows in each code's."""

    sides: Bool[np.ndarray, " rows"]
    shares: Float[np.ndarray, " codes"]


@dataclass(frozen=True)
class Variable:
    """One column.

    Attributes:
        codes: For each row, 0 if its cell is empty, and otherwise its value's place from 1: in
            order of size, or for labels the commonest first.
        levels: The values in order of size, if neighbouring ones may be expected to say much the
            same; `None` for labels.
    """

    codes: Labels
    levels: Float[np.ndarray, " levels"] | None = None

    @classmethod
    def of(cls, column: Coded) -> Self:
        """A column of a table."""
        return cls(column.codes, column.levels if column.ordered else None)

    @classmethod
    def of_numbers(cls, values: Real[np.ndarray, " rows"]) -> Self:
        """Numbers, among which NaN is an empty cell."""
        is_present = ~np.isnan(values)
        codes = np.zeros(len(values), np.int32)
        levels, places = np.unique(values[is_present], return_inverse=True)
        codes[is_present] = places + 1
        return cls(codes, np.clip(levels.astype(float), -_LARGEST, _LARGEST))

    @property
    def ordered(self) -> bool:
        """Whether the values have an order."""
        return self.levels is not None

    def numbers(self, rows: Int[np.ndarray, " taken"]) -> Float[np.ndarray, " taken"]:
        """Some rows' values. Labels are their codes, and an empty cell lies below all others."""
        codes = self.codes[rows]
        if self.levels is None or len(self.levels) < 2:
            return codes.astype(float)
        return np.where(codes == 0, 2 * self.levels[0] - self.levels[1], self.levels[codes - 1])

    @cached_property
    def counts(self) -> Int[np.ndarray, " codes"]:
        """How many rows hold each code."""
        return np.bincount(self.codes)

    @cached_property
    def values(self) -> int:
        """How many distinct values there are, counting the empty cell."""
        return int(np.count_nonzero(self.counts))

    @property
    def ranks(self) -> Float[np.ndarray, " codes"]:
        """Each code's middle rank, as a share. An empty cell has the median's."""
        return np.append(0.5, extend.middle_ranks(self.counts[1:]))

    @property
    def entropy(self) -> float:
        """That of the rows' values, in nats."""
        shares = self.counts[self.counts > 0] / len(self.codes)
        return float(-shares @ np.log(shares))

    @property
    def lone_share(self) -> float:
        """The share of rows whose label no other has: Good and Turing's mass of unseen labels."""
        return 0.0 if self.ordered else np.count_nonzero(self.counts == 1) / len(self.codes)

    def splits(self) -> Iterator[Split]:
        """Halve the rows again and again, never parting equal values, until each stands alone.

        Among ordered values, the empty cells are split off first.
        """
        before = np.append(0, np.cumsum(self.counts))
        starts = np.array([0 if self.counts[0] else 1])
        while len(starts) < self.values:
            ends = np.append(starts[1:], len(self.counts))
            middles = (before[starts] + before[ends]) / 2
            cuts = np.searchsorted(before, middles)
            cuts -= middles - before[cuts - 1] < before[cuts] - middles
            if self.ordered and starts[0] == 0:
                cuts[0] = 1
            cuts = np.minimum(np.maximum(cuts, starts + 1), ends - 1)
            nodes = np.repeat(np.arange(len(starts)), np.diff(np.append(0, ends)))
            sides = np.arange(len(nodes)) >= cuts[nodes]
            shares = ((before[ends] - before[starts]) / len(self.codes))[nodes]
            yield Split(sides[self.codes], shares)
            starts = np.union1d(starts, cuts)


def refined(labels: Labels, sides: Bool[np.ndarray, " rows"]) -> Labels:
    """New labels from 0, which part the rows of each label by their side."""
    halves = 2 * labels + sides
    return (np.cumsum(np.bincount(halves) > 0) - 1)[halves]
