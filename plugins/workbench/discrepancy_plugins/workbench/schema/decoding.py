"""From a field's values back to a column as its table had it."""

import polars as pl

from .dates import as_timestamps, offset_seconds
from .fields import Field


def typed(field: Field, values: pl.Series) -> pl.Series:
    """The values in the type that a data frame has for them.

    A timestamp with a fixed offset stays text, since no such type keeps the offset.
    """
    spelling = field.spelling
    match field.kind:
        case "date" if spelling.offset is not None:
            return spelled(field, values)
        case "date":
            moments = as_timestamps(values)
            if spelling.zone is not None:
                return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(spelling.zone)
            return moments if spelling.clock else moments.dt.date()
        case "time":
            return as_timestamps(values).dt.time()
        case "boolean":
            return values.cast(pl.Boolean)
    if spelling.integer:
        for whole_type in (pl.Int64, pl.UInt64):
            whole = values.cast(whole_type, strict=False)
            if whole.count() == values.count():
                return whole
    return values


def spelled(field: Field, values: pl.Series) -> pl.Series:
    """The values for a text file: dates, times and booleans as the table wrote them."""
    spelling = field.spelling
    if spelling.pattern is not None:
        offset = spelling.offset or ""
        local = as_timestamps(values + offset_seconds(offset))
        return local.dt.strftime(spelling.pattern) + offset
    if spelling.words is not None:
        return pl.Series(spelling.words).gather(values.cast(pl.UInt32))
    return typed(field, values)
