"""The schema of a table, and the table that it describes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import polars as pl

Kind = Literal[
    "number", "date", "time", "boolean", "category", "code", "identifier", "text", "nested", "empty"
]

#: Kinds whose values have an order and a distance between them.
ORDERED: tuple[Kind, ...] = ("number", "date", "time")
#: Kinds whose values are matched as text.
LABELLED: tuple[Kind, ...] = ("category", "code")
#: Kinds that say nothing about the rows' distribution, each with the words for that.
UNUSED: Mapping[Kind, str] = {
    "identifier": "identifiers",
    "text": "free text",
    "nested": "lists or other nested values",
    "empty": "empty",
}

#: How many rows must hold a value before it may be shown.
FEWEST_SHARING = 5

HOUR = 3600
DAY = 24 * HOUR
YEAR = 365.25 * DAY


@dataclass(frozen=True)
class Spelling:
    """How a column's values were written, so that new ones can be written the same way.

    Attributes:
        pattern: The `strftime` pattern of dates or times that came as text.
        offset: What followed each of them to give its offset from UTC, such as `+05:30` or `Z`.
        zone: The time zone of timestamps that came typed.
        clock: Whether dates have a time of day.
        words: How false and true were written, if as text.
        integer: Whether the values came as whole numbers.
    """

    pattern: str | None = None
    offset: str | None = None
    zone: str | None = None
    clock: bool = False
    words: tuple[str, str] | None = None
    integer: bool = False


@dataclass(frozen=True)
class Field:
    """What one column is.

    Attributes:
        name: As the header spells it.
        kind: A `"code"` is digits that are no quantity, such as a postcode. `"text"` is free text.
        spelling: How its values were written.
        missing: The words and signs that stood for an empty cell.
        private: Whether its values may point to people. It is used, but they are never shown
            or stored.
        kept: Whether the user asked for all its values to be kept, however few rows hold them.
    """

    name: str
    kind: Kind
    spelling: Spelling = field(default_factory=Spelling)
    missing: tuple[str, ...] = ()
    private: bool = False
    kept: bool = False

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        """The field that `dataclasses.asdict` and JSON turned into `saved`."""
        words = saved["spelling"]["words"]
        spelling = Spelling(**saved["spelling"] | {"words": words and tuple(words)})
        return cls(**{**saved, "spelling": spelling, "missing": tuple(saved["missing"])})


@dataclass(frozen=True)
class Column:
    """One table's values of a field.

    Attributes:
        field: What the column is.
        values: Floats for numbers and booleans, seconds since 1970 in UTC for dates, seconds since
            midnight for times, and otherwise text. Null where a cell is empty or stray.
        strays: The cells that are not of the field's kind, such as `unknown` among numbers, and
            null elsewhere. `None` if there are none.
        offsets: For timestamps with a zone, each one's offset from UTC in seconds.
    """

    field: Field
    values: pl.Series
    strays: pl.Series | None = None
    offsets: pl.Series | None = None

    @property
    def filled(self) -> pl.Series:
        """Whether each cell holds anything at all."""
        present = self.values.is_not_null()
        return present if self.strays is None else present | self.strays.is_not_null()


@dataclass(frozen=True)
class Table:
    """A table, read once.

    Attributes:
        name: What messages call it.
        rows: How many it has.
        header: The names of all its columns.
        columns: Those that the options ask for, by `name_key`, in the header's order.
        notes: What was skipped, assumed or changed in reading, a phrase each.
        omits_empty_columns: Whether a column with no value would have left no trace in its file.
    """

    name: str
    rows: int
    header: tuple[str, ...]
    columns: Mapping[str, Column]
    notes: tuple[str, ...]
    omits_empty_columns: bool


@dataclass(frozen=True)
class Reading:
    """A column's cells under one convention, such as a decimal comma or the day before the month.

    `values` are null where a cell cannot be read that way. `note` says what was assumed.
    """

    values: pl.Series
    spelling: Spelling = field(default_factory=Spelling)
    offsets: pl.Series | None = None
    note: str | None = None


def fewest_sharing(rows: int) -> int:
    """How many rows must hold a value before a model may store it: 5, and 10 of 1,000 up."""
    return min(max(rows // 100, FEWEST_SHARING), 10)


def category_keys(values: pl.Series) -> pl.Series:
    """Categories match whatever their case, and however Unicode composes their letters."""
    return values.str.normalize("NFKC").str.to_lowercase()


def where(condition: pl.Series, values: pl.Series) -> pl.Series:
    """`values` where `condition` holds, and null elsewhere."""
    return pl.select(pl.when(condition).then(values)).to_series()
