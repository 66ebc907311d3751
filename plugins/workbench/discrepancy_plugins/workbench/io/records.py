"""JSON lines, and JSON files that hold one list of records."""

import json
from dataclasses import replace
from typing import Any

import polars as pl

from .cells import Cells, check_size
from .frames import from_polars
from .options import Options
from .text import decode


def read_records(content: bytes, name: str, options: Options) -> Cells:
    """Each object is a row and each key a column. Nested keys are called `parent.key`."""
    text, notes = decode(content, name, options.encoding)
    try:
        frame = pl.read_ndjson(text.encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        # Polars refuses NaN, which Python writes, and a key whose values are of several types.
        frame = _as_frame(_parse(text, name), name)
    return replace(from_polars(frame, name), notes=tuple(notes), omits_empty_columns=True)


def _parse(text: str, name: str) -> list[Any]:
    is_list = text.lstrip().startswith("[")
    records = []
    for lines_before, piece in enumerate([text] if is_list else text.split("\n")):
        try:
            records += [json.loads(piece)] if piece.strip() else []
        except json.JSONDecodeError as error:
            raise ValueError(
                f"Line {lines_before + error.lineno} of {name} is not JSON ({error.msg}). Give "
                "one object a line, or one list of objects."
            ) from error
    return records[0] if is_list else records


def _as_frame(records: list[Any], name: str) -> pl.DataFrame:
    if not all(isinstance(record, dict) for record in records):
        raise ValueError(f"{name} is not a table. Give one object a line, or one list of objects.")
    rows = [_flattened(record) for record in records]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    check_size(name, len(rows), len(keys))
    return pl.DataFrame([_as_column(key, [row.get(key) for row in rows]) for key in keys])


def _flattened(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        elif value is not None or not prefix:
            flat[prefix + key] = value
    return flat


def _as_column(key: str, values: list[Any]) -> pl.Series:
    if all(isinstance(value, list | None) for value in values) and any(values):
        return pl.Series(key, [None if value is None else [0] for value in values], pl.List(int))
    if all(isinstance(value, float | None) for value in values):
        return pl.Series(key, values, pl.Float64)
    return pl.Series(key, [None if value is None else str(value) for value in values], pl.String)
