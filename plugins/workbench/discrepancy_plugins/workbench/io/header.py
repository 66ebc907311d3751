"""Finding the header among titles and data, or finding that there is none."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from .cells import counted, numbered_name
from .shapes import MISSING_WORDS, NUMBER, shape_of, usual_shape

PREVIEW_ROWS = 200
Verdict = Literal["names", "data", "either"]
# What one cell says of its row. The first two speak for names, and the next three for data.
Vote = Literal["unlike", "new category", "value", "fraction", "whole number", "none"]


@dataclass(frozen=True)
class Row:
    """A row that is not empty. It takes the lines from `start` up to `end`, counted from 0."""

    start: int
    end: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """How many of its cells hold something."""
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class Header:
    """The columns' names, where the data begin, and what was skipped or assumed on the way."""

    names: list[str]
    first_data_line: int
    notes: list[str]


def usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    wide = [place for place, row in enumerate(rows) if len(row.cells) > 1]
    if len(wide) > 2 and wide[-1] - wide[0] < len(wide):
        # A short table may have more lines of titles and notes around it than rows.
        rows = rows[wide[0] : wide[-1] + 1]
    widths = Counter(len(row.cells) for row in rows)
    return max(widths.items(), key=lambda each: each[::-1], default=(0, 0))


def find_header(rows: list[Row], name: str, has_header: bool | None) -> Header:
    """The header of a table, from its first rows.

    Args:
        rows: The first rows that are not empty.
        name: What messages call the table.
        has_header: The user's word on whether there is one, if given.
    """
    if not rows:
        raise ValueError(f"{name} is empty. Give a file with a header and rows.")
    place = _first_full_row(rows)
    verdict = _judge(rows[place], rows[place + 1 :])
    if verdict != "names" and place and _is_sparse_header(rows[place - 1], rows[place:]):
        place -= 1
        verdict = _judge(rows[place], rows[place + 1 :])
    first = rows[place]
    notes = [f"skipped {counted(place, 'line')} above the table"] if place else []
    if has_header is None and verdict == "either":
        raise ValueError(
            f"Line {first.start + 1} of {name} could be a header or data. Say which with --header "
            "or --no-header (in Python, header=True or header=False)."
        )
    if has_header is False or (has_header is None and verdict == "data"):
        if has_header is None:
            notes.append("found no header, so the columns are numbered; --header says otherwise")
        return Header(list(map(numbered_name, range(len(first.cells)))), first.start, notes)
    below = rows[place + 1 :]
    if below and _holds_units(below[0], below[1:]):
        return Header(first.cells, below[0].end, [*notes, "skipped a second line of the header"])
    return Header(first.cells, first.end, notes)


def _first_full_row(rows: list[Row]) -> int:
    """The place of the first row that fills most of the columns in use, and is no title."""
    used = {place for row in rows for place, cell in enumerate(row.cells) if cell.strip()}
    width = min(usual_width(rows)[0], len(used))
    for place, (row, following) in enumerate(itertools.pairwise(rows)):
        # A saved index has no name, and at times no cell either.
        named = row.filled + (not row.cells[0].strip())
        wide = len(row.cells) >= (width - 1 if width > 3 else width)
        if wide and 2 * named > width and not _is_title(row, following, rows[place + 2 :]):
            return place
    return 0


def _is_title(row: Row, following: Row, body: list[Row]) -> bool:
    """Whether a row as wide as the table is still only a remark above the real header."""
    set_apart = following.start > row.end or row.cells[0].startswith("#")
    labelled = row.cells[0].rstrip().endswith(":") or row.filled < following.filled
    if len(following.cells) == 1:
        double_spaced = bool(body) and body[0].start > following.end
        return set_apart and not double_spaced and _judge(following, body) == "names"
    doubtful = set_apart or labelled or _is_one_sentence(row, following)
    units = any(cell.strip().startswith(("(", "[")) for cell in following.cells)
    return doubtful and not units and _words_above_values(following, body) > 0


def _is_one_sentence(row: Row, following: Row) -> bool:
    """Whether the row may be a title with a comma in it: it has phrases, above single words."""
    return " " in "".join(row.cells) and len(row.cells) <= len(following.cells) <= 3


def _is_sparse_header(row: Row, body: list[Row]) -> bool:
    """Whether a row with mostly blank cells names the data right below it, as in a survey."""
    fits = len(row.cells) == len(body[0].cells) and row.end == body[0].start
    return fits and (row.filled > 1 or not row.cells[0].strip())


def _holds_units(row: Row, body: list[Row]) -> bool:
    """Whether a row below the names is a rule, or has units such as `kg` above the numbers."""
    if all(re.fullmatch(r"[-=:+ ]{3,}", cell) for cell in row.cells if cell):
        return True
    if not body:
        return False
    only_units = len(row.cells) > 1 and all(
        usual_shape(column) == "number" != shape_of(cell)
        and cell.lower() not in (*MISSING_WORDS, *column)
        for cell, column in _above(row, body)
        if cell
    )
    return only_units or _words_above_values(row, body) > 1


def _words_above_values(row: Row, body: list[Row]) -> int:
    """How many columns of numbers or dates have a word in `row`. None, if it has any data."""
    pairs = [(cell, column) for cell, column in _above(row, body) if shape_of(cell)]
    shapes = [
        shape_of(cell) for cell, column in pairs if usual_shape(column) in ("number", "digits")
    ]
    if set(shapes) != {"words"} or any(cell in column for cell, column in pairs):
        return 0
    return len(shapes)


def _above(row: Row, body: list[Row]) -> list[tuple[str, list[str]]]:
    """Each cell of `row`, with the filled cells below it. Repeats of the header are left out."""
    body = [each for each in body if each.cells != row.cells] or body
    columns = itertools.zip_longest(*(each.cells for each in body), fillvalue="")
    return [
        (cell.strip(), [each.strip() for each in column if each.strip()])
        for cell, column in zip(row.cells, columns, strict=False)
    ]


def _judge(row: Row, body: list[Row]) -> Verdict:
    """Whether a row holds names or data, by how each cell compares with those below it."""
    votes = Counter(_vote(cell, column) for cell, column in _above(row, body))
    if votes["unlike"] or _counts_up(row.cells):
        return "names"
    alike = votes["value"] + votes["fraction"] + votes["whole number"]
    if alike <= votes["new category"]:
        return "either" if votes["value"] and alike == votes["new category"] else "names"
    # A word and then numbers may be a header too, as `dose,0.1,0.5` is.
    only_numbers = all(shape_of(cell) in ("number", None) for cell in row.cells)
    return "data" if votes["value"] or (votes["fraction"] and only_numbers) else "either"


def _vote(cell: str, column: list[str]) -> Vote:
    shape = shape_of(cell)
    usual = usual_shape(column)
    if shape is None or not column:
        return "none"
    if cell in column:
        # A survey's column may hold nothing but its own name.
        if shape == "words":
            return "value" if len(set(column)) > 1 else "none"
    elif usual not in (None, "words", shape):
        return "unlike"
    if shape == usual == "number":
        return "whole number" if cell.isdigit() else "fraction"
    if shape == usual != "words":
        return "value"
    # Numbered labels say as little as whole numbers do: both also serve as names.
    if re.search(r"\d", cell) and all(_pattern(each) == _pattern(cell) for each in column):
        return "whole number"
    return "new category" if 2 * len(set(column)) <= len(column) else "none"


def _pattern(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _counts_up(cells: list[str]) -> bool:
    """Whether a row's numbers are rising years, or rise in equal steps as wavelengths do."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    if filled == [str(place) for place in range(len(filled))]:
        return True
    numbers = [float(each) for each in filled if re.fullmatch(r"\d+(\.\d+)?", each)]
    years = [each for each in numbers if 1800 <= each <= 2100 and each % 1 == 0]
    if len(years) > max(2, len(numbers) / 2) and years == sorted(set(years)):
        return True
    steps = {round(after - before, 6) for before, after in itertools.pairwise(numbers)}
    labelled = not NUMBER.fullmatch(filled[0])
    enough = numbers == years or len(numbers) > 4 - labelled
    return len(steps) == 1 and steps.pop() > 0 and enough
