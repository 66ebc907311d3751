"""Where a table lies among titles, notes and totals, and how large it may be."""

import itertools
import re
from collections import Counter
from pathlib import Path

import polars as pl

MOST_BYTES, MOST_COLUMNS, MOST_CELLS = 2 << 30, 5000, 300_000_000
NUMBER = re.compile(r"\s*[-+]?\d*([.,]?)\d+([eE][-+]?\d+)?\s*")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt", re.IGNORECASE)

Row = tuple[int, list[str]]  # the lines before it, and its cells


def check_size(name: str, rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise ValueError(f"{name} has {columns:,} columns; the limit is {MOST_COLUMNS:,}.")
    if rows * columns > MOST_CELLS:
        raise ValueError(
            f"{name} has {rows * columns:,} cells; the limit is {MOST_CELLS:,}. Give a random "
            "sample of its rows."
        )


def usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    widths = Counter(len(cells) for _, cells in rows)
    return max(widths.items(), key=lambda each: each[::-1], default=(0, 0))


def find_header(rows: list[Row], path: Path) -> tuple[int, list[str]]:
    """From the first filled rows, the lines before the data and the columns' names."""
    if not rows:
        raise ValueError(f"{path} is empty. Give a file with a header and rows.")
    line, cells = _header(rows)
    if not _names_columns(cells, path):
        return line, [f"column {place + 1}" for place in range(len(cells))]
    return line + 1 + "".join(cells).count("\n"), cells


def trimmed(cells: pl.DataFrame) -> pl.DataFrame:
    """Without empty rows, and without notes or a total at the end."""
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    filled = cells.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    end = len(cells)
    if len(wide := (filled > 1).arg_true()) and len(gaps := (filled[wide[-1] :] == 0).arg_true()):
        # Notes are lone phrases in the first column, below a gap.
        below = wide[-1] + gaps[0]
        notes, above = cells[below:, 0].drop_nulls(), cells[:below, 0].implode()
        phrases = notes.str.contains(r"\p{L}{2}.* | .*\p{L}{2}") & ~notes.is_in(above)
        end = below if phrases.sum() == filled[below:].sum() else end
    cells = cells[:end] if filled[:end].min() else cells[:end].filter(filled[:end] > 0)
    return cells[:-1] if _ends_in_total(cells) else cells


def _header(rows: list[Row]) -> Row:
    """The first row that names most of the columns in use; titles and notes come before it."""
    used = {place for _, cells in rows for place, cell in enumerate(cells) if cell.strip()}
    width = min(usual_width(rows)[0], len(used))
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
    numbers = [NUMBER.fullmatch(cell) for cell in filled]
    if not all(numbers) or filled == [str(place) for place in range(len(filled))]:
        return True
    if any(each[1] or each[2] for each in numbers if each):
        return False
    raise ValueError(
        f"The first row of {path} holds only whole numbers, so it could be names or data. Give "
        "the file a header with a word in it."
    )


def _ends_in_total(cells: pl.DataFrame) -> bool:
    last = cells.row(-1) if len(cells) else ()
    place, label = next(((n, cell) for n, cell in enumerate(last) if cell), (0, ""))
    return bool(_TOTAL.fullmatch(label)) and (cells[:, place] == label).sum() == 1
