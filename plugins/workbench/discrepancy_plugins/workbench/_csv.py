"""Finding the table in a delimited text file. Every cell stays text here."""

import csv
import io
import itertools
import re
from collections import Counter
from pathlib import Path

import charset_normalizer
import polars as pl

MOST_BYTES, MOST_COLUMNS = 2 << 30, 2000
_SEPARATORS = "\t;|,"  # a comma last: it also stands inside numbers
_NO_SEPARATOR = "\x1f"
_PREVIEW_ROWS = 200
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt", re.IGNORECASE)
_NUMBER = re.compile(r"\s*[-+]?\d*([.,]?)\d+([eE][-+]?\d+)?\s*")

Row = tuple[int, list[str]]  # the lines before it, and its cells


def read_csv(path: Path) -> tuple[list[str], pl.DataFrame, str]:
    """The column names, the cells and the separator."""
    text = _text(path)
    previews = {each: _preview(text, each, path) for each in _SEPARATORS}
    separator = max(_SEPARATORS, key=lambda each: _agreement(previews[each]))
    if not _agreement(previews[separator]) or _is_one_column(previews[separator], separator):
        separator = _NO_SEPARATOR
    rows = _preview(text, separator, path)
    if not rows:
        raise ValueError(f"{path} is empty. Give a file with a header and rows.")
    skipped, names = _header(rows)
    if len(names) > MOST_COLUMNS:
        raise ValueError(f"{path} has {len(names):,} columns; the limit is {MOST_COLUMNS:,}.")
    has_header = _names_columns(names, path)
    width = max(len(cells) for line, cells in rows if line >= skipped)
    names = names if has_header else [f"column {place + 1}" for place in range(len(names))]
    try:
        cells = pl.read_csv(
            _without_footer(text.split("\n", skipped)[-1], separator).encode(),
            has_header=False,
            separator=separator,
            schema={str(place): pl.String for place in range(width)},
            missing_columns="insert",
        ).slice(has_header)
    except pl.exceptions.PolarsError as error:
        raise _uneven(text, separator, skipped, len(names), path) from error
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    if any(cells[:, extra].count() for extra in range(len(names), width)):
        raise _uneven(text, separator, skipped, len(names), path)
    cells = cells[:, : len(names)].filter(pl.any_horizontal(pl.all().is_not_null()))
    return names, cells[:-1] if _ends_in_total(cells) else cells, separator


def _text(path: Path) -> str:
    if not path.is_file():
        raise FileNotFoundError(f"There is no file at {path}.")
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is over the limit of 2 GiB. Give a random sample of its rows.")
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


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    return max(
        Counter(len(cells) for _, cells in rows).items(), key=lambda w: w[::-1], default=(0, 0)
    )


def _agreement(rows: list[Row]) -> int:
    """How many rows this separator cuts into the same number of cells."""
    width, count = _usual_width(rows)
    return count if width > 1 else 0


def _is_one_column(rows: list[Row], separator: str) -> bool:
    """Whether the commas are those of one column of numbers under its name."""
    lines = [",".join(cells) for _, cells in rows[1:]]
    return separator == "," and len(rows[0][1]) == 1 and all(map(_NUMBER.fullmatch, lines))


def _header(rows: list[Row]) -> Row:
    """The first row that names most of the columns in use; titles and notes come before it."""
    used = {place for _, cells in rows for place, cell in enumerate(cells) if cell.strip()}
    width = min(_usual_width(rows)[0], len(used))
    for (line, cells), (after, _) in itertools.pairwise(rows):
        # A saved index has no name, and at times no cell either.
        named = sum(bool(cell.strip()) for cell in cells) + (not cells[0].strip())
        wide = len(cells) >= (width - 1 if width > 3 else width)
        # Above a single column, only the gap below it marks a title.
        if wide and 2 * named > width and (width > 1 or after == line + 1):
            return line, cells
    return rows[0]


def _names_columns(cells: list[str], path: Path) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    numbers = [_NUMBER.fullmatch(cell) for cell in filled]
    if not all(numbers) or filled == [str(place) for place in range(len(filled))]:
        return True
    if any(each[1] or each[2] for each in numbers if each):
        return False
    raise ValueError(
        f"The first row of {path} holds only whole numbers, so it could be names or data. Give "
        "the file a header with a word in it."
    )


def _without_footer(body: str, separator: str) -> str:
    """Notes below the table are the last lines, with no separator in them."""
    end = body.find("\n", max(body.rfind(separator), body.rfind('"')))
    return body if end < 0 or separator == _NO_SEPARATOR else body[: end + 1]


def _ends_in_total(cells: pl.DataFrame) -> bool:
    last = cells.row(-1) if len(cells) else ()
    place, label = next(((n, cell) for n, cell in enumerate(last) if cell), (0, ""))
    return bool(_TOTAL.fullmatch(label)) and (cells[:, place] == label).sum() == 1


def _uneven(text: str, separator: str, skipped: int, width: int, path: Path) -> ValueError:
    try:
        for line, cells in _rows(text, separator):
            if line > skipped and len(cells) > width:
                return ValueError(
                    f"Line {line + 1} of {path} has {len(cells)} cells, but the header has "
                    f"{width}. Put quotes around cells that hold the separator."
                )
    except csv.Error:
        pass
    return ValueError(f"{path} has a quote that is never closed, or one inside a cell. Double it.")
