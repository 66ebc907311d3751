"""The conditions on one column that a segment may be made of, and their words."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int

from discrepancy_core.extend import middle_ranks

from ...schema.coded import HIDDEN, Coded
from ...schema.fields import FEWEST_SHARING
from ..bars import labels
from ..rounding import roundest, significant_digits

Rows = Int[np.ndarray, " rows"]
Members = Bool[np.ndarray, " rows"]

#: The least share of the rows that a segment may hold.
LEAST_SHARE = 0.005

# Numbers are cut once between each two of these quantiles, at the roundest value there.
_TAIL = [0.007, 0.015, 0.025, 0.04, 0.06, 0.085, 0.125]
_WINDOWS = np.array([*_TAIL, *np.linspace(0.175, 0.825, 14), *(1 - np.flip(_TAIL))])
# A number that this share of the rows hold may be a segment by itself.
_COMMON = 0.025
_LONGEST_LABEL = 60
_MOST_DIGITS = 7  # more are mostly those of single precision, written out


@dataclass(frozen=True)
class Condition:
    """A column's code lies from `start` up to, and not including, `stop`."""

    cuts: "Cuts"
    start: int
    stop: int

    @property
    def column(self) -> Coded:
        """The one that it is about."""
        return self.cuts.column

    @property
    def is_range(self) -> bool:
        """Whether it picks some values of a column that has many in an order."""
        column = self.column
        some = self.start > 0 and self.stop - self.start < len(column.levels)
        return some and column.ordered and len(column.levels) > 2

    def holds(self, rows: Rows) -> Members:
        """For each of these pooled rows."""
        codes = self.column.codes[rows]
        return (self.start <= codes) & (codes < self.stop)

    def holds_by_rank(self, rows: Rows) -> Members:
        """The same with a range moved, in each table, to the ranks that it has in both together."""
        if not self.is_range:
            return self.holds(rows)
        codes = self.column.codes[rows]
        filled = codes[codes > 0]
        ranks = own_ranks(self.column, rows)
        return (np.mean(filled < self.start) <= ranks) & (ranks < np.mean(filled < self.stop))

    @property
    def label(self) -> str:
        """In words, without the column's name where that can be left out."""
        if self.stop == 1:
            return "(empty)"
        if self.stop - self.start == 1 and not self.column.field.private:
            return self.cuts.value(self.start)
        return str(self)

    def __str__(self) -> str:
        name, first, end = self.column.name, self.start == 1, self.stop > len(self.column.levels)
        if self.stop == 1:
            return f"{name} is empty"
        if first and end:
            return f"{name} is not empty"
        if self.stop - self.start == 1:
            return f"{name} = {self.cuts.value(self.start)}"
        if end:
            low, beyond = self.cuts.bound(self.start)
            return f"{name} {'>' if beyond else '>='} {low}"
        high, within = self.cuts.bound(self.stop)
        upper = f"{name} {'<=' if within else '<'} {high}"
        if first:
            return upper
        low, beyond = self.cuts.bound(self.start)
        return f"{low} {'<' if beyond else '<='} {upper}"


@dataclass(frozen=True, eq=False)
class Cuts:
    """The places at which a column may be cut, chosen without regard to the table of each row.

    A cut lies at a round number or at a value that many rows share, so it gives no row away. A
    private column is cut only into its empty and its filled cells.
    """

    column: Coded

    @cached_property
    def edges(self) -> Int[np.ndarray, " edges"]:
        """The first code of each cell between two cuts, and then one past the last code."""
        inner = list(self._values) if self.column.ordered else [*self._shown, *(self._shown + 1)]
        return np.unique(np.array([0, 1, *inner, len(self.column.levels) + 1], int))

    def cells(self, rows: Rows) -> Int[np.ndarray, " rows"]:
        """The cell of each of these pooled rows. The first holds the empty ones."""
        of_code = np.arange(len(self.edges) - 1, dtype=np.int16).repeat(np.diff(self.edges))
        return of_code[self.column.codes[rows]]

    @cached_property
    def spans(self) -> Int[np.ndarray, "conditions 2"]:
        """Each condition as the places among `edges` of its start and its stop."""
        last = len(self.edges) - 1
        if self.column.ordered:
            filled = np.column_stack(np.triu_indices(last, 1)) + 1
        else:
            starts = self.edges.searchsorted(self._shown)
            filled = np.vstack([np.column_stack([starts, starts + 1]), [1, last]])
        return np.vstack([[0, 1], filled])

    @cached_property
    def choices(self) -> Float[np.ndarray, " conditions"]:
        """For each condition, about how many unlike ones of its form the column has."""
        starts, stops = self.spans.T
        last = len(self.edges) - 1
        if not self.column.ordered:
            return np.where(starts == 0, 1, max(len(self._shown), 1))
        # Neighbouring ranges hold nearly the same rows, so they count as fewer than they are.
        ends = (starts > 1).astype(int) + ((starts > 0) & (stops < last))
        return np.maximum((last - 1) / 2, min(last - 1, 2)) ** ends

    def condition(self, place: int) -> Condition:
        """The one at this place of `spans`."""
        return Condition(self, *self.edges[self.spans[place]].tolist())

    def slices(self, most: int, keeping: Condition | None = None) -> list[Condition]:
        """About `most` conditions that share no row: ranges of like size, or common categories."""
        kept = [keeping.start, keeping.stop] if keeping and keeping.start else []
        if self.column.field.private:
            filled = [(1, int(self.edges[-1]))]
        elif self.column.ordered:
            filled = list(itertools.pairwise(sorted({*self._even_edges(most), *kept})))
        else:
            named = kept[:1] if kept and kept[1] - kept[0] == 1 else []
            filled = [(code, code + 1) for code in sorted({*self._shown[:most].tolist(), *named})]
        empty = [(0, 1)] if self.column.counts[:, 0].any() else []
        return [Condition(self, *each) for each in filled + empty]

    def strata(self, rows: Rows, most: int) -> Int[np.ndarray, " rows"]:
        """For each of these pooled rows, its place among the `slices`. Rows in none come last."""
        slices = self.slices(most)
        of_cell = np.full(len(self.edges), len(slices))
        for place, each in enumerate(slices):
            of_cell[slice(*self.edges.searchsorted([each.start, each.stop]))] = place
        return of_cell[self.cells(rows)]

    def value(self, code: int) -> str:
        """A value that many rows share, in words."""
        if self.column.ordered:
            level = float(self.column.levels[code - 1])
            if self.column.field.kind == "number" and not level.is_integer():
                level = float(f"{level:.{_MOST_DIGITS}g}")
            return labels(self.column, np.array([level]), exact=True)[0]
        words = str(self.column.shown(code))
        return words if len(words) <= _LONGEST_LABEL else words[:_LONGEST_LABEL] + "..."

    def at(self, edge: int) -> float:
        """The value at an inner cut of an ordered column."""
        return self._values[edge]

    def bound(self, edge: int) -> tuple[str, bool]:
        """That value in words, and whether it belongs to the rows below the cut."""
        value = self.at(edge)
        words = labels(self.column, np.array([value]), exact=True)[0]
        return words, bool(value <= self.column.levels[edge - 2])

    def _even_edges(self, most: int) -> list[int]:
        edges = self.edges[1:]
        if len(edges) <= most + 1:
            return edges.tolist()
        below = np.append(0, self.column.totals.cumsum())[edges - 1] / self.column.totals.sum()
        nearest = np.abs(below - np.linspace(0, 1, most + 1)[:, None]).argmin(axis=1)
        return edges[nearest].tolist()

    @cached_property
    def _shown(self) -> Int[np.ndarray, " categories"]:
        """The codes of the categories that are common enough, and may be named."""
        column = self.column
        least = max(LEAST_SHARE * len(column.codes), FEWEST_SHARING)
        common = (np.flatnonzero(column.totals >= least) + 1).tolist()
        return np.array([code for code in common if column.shown(code) != HIDDEN], int)

    @cached_property
    def _values(self) -> dict[int, float]:
        """For each inner cut of an ordered column, the first code above it and the cut's value."""
        column, levels = self.column, self.column.levels
        if column.field.private or len(levels) < 2:
            return {}
        cumulative = column.totals.cumsum()
        least = max(_COMMON * cumulative[-1], FEWEST_SHARING)
        common = np.flatnonzero(column.totals >= least).tolist()
        is_moment = column.field.kind != "number"

        found = {}
        # A common value has a cut on each side, which lies at the value unless that is a long one.
        for place, side in [(place, side) for side in (1, 0) for place in common]:
            if 0 < (above := place + side) < len(levels):
                value = float(levels[place])
                is_long = not is_moment and significant_digits(value) > _MOST_DIGITS
                neighbours = levels[above - 1 : above + 1].tolist()
                found[above + 1] = roundest(*neighbours) if is_long else value
        quantiles = np.unique(levels[cumulative.searchsorted(_WINDOWS * cumulative[-1])])
        for low, high in itertools.pairwise(quantiles.tolist()):
            value = roundest(low, high, moment=is_moment)
            found.setdefault(int(levels.searchsorted(value)) + 1, value)
        return found


def own_ranks(column: Coded, rows: Rows) -> Float[np.ndarray, " rows"]:
    """Each of these pooled rows' middle rank among those of its table; NaN for an empty cell."""
    codes, in_b = column.codes[rows], rows >= column.sizes[0]
    ranks = np.empty(len(rows))
    for own in (~in_b, in_b):
        with np.errstate(invalid="ignore"):
            ranks[own] = np.append(np.nan, middle_ranks(np.bincount(codes[own])[1:]))[codes[own]]
    return ranks


def members(conditions: tuple[Condition, ...], rows: Rows) -> Members:
    """Which of these pooled rows meet all the conditions."""
    return np.all([np.ones(len(rows), bool), *(each.holds(rows) for each in conditions)], axis=0)
