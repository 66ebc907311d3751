"""The lines that tell a user what became of a table on its way in."""

from collections.abc import Iterable, Sequence

from .coded import MOST_FLAGS, Coded
from .fields import LABELLED, Field, Table


def listed(names: Sequence[str], most: int = 3) -> str:
    """The first few names, and how many more there are."""
    more = len(names) - most
    return ", ".join(names[:most]) + f" and {more:,} more" * (more > 0)


def reading_notes(*tables: Table) -> tuple[str, ...]:
    """What was changed in reading, as one line for each table that has anything to say."""
    lines = (f"In {table.name}: {'; '.join(table.notes)}." for table in tables if table.notes)
    return tuple(dict.fromkeys(lines))


def privacy_notes(fields: Iterable[Field]) -> tuple[str, ...]:
    """A line that names the private columns among `fields`, if there are any."""
    names = listed([field.name for field in fields if field.private], 10)
    line = f"Hid the values of {names}, which may point to people; --keep COLUMN lifts that."
    return (line,) if names else ()


def lumping_notes(columns: Iterable[Coded]) -> tuple[str, ...]:
    """A line that names the columns with more categories than they get flags, if there are any."""
    names = listed(
        [it.name for it in columns if it.field.kind in LABELLED and len(it.levels) > MOST_FLAGS]
    )
    line = f"Took all but the {MOST_FLAGS - 1} commonest values of {names} as one."
    return (line,) if names else ()
