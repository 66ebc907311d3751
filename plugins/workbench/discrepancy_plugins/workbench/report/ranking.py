"""A ranking that can show itself."""

from dataclasses import dataclass, replace
from typing import Any, Self

import discrepancy_core as dc

from ..ranking.results import Ranked, RankedColumn
from .json import estimate_fields
from .terminal import aligned, left_out, lines


@dataclass(frozen=True)
class Ranking(Ranked):
    """What `rank_columns` returns. Print it to read it; `Ranked` lists the attributes."""

    def in_bits(self) -> Self:
        """The same, with every estimate in bits."""
        columns = (
            replace(it, estimate=it.estimate.in_bits(), alone=it.alone and it.alone.in_bits())
            for it in self.columns
        )
        return replace(self, columns=tuple(columns))

    def __str__(self) -> str:
        is_stepwise = self.columns[0].chosen is not None
        known = [*self.given, *["those chosen above"] * is_stepwise]
        told = f"tell about {', '.join(self.target)}"
        head = "columns", f"{told}, beyond {', '.join(known)}" if known else told
        has_alone = self.columns[0].alone is not None
        rows = [(*head, *["alone"] * has_alone, *[""] * is_stepwise), *map(_row, self.columns)]
        remarks = [*_method_notes(self.columns), *left_out(self.set_aside), *self.notes]
        return f"{aligned(rows)}\n{lines(remarks)}".rstrip()


def column_fields(column: RankedColumn) -> dict[str, Any]:
    """All that is said of a column, as JSON can hold it."""
    fields = {"name": column.name, **estimate_fields(column.estimate), "given": column.given}
    if column.alone is not None:
        fields["alone"] = estimate_fields(column.alone)
    if column.chosen is not None:
        fields["chosen"] = column.chosen
    return fields


def _row(column: RankedColumn) -> tuple[str, ...]:
    cells = [column.name, _without_note(column.estimate)]
    if column.alone is not None:
        cells.append(f"{column.alone.value:.4g}")
    if column.chosen is not None:
        cells.append("chosen" * column.chosen)
    return tuple(cells)


def _without_note(estimate: dc.Estimate) -> str:
    return str(replace(estimate, diagnostics={**estimate.diagnostics, "note": None}))


def _method_notes(columns: tuple[RankedColumn, ...]) -> list[str]:
    """Each note once, after the names of its columns unless it is about them all."""
    noted: dict[str, list[str]] = {}
    for column in columns:
        if note := column.estimate.diagnostics.get("note"):
            noted.setdefault(note, []).append(column.name)
    return [
        note if len(names) == len(columns) else f"{', '.join(names)}: {note}"
        for note, names in noted.items()
    ]
