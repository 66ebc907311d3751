"""CSV files and their kin. Every cell stays text here."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from .cells import Cells, check_size
from .grid import UnnamedCellError, cells_of_grid, frame_of_rows
from .header import PREVIEW_ROWS, Header, Row, find_header, usual_width
from .options import Options
from .shapes import NUMBER, shape_of
from .text import decode

_SEPARATORS = "\t;|,"  # a comma last: it also stands inside numbers
_NO_SEPARATOR = "\x1f"
_PREVIEW_CHARACTERS = 2_000_000
_LONGEST_CELL = 1 << 30


class _QuoteError(ValueError):
    """The quotes of a file do not pair up from this line on, counted from 1."""


@dataclass(frozen=True)
class _Dialect:
    """How lines are cut into cells. Without `quoted`, a quote is a character like any other."""

    separator: str
    quoted: bool = True

    def rows(self, lines: list[str]) -> Iterator[Row]:
        """Every row, empty ones too.

        Raises:
            _QuoteError: A quote is out of place.
        """
        csv.field_size_limit(_LONGEST_CELL)
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=quoting,
            strict=True,
            skipinitialspace=self.quoted,
        )
        start = 0
        try:
            for cells in reader:
                if self._are_whole_rows(lines[start : reader.line_num], len(cells)):
                    raise _QuoteError(start + 1)
                yield Row(start, reader.line_num, cells)
                start = reader.line_num
        except csv.Error as error:
            raise _QuoteError(start + 1) from error

    def rough_rows(self, lines: list[str]) -> Iterator[Row]:
        """The same for a first look. From a quote that is out of place on, each line is a row."""
        try:
            yield from self.rows(lines)
        except _QuoteError as error:
            for place in range(error.args[0] - 1, len(lines)):
                line = lines[place].replace('\\"', "").rstrip("\n")
                quoting = csv.QUOTE_NONE if line.count('"') % 2 else csv.QUOTE_MINIMAL
                [cells] = csv.reader([line], delimiter=self.separator, quoting=quoting)
                yield Row(place, place + 1, cells)

    def _are_whole_rows(self, lines: list[str], width: int) -> bool:
        """Whether the lines of one row are each a row, which two stray quotes have joined."""
        if len(lines) < 2 or width < 2:
            return False
        rows = [line.split(self.separator) for line in lines if line.strip()]
        if len({len(row) for row in rows}) > 1 or len(rows[0]) < width:
            return False
        columns = zip(*rows, strict=True)
        of_numbers = any(all(shape_of(cell) == "number" for cell in each) for each in columns)
        return of_numbers or self.separator == "\t"


def read_delimited(content: bytes, name: str, options: Options) -> Cells:
    """The table in a text file whose cells are parted by commas, semicolons, tabs or bars."""
    text, notes = decode(content, name, options.encoding)
    first_lines = _lines(text[:_PREVIEW_CHARACTERS])
    if len(text) > _PREVIEW_CHARACTERS and len(first_lines) > 1:
        first_lines.pop()
    separator = _find_separator(first_lines)
    preview = _preview(first_lines, separator)
    header = find_header(preview, name, options.header)
    check_size(name, text.count("\n") - header.first_data_line, len(header.names))

    body = "".join(text.split("\n", header.first_data_line)[header.first_data_line :])
    cells = _read_regular(body, separator, header, preview)
    cells = cells or _read_irregular(body, separator, header, name)
    if body.count(separator) < len(cells.columns[0]) * (len(cells.columns) - 1):
        notes.append("filled out rows that are shorter than the header with empty cells")
    return replace(cells, notes=(*notes, *cells.notes), separator=separator)


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="\n").readlines()


def _preview(lines: list[str], separator: str) -> list[Row]:
    rows = _Dialect(separator).rough_rows(lines)
    filled = (row for row in rows if row.filled and not row.cells[0].lower().startswith("sep="))
    return list(itertools.islice(filled, PREVIEW_ROWS))


def _find_separator(lines: list[str]) -> str:
    """The one that cuts the most rows into the same number of cells."""

    def agreement(separator: str) -> int:
        width, count = usual_width(_preview(lines, separator))
        return count if width > 1 else 0

    separator = max(_SEPARATORS, key=agreement)
    if not agreement(separator):
        return _NO_SEPARATOR
    first, *others = _preview(lines, separator)
    decimal_commas = separator == "," and len(first.cells) == 1
    if decimal_commas and all(NUMBER.fullmatch(",".join(row.cells)) for row in others):
        return _NO_SEPARATOR
    return separator


def _read_regular(body: str, separator: str, header: Header, preview: list[Row]) -> Cells | None:
    """Polars' fast reading, or `None` for a file that it would refuse or misread."""
    if '"' in body:
        between = re.escape(separator) if separator != _NO_SEPARATOR else r"\x1f"
        cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{between}]*)'
        if not pl.Series([body]).str.contains(rf"\A{cell}(?:[\n{between}]{cell})*\z").item():
            return None
    widths = [len(row.cells) for row in preview if row.start >= header.first_data_line]
    schema = {str(place): pl.String for place in range(max([len(header.names), *widths]))}
    try:
        grid = pl.read_csv(
            body.encode(),
            has_header=False,
            separator=separator,
            schema=schema,
            missing_columns="insert",
            raise_if_empty=False,
        )
        return cells_of_grid(grid, header)
    except (pl.exceptions.PolarsError, UnnamedCellError):
        return None


def _read_irregular(body: str, separator: str, header: Header, name: str) -> Cells:
    """Row by row, for cells of several lines, stray quotes and rows of uneven length."""
    width = len(header.names)
    rows, notes = _rows_with_quotes_settled(body, separator, header, name)
    check_size(name, len(rows), max((len(row.cells) for row in rows), default=0))
    try:
        cells = cells_of_grid(frame_of_rows([row.cells for row in rows], width), header)
    except UnnamedCellError:
        row = next(row for row in rows if "".join(row.cells[width:]).strip())
        raise ValueError(
            f"Line {header.first_data_line + row.start + 1} of {name} has {len(row.cells)} cells, "
            f"but the header has {width}. Put quotes around cells that hold the separator."
        ) from None
    return replace(cells, notes=(*notes, *cells.notes))


def _rows_with_quotes_settled(
    body: str, separator: str, header: Header, name: str
) -> tuple[list[Row], list[str]]:
    """By the standard's rule for quotes; failing that, by the two other rules in use."""
    try:
        return list(_Dialect(separator).rows(_lines(body))), []
    except _QuoteError as error:
        line = header.first_data_line + error.args[0]
    if '\\"' in body:
        try:
            rows = list(_Dialect(separator).rows(_lines(body.replace('\\"', '""'))))
            return rows, ['read \\" as a quote']
        except _QuoteError:
            pass
    rows = list(_Dialect(separator, quoted=False).rows(_lines(body)))
    wrapped = any(re.fullmatch('".*"', cell) for row in rows for cell in row.cells)
    if not wrapped and all(len(row.cells) == len(header.names) for row in rows if row.filled):
        return rows, [f"read quotes as plain text, since the one in line {line} closes no cell"]
    raise ValueError(
        f"Line {line} of {name} has a quote that is never closed, or one inside a quoted cell. "
        "Double it."
    )
