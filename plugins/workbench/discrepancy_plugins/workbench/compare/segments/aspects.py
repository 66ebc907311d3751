"""What may change about a column within a segment, as a number for each row."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from discrepancy_core.extend import middle_ranks

from ...schema.coded import HIDDEN, Coded
from ..placeholders import are_placeholders
from .conditions import Members, Rows, own_ranks

Values = Float[np.ndarray, " rows"]

# Rows that must hold a value, and that must not, for its share to be worth following.
_FEWEST_ROWS = 20
#: With more values than this a column is a quantity, in which 0 or -999 may stand for "none".
FEW_VALUES = 20
_LARGEST_SCORE = 2.5  # so that no few rows decide


@dataclass(frozen=True, eq=False)
class Aspect:
    """A column's level or spread, the share of its value with this `code`, or its empty cells."""

    column: Coded
    kind: Literal["level", "spread", "share", "empty"]
    code: int = 0

    @property
    def is_share(self) -> bool:
        """Whether its values are 0 and 1."""
        return self.kind in ("share", "empty")

    def values(self, rows: Rows) -> Values:
        """For these pooled rows: flags, normal scores or their sizes. NaN where none applies."""
        codes = self.column.codes[rows]
        if self.kind == "empty":
            return (codes == 0).astype(float)
        if self.kind == "share":
            return np.where(codes == 0, np.nan, codes == self.code)
        return self._scores(np.append(np.nan, middle_ranks(self.column.totals))[codes])

    def levelled(self, rows: Rows) -> list[Values]:
        """The values as they would be without each change that treats all rows alike.

        For numbers that is any rising function, such as a shift or a factor, which leaves the
        ranks within a table as they were. For a share it is also rows changing at random.
        """
        if not self.is_share:
            return [self._scores(own_ranks(self.column, rows))]
        is_quantity = self.kind == "share" and self.column.ordered and len(self.column.levels) > 2
        return [self._flipped(rows), *([self._by_rank(rows)] if is_quantity else [])]

    def _by_rank(self, rows: Rows) -> Values:
        """Flags for the ranks that the value holds in the table that has more of it."""
        codes, in_a = self.column.codes[rows], rows < self.column.sizes[0]
        sides = [own & (codes > 0) for own in (in_a, ~in_a)]
        more = max(sides, key=lambda own: mean_of(codes == self.code, own))
        low, high = mean_of(codes < self.code, more), mean_of(codes <= self.code, more)
        ranks = own_ranks(self.column, rows)
        return np.where(codes == 0, np.nan, (low <= ranks) & (ranks <= high))

    def _flipped(self, rows: Rows) -> Values:
        """With A's flags as expected after the random flips that would give it B's share."""
        values, in_a = self.values(rows), rows < self.column.sizes[0]
        before, after = (mean_of(values, own) for own in (in_a, ~in_a))
        if after > before:
            expected = values + (1 - values) * (after - before) / (1 - before)
        else:
            expected = values * (after / before if before else 1)
        return np.where(in_a, expected, values)

    def _scores(self, ranks: Values) -> Values:
        scores = ndtri(ranks).clip(-_LARGEST_SCORE, _LARGEST_SCORE)
        return scores if self.kind == "level" else np.abs(scores)


def mean_of(values: Values | Members, rows: Members) -> float:
    """That of these rows' values, NaN aside; 0 if there are none."""
    known = values[rows & np.isfinite(values)]
    return float(known.mean()) if len(known) else 0.0


def aspects_of(column: Coded, most_shares: int) -> list[Aspect]:
    """Those that the pooled rows leave room for, and that can be put in words without harm."""
    filled = int(column.totals.sum())
    empty = len(column.codes) - filled
    gaps = [Aspect(column, "empty")] if min(filled, empty) >= _FEWEST_ROWS else []
    if column.field.private or len(column.levels) < 2:
        return gaps
    common = np.minimum(column.totals, filled - column.totals) >= _FEWEST_ROWS
    if column.ordered and len(column.levels) > 2:
        common &= are_placeholders(column) & (len(column.levels) > FEW_VALUES)
        sizes = [Aspect(column, "level"), Aspect(column, "spread")]
    else:
        sizes = []
    codes = (np.flatnonzero(common) + 1).tolist()
    codes = [code for code in codes[: 2 * most_shares] if column.shown(code) != HIDDEN]
    # Of two values, one's share says it all: that of the rarer category, or of true.
    codes = codes[-1:] if len(column.levels) == 2 else codes[:most_shares]
    return [*sizes, *(Aspect(column, "share", code) for code in codes), *gaps]
