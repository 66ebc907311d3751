"""One column given the earlier ones: the outcomes among which its network chooses.

A cell is empty, or one of the column's spikes, or tied to a formula, or drawn from a normal
component on one of several scales: the column's own, and that of each offset.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from ._formulas import Table
from ._margins import EMPTY, FIRST_SPIKE, Margin
from ._offsets import MOST_OFFSETS, Offset
from ._quantiles import Values
from ._rules import Cells, Flags, Lookup, Rule, Selection

#: On the column's own scale, the first components follow a linear regression. The others start
#: narrow and spread along the scale, like the bins of a histogram.
TRENDING, LOCAL = 8, 16
#: The scale of each normal component: 0 for the column's own, and then its offsets from 1.
SCALE_OF_COMPONENT = np.repeat(np.arange(1 + MOST_OFFSETS), (TRENDING + LOCAL, 4, 2, 2, 2))
COMPONENTS = len(SCALE_OF_COMPONENT)
#: Outcomes come in this order: components, ties, and then tokens.
FIRST_TIE = COMPONENTS
FIRST_TOKEN = FIRST_TIE + MOST_OFFSETS


class Observed(NamedTuple):
    """A column's cells, as what each outcome would have to do to give them."""

    tokens: Int[np.ndarray, "*batch rows"]
    tied: Bool[np.ndarray, "*batch offsets rows"]
    usable: Bool[np.ndarray, "*batch offsets rows"]
    starts: Float[np.ndarray, "*batch scales rows"]
    widths: Float[np.ndarray, "*batch scales rows"]


@dataclass(frozen=True)
class Conditional:
    """All that is stored of one column, but for its network.

    Attributes:
        column: Its place in the data.
        margin: The column by itself.
        offsets: The column as offsets from formulas of earlier ones.
        lookup: A rule that gives the column outright, in the rows where it is known.
        rules: The rules whose last column this is.
        inputs: Which of the earlier columns' features its network reads.
    """

    column: int
    margin: Margin
    offsets: tuple[Offset, ...]
    lookup: Lookup | None
    rules: tuple[Rule, ...]
    inputs: Int[np.ndarray, " inputs"]

    @property
    def outcomes(self) -> int:
        return FIRST_TOKEN + FIRST_SPIKE + len(self.margin.spikes)

    def padded_inputs(self, size: int) -> Int[np.ndarray, " size"]:
        """`inputs`, filled up with -1. The last feature of a table is always zero."""
        return np.append(self.inputs, np.full(size - len(self.inputs), -1))

    def possible(self) -> Bool[np.ndarray, " outcomes"]:
        """Which outcomes the column has."""
        possible = np.zeros(self.outcomes, bool)
        possible[:COMPONENTS] = self.margin.is_smooth & (len(self.offsets) >= SCALE_OF_COMPONENT)
        possible[FIRST_TIE:][: len(self.offsets)] = [each.tie is not None for each in self.offsets]
        possible[FIRST_TOKEN + EMPTY] = self.margin.has_empty
        possible[FIRST_TOKEN + FIRST_SPIKE :] = True
        return possible

    def bases(self, table: Table) -> Float[np.ndarray, "offsets rows"]:
        """What each offset starts from; NaN where there is no such offset or a cell is empty."""
        bases = np.full((MOST_OFFSETS, table.shape[1]), np.nan)
        for place, offset in enumerate(self.offsets):
            bases[place] = self.margin.grid.round(offset.formula(table))
        return bases

    def observe(self, table: Table) -> Observed:
        """The column's cells in these rows."""
        values = table[self.column]
        tied = np.zeros((MOST_OFFSETS, len(values)), bool)
        starts, widths = np.zeros((2, 1 + MOST_OFFSETS, len(values)), np.float32)
        starts[0], widths[0] = self.margin.interval(values)
        for place, offset in enumerate(self.offsets):
            interval, tied[place] = offset.locate(table, values, self.margin)
            starts[1 + place], widths[1 + place] = interval
        tokens = self.margin.tokens(values).astype(np.int8)
        return Observed(tokens, tied, ~np.isnan(self.bases(table)), starts, widths)

    def values(
        self,
        outcomes: Int[np.ndarray, " rows"],
        scores: Values,
        bases: Float[np.ndarray, "offsets rows"],
    ) -> Values:
        """The cells that outcomes stand for. `scores` are what the normal components drew."""
        margin = self.margin
        values = np.append(np.full(FIRST_TOKEN + FIRST_SPIKE, np.nan), margin.spikes)[outcomes]
        if not margin.is_smooth:
            return values
        scales = np.append(SCALE_OF_COMPONENT, -1)[np.minimum(outcomes, COMPONENTS)]
        rows = np.flatnonzero(scales == 0)
        values[rows] = margin.at(scores[rows])
        for place, offset in enumerate(self.offsets):
            rows = np.flatnonzero(scales == 1 + place)
            values[rows] = margin.grid.round(bases[place, rows] + offset.at(scores[rows]))
            if offset.tie is not None:
                rows = np.flatnonzero(outcomes == FIRST_TIE + place)
                values[rows] = margin.grid.round(bases[place, rows] + offset.tie)
        return margin.snap(values) if self.offsets else values

    def is_valid(self, cells: Cells, rows: Selection) -> Flags:
        """Whether the column's cell in each of these rows is in range and obeys its rules."""
        valid = self.margin.allows(cells.values[self.column, rows])
        for rule in self.rules:
            valid &= rule.holds(cells, rows)
        return valid


def features_of(
    margin: Margin,
    offsets: tuple[Offset, ...],
    values: Values,
    bases: Float[np.ndarray, "offsets rows"],
) -> Float[np.ndarray, "features rows"]:
    """What later columns are told of a column: its margin's features, and then its offsets."""
    from_columns = (each for each in zip(offsets, bases, strict=False) if each[0].formula.columns)
    of_offsets = [offset.feature(base, values)[None] for offset, base in from_columns]
    return np.concatenate([margin.features(values), *of_offsets])
