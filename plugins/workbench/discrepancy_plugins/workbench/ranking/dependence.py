"""Which rows of a table belong together, as the user says or as the rows show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Float, Int

import discrepancy_core as dc
from discrepancy_core import extend

from ..schema.coded import Coded
from ..schema.fields import LABELLED, Column, Field
from ..schema.sensitivity.hints import Hints
from .single import information
from .variables import Labels, Variable

_WAY_OUT = "--independent turns that off."
_FEWEST_GROUPS = 8  # With fewer values, a column is a category whatever its name.
_LEAST_REPEATS = 0.05  # of the rows
_MOST_OTHERS = 0.1  # of a number's repeats have another target, where the pair may be a copy


@dataclass(frozen=True)
class Grouping:
    """Each row's group, or `None` if all are independent; and how that was found, if it was.

    Attributes:
        groups: Whole numbers from 0.
        facts: As the result gives them.
        note: The same in words.
        column: The name of the column that names the groups, if one does.
    """

    groups: Labels | None = None
    facts: dict[str, Any] | None = None
    note: str | None = None
    column: str | None = None


def by_column(column: Column) -> Grouping:
    """The groups that the user named."""
    if column.values.has_nulls() or column.values.n_unique() < 2:
        raise ValueError(
            f"Column {column.field.name!r} needs a value in every row and at least 2 groups. "
            "Fill it in, or leave --group out."
        )
    return Grouping(Coded.of(column).codes.astype(np.intp) - 1, column=column.field.name)


def by_identifier(
    columns: Iterable[Column], target: Variable, rng: np.random.Generator
) -> Grouping:
    """The groups of a repeating identifier, such as a customer's, that tells about the target."""
    best, found = 0.0, Grouping()
    for each in columns:
        name, values = each.field.name, each.values.n_unique()
        if not _may_identify(each.field) or values < _FEWEST_GROUPS:
            continue
        if values > (1 - _LEAST_REPEATS) * each.values.count():
            continue
        column = Coded.of(each)
        # A row with an empty cell stands alone.
        alone = len(column.levels) + np.cumsum(column.codes == 0)
        groups = np.where(column.codes == 0, alone, column.codes).astype(np.intp) - 1
        count = int(groups.max()) + 1
        least, _ = information(Variable(groups + 1), target, None, rng).interval
        if least > best:
            facts = {"kind": "identifier", "groups": (count,), "columns": (name,)}
            note = _note(f"Rows with the same {name} belong together", f"{count:,} groups")
            best, found = least, Grouping(groups, facts, note, name)
    return found


def _may_identify(field: Field) -> bool:
    """Whether a column may say whose rows they are, by its values or by its name."""
    hints = Hints.of(field.name)
    is_label = field.kind in LABELLED or field.spelling.integer
    return field.kind == "identifier" or (hints.owner and is_label and not hints.thing)


def by_rows(x: Sequence[Variable], y: Sequence[Variable]) -> Grouping:
    """The groups of a series or of repeated rows, as the core's verbs find them."""
    found = extend.find_paired_dependence(_Rows(x), _Rows(y))
    if found is None:
        return Grouping()
    facts = {name: it for name, it in found.facts.items() if name not in ("columns", "paired")}
    note = _note(found.cause, found.remedy)
    if found.is_short:
        note += " The series are short beside their memory, so intervals may be too narrow."
    return Grouping(found.groups[0], facts, note)


def allowing_for_copies(x: Variable, y: Variable, rng: np.random.Generator) -> dc.Estimate:
    """The information in rows that all differ, but may repeat in these two columns.

    A customer's income and outcome do so, beside other columns that change from visit to visit.
    """
    found = by_rows([x], [y]) if _repeats_with(x, y) else Grouping()
    if found.facts is None or found.facts["kind"] != "copies":
        return information(x, y, None, rng)
    grouped = information(x, y, found.groups, rng)
    remarks = {"dependence": found.facts, "note": found.note}
    return replace(grouped, diagnostics={**grouped.diagnostics, **remarks})


def _repeats_with(x: Variable, y: Variable) -> bool:
    """Whether a number repeats, and nearly always with the same target."""
    if not (x.ordered and _FEWEST_GROUPS < x.values < (1 - _LEAST_REPEATS) * len(x.codes)):
        return False
    of_value = np.empty(len(x.counts), y.codes.dtype)
    of_value[x.codes] = y.codes
    others = np.count_nonzero(of_value[x.codes] != y.codes)
    return bool(others < _MOST_OTHERS * (len(x.codes) - x.values))


def _note(cause: str, remedy: str) -> str:
    return f"{cause}, so they were read as {remedy}; {_WAY_OUT}"


@dataclass(frozen=True)
class _Rows:
    """Columns as numbers, made only for the rows that are asked for."""

    columns: Sequence[Variable]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.columns[0].codes), len(self.columns)

    def __getitem__(self, rows: Int[np.ndarray, " rows"]) -> Float[np.ndarray, "rows columns"]:
        return np.array([each.numbers(rows) for each in self.columns]).T
