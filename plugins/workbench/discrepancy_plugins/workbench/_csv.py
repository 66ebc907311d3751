"""Finding the table in a delimited text file. Every cell stays text here."""

import csv
import io
import itertools
import re
from pathlib import Path

import charset_normalizer
import polars as pl

from ._layout import NUMBER, Row, check_size, find_header, trimmed, usual_width

_SEPARATORS = "\t;|,"  # a comma last: it also stands inside numbers
_NO_SEPARATOR = "\x1f"
_PREVIEW_ROWS = 200


def read_csv(path: Path) -> tuple[list[str], pl.DataFrame, str]:
    """The column names, the cells and the separator."""
    text = _text(path)
    previews = {each: _preview(text, each, path) for each in _SEPARATORS}
    separator = max(_SEPARATORS, key=lambda each: _agreement(previews[each]))
    if not _agreement(previews[separator]) or _is_one_column(previews[separator], separator):
        separator = _NO_SEPARATOR
    rows = _preview(text, separator, path)
    skipped, names = find_header(rows, path)
    check_size(str(path), text.count("\n") - skipped, len(names))
    width = max([len(names), *(len(cells) for line, cells in rows if line >= skipped)])
    try:
        cells = pl.read_csv(
            _without_footer((text + "\n").split("\n", skipped)[-1], separator).encode(),
            has_header=False,
            separator=separator,
            schema={str(place): pl.String for place in range(width)},
            missing_columns="insert",
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError as error:
        raise _uneven(text, separator, skipped, len(names), path) from error
    cells = trimmed(cells)
    if any(cells[:, extra].count() for extra in range(len(names), width)):
        raise _uneven(text, separator, skipped, len(names), path)
    return names, cells[:, : len(names)], separator


def _text(path: Path) -> str:
    encodings = ["utf_8", "utf_16", "cp1252"]
    found = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=10).best()
    text = "\0" if found is None else str(found)
    if "\0" in text:
        raise ValueError(f"{path} is not a text file. Save the table as CSV in UTF-8.")
    return io.StringIO(text, newline=None).read() if "\r" in text else text


def _rows(text: str, separator: str) -> "itertools.chain[Row]":
    reader = csv.reader((each[0] for each in re.finditer(".*\n|.+", text)), delimiter=separator)
    before = 0
    for cells in reader:
        if any(cell.strip() for cell in cells) and not cells[0].lower().startswith("sep="):
            yield before, cells
        before = reader.line_num


def _preview(text: str, separator: str, path: Path) -> list[Row]:
    try:
        return list(itertools.islice(_rows(text, separator), _PREVIEW_ROWS))
    except csv.Error as error:
        raise ValueError(f"{path} is not readable as CSV ({error}). Check its quotes.") from error


def _agreement(rows: list[Row]) -> int:
    """How many rows this separator cuts into the same number of cells."""
    width, count = usual_width(rows)
    return count if width > 1 else 0


def _is_one_column(rows: list[Row], separator: str) -> bool:
    """Whether the commas are those of one column of numbers under its name."""
    lines = [",".join(cells) for _, cells in rows[1:]]
    return separator == "," and len(rows[0][1]) == 1 and all(map(NUMBER.fullmatch, lines))


def _without_footer(body: str, separator: str) -> str:
    """Notes below the table are the last lines, with no separator in them."""
    end = body.find("\n", max(body.rfind(separator), body.rfind('"')))
    return body if end < 0 or separator == _NO_SEPARATOR else body[: end + 1]


def _uneven(text: str, separator: str, skipped: int, width: int, path: Path) -> ValueError:
    try:
        for line, cells in _rows(text, separator):
            if line >= skipped and len(cells) > width:
                return ValueError(
                    f"Line {line + 1} of {path} has {len(cells)} cells, but the header has "
                    f"{width}. Put quotes around cells that hold the separator."
                )
    except csv.Error:
        pass
    return ValueError(f"{path} has a quote that is never closed, or one inside a cell. Double it.")
