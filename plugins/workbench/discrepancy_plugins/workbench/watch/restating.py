"""Columns that only restate the time, such as the month or a running number."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from ..schema.dates import as_timestamps
from ..schema.fields import HOUR, Column
from ..schema.sensitivity.hints import Hints
from .timeline import Timeline

_ROWS_SAMPLED = 400
# The share of the past's rows that must agree with the calendar, and of the new ones, which may be
# broken. The calendar may be that of another zone than the timestamps'.
_IN_PAST, _IN_NEW = 0.95, 0.5
_ZONES = np.arange(-12, 16)
# A running number correlates this well with the time or the rows' order. A price index does not.
_STRAIGHT = 0.9999
_CALENDAR_WORD = re.compile(r"\b(year|yr|quarter|qtr|month|week|weekday|day|hour|period|season)\b")


@dataclass(frozen=True)
class Calendar:
    """Some rows of both tables, with their time in every zone.

    Attributes:
        rows: Their places in the past and then the new table.
        in_past: Which are the past's.
        lines: Their time, and their place in the order of time.
        numbers: Their year, month, hour and so on, as those are usually counted.
        stretches: A number for their month, quarter, week or weekday, which a label might name.
    """

    rows: Int[np.ndarray, " rows"]
    in_past: Bool[np.ndarray, " rows"]
    lines: Float[np.ndarray, "3 rows"]
    numbers: Float[np.ndarray, "parts zones rows"]
    stretches: Float[np.ndarray, "kinds rows"]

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
        year, iso_year, _, quarter, month, week, *_, weekday = numbers[:, _ZONES == 0][:, 0]
        months, quarters, weeks = 12 * year + month, 4 * year + quarter, 54 * iso_year + week
        joined = [100 * numbers[0] + numbers[4], 100 * numbers[1] + numbers[5]]
        return cls(
            timeline.rows[places],
            places < past,
            np.array([seconds, places, timeline.rows[places]]),
            np.concatenate([numbers, joined]),
            np.array([year, quarter, month, week, weekday, months, quarters, weeks]),
        )

    def is_restated_by(self, past: Column, new: Column) -> bool:
        """Whether a column says nothing that the time does not."""
        values = pl.concat([past.values, new.values]).gather(self.rows)
        named = bool(_CALENDAR_WORD.search(Hints.of(past.field.name).words))
        varies = values.filter(self.in_past).drop_nulls().n_unique() > 2
        if not (named or varies) or values.has_nulls() and values.count() < len(values) / 2:
            return False
        if past.field.kind == "category":
            return self._names_a_stretch(values.rank("dense").fill_null(0).to_numpy())
        if past.field.kind not in ("number", "code"):
            return False
        numbers = values.cast(pl.Float64, strict=False).to_numpy()
        return self._counts_the_calendar(numbers) or (varies and self._runs_on(numbers))

    def _counts_the_calendar(self, values: Float[np.ndarray, " rows"]) -> bool:
        equal = self.numbers == values
        # Daylight saving moves some of the rows to the next zone.
        equal = equal[:, 1:] | equal[:, :-1]
        in_past, in_new = (equal[..., side].mean(axis=-1) for side in (self.in_past, ~self.in_past))
        return bool(((in_past >= _IN_PAST) & (in_new >= _IN_NEW)).any())

    def _runs_on(self, values: Float[np.ndarray, " rows"]) -> bool:
        known = self.in_past & np.isfinite(values)
        with np.errstate(all="ignore"):
            correlations = np.corrcoef(values[known], self.lines[:, known])[0, 1:]
        return bool((np.abs(correlations) > _STRAIGHT).any())

    def _names_a_stretch(self, labels: Int[np.ndarray, " rows"]) -> bool:
        """Whether labels and stretches of the calendar pair off, in nearly all rows."""
        for stretch in self.stretches:
            places = np.unique(stretch, return_inverse=True)[1]
            table = np.zeros((labels.max() + 1, places.max() + 1))
            np.add.at(table, (labels, places), 1)
            paired = min(table.max(axis=0).sum(), table.max(axis=1).sum()) / len(labels)
            if paired >= _IN_PAST and table.shape[1] > 1:
                return True
        return False
