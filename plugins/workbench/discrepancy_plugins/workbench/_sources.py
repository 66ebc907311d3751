"""Files and data frames as named columns of cells."""

import os
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ._csv import read_csv
from ._layout import MOST_BYTES, check_size, find_header, trimmed

_MOST_SHEET_BYTES = 1 << 30


class Cells(NamedTuple):
    names: list[str]
    columns: list[pl.Series]
    separator: str = ","


def read_cells(source: Any, name: str, sheet: str | None) -> Cells:
    if isinstance(source, str | os.PathLike):
        return _from_file(Path(source), sheet)
    if isinstance(source, np.ndarray):
        return _from_array(source, name)
    if not hasattr(source, "columns"):
        raise TypeError(f"{name} must be a path or a data frame, not {type(source).__name__}.")
    source = source.collect() if isinstance(source, pl.LazyFrame) else source
    check_size(name, *source.shape)
    if isinstance(source, pl.DataFrame):
        return Cells(source.columns, source.get_columns())
    return Cells(list(map(str, source.columns)), [_from_pandas(each) for _, each in source.items()])


def _from_file(path: Path, sheet: str | None) -> Cells:
    if not path.is_file():
        raise FileNotFoundError(f"There is no file at {path}.")
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is over the limit of 2 GiB. Give a random sample of its rows.")
    match path.suffix.lower():
        case ".parquet" | ".pq":
            return _from_parquet(path)
        case ".xlsx" | ".xlsm":
            return _from_workbook(path, sheet)
        case ".npy":
            try:
                array = np.lib.format.open_memmap(path, mode="r")
            except ValueError as error:
                raise ValueError(f"{path} is not a NumPy array of numbers: {error}") from error
            return _from_array(array, str(path))
    names, frame, separator = read_csv(path)
    return Cells(names, frame.get_columns(), separator)


def _from_array(array: np.ndarray, name: str) -> Cells:
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise ValueError(f"{name} must hold real numbers, a row an example, not {array.dtype}.")
    check_size(name, len(array), array[0].size)
    columns = np.ascontiguousarray(array.reshape(len(array), -1).T, np.float64)
    return Cells([f"column {n + 1}" for n in range(len(columns))], list(map(pl.Series, columns)))


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind in "iuf":
        return pl.Series(column.to_numpy(float, na_value=float("nan")), nan_to_null=True)
    # Through text, because Polars needs pyarrow for anything else of pandas'.
    codes, distinct = column.factorize()
    return pl.Series([*distinct.astype("string"), None], dtype=pl.String).gather(codes)


def _from_parquet(path: Path) -> Cells:
    try:
        table = pl.scan_parquet(path, glob=False).select(pl.exclude(r"^__index_level_\d+__$"))
        check_size(str(path), table.select(pl.len()).collect().item(), len(table.collect_schema()))
        frame = table.collect()
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{path} is not a whole Parquet file. Export it again.") from error
    return Cells(frame.columns, frame.get_columns())


def _from_workbook(path: Path, sheet: str | None) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > _MOST_SHEET_BYTES:
                raise ValueError(f"{path} unpacks to over 1 GiB. Save the table as CSV or Parquet.")
        with CalamineWorkbook.from_path(path) as book:
            filled = {
                n: s
                for n in book.sheet_names
                if (s := book.get_sheet_by_name(n, load_merged_cells=False)).height
            }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is not a readable workbook. Save it again, unlocked.") from error
    wanted = [n for n in filled if sheet is None or n.casefold() == sheet.casefold()]
    if len(wanted) != 1:
        raise ValueError(
            f"The sheets of {path} that hold data are: {', '.join(filled) or 'none'}. Name one "
            "with --sheet."
        )
    rows = [list(map(_text, row)) for row in filled[wanted[0]].iter_rows()]
    start, names = find_header([each for each in enumerate(rows[:400]) if any(each[1])], path)
    check_size(str(path), len(rows), len(names))
    frame = pl.DataFrame(
        rows[start:], [(str(n), pl.String) for n in range(len(names))], orient="row"
    )
    return Cells(names, trimmed(frame).get_columns())


def _text(cell: Any) -> str:
    """A number in a form that no decimal mark can misread."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.17e}"
    return str(cell).strip()
