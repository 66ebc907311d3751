"""What a comparison of two tables finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

FindingKind = Literal[
    "vanished", "emptied", "type", "text", "placeholder", "wild", "fractions", "unseen", "repeated"
]


@dataclass(frozen=True)
class Bar:
    """A range of values, a category or the empty cells, with its share of each table's rows."""

    label: str
    a: float
    b: float


@dataclass(frozen=True)
class Finding:
    """A sign that the second table is broken, and has not merely drifted.

    Attributes:
        column: Its name.
        kind: What is wrong.
        p_value: Adjusted for all the tests made.
        share: Of the second table's rows that are affected.
        values: Some of the values at fault, or the least and the greatest. None that is private.
        summary: The finding in words.
    """

    column: str
    kind: FindingKind
    p_value: float
    share: float
    values: tuple[Any, ...]
    summary: str


@dataclass(frozen=True)
class Period:
    """A column that says which period each table covers, with its first and last value in each."""

    name: str
    a: tuple[Any, Any]
    b: tuple[Any, Any]


@dataclass(frozen=True)
class ColumnResult:
    """How one column's own distribution changed. Where chance explains it, both sizes are zero.

    Attributes:
        name: As the first table spells it.
        p_value: Adjusted for all the tests made.
        effect_size: In `unit`. For numbers, dates and times, how far the values must move on
            average to turn one distribution into the other. For categories, the share of rows
            that must change.
        unit: `"own units"`, `"days"`, `"hours"` or `"share of rows"`.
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
class Verdict:
    """What `compare` found.

    Attributes:
        p_value: For "the rows of both tables come from one distribution". It also sees changes
            in how columns go together, and every finding.
        effect_size: The strongest change that is significant, in standard deviations, or zero.
        findings: Signs that the second table is broken.
        columns: The columns compared: those with a finding first, then those that changed, by
            strength.
        relationships: The names of each pair of columns whose dependence changed.
        relationship_results: The same pairs, in detail.
        typical_rows: For each table, the rows least like the other's.
        rows: How many rows each table has.
        periods: The columns that say which period each table covers.
        set_aside: The columns not compared, each with the reason.
        level: The p-value up to which a change counts as significant.
        notes: What was skipped, assumed or changed in reading, and which values are hidden.
        dependence: How the rows were found to depend on each other, if they were: its `kind`, the
            `columns` that show it, and the number of `groups` in each table.
    """

    p_value: float
    effect_size: float
    findings: tuple[Finding, ...]
    columns: tuple[ColumnResult, ...]
    relationships: tuple[tuple[str, str], ...]
    relationship_results: tuple[RelationshipResult, ...]
    typical_rows: tuple[tuple[TypicalRow, ...], tuple[TypicalRow, ...]] = field(repr=False)
    rows: tuple[int, int]
    periods: tuple[Period, ...]
    set_aside: Mapping[str, str]
    level: float
    notes: tuple[str, ...] = field(compare=False)
    dependence: Mapping[str, Any] | None = None

    @property
    def differ(self) -> bool:
        """Whether anything is significant."""
        return self.p_value <= self.level

    @property
    def changed(self) -> tuple[ColumnResult, ...]:
        """The columns whose own change is significant."""
        return tuple(each for each in self.columns if each.p_value <= self.level)

    def fails(self, min_effect: float = 0.0) -> bool:
        """Whether a gate should stop: at any finding, or at a change of at least `min_effect`."""
        return bool(self.findings) or (self.differ and self.effect_size >= min_effect)
