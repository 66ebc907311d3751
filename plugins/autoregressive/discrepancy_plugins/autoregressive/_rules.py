"""Rules that every real row obeys, and so every drawn row must."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int

from ._formulas import Formula, Table
from ._quantiles import Values

Flags = Bool[np.ndarray, " rows"]
Selection: TypeAlias = slice | np.ndarray


class Cells(NamedTuple):
    """Rows in the plugin's own numbers, with the token of each cell."""

    values: Table
    tokens: Int[np.ndarray, "columns rows"]


@dataclass(frozen=True)
class Lookup:
    """One column determines another, or whether it is empty: a step function of the source.

    Attributes:
        source: The column that determines.
        target: The column that is determined.
        period: If not 0, only the source's remainder by this counts, as for a date's weekday.
        edges: Where one step ends and the next begins. An empty source comes after the last.
        results: The target's value on each step; or 1 for an empty cell and 0 for any other.
        known: Whether the rule holds on each step.
        of_emptiness: Whether it only says if the target is empty.
    """

    source: int
    target: int
    period: float
    edges: Float[np.ndarray, " edges"]
    results: Float[np.ndarray, " steps"]
    known: Bool[np.ndarray, " steps"]
    of_emptiness: bool

    @property
    def columns(self) -> tuple[int, ...]:
        return self.source, self.target

    def describe(self, names: Sequence[str]) -> str:
        target = (
            f"whether {names[self.target]} is empty" if self.of_emptiness else names[self.target]
        )
        return f"{names[self.source]} {'' if self.known.all() else 'partly '}determines {target}"

    def look_up(self, table: Table, rows: Selection = slice(None)) -> tuple[Values, Flags]:
        """Each row's result, and whether it has one."""
        steps = self.edges.searchsorted(keys_of(table[self.source, rows], self.period))
        return self.results[steps], self.known[steps]

    def holds(self, cells: Cells, rows: Selection) -> Flags:
        results, known = self.look_up(cells.values, rows)
        found = cells.values[self.target, rows]
        found = np.isnan(found) if self.of_emptiness else found
        return ~known | (found == results) | (np.isnan(found) & np.isnan(results))


@dataclass(frozen=True)
class Equation:
    """A column equals a formula, to within `tolerance`, wherever no cell is empty.

    If `always_filled`, it has a value wherever the formula has one; if `needs_parts`, nowhere else.
    """

    target: int
    formula: Formula
    tolerance: float
    always_filled: bool = False
    needs_parts: bool = False

    @property
    def columns(self) -> tuple[int, ...]:
        return *self.formula.columns, self.target

    def describe(self, names: Sequence[str]) -> str:
        return f"{names[self.target]} = {self.formula.describe(names)}"

    def holds(self, cells: Cells, rows: Selection) -> Flags:
        found = cells.values[self.target, rows]
        tolerance = np.maximum(self.tolerance, 8 * np.spacing(np.abs(found)))
        results = self.formula(cells.values, rows)
        lacking = self.always_filled & np.isnan(found) & ~np.isnan(results)
        baseless = self.needs_parts & ~np.isnan(found) & np.isnan(results)
        return ~(lacking | baseless | (np.abs(results - found) > tolerance))


@dataclass(frozen=True)
class Order:
    """One column never exceeds another, or if `strict` never reaches it."""

    lesser: int
    greater: int
    strict: bool

    @property
    def columns(self) -> tuple[int, ...]:
        return self.lesser, self.greater

    def describe(self, names: Sequence[str]) -> str:
        return f"{names[self.lesser]} {'<' if self.strict else '<='} {names[self.greater]}"

    def holds(self, cells: Cells, rows: Selection) -> Flags:
        breaks = np.greater_equal if self.strict else np.greater
        return ~breaks(cells.values[self.lesser, rows], cells.values[self.greater, rows])


@dataclass(frozen=True)
class Exclusion:
    """Some tokens of two columns never occur together: structural zeros of their cross table."""

    first: int
    second: int
    allowed: Bool[np.ndarray, "first second"]

    @property
    def columns(self) -> tuple[int, ...]:
        return self.first, self.second

    def holds(self, cells: Cells, rows: Selection) -> Flags:
        first = cells.tokens[self.first, rows].astype(np.int16)
        return self.allowed.take(first * self.allowed.shape[1] + cells.tokens[self.second, rows])


Rule: TypeAlias = Lookup | Equation | Order | Exclusion


def keys_of(values: Values, period: float) -> Values:
    """What a lookup goes by: the values or their remainders, with empty cells last."""
    return np.where(np.isnan(values), np.inf, values % period if period else values)
