"""What a ranking holds."""

from dataclasses import dataclass
from typing import Any

import discrepancy_core as dc


@dataclass(frozen=True)
class RankedColumn:
    """What one column tells about the target, or several together.

    Attributes:
        name: As the header spells it. Several are joined by commas.
        estimate: The information, beyond that of the columns `given`.
        given: The columns taken as known: those that you gave, and any chosen before this one.
        alone: The information with no column known, in a ranking that has some.
        chosen: In a stepwise ranking, whether it was found to add something, alone or with the
            next column; otherwise `None`.
    """

    name: str
    estimate: dc.Estimate
    given: tuple[str, ...] = ()
    alone: dc.Estimate | None = None
    chosen: bool | None = None


@dataclass(frozen=True)
class Ranked:
    """The columns of a table, by what they tell about a target.

    Attributes:
        target: The names of the target's columns.
        given: Those that you gave as known.
        columns: The most telling first.
        dependence: How the rows were found to depend on each other, or `None`.
        set_aside: Each column that was left out, with the reason.
        notes: What was changed in reading, and how the rows were grouped.
    """

    target: tuple[str, ...]
    given: tuple[str, ...]
    columns: tuple[RankedColumn, ...]
    dependence: dict[str, Any] | None
    set_aside: dict[str, str]
    notes: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        """Those of the columns, the most telling first."""
        return [each.name for each in self.columns]
