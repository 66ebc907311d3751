"""Dates as seconds since 1970, and times of day as seconds since midnight."""

import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import get_args

import numpy as np
import polars as pl

from ..io.options import DateOrder
from .fields import DAY, HOUR, YEAR, Reading, Spelling, where
from .patterns import date_pattern, time_pattern

_OFFSET = r" ?(?:Z|UTC|GMT)| ?(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?"
_WITH_OFFSET = rf"(?:\d:\d\d|T\d{{4}})[\d:.]*(?: ?[AaPp][Mm])?({_OFFSET})$"
_EMBELLISHMENTS = {
    r"^\[(.*)\]$": "$1",  # as in a web server's log
    r" \([\w ]+\)$": "",  # a zone's name after its offset
    r"(\d)(?:st|nd|rd|th)\b": "$1",
    r"(:\d\d),(\d)": "$1.$2",
    r"\b(Sep)t\b": "$1",
}
_CELLS_SAMPLED = 100
_MOST_PATTERNS = 12
_LAST_SECOND = 253_402_300_799  # of the year 9999
_FIRST_SECOND = -62_135_596_800  # of the year 1
_BIRTH = re.compile(r"birth|\bdob\b|born|geb|naiss", re.IGNORECASE)
_DEADLINE = re.compile(r"expir|matur|\bdue\b|\bend\b|until", re.IGNORECASE)


def read_dates(cells: pl.Series, name: str) -> dict[str, Reading]:
    """Distinct cells of the column `name`, under each order of day, month and year."""
    for embellishment, plain in _EMBELLISHMENTS.items():
        if _sampled(cells).str.contains(embellishment).any():
            cells = cells.str.replace(embellishment, plain)
    cells, written_offsets = _split_offsets(cells)
    readings: dict[str, Reading] = {}
    parsed: dict[str, pl.Series] = {}
    for order in get_args(DateOrder):
        reading = _read(cells, partial(date_pattern, order=order), parsed)
        if "%y" in (reading.spelling.pattern or ""):
            reading = _in_fitting_century(reading, name)
        readings[order] = _in_utc(reading, written_offsets)
    if _is_far_fetched(readings["year-first"], readings["day-first"], readings["month-first"]):
        del readings["year-first"]
    return readings


def read_times(cells: pl.Series) -> dict[str, Reading]:
    """Distinct cells as times of day."""

    def on_first_day(cell: str) -> str | None:
        pattern = time_pattern(cell.partition(" ")[2])
        return pattern and f"%F {pattern}"

    reading = _read("1970-01-01 " + cells, on_first_day, {})
    pattern = (reading.spelling.pattern or "").removeprefix("%F ")
    return {"": Reading(reading.values, Spelling(pattern))}


def read_typed(cells: pl.Series) -> Reading:
    """A Polars column of dates, timestamps or times."""
    if cells.dtype == pl.Time:
        return Reading(cells.cast(pl.Int64) / 1e9)
    zone = getattr(cells.dtype, "time_zone", None)
    values = cells.dt.epoch("us") / 1e6
    offsets = None
    if zone is not None:
        offsets = (cells.dt.base_utc_offset() + cells.dt.dst_offset()).dt.total_seconds()
    return Reading(values, Spelling(zone=zone, clock=cells.dtype != pl.Date), offsets)


def as_moment(seconds: float) -> datetime:
    """To the nearest second that a calendar can show."""
    return datetime(1970, 1, 1) + timedelta(
        seconds=min(max(round(seconds), _FIRST_SECOND), _LAST_SECOND)
    )


def as_timestamps(seconds: pl.Series) -> pl.Series:
    """To the microsecond. A float cannot tell the last one of 9999 from the year after."""
    last = _LAST_SECOND * 10**6 + 999_999
    return (seconds * 1e6).round().cast(pl.Int64).clip(upper_bound=last).cast(pl.Datetime("us"))


def offset_seconds(written: str) -> int:
    """An offset from UTC as written, such as `Z` or `-0330`, in seconds."""
    found = re.search(r"([-+])(\d\d):?(\d\d)?", written)
    if found is None:
        return 0
    seconds = int(found[2]) * HOUR + int(found[3] or 0) * 60
    return -seconds if found[1] == "-" else seconds


def _sampled(cells: pl.Series) -> pl.Series:
    return cells.gather_every(len(cells) // _CELLS_SAMPLED + 1)


def _split_offsets(cells: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    if not cells.str.contains(_WITH_OFFSET).any():
        return cells, None
    written = cells.str.extract(_WITH_OFFSET)
    return pl.select(pl.lit(cells).str.strip_suffix(written.fill_null(""))).to_series(), written


def _read(
    cells: pl.Series, pattern_of: Callable[[str], str | None], parsed: dict[str, pl.Series]
) -> Reading:
    """Take the pattern from some cells, apply it to all, and go on with those that are left.

    `parsed` remembers what each pattern gave, since most orders of day and month share them.
    """
    values = cells.clear(len(cells)).cast(pl.Float64)
    written: list[str] = []
    tried: set[str] = set()
    while len(tried) < _MOST_PATTERNS:
        found = list(filter(None, map(pattern_of, _sampled(cells.filter(values.is_null())))))
        untried = Counter(each for each in map(_lenient, found) if each not in tried)
        if not untried:
            break
        [(pattern, _)] = untried.most_common(1)
        tried.add(pattern)
        written = written or [each for each in found if _lenient(each) == pattern]
        if pattern not in parsed:
            parsed[pattern] = _seconds(cells, pattern)
        values = values.fill_null(parsed[pattern])
    # Only some cells show that numbers go unpadded, or that months are written in full.
    pattern = max(written, key=lambda each: (len(each), "%B" in each, "%e" in each), default=None)
    return Reading(values, Spelling(pattern, clock=any("%M" in each for each in tried)))


def _lenient(pattern: str) -> str:
    """The pattern that reads what `pattern` writes, and its padded or abbreviated forms too."""
    pattern = re.sub(r"%S(%\.\d?f)?", "%S%.f", pattern)
    for exact, lenient in {"%-": "%", "%e": "%d", "%b": "%B", "%a": "%A", "%P": "%p"}.items():
        pattern = pattern.replace(exact, lenient)
    return pattern


def _seconds(cells: pl.Series, pattern: str) -> pl.Series:
    moments = cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    seconds = moments.dt.epoch("us") / 1e6
    # %Y would read a year of two digits as one in the first century.
    return where(cells.str.contains(r"\d{4}"), seconds) if "%Y" in pattern else seconds


def _in_utc(reading: Reading, written_offsets: pl.Series | None) -> Reading:
    if written_offsets is None:
        return reading
    distinct = written_offsets.drop_nulls().unique().to_list()
    offsets = written_offsets.replace_strict(
        distinct, list(map(offset_seconds, distinct)), default=0, return_dtype=pl.Int64
    )
    commonest = written_offsets.drop_nulls().mode().sort()[0]
    spelling = replace(reading.spelling, offset=commonest)
    return replace(reading, values=reading.values - offsets, spelling=spelling, offsets=offsets)


def _in_fitting_century(reading: Reading, name: str) -> Reading:
    """Years of two digits end at a horizon: today for births, and otherwise some years on.

    Dates that go on without a break past the usual horizon come from a hundred years ago, as
    birth dates under another name do.
    """
    if not reading.values.count():
        return reading
    moments = as_timestamps(reading.values)
    # Polars reads 69 to 99 as last century. Start from this one throughout.
    last_century = moments.dt.year() < 2000
    moments = moments.dt.offset_by("100y").zip_with(last_century, moments)
    years_ahead = (moments.dt.epoch("s") - time.time()) / YEAR
    words = name.replace("_", " ")
    if _DEADLINE.search(words):
        horizon = 50
    elif _BIRTH.search(words) or years_ahead.is_between(10, 25).any():
        horizon = 0
    else:
        horizon = 10
    moments = moments.dt.offset_by("-100y").zip_with(years_ahead > horizon, moments)
    years = moments.dt.year()
    note = f"read years of two digits as {years.min()} to {years.max()}"
    return replace(reading, values=moments.dt.epoch("us") / 1e6, note=note)


def _is_far_fetched(year_first: Reading, *others: Reading) -> bool:
    """Any `14/03/26` could be in 2014. That counts only if it brings the dates far closer."""

    def span(reading: Reading) -> float:
        return float(np.ptp(reading.values.drop_nulls().to_numpy())) + DAY

    count = year_first.values.count()
    rivals = [each for each in others if each.values.count() >= count]
    return count == 0 or any(span(each) < 3 * span(year_first) for each in rivals)
