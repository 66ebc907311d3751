"""What watching a table over time finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from jaxtyping import Bool, Float

from ..compare.results import FindingKind
from .clock import Every

#: Beside `compare`'s findings: those that only time shows, and the changes that are no faults.
ReasonKind = (
    Literal["missing", "half-empty", "duplicates", "stuck", "frozen"]
    | FindingKind
    | Literal["rows", "level", "spread", "range", "spike", "share", "relationship"]
)


@dataclass(frozen=True)
class Reason:
    """One thing that is unusual about a period.

    Attributes:
        columns: The one that it is about, the two of a relationship, or none for whole rows.
        kind: What is unusual.
        score: How unusual, as a normal deviate: 3 is rare, and 6 all but impossible by chance.
        values: Some of the values at fault. None that is private.
        summary: The reason in words.
    """

    columns: tuple[str, ...]
    kind: ReasonKind
    score: float
    values: tuple[Any, ...]
    summary: str


@dataclass(frozen=True)
class PeriodResult:
    """One period of the new table.

    Attributes:
        period: When it begins, in ISO 8601.
        rows: How many it has.
        alarm: Whether it is unusual against the past.
        columns: The names of those that are unusual, the strongest first.
        score: That of its most unusual signal. It alarms above the history's `threshold`.
        partial: Whether the table begins or ends inside it.
        findings: Signs that its data are broken.
        changes: What else is unusual.
    """

    period: str
    rows: int
    alarm: bool
    columns: tuple[str, ...]
    score: float
    partial: bool
    findings: tuple[Reason, ...]
    changes: tuple[Reason, ...]


@dataclass(frozen=True, eq=False)
class Track:
    """One signal through the past's periods and then the new ones, for a chart.

    Attributes:
        columns: As for a reason.
        measure: What it measures, in words.
        unit: That of its values; empty for a column's own.
        values: NaN where a period has none.
        low: The least value that would not have alarmed.
        high: The greatest.
        alarms: The new periods in which it is one of the reasons.
    """

    columns: tuple[str, ...]
    measure: str
    unit: str
    values: Float[np.ndarray, " periods"]
    low: Float[np.ndarray, " periods"]
    high: Float[np.ndarray, " periods"]
    alarms: Bool[np.ndarray, " periods"]


@dataclass(frozen=True)
class History:
    """What `watch` found.

    Attributes:
        periods: The new table's, in order of time, with those that have no rows.
        columns: The names of all that were watched, those with the most alarms first.
        every: The length of a period.
        level: The share of ordinary periods that alarm.
        threshold: The score above which a period alarms.
        past: The periods that were learned from.
        set_aside: The columns whose values were not followed, each with the reason.
        notes: What was skipped, assumed or changed, and which values are hidden.
        tracks: The rows' count, each column's main signal, and every signal that alarmed.
    """

    periods: tuple[PeriodResult, ...]
    columns: tuple[str, ...]
    every: Every
    level: float
    threshold: float
    past: tuple[str, ...] = field(repr=False)
    set_aside: Mapping[str, str]
    notes: tuple[str, ...] = field(compare=False)
    tracks: tuple[Track, ...] = field(repr=False, compare=False)

    @property
    def alarms(self) -> tuple[PeriodResult, ...]:
        """The periods that alarm."""
        return tuple(each for each in self.periods if each.alarm)

    def fails(self) -> bool:
        """Whether a gate should stop: at any alarm."""
        return bool(self.alarms)
