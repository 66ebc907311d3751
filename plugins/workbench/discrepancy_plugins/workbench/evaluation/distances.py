"""Distances between rows: L1 on scaled numbers, and a fixed step for each differing category."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from discrepancy_core.extend import middle_ranks

from ..schema.coded import Coded
from .tables import Rows

Levels = Float[np.ndarray, " levels"]

# Distances worked out at once. This many stay in the processor's cache.
_TILE = 65_536
_FEWEST_QUERIES_A_TILE = 8
# In ranges from the median. Further values are as far as any, and would overflow a sum.
_FARTHEST = 1e6


@dataclass(frozen=True)
class Space:
    """Columns as coordinates.

    Attributes:
        columns: Their rows are the points.
        positions: For each ordered column, where each of its codes lies; `None` for the others.
        step: The distance between two categories, and between an empty cell and a filled one.
    """

    columns: Sequence[Coded]
    positions: Sequence[Float[np.ndarray, " _codes"] | None]
    step: float

    @classmethod
    def by_range(cls, columns: Sequence[Coded]) -> Self:
        """Numbers in ranges of the real ones, and 2 a category, as copying is usually measured."""
        return cls(columns, [_positions(each, _in_ranges) for each in columns], 2.0)

    @classmethod
    def by_rank(cls, columns: Sequence[Coded]) -> Self:
        """Numbers as ranks from 0 to 1, so that a heavy tail does not squeeze the rest together."""
        ranks = [_positions(each, lambda it: middle_ranks(it.totals)) for each in columns]
        return cls(columns, ranks, 1.0)

    def distances(self, queries: Rows, among: Rows) -> Iterator[Float[np.ndarray, " among"]]:
        """For each query in turn, its distance to each row of `among`."""
        numbers, labels = self._coordinates(queries)
        all_numbers, all_labels = self._coordinates(among)
        height = max(_TILE // len(among), _FEWEST_QUERIES_A_TILE)
        width = _TILE // height
        for top in range(0, len(queries), height):
            own = np.s_[:, top : top + height]
            tiles = (np.s_[:, left : left + width] for left in range(0, len(among), width))
            yield from np.hstack(
                [
                    _l1(numbers[own], all_numbers[tile])
                    + np.float32(self.step) * _mismatches(labels[own], all_labels[tile])
                    for tile in tiles
                ]
            )

    def _coordinates(
        self, rows: Rows
    ) -> tuple[Float[np.ndarray, "numbers rows"], Int[np.ndarray, "labels rows"]]:
        numbers, labels = [], []
        for column, positions in zip(self.columns, self.positions, strict=True):
            codes = column.codes[rows]
            if positions is None:
                labels.append(codes)
                continue
            numbers.append(positions[codes])
            if column.counts[:, 0].any():
                labels.append(codes == 0)
        return (
            np.array(numbers, np.float32).reshape(len(numbers), len(rows)),
            np.array(labels, np.int32).reshape(len(labels), len(rows)),
        )


def _positions(
    column: Coded, scale: Callable[[Coded], Levels]
) -> Float[np.ndarray, " codes"] | None:
    """An empty cell lies at the real median, and that at zero, where single precision is finest."""
    real = column.counts[0, 1:].cumsum()
    if not (column.ordered and real.any()):
        return None
    scaled = scale(column)
    centred = scaled - scaled[real.searchsorted(real[-1] / 2)]
    return np.append(0, centred.clip(-_FARTHEST, _FARTHEST)).astype(np.float32)


def _in_ranges(column: Coded) -> Levels:
    halves = column.levels / 2  # so that no difference overflows
    real = halves[column.counts[0, 1:] > 0]
    with np.errstate(over="ignore"):
        return (halves - real[0]) / (np.ptp(real) or np.ptp(halves) or 1)


def _l1(
    a: Float[np.ndarray, "columns a"], b: Float[np.ndarray, "columns b"]
) -> Float[np.ndarray, "a b"]:
    total = np.zeros((a.shape[1], b.shape[1]), np.float32)
    gaps = np.empty_like(total)
    for own, other in zip(a, b, strict=True):
        np.subtract(own[:, None], other, out=gaps)
        total += np.abs(gaps, out=gaps)
    return total


def _mismatches(
    a: Int[np.ndarray, "columns a"], b: Int[np.ndarray, "columns b"]
) -> Int[np.ndarray, "a b"]:
    total = np.zeros((a.shape[1], b.shape[1]), np.int16)
    for own, other in zip(a, b, strict=True):
        total += own[:, None] != other
    return total
