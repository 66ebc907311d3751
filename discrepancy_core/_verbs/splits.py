"""Dividing two samples at random into rows to train on, to stop by and to score."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Int, PRNGKeyArray

from .._backend.streams import host_rng
from .._data.sample import Sample
from .resampling import Units

Indices = Int[np.ndarray, " rows"]


@dataclass(frozen=True)
class Part:
    """Some rows of a sample, read only when needed."""

    sample: Sample
    rows: Indices

    @classmethod
    def whole(cls, sample: Sample) -> Self:
        return cls(sample, np.arange(len(sample)))

    def __len__(self) -> int:
        return len(self.rows)

    def first(self, count: int) -> Sample:
        return self.sample.take(self.rows[:count])


Pair = tuple[Part, Part]


def split(
    x: Sample, y: Sample, shares: tuple[float, ...], key: PRNGKeyArray
) -> list[tuple[Sample, Sample]]:
    """Random parts of both samples, each with at least two rows a side. Groups stay whole."""
    return [(p.first(len(p)), q.first(len(q))) for p, q in parts(x, y, shares, key)]


def parts(x: Sample, y: Sample, shares: tuple[float, ...], key: PRNGKeyArray) -> list[Pair]:
    """The same, without copying any row."""

    def deal(count: int) -> Indices:
        """A part for each of `count` things. Rows given in both samples get the same part."""
        least = 2 * (count >= 2 * len(shares))
        edges = np.cumsum(least + np.array(shares) * (count - least * len(shares))).round()
        return np.searchsorted(edges, host_rng(key).permutation(count), side="right")

    units = Units.of(x, y)
    of_unit = np.concatenate([deal(units.in_x), deal(units.in_y), *[deal(units.pairs)] * 2])
    sides = []
    for sample, own in zip((x, y), np.split(units.of_row, [len(x)]), strict=True):
        if np.bincount(of_unit[np.flatnonzero(np.bincount(own))], minlength=len(shares)).min() < 2:
            raise ValueError(
                f"Too few {'rows' if x.groups is None else 'groups'} for a critic, which needs 2 "
                "a side each to train, stop and be scored. Use a method without a critic."
            )
        rows = host_rng(key, 1).permutation(len(sample))
        dealt = of_unit[own[rows]]
        sides.append([Part(sample, rows[dealt == part]) for part in range(len(shares))])
    return list(zip(*sides, strict=True))
