"""A table as a file, in the format that its name asks for."""

import gzip
from collections.abc import Collection
from contextlib import nullcontext
from pathlib import Path
from typing import IO, cast

import numpy as np
import polars as pl

from discrepancy_core import extend

from .formats import FORMATS, Format, format_suffix

TEXT_FORMATS = ("csv", "tsv", "json", "jsonl")
_FORMULA = r"^([=+\-@\t\r])"
_MOST_SHEET_ROWS = 1_048_575
_LONGEST_SHEET_CELL = 32_767
# A spreadsheet keeps 15 digits, and has no date before 1900.
_LARGEST_SHEET_INTEGER = 10**15
_FIRST_SHEET_YEAR = 1900


def format_to_write(path: Path) -> Format:
    """The format that a name asks for. With no suffix, or `.txt`, that is CSV."""
    suffix = format_suffix(path)
    if suffix not in (*FORMATS, "", ".txt"):
        raise ValueError(
            f"{path} asks for the format {suffix}, which cannot be written. End the name in one "
            f"of {', '.join(FORMATS)}."
        )
    return FORMATS.get(suffix, "csv")


def write_table(frame: pl.DataFrame, path: Path, verbatim: Collection[str] = ()) -> None:
    """Write all of `frame` or nothing, compressed if the name ends in `.gz`.

    Args:
        frame: The table.
        path: Its file.
        verbatim: Columns of text that the program spelled itself, which hold no formula.
    """
    chosen = format_to_write(path)
    with extend.atomic_write(path) as raw:
        packed = path.suffix.lower() == ".gz"
        with gzip.GzipFile("", "wb", 6, raw, mtime=0) if packed else nullcontext(raw) as opened:
            file = cast(IO[bytes], opened)
            match chosen:
                case "csv" | "tsv":
                    separator = "\t" if chosen == "tsv" else ","
                    _without_formulas(frame, verbatim).write_csv(file, separator=separator)
                case "json":
                    file.write(frame.write_json().encode())
                case "jsonl":
                    frame.write_ndjson(file)
                case "parquet":
                    frame.write_parquet(file)
                case "arrow":
                    frame.write_ipc(file)
                case "workbook":
                    _write_workbook(frame, file)
                case "npy":
                    _write_array(frame, file)


def _without_formulas(frame: pl.DataFrame, verbatim: Collection[str]) -> pl.DataFrame:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    columns = [
        column.str.replace(_FORMULA, "'$1")
        if column.dtype == pl.String and column.name not in verbatim
        else column
        for column in frame
    ]
    names = pl.Series(frame.columns).str.replace(_FORMULA, "'$1")
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _write_array(frame: pl.DataFrame, file: IO[bytes]) -> None:
    for column in frame:
        if not column.dtype.is_numeric():
            raise ValueError(
                f"An npy file holds only numbers, unlike column {column.name!r}. Write .csv or "
                ".parquet."
            )
    np.save(file, frame.to_numpy())


def _write_workbook(frame: pl.DataFrame, file: IO[bytes]) -> None:
    # Imported late: most tables are no workbooks.
    import xlsxwriter

    if len(frame) > _MOST_SHEET_ROWS:
        raise ValueError(f"A sheet holds {_MOST_SHEET_ROWS:,} rows. Write .csv or .parquet.")
    frame = pl.DataFrame([_as_sheet_column(column) for column in frame])
    spellings = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        styles = {kind: book.add_format({"num_format": each}) for kind, each in spellings.items()}
        column_styles = [styles.get(dtype.base_type()) for dtype in frame.dtypes]
        sheet = book.add_worksheet()
        # Left to itself, it would write text that looks like a formula or a link as one.
        sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
        sheet.write_row(0, 0, frame.columns)
        for line, row in enumerate(frame.iter_rows(), 1):
            for place, (cell, style) in enumerate(zip(row, column_styles, strict=True)):
                sheet.write(line, place, cell, style)


def _as_sheet_column(column: pl.Series) -> pl.Series:
    """What a sheet's own types would round or shift goes as text."""
    if column.dtype.is_integer() and (column.abs() >= _LARGEST_SHEET_INTEGER).any():
        column = column.cast(pl.String)
    elif column.dtype in (pl.Date, pl.Datetime):
        zoned = getattr(column.dtype, "time_zone", None) is not None
        if zoned or (column.dt.year() < _FIRST_SHEET_YEAR).any():
            column = column.cast(pl.String)
    too_long = column.dtype == pl.String and (column.str.len_chars() > _LONGEST_SHEET_CELL).any()
    if too_long or len(column.name) > _LONGEST_SHEET_CELL:
        raise ValueError(
            f"Column {column.name!r:.80} holds text longer than the {_LONGEST_SHEET_CELL:,} "
            "characters that fit a workbook's cell. Write .csv or .parquet."
        )
    return column
