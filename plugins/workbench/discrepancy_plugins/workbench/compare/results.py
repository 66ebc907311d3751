"""What a comparison of two tables finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Span = tuple[float | None, float | None]
FindingKind = Literal[
    "vanished", "emptied", "type", "text", "placeholder", "wild", "fractions", "unseen", "repeated"
]


@dataclass(frozen=True)
class Bar:
    """A range of values, a category or the empty cells, with its share of each table's rows.

    A range has a `span`: the number, or the seconds since 1970 or since midnight, from which and up
    to which it is drawn. The outer two also hold all the values beyond them.
    """

    label: str
    a: float
    b: float
    span: tuple[float, float] | None = None


@dataclass(frozen=True)
class Statistic:
    """A measure of some rows. That of a quantity has their 10th and 90th percentile around it."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Slice:
    """The rows that meet a condition, measured in each table where there are enough of them.

    Attributes:
        label: The condition in words.
        a: Their measure in A.
        b: That in B.
        span: For a range of values, its two ends. An open end is `None`.
        named: Whether these are rows of the segment that the profile shows.
    """

    label: str
    a: Statistic | None
    b: Statistic | None
    span: Span | None = None
    named: bool = False


@dataclass(frozen=True)
class Profile:
    """One column across slices of the rows, for a chart. It holds no single row's values.

    Attributes:
        measure: What is measured, such as `mean of price`.
        kind: What that is: `"number"`, `"date"`, `"time"` or `"share"`.
        by: The column that the rows are sliced by.
        by_kind: What that column holds.
        slices: Ranges in their order, or categories.
    """

    measure: str
    kind: str
    by: str
    by_kind: str
    slices: tuple[Slice, ...]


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
    profile: Profile | None = field(default=None, repr=False)


@dataclass(frozen=True)
class SegmentChange:
    """How one column changed within a segment.

    Attributes:
        column: Its name.
        measure: `"mean"`, `"median"`, `"standard deviation"`, `"share"` of one value, or the share
            of `"empty"` cells.
        value: The one whose share changed, or else `None`.
        inside: The measure on the segment's rows of A and of B.
        elsewhere: The same on the rows outside all the segments named for this column.
        p_value: On rows that played no part in finding the segment, adjusted for all those tried.
        strength: In standard deviations of the whole column; for a share, Cohen's h.
        summary: The change in words.
        profile: The same for a chart.
    """

    column: str
    measure: str
    value: Any
    inside: tuple[float, float]
    elsewhere: tuple[float, float]
    p_value: float
    strength: float
    summary: str
    profile: Profile = field(repr=False)


@dataclass(frozen=True)
class Segment:
    """Rows in which a change is concentrated.

    Attributes:
        where: The one or two conditions that they meet, such as `region = West`.
        columns: The names of the columns that changed there, the strongest first.
        by: The names of the columns in the conditions.
        rows: How many of A's rows and of B's meet them.
        p_value: The least of the changes'.
        strength: The greatest of the changes'.
        summary: All of it in words.
        changes: Each column's change, in detail.
    """

    where: str
    columns: tuple[str, ...]
    by: tuple[str, ...]
    rows: tuple[int, int]
    p_value: float
    strength: float
    summary: str
    changes: tuple[SegmentChange, ...]


@dataclass(frozen=True)
class MixEffect:
    """A column's change that follows from a change in the mix of rows.

    Attributes:
        column: Its name.
        explained: The part of its change that is gone once both tables have the same mix. Above 1,
            it moved the other way among like rows.
        only: Whether no change is left among like rows.
        summary: The same in words.
        profile: The column across the kinds of row, for a chart.
    """

    column: str
    explained: float
    only: bool
    summary: str
    profile: Profile = field(repr=False)


@dataclass(frozen=True)
class Mix:
    """A segment that grew or shrank, and took other columns along.

    Attributes:
        where: The condition that its rows meet.
        columns: The names of the columns whose change the mix explains, wholly or in part.
        by: The name of the column whose mix changed.
        share: The segment's share of A's rows and of B's.
        summary: All of it in words.
        effects: Each column's part, in detail.
    """

    where: str
    columns: tuple[str, ...]
    by: str
    share: tuple[float, float]
    summary: str
    effects: tuple[MixEffect, ...]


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
            in how columns go together, those within a segment, and every finding.
        effect_size: The strongest change that is significant, in standard deviations, or zero.
            It may be one within a segment.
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
        segments: The rows in which a change is concentrated, the clearest first.
        mix: The segments whose growing or shrinking explains other columns' changes.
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
    segments: tuple[Segment, ...] = ()
    mix: tuple[Mix, ...] = ()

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
