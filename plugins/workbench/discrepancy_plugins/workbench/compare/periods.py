"""Columns that only say which period a table covers, and what else their dates can tell.

March's dates are not April's, and that is no change in the data. The time of day, and the days from
an order to its delivery, are still worth comparing.
"""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ..schema.coded import Coded
from ..schema.fields import DAY, HOUR, YEAR, Column, Field, Kind
from ..schema.sensitivity.hints import Hints
from ..schema.sensitivity.of_numbers import are_timestamps
from .placeholders import are_placeholders
from .quantiles import Quantiles
from .results import Period

# The chance that a random date of one table is after a random one of the other. Deliveries that
# trail a month's orders by up to ten days give 0.99; a shift of two thirds of the range gives 0.94.
_LEAST_SEPARATION = 0.97
# Tables further apart than this are likelier to hold a wrong century than another period.
_LONGEST_BREAK = 10 * YEAR
# A table of a few days has too many of its rows in a day that it covers only in part.
_SHORTEST_FOR_TIME_OF_DAY = 7 * DAY
_MOST_LABELS = 366
_DAY, _YEAR = "day|day of (month|year)", "year|yr|jahr"
_CALENDAR = {
    _DAY: (1, 366),
    "week": (0, 53),
    "month|monat": (1, 12),
    "quarter|qtr": (1, 4),
    _YEAR: (1900, 2100),
}
_PERIOD_LABEL = (
    r"(?i)^((fy ?)?(\d{4}|\d\d)[-/ ]?)?(q[1-4]|h[12]|w\d\d?|fy ?\d{2,4}|\d{4}[-/]\d\d|"
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t?ember|ober|t)?)"
    r"([-/ ]\d{2,4})?$"
)


@dataclass(frozen=True)
class Periods:
    """What `find_periods` found.

    Attributes:
        columns: Those that say which period a table covers.
        ranges: The same, as a result gives them.
        derived: Times of day and delays, which are compared in place of the dates.
        reasons: Why each column that is not compared as it stands is set aside.
    """

    columns: list[Coded] = field(default_factory=list)
    ranges: list[Period] = field(default_factory=list)
    derived: list[Coded] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)


def find_periods(columns: list[tuple[Coded, Column, Column]]) -> Periods:
    """`columns` has each column coded, and as it is in A and in B."""
    filled = [each for each in columns if each[0].counts[:, 1:].any(axis=1).all()]
    found = Periods()
    for coded, _, _ in filled:
        if _covers_periods(coded):
            period = _range(coded)
            found.columns.append(coded)
            found.ranges.append(period)
            spans = (" to ".join(map(str, dict.fromkeys(side))) for side in (period.a, period.b))
            found.reasons[coded.name] = "the period covered, {} in A and {} in B".format(*spans)

    dates = [each for each in filled if each[0].field.kind == "date"]
    anchors = [each for each in dates if each[0].name in found.reasons]
    # The date that the table was cut by is the one that spills over least.
    anchor = max(anchors, key=lambda each: _separation(each[0]), default=None)
    for coded, a, b in dates:
        if anchor is not None and coded is not anchor[0]:
            delay = _delay(coded, (a, b), anchor[1:], is_period=coded.name in found.reasons)
            if delay is not None:
                found.derived.append(delay)
                found.reasons.setdefault(coded.name, f"compared as days after {anchor[0].name}")
        if (time_of_day := _time_of_day(coded, a, b)) is not None:
            found.derived.append(time_of_day)
    return found


def _covers_periods(column: Coded) -> bool:
    hints = Hints.of(column.name)
    if column.field.kind == "date":
        earlier, later = sorted(Quantiles.of_sides(column), key=lambda each: each.median)
        near = later.at(0.05) - earlier.at(0.95) <= max(_LONGEST_BREAK, earlier.width(0.01) / 4)
        return near and _separation(column) >= _LEAST_SEPARATION
    if column.field.kind == "number" and hints.time and are_timestamps(column.levels):
        return _separation(column) >= _LEAST_SEPARATION
    shares_a_value = column.counts[:, 1:].all(axis=0).any()
    if shares_a_value or len(column.levels) > _MOST_LABELS or column.field.private:
        return False
    labels = pl.Series(column.levels.tolist())
    if column.field.kind == "category":
        return bool(labels.str.contains(_PERIOD_LABEL).all())
    return _counts_the_calendar(column, labels.cast(pl.Float64, strict=False), hints.words)


def _counts_the_calendar(column: Coded, numbers: pl.Series, name: str) -> bool:
    """Whether numbers, of which the tables share none, are years, months or the like."""
    unit = next((each for each in _CALENDAR if re.search(rf"\b({each})$", name)), None)
    if unit is None or not (numbers.is_between(*_CALENDAR[unit]) & (numbers % 1 == 0)).all():
        return False
    if unit == _YEAR:
        return column.ordered and _separation(column) >= _LEAST_SEPARATION
    # Months and weeks may wrap round. Days say the period only if each table has one.
    return unit != _DAY or len(column.levels) == 2


def _separation(column: Coded) -> float:
    """Mann and Whitney's chance that a value of the later table is after one of the earlier."""
    a, b = column.counts[:, 1:] * ~are_placeholders(column)
    if not (a.any() and b.any()):
        return 0.5
    later = float((a.cumsum() - a / 2) @ (b / b.sum()) / a.sum())
    return max(later, 1 - later)


def _range(column: Coded) -> Period:
    usable = ~are_placeholders(column) if column.ordered else True
    ranges = []
    for counts in column.counts[:, 1:]:
        held = (
            column.levels[(counts > 0) & usable]
            if (counts * usable).any()
            else column.levels[counts > 0]
        )
        ends = column.spell(held.min()), column.spell(held.max())
        ranges.append(tuple(int(each) if isinstance(each, float) else each for each in ends))
    return Period(column.name, *ranges)


def _delay(
    column: Coded, sides: tuple[Column, Column], anchors: tuple[Column, ...], *, is_period: bool
) -> Coded | None:
    """The days from the anchoring date to this one, if this one moves along with that."""
    days = [(own.values - anchor.values) / DAY for own, anchor in zip(sides, anchors, strict=True)]
    if not all(each.count() for each in days):
        return None
    delay = _derived(f"{column.name} (days after {anchors[0].field.name})", "number", days)
    dates_a, dates_b = Quantiles.of_sides(column)
    delays_a, _ = Quantiles.of_sides(delay)
    if is_period:
        tied = delays_a.width(0.25) * DAY < dates_a.width(0.25) / 2
        return delay if tied else None
    standard_error = np.sqrt((1 / dates_a.rows + 1 / dates_b.rows) / 12)
    moved = _separation(column) - 0.5
    return delay if moved > 2 * standard_error and _separation(delay) - 0.5 < moved / 2 else None


def _time_of_day(column: Coded, a: Column, b: Column) -> Coded | None:
    shortest = min(each.width(0.01) for each in Quantiles.of_sides(column))
    both_timed = a.field.spelling.clock and b.field.spelling.clock
    if not both_timed or shortest < _SHORTEST_FOR_TIME_OF_DAY or not (column.levels % DAY).any():
        return None
    moments = [a.values, b.values]
    # By the wall clock, which daylight saving does not move, if both are in the same zone.
    if a.offsets is not None and b.offsets is not None:
        apart = abs(np.nanmedian(a.offsets.to_numpy()) - np.nanmedian(b.offsets.to_numpy()))
        moments = [a.values + a.offsets, b.values + b.offsets] if apart <= HOUR else moments
    minutes = [each % DAY // 60 * 60 for each in moments]
    return _derived(f"{column.name} (time of day)", "time", minutes)


def _derived(name: str, kind: Kind, sides: list[pl.Series]) -> Coded:
    return Coded.of(*(Column(Field(name, kind), values) for values in sides))
