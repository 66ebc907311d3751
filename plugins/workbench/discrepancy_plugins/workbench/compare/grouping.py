"""Which rows of two tables must move together, as the user says or as the rows show."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from discrepancy_core import extend

from ..io.options import Options
from ..schema.coded import Coded
from ..schema.notes import listed
from .binned import Binned
from .identifiers import find_identifier
from .matching import Matched
from .words import percent

Groups = Int[np.ndarray, " rows"]

_FEWEST_BLOCKS = 2
# Rare values in a series are counted once for each short stretch that holds any. A stretch spans
# this many memories, within limits that leave scattered faults room to be counted apart.
_MEMORIES_A_STRETCH, _FEWEST_STRETCHES, _LONGEST_STRETCH = 3, 25, 48
# Beside a series, a column's distribution is tested row by row only if it varies between blocks by
# less than the first z-score. Its faults count row by row unless A's rows vary by the second.
_MAYBE_SERIAL, _SURELY_SERIAL = 1.5, 2.5
_WAY_OUT = "--independent turns that off."


@dataclass(frozen=True)
class Grouping:
    """The groups of the pooled rows, A's and then B's.

    Attributes:
        groups: The group of each row, or `None` if all are independent.
        kept: Which rows lie outside the gaps between the blocks of a series.
        stretches: For a series, shorter blocks, within which rare values come together.
        serial: The names of the columns in which a series was found.
        facts: What was found, as the result gives it; `None` if nothing was.
        notes: The same in words.
    """

    groups: Groups | None = None
    kept: Bool[np.ndarray, " rows"] | None = None
    stretches: Groups | None = None
    serial: tuple[str, ...] = ()
    facts: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()

    def binds(self, column: Coded) -> tuple[bool, bool]:
        """Whether a column's rows depend on each other in A, and in either table.

        Beside a series, some columns may be independent by themselves.
        """
        assert self.groups is not None
        assert self.stretches is not None
        binned = Binned(column)
        in_a, in_b = (
            max(_variation(each[side], binned, side) for each in (self.groups, self.stretches))
            for side in (slice(column.sizes[0]), slice(column.sizes[0], None))
        )
        return in_a > _SURELY_SERIAL, max(in_a, in_b) > _MAYBE_SERIAL or column.name in self.serial


def find_grouping(tables: Matched, options: Options) -> tuple[Matched, Grouping]:
    """The groups that the rows show; and the tables, with a column that names them set aside."""
    identifier = find_identifier(tables, options)
    if identifier is not None and identifier.name not in tables.set_aside:
        tables = replace(
            tables,
            columns=[each for each in tables.columns if each.name != identifier.name],
            set_aside={**tables.set_aside, identifier.name: "names the groups"},
        )
    if not tables.columns:
        return tables, Grouping()
    a, b = _Rows(tables.columns, 0), _Rows(tables.columns, 1)
    originals = identifier and identifier.originals
    found = extend.find_dependence(a, b, fewest=_FEWEST_BLOCKS, originals=originals)
    if found is None:
        return tables, Grouping()

    serial = tuple(tables.columns[each].name for each in found.columns)
    facts = found.facts | {"columns": serial}
    cause, remedy = found.cause + f" in {listed(serial)}" * bool(serial), found.remedy
    if identifier is not None and found.kind == "copies":
        facts |= {"kind": "identifier", "columns": (identifier.name,)}
        cause = f"Rows with the same {identifier.name} belong together"
        remedy = "{:,} and {:,} groups".format(*found.counts)
    notes = [f"{cause}, so they were compared in {remedy}; {_WAY_OUT}"]
    if lost := sum(int((~each).sum()) for each in found.kept):
        share = percent(lost / sum(tables.rows))
        notes.append(
            f"To keep the blocks apart, their tests leave out {lost:,} rows ({share}) as gaps "
            "between them. A column's size and chart read all the rows."
        )
    if found.is_short:
        notes.append("The series are short beside their memory, so p-values may be too small.")
    grouping = Grouping(np.concatenate(found.groups), facts=facts, notes=tuple(notes))
    if found.kind != "series":
        return tables, grouping
    grouping = replace(grouping, kept=np.concatenate(found.kept), serial=serial)
    if identifier is not None or found.has_copies:
        return tables, grouping
    longest = min(min(tables.rows) // _FEWEST_STRETCHES, _LONGEST_STRETCH)
    length = max(min(round(_MEMORIES_A_STRETCH * found.memory), longest), 2)
    of_a, of_b = (np.arange(rows) // length for rows in tables.rows)
    return tables, replace(grouping, stretches=np.append(of_a, of_b + of_a[-1] + 1))


@dataclass(frozen=True)
class _Rows:
    """One table as numbers, made only for the rows that are asked for. Labels are their codes."""

    columns: list[Coded]
    side: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.columns[0].sizes[self.side], len(self.columns)

    def __getitem__(self, rows: Int[np.ndarray, " rows"]) -> Float[np.ndarray, "rows columns"]:
        rows = rows + self.side * self.columns[0].sizes[0]
        return np.array([_numbers(each, each.codes[rows]) for each in self.columns], float).T


def _numbers(column: Coded, codes: Int[np.ndarray, " rows"]) -> np.ndarray:
    """An empty cell is a number below all others."""
    if not column.ordered or len(column.levels) < 2:
        return codes
    empty = 2 * column.levels[0] - column.levels[1]
    return np.where(codes == 0, empty, column.levels[codes - 1])


def _variation(groups: Groups, binned: Binned, rows: slice) -> float:
    """How much more than by chance a column differs between the groups of these rows, as a z-score.

    The tests are Pearson's of all its bins, and Kruskal and Wallis's of their order.
    """
    bins = binned.bins[binned.column.codes[rows]].astype(int)
    groups = groups - groups[0]
    count, width = int(groups[-1]) + 1, int(bins.max()) + 1
    table = np.bincount(groups * width + bins, minlength=count * width).reshape(count, width)
    table = table[:, table.any(axis=0)]
    if table.shape[1] < 2:
        return 0.0
    sizes, shares = table.sum(axis=1), table.sum(axis=0) / table.sum()
    expected = np.outer(sizes, shares)
    ranks = extend.middle_ranks(shares) - 0.5
    pearson = np.sum((table - expected) ** 2 / expected)
    kruskal = np.sum((table @ ranks) ** 2 / sizes) / (shares @ ranks**2)
    freedom = (count - 1) * np.array([table.shape[1] - 1, 1])
    return float(np.max(([pearson, kruskal] - freedom) / np.sqrt(2 * freedom)))
