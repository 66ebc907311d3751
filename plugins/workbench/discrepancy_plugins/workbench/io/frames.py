"""Data frames and arrays as cells, with every value exact."""

import re
from typing import Any

import numpy as np
import polars as pl
from jaxtyping import Shaped

from .cells import Cells, check_size, numbered_name

# What pandas calls a column that had no name, in a Parquet file and after reading a CSV file.
_NO_NAME = re.compile(r"__index_level_\d+__|Unnamed: \d+")


def from_polars(frame: pl.DataFrame, name: str) -> Cells:
    """The fields of a struct become columns called `parent.field`."""
    while structs := [each for each, kind in frame.schema.items() if kind == pl.Struct]:
        frame = frame.unnest(structs, separator=".")
    check_size(name, *frame.shape)
    # pandas saves its index last, and a header shows it first.
    columns = sorted(frame, key=lambda each: not each.name.startswith("__index_level_"))
    return Cells([_header_name(each.name) for each in columns], columns)


def from_pandas(frame: Any, name: str) -> Cells:
    """A pandas frame, without its index. This does not need pyarrow, as Polars' own way does."""
    check_size(name, *frame.shape)
    names = [_header_name(str(each)) for each in frame.columns]
    return Cells(names, [_from_pandas_column(column) for _, column in frame.items()])


def from_array(array: Shaped[np.ndarray, "rows ..."], name: str) -> Cells:
    """A row an example. The columns are called `column 1` onwards."""
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise ValueError(f"{name} must hold real numbers, a row an example, not {array.dtype}.")
    check_size(name, len(array), array[0].size)
    wide_type = {"f": np.float64, "u": np.uint64}.get(array.dtype.kind, np.int64)
    columns = np.ascontiguousarray(array.reshape(len(array), -1).T, wide_type)
    names = [numbered_name(place) for place in range(len(columns))]
    return Cells(names, [pl.Series(each) for each in columns])


def _header_name(name: str) -> str:
    return "" if _NO_NAME.fullmatch(name) else name


def _from_pandas_column(column: Any) -> pl.Series:
    if str(column.dtype).startswith("period"):
        column = column.dt.to_timestamp()
    match column.dtype.kind:
        case "m":
            return _from_pandas_column(column.dt.total_seconds())
        case "M":
            return _from_pandas_timestamps(column)
        case "f":
            return pl.Series(column.to_numpy(float, na_value=np.nan))
        case "i" | "u" | "b" as kind:
            exact_type = {"i": np.int64, "u": np.uint64, "b": np.bool_}[kind]
            values = pl.Series(column.to_numpy(exact_type, na_value=0))
            return values.scatter(np.flatnonzero(column.isna()), None)
    try:
        codes, distinct = column.factorize()
    except (TypeError, NotImplementedError):
        # Lists, dictionaries and arrays cannot be hashed. Only which cells are filled is kept.
        return pl.Series([None if empty else [0] for empty in column.isna()], dtype=pl.List(int))
    return pl.Series([*map(str, distinct), None], dtype=pl.String).gather(codes)


def _from_pandas_timestamps(column: Any) -> pl.Series:
    column = column.astype("datetime64[us]") if "date32" in str(column.dtype) else column
    zone = column.dt.tz
    if zone is None:
        return pl.Series(column.to_numpy("datetime64[us]", na_value=np.datetime64("NaT")))
    if "/" not in str(zone) and str(zone) != "UTC":
        # Polars has named zones only, so a fixed offset goes as text.
        return _from_pandas_column(column.astype("string"))
    in_utc = _from_pandas_timestamps(column.dt.tz_convert(None))
    return in_utc.dt.replace_time_zone("UTC").dt.convert_time_zone(str(zone))
