"""Choosing between two ways to read a column, such as `1,250` or `03/04/2026`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..io.options import Options
from .drafts import Draft
from .fields import Reading

_WORDS = {".": "a decimal point", ",": "a decimal comma"}


@dataclass(frozen=True)
class Context:
    """What can settle a column that leaves its convention open.

    Attributes:
        table: What messages call the table.
        separator: The one between its cells.
        options: The user's word.
        shown: The conventions that the table's other columns show beyond doubt.
    """

    table: str
    separator: str
    options: Options
    shown: frozenset[str]


def conventions_shown(drafts: Iterable[Draft]) -> frozenset[str]:
    """The conventions of those columns that can be read in only one way."""
    return frozenset(
        name for draft in drafts if len(draft.readings) == 1 for name in draft.readings
    )


def settle(draft: Draft, context: Context, elsewhere: frozenset[str]) -> Reading:
    """The one reading of a column of numbers, dates, times or booleans.

    Args:
        draft: The column.
        context: Its table.
        elsewhere: What the same column shows in a table that was saved the same way.

    Raises:
        ValueError: Nothing says which of two readings is meant.
    """
    readings = draft.readings
    first, *others = readings.values()
    rival = next((each for each in others if not each.values.equals(first.values)), None)
    if rival is None:
        return first
    given = context.options.decimal if draft.kind == "number" else context.options.dates
    if given in readings:
        return readings[given]
    if len(own := context.shown & readings.keys()) == 1:
        return readings[min(own)]
    row = first.values.ne_missing(rival.values).arg_true()[0]
    cell = draft.written[row]
    if draft.kind == "number" and "." in cell and context.separator != ";":
        return readings["."]
    if len(other := elsewhere & readings.keys()) == 1:
        words = _WORDS.get(min(other), min(other))
        return replace(readings[min(other)], note=f"took {words} from the other table")
    flag = "--decimal" if draft.kind == "number" else "--dates"
    raise ValueError(
        f"Column {draft.name!r} of {context.table} can be read two ways, as {cell!r} in data row "
        f"{row + 1} shows. Say which with {' or '.join(f'{flag} {each}' for each in readings)} "
        "(in Python, the keyword of that name)."
    )
