"""The values that a sample is conditioned on, read as their columns' own."""

import datetime as dt
import difflib
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from ..io.options import name_key
from ..schema.dates import offset_seconds
from ..schema.decoding import spelled
from ..schema.drafts import Draft
from ..schema.fields import HOUR, ORDERED, Field, category_keys
from ..schema.notes import listed
from ..schema.tables import check_named
from .scores import Scorer

Conditions = Mapping[int, float | str | None]
"""By a column's place: a number, one of its marginal's labels, or `None` for an empty cell."""


def read_conditions(given: Mapping[str, Any], columns: Sequence[Scorer]) -> Conditions:
    """Check `given`, whose values may be typed or written as text.

    Raises:
        ValueError: There is no such column, or the model never gives it such a value.
    """
    if not isinstance(given, Mapping):
        raise TypeError(f"given maps columns to values, such as {{'age': 40}}, not {given!r:.80}.")
    names = [column.field.name for column in columns]
    check_named(given, names)
    places = {name_key(name): place for place, name in enumerate(names)}
    conditions = {}
    for name, value in given.items():
        place = places[name_key(name)]
        if place in conditions:
            raise ValueError(f"Column {names[place]!r} is given twice. Give it one value.")
        conditions[place] = _read(value, columns[place])
    return conditions


def _read(value: Any, column: Scorer) -> float | str | None:
    field, marginal = column.field, column.marginal
    if not column.width:
        raise ValueError(
            f"The model did not learn column {field.name!r}, so it cannot be given. To learn it, "
            "fit again and name it in --keep."
        )
    if isinstance(value, list | tuple | set | dict | range | slice) or np.ndim(value):
        raise TypeError(f"Give column {field.name!r} one value, not a {type(value).__name__}.")
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.char}8[us]")
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or str(value).strip() in ("", "<NA>") or value != value:
        if not marginal.missing:
            raise ValueError(f"Column {field.name!r} is never empty. Give one of its values.")
        return None
    if field.kind not in ORDERED:
        return _label(value, column)
    number = _number(value, field)
    if number is None or not math.isfinite(number):
        example = spelled(field, marginal.at(np.array([0.5])))[0]
        raise ValueError(
            f"{value!r} is no {field.kind}. Give column {field.name!r} one like {example}."
        )
    return number


def _label(value: Any, column: Scorer) -> float | str:
    field, labels = column.field, column.marginal.levels
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    if field.kind == "boolean":
        truth = _as_kind(text, field)
        if truth is not None and truth in labels:
            return truth
        known = [str(bool(each)) for each in labels]
    else:
        known = [str(each) for each in labels]
        matches = category_keys(pl.Series(known)) == category_keys(pl.Series([text]))[0]
        if matches.any():
            return known[matches.arg_true()[0]]
    near = difflib.get_close_matches(text, known, 3) or known
    raise ValueError(
        f"The model has no value {value!r} in column {field.name!r}. Give one such as "
        f"{listed([repr(each) for each in near])}. A rare value is stored only with --keep."
    )


def _number(value: Any, field: Field) -> float | None:
    """As `schema.fields.Column` holds it: dates and times in seconds."""
    match field.kind, value:
        case "date", dt.datetime():
            return _seconds(value, field)
        case "date", dt.date():
            return _seconds(dt.datetime.combine(value, dt.time()), field)
        case "date", _:
            moment = _moment(str(value).strip(), field)
            return None if moment is None else _seconds(moment, field)
        case "time", dt.time():
            return value.hour * HOUR + value.minute * 60 + value.second + value.microsecond / 1e6
        case "number", dt.timedelta():
            return value.total_seconds()
        case "number", _:
            with suppress(ValueError, TypeError, OverflowError):
                return float(value)
    return _as_kind(str(value), field)


def _as_kind(text: str, field: Field) -> float | None:
    """The text, read as a cell of the column would be."""
    return Draft(field.name, pl.Series([text]), "category", {}).read_as(field.kind).values[0]


def _moment(text: str, field: Field) -> dt.datetime | None:
    """In the column's own spelling, which settles the order of day and month, or in ISO 8601."""
    if (pattern := field.spelling.pattern) is not None:
        bare = pl.Series([text.removesuffix(field.spelling.offset or "")])
        with suppress(pl.exceptions.PolarsError):
            return bare.str.to_datetime(pattern, time_unit="us")[0]
    with suppress(ValueError):
        return dt.datetime.fromisoformat(text)
    return None


def _seconds(moment: dt.datetime, field: Field) -> float:
    """A moment with no zone of its own is taken to be in the column's."""
    if moment.tzinfo is None:
        offset = dt.timezone(dt.timedelta(seconds=offset_seconds(field.spelling.offset or "")))
        zone = field.spelling.zone
        moment = moment.replace(tzinfo=offset if zone is None else ZoneInfo(zone))
    return moment.timestamp()
