"""Columns that only restate the time, such as the month or a running number."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from ..schema.dates import as_timestamps
from ..schema.fields import HOUR, YEAR, Column
from ..schema.sensitivity.hints import Hints
from .timeline import Timeline

_ROWS_SAMPLED = 400
# The share of the past's rows that must agree with the calendar, and of the new ones, which may be
# broken. The calendar may be that of another zone than the timestamps'.
_IN_PAST, _IN_NEW = 0.95, 0.5
# Any flag would agree with the hour of one of two zones.
_FEW_VALUES = 6
_ZONES = np.arange(-12, 16)
# A running number correlates this well with the time or the rows' order. A price index does not.
_STRAIGHT = 0.9999
_CALENDAR_WORD = re.compile(
    r"\b(year|yr|quarter|qtr|month|week|weekday|day|hour|period|season|weekend|dow)\b"
)


@dataclass(frozen=True)
class Calendar:
    """Some rows of both tables, with their time in every zone.

    Attributes:
        rows: Their places in the past and then the new table.
        in_past: Which are the past's.
        lines: Their time, and their place in the order of time.
        numbers: Their year, month, hour and so on, as those are usually counted.
        stretches: A number for their month, weekday and so on, of which a column may be a function.
        coarse: Which of those recur, or hold several periods each.
    """

    rows: Int[np.ndarray, " rows"]
    in_past: Bool[np.ndarray, " rows"]
    lines: Float[np.ndarray, "3 rows"]
    numbers: Float[np.ndarray, "parts zones rows"]
    stretches: Float[np.ndarray, "kinds rows"]
    coarse: Bool[np.ndarray, " kinds"]

    @classmethod
    def of(cls, timeline: Timeline) -> Self:
        """A sample that is spread over each table, and falls in step with no rhythm."""
        spread = np.arange(_ROWS_SAMPLED) * (np.sqrt(5) - 1) / 2 % 1
        past, rows = timeline.past_rows, len(timeline.rows)
        places = np.unique(np.append(spread * past, past + spread * (rows - past)).astype(int))
        seconds = timeline.seconds[places]
        zoned = timeline.clock.wall(seconds) + HOUR * _ZONES[:, None]
        time = as_timestamps(pl.Series(zoned.ravel())).dt
        year, month, day, weekday = time.year(), time.month(), time.day(), time.weekday()
        counted = [year, time.iso_year(), year % 100, time.quarter(), month, time.week(), day]
        counted += [time.ordinal_day(), time.hour(), time.minute()]
        counted += [weekday, weekday - 1, weekday % 7, weekday % 7 + 1]
        numbers = np.array([each.to_numpy() for each in counted], float).reshape(-1, *zoned.shape)
        year, iso_year, _, quarter, month, week, day, ordinal, hour, _, weekday, *_ = numbers[
            :, _ZONES == 0
        ][:, 0]
        dated = 400 * year + ordinal, 54 * iso_year + week, 12 * year + month, 4 * year + quarter
        stretches = np.array([hour, weekday, day, week, month, quarter, year, *dated])
        periods = len(np.unique(timeline.of_row[places]))
        joined = [100 * numbers[0] + numbers[4], 100 * numbers[1] + numbers[5]]
        return cls(
            timeline.rows[places],
            places < past,
            np.array([seconds, places, timeline.rows[places]]),
            np.concatenate([numbers, joined]),
            stretches,
            np.array([2 * len(np.unique(each)) <= periods for each in stretches]),
        )

    def is_restated_by(self, past: Column, new: Column) -> bool:
        """Whether a column says nothing that the time does not."""
        values = pl.concat([past.values, new.values]).gather(self.rows)
        named = bool(_CALENDAR_WORD.search(Hints.of(past.field.name).words))
        varies = values.filter(self.in_past).drop_nulls().n_unique() > 2
        kind = past.field.kind
        if 2 * values.count() < len(values):
            return False
        if kind == "category":
            return (named or varies) and self._follows(values, self.stretches[self.coarse | named])
        numbers = values.cast(pl.Float64, strict=False).to_numpy()
        if kind == "date":
            # Such as the first day of the row's month.
            near = np.mean(np.abs(numbers - self.lines[0]) <= YEAR) >= _IN_PAST
            recurring = [each for each in self.stretches if 2 * len(np.unique(each)) <= len(each)]
            return bool(near) and self._follows(values, np.array(recurring))
        return (
            self._counts_the_calendar(numbers, named)
            or (varies and _is_straight(numbers[self.in_past], self.lines[:, self.in_past]))
            or (named and _is_straight(numbers, self.numbers[:, _ZONES == 0][:, 0]))
            or (named and self._follows(values, self.stretches[self.coarse]))
        )

    def _counts_the_calendar(self, values: Float[np.ndarray, " rows"], named: bool) -> bool:
        equal = self.numbers == values
        # Daylight saving moves some of the rows to the next zone.
        if len(np.unique(values)) > _FEW_VALUES:
            equal = equal[:, 1:] | equal[:, :-1]
        in_past, in_new = (equal[..., side].mean(axis=-1) for side in (self.in_past, ~self.in_past))
        # A minute that is always 0 agrees with a column that is mostly 0, but only as 0 does.
        blindly = np.unique(values, return_counts=True)[1].max() / len(values)
        telling = named | (equal.mean(axis=-1) > (1 + blindly) / 2)
        return bool(((in_past >= _IN_PAST) & (in_new >= _IN_NEW) & telling).any())

    def _follows(self, values: pl.Series, stretches: Float[np.ndarray, "kinds rows"]) -> bool:
        """Whether some stretch tells nearly all the values (Goodman and Kruskal's lambda)."""
        labels = values.rank("dense").fill_null(0).to_numpy()
        missed_blindly = len(labels) - np.bincount(labels).max()
        for stretch in stretches:
            places = np.unique(stretch, return_inverse=True)[1]
            table = np.zeros((labels.max() + 1, places.max() + 1), np.int16)
            np.add.at(table, (labels, places), 1)
            missed = len(labels) - table.max(axis=0).sum()
            # With a stretch for every row, any column would follow it.
            telling = 2 * table.shape[1] <= len(labels) or table.shape[1] < 1.1 * len(table)
            if telling and missed < (1 - _IN_PAST) * missed_blindly:
                return True
        return False


def _is_straight(
    values: Float[np.ndarray, " rows"], lines: Float[np.ndarray, "lines rows"]
) -> bool:
    known = np.isfinite(values)
    if known.sum() < 3:
        return False
    with np.errstate(all="ignore"):
        correlations = np.corrcoef(values[known], lines[:, known])[0, 1:]
    return bool((np.abs(correlations) > _STRAIGHT).any())
