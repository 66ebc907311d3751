"""A table as a file, in the format that its name asks for."""

from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from discrepancy_core import extend

_FORMULA = r"^([=+\-@\t\r])"
_MOST_SHEET_ROWS = 1_048_575


def write_table(frame: pl.DataFrame, path: Path) -> None:
    with extend.atomic_write(path) as file:
        match path.suffix.lower():
            case ".parquet" | ".pq":
                frame.write_parquet(file)
            case ".xlsx":
                _write_workbook(frame, file)
            case ".npy":
                if not all(each.is_numeric() for each in frame.dtypes):
                    raise ValueError("An npy file holds only numbers. Write .csv or .parquet.")
                np.save(file, frame.to_numpy())
            case suffix:
                # A leading apostrophe keeps a spreadsheet from running text as a formula.
                frame = frame.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1"))
                frame.columns = pl.Series(frame.columns).str.replace(_FORMULA, "'$1").to_list()
                frame.write_csv(file, separator="\t" if suffix == ".tsv" else ",")


def _write_workbook(frame: pl.DataFrame, file: IO[bytes]) -> None:
    import xlsxwriter

    if len(frame) > _MOST_SHEET_ROWS:
        raise ValueError(f"A sheet holds {_MOST_SHEET_ROWS:,} rows. Write .csv or .parquet.")
    dates = "yyyy-mm-dd hh:mm:ss" if pl.Datetime in frame.dtypes else "yyyy-mm-dd"
    with xlsxwriter.Workbook(file, {"default_date_format": dates, "constant_memory": True}) as book:
        sheet = book.add_worksheet()
        # Left to itself, it would write text that looks like a formula or a link as one.
        sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
        sheet.write_row(0, 0, frame.columns)
        for place, row in enumerate(frame.iter_rows(), 1):
            sheet.write_row(place, 0, row)
