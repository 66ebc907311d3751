"""The rows below a header, without empty rows, repeated headers, totals and footnotes."""

import itertools
import re

import polars as pl

from .cells import Cells, counted
from .header import Header
from .shapes import shape_of, usual_shape

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.IGNORECASE)
_REMARK = re.compile(
    r"^[#*(©_†]|^[-=`]{3,}$|^(sources?|notes?|exported|generated)\b|\w: ", re.IGNORECASE
)
_MOST_FOOTNOTES = 50
_ROWS_COMPARED = 200


class UnnamedCellError(ValueError):
    """A row of data has more cells than the header has names."""


def frame_of_rows(rows: list[list[str]], least_width: int) -> pl.DataFrame:
    """Rows of text as a frame. Short rows are filled out with empty cells."""
    lists = pl.Series(rows, dtype=pl.List(pl.String))
    width = max(least_width, max(map(len, rows), default=0))
    return pl.DataFrame(
        [lists.list.get(place, null_on_oob=True).alias(str(place)) for place in range(width)]
    )


def cells_of_grid(grid: pl.DataFrame, header: Header) -> Cells:
    """The data among the rows of text below `header`.

    Raises:
        UnnamedCellError: A row of data reaches past the header.
    """
    notes = list(header.notes)
    grid = grid.with_row_index("line")
    # In a single column, only a line with nothing at all on it is no row: `""` is an empty cell.
    filled = grid.drop_nulls() if grid.width == 2 else _without(grid, [""] * (grid.width - 1))
    if len(filled) and (empty := filled["line"][-1] + 1 - len(filled)):
        notes.append(f"skipped {counted(empty, 'empty row')}")
    rows = _without(filled, [name.strip() for name in header.names])
    if repeats := len(filled) - len(rows):
        notes.append(f"skipped {counted(repeats, 'repeat')} of the header")
    if footnotes := _count_footnotes(rows):
        rows = rows[:-footnotes]
        notes.append(f"skipped {counted(footnotes, 'line')} below the table")
    columns = rows.drop("line").get_columns()
    if _ends_in_total(columns):
        columns = [column[:-1] for column in columns]
        notes.append("skipped a total in the last row")
    width = len(header.names)
    if any((column.str.strip_chars() != "").any() for column in columns[width:]):
        raise UnnamedCellError
    return Cells(header.names, columns[:width], tuple(notes))


def _without(grid: pl.DataFrame, unwanted: list[str]) -> pl.DataFrame:
    """Without the rows that read as `unwanted` does."""
    matching = grid
    for name, text in zip(grid.columns[1:], unwanted, strict=False):
        # Column by column, so that only the first is read in full.
        matching = matching.filter(pl.col(name).str.strip_chars().fill_null("") == text)
        if matching.is_empty():
            return grid
    return grid.filter(~pl.col("line").is_in(matching["line"].implode()))


def _count_footnotes(rows: pl.DataFrame) -> int:
    """How many of the last rows are remarks. `rows` has its line numbers first."""
    last = rows.tail(_MOST_FOOTNOTES + _ROWS_COMPARED).rows()
    lines = [row[0] for row in last]
    cells = [[(cell or "").strip() for cell in row[1:]] for row in last]
    # The longest run of last rows that all read as remarks beside the rows above them.
    for start in range(max(1, len(last) - _MOST_FOOTNOTES), len(last)):
        below_gap = (
            lines[place] - lines[start - 1] > place - start + 1 for place in range(start, len(last))
        )
        remarks = map(_is_remark, cells[start:], itertools.repeat(cells[:start]), below_gap)
        if all(remarks):
            return len(last) - start
    return 0


def _is_remark(row: list[str], above: list[list[str]], below_gap: bool) -> bool:
    """Whether a row begins with words that have no precedent in their column, and has no data."""
    filled = [place for place, cell in enumerate(row) if cell]
    if not filled:
        return False
    cell = row[filled[0]]
    column = [each[filled[0]] for each in above if each[filled[0]]]
    alone = len(filled) == 1 < len(row)
    if not column:
        return alone and below_gap
    if cell in column or not (below_gap or len(row) > 1):
        return False
    usually_marked = 2 * sum(bool(_REMARK.search(each)) for each in column) >= len(column)
    if _REMARK.search(cell) and not usually_marked:
        return alone or below_gap or not _has_usual_value(row, above)
    if usual_shape(column) in ("number", "digits"):
        wordy = shape_of(cell) == "words" and filled[0] == 0
        return wordy and (alone or below_gap) and not _has_usual_value(row, above)
    phrase = len(cell.split()) > max(len(each.split()) for each in column)
    return phrase and below_gap and not _has_usual_value(row, above)


def _has_usual_value(row: list[str], above: list[list[str]]) -> bool:
    """Whether at least half of a row's cells are like those above them."""
    usual = sum(
        bool(cell) and (cell in column or shape_of(cell) == usual_shape(column) != "words")
        for cell, column in zip(row, zip(*above, strict=True), strict=True)
    )
    return 2 * usual >= max(sum(map(bool, each)) for each in above) > 0


def _ends_in_total(columns: list[pl.Series]) -> bool:
    for column in columns:
        if len(column) and (label := (column[-1] or "").strip()):
            return bool(_TOTAL.fullmatch(label)) and (column == column[-1]).sum() == 1
    return False
