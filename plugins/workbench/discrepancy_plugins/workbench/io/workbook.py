"""One sheet of an xlsx workbook."""

import io
import zipfile
import zlib
from dataclasses import dataclass
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree

import polars as pl

from .cells import Cells, check_size
from .grid import cells_of_grid, frame_of_rows
from .header import PREVIEW_ROWS, Row, find_header
from .options import Options

_MOST_UNPACKED_BYTES = 1 << 30
# A sheet is loaded as one rectangle, at about 40 bytes for each cell, filled or not.
_MOST_SPARSE_CELLS = 1_000_000
_LEAST_FILLED_SHARE = 0.02
_FILLED_CELL = r"<(?:\w+:)?c(?: [^>]*[^/>])?><(?:\w+:)?(?:v|is|f)[ >]"


@dataclass(frozen=True)
class _Sheet:
    name: str
    part: str  # its XML file in the archive
    hidden: bool


def read_workbook(content: bytes, name: str, options: Options) -> Cells:
    """The sheet that `options` names, or the only visible one that holds data."""
    # Imported late: most tables are no workbooks.
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(each.file_size for each in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise ValueError(f"{name} unpacks to over 1 GiB. Save the table as CSV or Parquet.")
            sheet = _choose_sheet(archive, name, options.sheet)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            loaded = book.get_sheet_by_name(sheet, load_merged_cells=False)
            check_size(name, loaded.height, loaded.width)
            rows = [list(map(_as_text, row)) for row in loaded.iter_rows(preserve_errors=True)]
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        KeyError,
        ElementTree.ParseError,
    ) as error:
        raise ValueError(
            f"{name} is not a readable workbook. Save it again as xlsx, unlocked."
        ) from error
    filled = (Row(place, place + 1, cells) for place, cells in enumerate(rows) if any(cells))
    preview = [row for row, _ in zip(filled, range(PREVIEW_ROWS), strict=False)]
    header = find_header(preview, name, options.header)
    return cells_of_grid(frame_of_rows(rows[header.first_data_line :], len(header.names)), header)


def _choose_sheet(archive: zipfile.ZipFile, name: str, wanted: str | None) -> str:
    filled = {sheet: _filled_cells(archive.read(sheet.part)) for sheet in _sheets(archive)}
    with_data = [sheet for sheet, cells in filled.items() if len(cells)]
    if wanted is None:
        chosen = [sheet for sheet in with_data if not sheet.hidden]
    else:
        chosen = [sheet for sheet in with_data if sheet.name.casefold() == wanted.casefold()]
    if len(chosen) != 1:
        names = ", ".join(sheet.name for sheet in with_data) or "none"
        raise ValueError(
            f"The sheets of {name} that hold data are: {names}. Name one with --sheet."
        )
    _refuse_stray_cells(filled[chosen[0]], name)
    return chosen[0].name


def _sheets(archive: zipfile.ZipFile) -> list[_Sheet]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    sheets = []
    for entry in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link = next(value for key, value in entry.attrib.items() if key.endswith("}id"))
        part = str(PurePosixPath("/xl", targets[link])).lstrip("/")
        sheets.append(_Sheet(entry.attrib["name"], part, "idden" in entry.get("state", "")))
    return sheets


def _filled_cells(sheet_xml: bytes) -> pl.Series:
    """The references, such as `B7`, of the cells that hold something."""
    tags = pl.Series([sheet_xml.decode(errors="replace")]).str.extract_all(_FILLED_CELL)[0]
    return tags.str.extract(r' r="([A-Z]+\d+)"')


def _refuse_stray_cells(references: pl.Series, name: str) -> None:
    """One cell far from the table would make its rectangle take gigabytes."""
    references = references.drop_nulls()
    if references.is_empty():
        return
    rows = references.str.extract(r"(\d+)").cast(pl.Int64).to_numpy()
    letters = references.str.extract("([A-Z]+)").unique()
    columns = {_column_number(each): each for each in letters}
    area = int(rows.max() - rows.min() + 1) * (max(columns) - min(columns) + 1)
    if area > _MOST_SPARSE_CELLS and len(references) < _LEAST_FILLED_SHARE * area:
        raise ValueError(
            f"{name} has only {len(references):,} filled cells, but they reach out to column "
            f"{columns[max(columns)]} and row {rows.max():,}. Clear the stray cells outside the "
            "table, or save it as CSV."
        )


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**n for n, letter in enumerate(letters[::-1]))


def _as_text(cell: Any) -> str:
    """A cell as a delimited file would hold it. No decimal mark can misread its numbers."""
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.17e}"
    # An error such as #DIV/0! has a value to show.
    return str(getattr(cell, "value", cell)).strip()
