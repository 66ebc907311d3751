"""The periods of both tables, and the rows that each holds."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from ..io.cells import counted
from ..schema.fields import Table
from .clock import Clock, Seconds

#: The most periods of each table; and the most periods times columns, which take about 2 kB each.
MOST_PERIODS, _MOST_CELLS = 100_000, 1_000_000
# Three days show a daily rhythm. Otherwise 20 is what the default level needs anyway.
_FEWEST = {"hour": 72, "day": 20, "week": 20, "month": 20}
# Older periods say little about how today's vary: two years, five, ten and thirty.
_LONGEST_PAST = {"hour": 17_544, "day": 1826, "week": 522, "month": 360}
# Rows are strays in time if they are among the outer ones and a long gap cuts them off.
_OUTER_SHARE, _SHORTEST_GAP = 0.05, 7
# Python's calendar, less a year at each end.
_FIRST_SECOND, _LAST_SECOND = -62_104_060_800, 253_370_764_800
# A period is cut off if its rows span less than this of the usual, and chance does not explain it.
_WHOLE, _CHANCE = 0.9, 0.1


@dataclass(frozen=True)
class _Rows:
    """One table's rows in order of time, with their place in the table."""

    places: Int[np.ndarray, " rows"]
    periods: Int[np.ndarray, " rows"]
    phases: Float[np.ndarray, " rows"]

    def __getitem__(self, kept: Bool[np.ndarray, " rows"]) -> "_Rows":
        return _Rows(self.places[kept], self.periods[kept], self.phases[kept])

    @property
    def filled(self) -> int:
        """How many periods have rows."""
        return len(np.unique(self.periods))

    @property
    def span(self) -> Int[np.ndarray, " periods"]:
        return np.arange(self.periods[0], self.periods[-1] + 1)


@dataclass(frozen=True)
class Timeline:
    """The past's periods and then the new ones. Each of the two runs without a break.

    Attributes:
        clock: What numbers them.
        periods: Their numbers.
        past: How many are the past's.
        rows: The rows in use, in order of time within each table. The new table's are counted on
            from the past's.
        seconds: When each of those happened, in UTC.
        counts: How many each period has.
        covered: The share of each period that its table covers. Only the new table's first and
            last can be below 1.
        notes: Which rows and periods were left out, and why.
    """

    clock: Clock
    periods: Int[np.ndarray, " periods"]
    past: int
    rows: Int[np.ndarray, " rows"]
    seconds: Float[np.ndarray, " rows"]
    counts: Int[np.ndarray, " periods"]
    covered: Float[np.ndarray, " periods"]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, tables: list[Table], seconds: list[Seconds], clock: Clock, level: float) -> Self:
        """Place the rows of the past and of the new table, whose times are `seconds`.

        Raises:
            ValueError: The past has too few periods for `level`, or the new table too many.
        """
        every = clock.every
        needed = max(_FEWEST[every], math.ceil(1 / level))
        past, new = (_placed(each, clock) for each in seconds)
        notes = [
            f"In {table.name}: left out {counted(table.rows - len(rows.places), 'row')} whose "
            "time is missing, or far from the others'."
            for table, rows in zip(tables, (past, new), strict=True)
            if len(rows.places) < table.rows
        ]
        if past.filled < needed:
            raise ValueError(
                f"{tables[0].name} has {counted(past.filled, every)} with rows, and at least "
                f"{needed:,} are needed to learn how {every}s vary at level {level:g}. Give a "
                "longer past"
                + ", or a shorter --every" * (every != "hour")
                + ", or a higher --level" * (needed > _FEWEST[every])
                + "."
            )
        most = min(MOST_PERIODS, _MOST_CELLS // len(tables[0].columns))
        if np.ptp(new.periods) >= most:
            raise ValueError(
                f"{tables[1].name} spans {np.ptp(new.periods) + 1:,} {every}s, and the limit is "
                f"{most:,}. Give a part of it, fewer --columns or a longer --every."
            )
        past, remarks = _to_learn_from(past, new, needed, most, every)
        covered = np.ones(len(new.span))
        if len(covered) > 1:
            covered[[0, -1]] = _covered(new, past)
        rows = np.concatenate([past.places, new.places + tables[0].rows])
        counts = [np.bincount(each.periods - each.periods[0]) for each in (past, new)]
        return cls(
            clock,
            np.concatenate([past.span, new.span]),
            len(past.span),
            rows,
            np.concatenate(seconds)[rows],
            np.concatenate(counts),
            np.concatenate([np.ones(len(past.span)), covered]),
            (*notes, *remarks),
        )

    @cached_property
    def of_row(self) -> Int[np.ndarray, " rows"]:
        """Each row's place in `periods`."""
        return np.repeat(np.arange(len(self.periods)), self.counts)

    @cached_property
    def edges(self) -> Int[np.ndarray, " edges"]:
        """Where each period's rows begin, and where the last one's end."""
        return np.append(0, self.counts.cumsum())

    @property
    def past_rows(self) -> int:
        """How many of the rows are the past's."""
        return int(self.edges[self.past])

    def arranged(self, past: pl.Series, new: pl.Series) -> pl.Series:
        """A column of each table as one, with the timeline's rows."""
        return pl.concat([past, new]).gather(self.rows)

    def sums(self, values: Float[np.ndarray, " rows"] | Bool[np.ndarray, " rows"]) -> np.ndarray:
        """Each period's sum of a value of its rows."""
        filled = self.counts > 0
        sums = np.zeros(len(filled))
        sums[filled] = np.add.reduceat(values, self.edges[:-1][filled], dtype=float)
        return sums

    def rows_of(self, period: int) -> slice:
        """The rows of the period at this place."""
        return slice(int(self.edges[period]), int(self.edges[period + 1]))


def _placed(seconds: Seconds, clock: Clock) -> _Rows:
    """The rows that have a time, without those such as 1970 that lie far from the rest."""
    places = np.flatnonzero((seconds > _FIRST_SECOND) & (seconds < _LAST_SECOND))
    if len(places) == 0:
        raise ValueError("A table's times are all placeholders. Check the column in --time.")
    places = places[seconds[places].argsort(stable=True)]
    periods, phases = clock.locate(seconds[places])
    # The wall clock may step back across midnight.
    rows = _Rows(places, np.maximum.accumulate(periods), phases)
    # One period that holds the rows of many is where unknown times were put, if it stands alone.
    distinct, counts = np.unique(rows.periods, return_counts=True)
    weights = np.minimum(counts, np.quantile(counts, 0.9, method="higher"))
    outer = [_OUTER_SHARE, 1 - _OUTER_SHARE]
    first, last = np.quantile(distinct, outer, weights=weights, method="inverted_cdf")
    stretch = np.append(0, np.diff(distinct) > max(last - first, _SHORTEST_GAP)).cumsum()
    kept = distinct[stretch == stretch[distinct.searchsorted(first)]]
    return rows[(rows.periods >= kept[0]) & (rows.periods <= kept[-1])]


def _to_learn_from(
    past: _Rows, new: _Rows, needed: int, most: int, every: str
) -> tuple[_Rows, list[str]]:
    """The past without its oldest periods, those that are judged, and those cut off at its ends."""
    notes = []
    gap = int(new.periods[0] - past.periods[-1]) - 1
    before = past[past.periods < new.periods[0]]
    if gap > 0:
        notes.append(f"Neither table covers the {counted(gap, every)} between them.")
    elif gap < 0 and before.filled >= needed:
        shared = counted(past.filled - before.filled, every)
        notes.append(f"Did not learn from the past's last {shared}, where the new table has begun.")
        past = before
    elif gap < 0:
        notes.append("The new table does not come after the past, so no trend is carried on.")
    distinct = np.unique(past.periods)
    oldest = min(distinct[-1] - _LONGEST_PAST[every] + 1, distinct[-min(5 * needed, len(distinct))])
    oldest = max(oldest, min(distinct[-1] - most + 1, distinct[-needed]))
    if oldest > distinct[0]:
        past = past[past.periods >= oldest]
        notes.append(f"Learned from the past's last {counted(len(past.span), every)}.")
    cut_off = past.periods[[0, -1]][np.array(_covered(past, past)) < 1]
    return past[~np.isin(past.periods, cut_off)], notes


def _covered(rows: _Rows, past: _Rows) -> tuple[float, float]:
    """For the first period and the last, the share of a usual period's rows that it could hold."""
    starts = np.flatnonzero(np.diff(past.periods, prepend=past.periods[0] - 1))
    spans = np.maximum.reduceat(past.phases, starts) - np.minimum.reduceat(past.phases, starts)
    first, last = (rows.phases[rows.periods == rows.periods[end]] for end in (0, -1))
    shares = np.mean(past.phases >= first.min()), np.mean(past.phases <= last.max())
    covered = [
        float(share)
        if 0 < share < _WHOLE and share ** len(own) < _CHANCE and np.ptp(own) < np.median(spans)
        else 1.0
        for share, own in zip(shares, (first, last), strict=True)
    ]
    return covered[0], covered[1]
