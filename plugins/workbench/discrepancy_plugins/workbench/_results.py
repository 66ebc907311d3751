"""What `compare` returns."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Bar:
    """A range of values, a category or the empty cells, with its share of each table's rows."""

    label: str
    a: float
    b: float


@dataclass(frozen=True)
class ColumnResult:
    """How one column's own distribution changed.

    Attributes:
        name: As the first table spells it.
        p_value: Adjusted for all the tests made.
        effect_size: In `unit`. For numbers and dates, how far the values must move on average to
            turn one distribution into the other. For categories, the share of rows that must
            change.
        unit: `"own units"`, `"days"` or `"share of rows"`.
        strength: The change in standard deviations, for comparing columns; 0.2 is small.
        missing: The share of empty cells in each table.
        summary: The change in words.
        bars: Both distributions, for a chart.
    """

    name: str
    p_value: float
    effect_size: float
    unit: str
    strength: float
    missing: tuple[float, float]
    summary: str
    bars: tuple[Bar, ...] = field(repr=False)


@dataclass(frozen=True)
class RelationshipResult:
    """Two columns whose dependence changed. `strength` is in standard deviations."""

    names: tuple[str, str]
    p_value: float
    strength: float
    summary: str


@dataclass(frozen=True)
class TypicalRow:
    """A row that shows the difference. `row` counts data rows from 1."""

    row: int
    values: Mapping[str, Any]


@dataclass(frozen=True)
class Comparison:
    """What `compare` found.

    Attributes:
        p_value: For "the rows of both tables come from one distribution". It also sees changes
            in how columns go together.
        effect_size: The strongest change that is significant, in standard deviations, or zero.
        columns: The columns compared: those that changed first, by strength.
        relationships: The names of each pair of columns whose dependence changed.
        relationship_results: The same pairs, in detail.
        typical_rows: For each table, the rows least like the other's.
        rows: How many rows each table has.
        set_aside: The columns not compared, each with the reason.
        level: The p-value up to which a change counts as significant.
    """

    p_value: float
    effect_size: float
    columns: tuple[ColumnResult, ...]
    relationships: tuple[tuple[str, str], ...]
    relationship_results: tuple[RelationshipResult, ...]
    typical_rows: tuple[tuple[TypicalRow, ...], tuple[TypicalRow, ...]] = field(repr=False)
    rows: tuple[int, int]
    set_aside: Mapping[str, str]
    level: float

    @property
    def differ(self) -> bool:
        return self.p_value <= self.level

    @property
    def changed(self) -> tuple[ColumnResult, ...]:
        return tuple(each for each in self.columns if each.p_value <= self.level)

    def __str__(self) -> str:
        from ._display import in_words

        return in_words(self)

    def save_report(self, path: str | os.PathLike[str], names: tuple[str, str] = ("", "")) -> None:
        """Write one HTML page that needs no other file. `names` are what it calls the tables."""
        from ._report import save_report

        save_report(self, path, names)
