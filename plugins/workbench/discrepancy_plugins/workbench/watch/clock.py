"""When each row happened, and the calendar's hours, days, weeks and months."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from ..io.options import name_key
from ..schema.dates import as_moment
from ..schema.fields import DAY, HOUR, Column, Table
from ..schema.sensitivity.of_numbers import are_timestamps

Every = Literal["hour", "day", "week", "month"]
Seconds = Float[np.ndarray, " moments"]
Periods = Int[np.ndarray, " moments"]

# 1970 began on a Thursday, and weeks begin on Mondays.
_DAYS_AFTER_MONDAY = 3
_LATEST_UNIX_TIME = 2.2e9
# The year, month, day, hour, minute and second: the least and the greatest of each.
_PARTS = ((1, 9999), (1, 12), (1, 31), (0, 24), (0, 59), (0, 60))
# Offsets that change more often than this a year are those of several places.
_MOST_CHANGES_A_YEAR = 4


def moments(table: Table, names: Sequence[str]) -> Seconds:
    """Each row's seconds since 1970 in UTC, or NaN, from one column or from its parts.

    Raises:
        ValueError: The table lacks a column, or it holds no dates.
    """
    for name in names:
        if name_key(name) not in table.columns:
            raise ValueError(f"{table.name} has no column {name!r}. Both tables need the time.")
    columns = [table.columns[name_key(name)] for name in names]
    seconds = _seconds(columns)
    if seconds is None or np.isnan(seconds).all():
        raise ValueError(
            f"There are no dates in {', '.join(names)} of {table.name}. --time takes a column of "
            "dates, timestamps or Unix times; or parts, as in date,time or year,month,day,hour."
        )
    return seconds


def _seconds(columns: list[Column]) -> Seconds | None:
    kinds = [column.field.kind for column in columns]
    if kinds in (["date"], ["date", "time"]):
        return np.sum([column.values.to_numpy() for column in columns], axis=0)
    numbers = [column.values.cast(pl.Float64, strict=False) for column in columns]
    if not all(each.count() for each in numbers) or len(numbers) > len(_PARTS):
        return None
    if len(numbers) > 1:
        return _from_parts([each.to_numpy() for each in numbers])
    present = numbers[0].drop_nulls().to_numpy()
    if not are_timestamps(np.median(present, keepdims=True)):
        return None
    unit = next(each for each in (1, 1e3, 1e6) if np.median(present) / each <= _LATEST_UNIX_TIME)
    return numbers[0].to_numpy() / unit


def _from_parts(parts: list[Seconds]) -> Seconds:
    valid = np.all(
        [(low <= part) & (part <= high) for part, (low, high) in zip(parts, _PARTS, strict=False)],
        axis=0,
    )
    known = [np.where(valid, part, 1).astype(int) for part in parts]
    year, month, day, hour, minute, second = known + [low for low, _ in _PARTS[len(parts) :]]
    months = np.asarray((year - 1970) * 12 + month - 1)
    start = _month_starts(months) + (day - 1) * DAY
    valid &= start < _month_starts(months + 1)
    return np.where(valid, start + hour * HOUR + minute * 60 + second, np.nan)


def _month_starts(months: Periods) -> Seconds:
    return months.astype("datetime64[M]").astype("datetime64[s]").astype(float)


@dataclass(frozen=True)
class Clock:
    """Periods, numbered from 1970, by the wall clock of the place where the past was recorded.

    Attributes:
        every: Their length.
        changes: The moments from which each of `offsets` holds, in order.
        offsets: The wall clock's lead on UTC, in seconds.
    """

    every: Every
    changes: Float[np.ndarray, " offsets"]
    offsets: Float[np.ndarray, " offsets"]

    @classmethod
    def of(cls, every: Every, past: Column, new: Column) -> Self:
        """The clock that the time column shows. It is UTC if rows come from several zones."""
        zoned = [each for each in (past, new) if each.offsets is not None]
        while zoned and past.offsets is not None:
            rows = pl.concat(
                pl.DataFrame({"moment": each.values, "offset": each.offsets}).cast(pl.Float64)
                for each in zoned
            )
            seconds, offsets = rows.drop_nulls().sort("moment").to_numpy().T
            changes = np.flatnonzero(np.diff(offsets, prepend=np.inf))
            years = len(np.unique(seconds[changes] // (365 * DAY)))
            if np.ptp(offsets) <= HOUR and len(changes) <= _MOST_CHANGES_A_YEAR * years:
                return cls(every, seconds[changes], offsets[changes])
            zoned.pop()
        return cls(every, np.zeros(1), np.zeros(1))

    def wall(self, seconds: Seconds) -> Seconds:
        """What the wall clock shows at these moments."""
        places = self.changes.searchsorted(seconds, "right") - 1
        return seconds + self.offsets[places.clip(0)]

    def locate(self, seconds: Seconds) -> tuple[Periods, Float[np.ndarray, " moments"]]:
        """The period of each moment, and the share of it that has gone by."""
        if self.every == "hour":
            # Hours run on evenly while daylight saving skips or repeats one on the wall.
            counts = (seconds + self.offsets[0] % HOUR) / HOUR
        elif self.every == "month":
            wall = self.wall(seconds)
            months = np.floor(wall).astype("datetime64[s]").astype("datetime64[M]").astype(int)
            start = _month_starts(months)
            return months, (wall - start) / (_month_starts(months + 1) - start)
        else:
            days = self.wall(seconds) / DAY
            counts = days if self.every == "day" else (days + _DAYS_AFTER_MONDAY) / 7
        return np.floor(counts).astype(int), counts % 1

    def starts(self, periods: Periods) -> Seconds:
        """When each period begins, on the wall clock."""
        match self.every:
            case "hour":
                return self.wall(periods * HOUR - self.offsets[0] % HOUR)
            case "day":
                return periods * float(DAY)
            case "week":
                return (periods * 7.0 - _DAYS_AFTER_MONDAY) * DAY
            case "month":
                return _month_starts(periods)

    def labels(self, periods: Periods) -> list[str]:
        """Each period's start in ISO 8601. An hour has its offset, if the clock has one."""
        starts = self.starts(periods)
        if self.every != "hour":
            return [as_moment(each).date().isoformat() for each in starts]
        labels = [as_moment(each).isoformat(timespec="minutes") for each in starts]
        if not self.offsets.any():
            return labels
        minutes = ((starts - periods * HOUR + self.offsets[0] % HOUR) // 60).astype(int)
        return [
            f"{label}{'-' if lead < 0 else '+'}{abs(lead) // 60:02}:{abs(lead) % 60:02}"
            for label, lead in zip(labels, minutes, strict=True)
        ]
