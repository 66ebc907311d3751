"""What a single cell looks like, which is how a header or a note is told from data."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

Shape = Literal["number", "digits", "address", "words"]

MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "<na>", "\\n")
NUMBER = re.compile(
    r"[-+\u2212(]?[$€£¥₹]?(\d+([.,' ]\d{2,3})*([.,]\d*)?|[.,]\d+)(e[-+]?\d+)? ?[$€£%)]?"
)
_DATE_OR_TIME = re.compile(r"\d[-/.:]\d|\d[-/ ][a-z]{3,9}[-/ ]\d|[a-z]{3} +\d{1,2},? \d")
# The share of a column's cells that must agree for it to have a shape.
_AGREEMENT = 0.8
_CELLS_SAMPLED = 30


def shape_of(cell: str) -> Shape | None:
    """`"digits"` are dates, times and the like. An empty cell or a lone sign has no shape."""
    cell = cell.strip().lower()
    if cell in MISSING_WORDS or not any(each.isalnum() for each in cell):
        return None
    if NUMBER.fullmatch(cell):
        return "number"
    if _DATE_OR_TIME.search(cell) and sum(map(str.isdigit, cell)) >= sum(map(str.isalpha, cell)):
        return "digits"
    return "address" if re.fullmatch(r"\S+@\S+\.\S+", cell) else "words"


def usual_shape(cells: Sequence[str]) -> Shape | None:
    """The shape of nearly all the filled cells of a column, if they share one."""
    sample = cells[:: len(cells) // _CELLS_SAMPLED + 1]
    shapes: Counter[Shape] = Counter(shape for cell in sample if (shape := shape_of(cell)))
    for shape, count in shapes.most_common(1):
        if count >= _AGREEMENT * shapes.total():
            return shape
    return None
