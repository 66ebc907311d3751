"""Values of B that lie far outside those of A, such as prices a hundred times too large."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int

import discrepancy_core as dc

from ...schema.coded import HIDDEN, Coded
from ...schema.fields import YEAR
from ..exact import all_in_b, excess_in_b
from ..quantiles import Quantiles
from ..relabelling import Relabelling
from ..words import measured, percent
from .checks import BLATANT, SUSPICIOUS, Check, Sign
from .structure import MATERIAL_RATIO

# A tail is cut at this many rows, then at twice as many, and so on up to this share of all.
_FEWEST_ROWS = 16
_LARGEST_SHARE = 0.2
# B's tail is wild if it reaches this many times as far from the median as A's does at the same
# share of the rows, and A has this many times fewer rows out there.
_REACH, _RARITY = 3, 8
# Beyond all of A's values less will do, and less again with a sign that none of those has.
_REACH_BEYOND_A, _REACH_PAST_ZERO = 2, 1.4
# The k outermost values are a cluster if their middle one lies this many times as far out as the
# 2k-th. A lognormal tail gives about 1.6, and it takes one as heavy as Cauchy's to give 4.
_CLUSTER_DISTANCE = 4
_BLATANT_GAP = 4
_SMALLEST_INVERTED, _LEAST_COUNT_INVERTED = 1e-150, 20


@dataclass(frozen=True)
class _Tail:
    """One end of a column, with its levels from the outermost inwards.

    Attributes:
        places: Each level's place in the column.
        values: On a scale on which further out is larger.
        counts: How many rows of A and of B hold each.
    """

    places: Int[np.ndarray, " levels"]
    values: Float[np.ndarray, " levels"]
    counts: Int[np.ndarray, "2 levels"]

    @cached_property
    def sides(self) -> list[Quantiles]:
        return [Quantiles(self.values, side.cumsum()) for side in self.counts]

    @cached_property
    def pooled(self) -> Quantiles:
        return Quantiles(self.values, self.sides[0].cumulative + self.sides[1].cumulative)

    def regular_cuts(self) -> list[int]:
        """The innermost level of each tail to test."""
        doublings = np.log2(max(_LARGEST_SHARE * self.pooled.rows / _FEWEST_ROWS, 1))
        rows = _FEWEST_ROWS * 2 ** np.arange(int(doublings) + 1)
        return np.unique(
            self.pooled.cumulative.searchsorted(rows).clip(max=len(self.values) - 1)
        ).tolist()

    def clusters(self) -> list[tuple[int, float]]:
        """For up to two clusters that stand apart, the innermost level and the gap as a ratio."""
        cumulative = self.pooled.cumulative
        rows = cumulative[: cumulative.searchsorted(_LARGEST_SHARE * self.pooled.rows)]
        distances = (
            self.values[: cumulative.searchsorted(self.pooled.rows / 2) + 1] - self.pooled.median
        )
        middle = distances[cumulative.searchsorted((rows + 1) // 2)]
        further_in = distances[cumulative.searchsorted(2 * rows)]
        cuts = np.flatnonzero(
            (middle >= _CLUSTER_DISTANCE * further_in) & (further_in > 0) & (rows > 2)
        )
        if len(cuts) == 0:
            # A few values of the other sign than all the rest stand apart too.
            other_sign = int(np.count_nonzero(self.values[: len(rows) + 1] > 0))
            return [(other_sign - 1, 1.0)] if 0 < other_sign <= len(rows) else []
        gaps = distances[cuts] / distances[cuts + 1]
        # Of several wide gaps, the innermost leaves the fewest wild values among the rest.
        best = np.flatnonzero(gaps >= min(gaps.max(), _BLATANT_GAP))[-1]
        found = [(int(cuts[best]), float(gaps[best]))]
        # A cap that both tables share is a cluster too, and would hide what lies beyond it.
        sizes = np.diff(rows[: cuts[best] + 1], prepend=0)
        cap = int(sizes.argmax())
        if cap > 0 and 2 * sizes[cap] > sizes.sum():
            found.append((cap - 1, float(distances[cap - 1] / distances[cap])))
        return found

    def is_wild(self, cut: int) -> bool:
        """Whether B's rows out to `cut` lie further out than a shift or a stretch of A's would."""
        a, b = self.sides
        share = b.cumulative[cut] / b.rows / 2
        if not 0 < share <= _LARGEST_SHARE:
            return False
        typical = b.at(share)
        as_far_in_a = a.cumulative[np.flatnonzero(self.values[: cut + 1] >= typical)[-1]]
        stretch = max(b.width(0.25) / a.width(0.25), 1) if a.width(0.25) else 1
        reach_a = (a.at(share) - a.median) * stretch
        reach_b = typical - b.median
        if as_far_in_a == 0:
            other_sign = typical > 0 >= a.at(0) and a.median < 0
            return reach_b > (_REACH_PAST_ZERO if other_sign else _REACH_BEYOND_A) * reach_a
        return reach_b > _REACH * reach_a > 0 and as_far_in_a / a.rows <= share / _RARITY

    def likeliest_cut(self, widest: int) -> int:
        """Where B's excess over A ends, at about `widest`. This describes, and does not test."""
        a, b = self.sides
        end = self.pooled.cumulative.searchsorted(2 * self.pooled.cumulative[widest]) + 1
        return int(np.argmax(b.cumulative[:end] / b.rows - _RARITY * a.cumulative[:end] / a.rows))


def wild_values(column: Coded, relabelling: Relabelling) -> Iterator[Check]:
    """For each end of an ordered column, check its tail at several sizes, and its clusters."""
    for tail, trusted in _tails(column):
        for cut, gap in tail.clusters():
            wild = trusted and tail.is_wild(cut)
            units = relabelling.faults if gap >= _BLATANT_GAP else relabelling.units
            sign = _sign(column, tail.places[: cut + 1], units) if wild else None
            least = all_in_b(int(tail.pooled.cumulative[cut]), column.sizes)
            yield Check(sign, float(least), BLATANT if gap >= _BLATANT_GAP else SUSPICIOUS)
        cuts = tail.regular_cuts()
        wild_cuts = [cut for cut in cuts if trusted and tail.is_wild(cut)]
        if not wild_cuts:
            yield Check(None)
            continue
        p_value = min(
            excess_in_b(_rows(column, tail.places[: n + 1]), relabelling.units) for n in wild_cuts
        )
        sign = _sign(
            column, tail.places[: tail.likeliest_cut(max(wild_cuts)) + 1], relabelling.units
        )
        yield Check(replace(sign, p_value=p_value * len(cuts)))


def outside_period(column: Coded, relabelling: Relabelling) -> Check:
    """Values of a period's column that lie far from their own table's, such as 1970 in a month."""
    a, b = Quantiles.of_sides(column)
    slack = abs(a.median - b.median) + (YEAR if column.field.kind == "date" else 0)
    far_a, far_b = (
        np.abs(column.levels - own.median) > 5 * own.width(0.25) + slack for own in (a, b)
    )
    codes_a, codes_b = np.split(column.codes, column.sizes[:1])
    rows_a, rows_b = np.append(False, far_a)[codes_a], np.append(False, far_b)[codes_b]
    marked = np.append(rows_a, rows_b)
    sign = None
    if rows_b.mean() > MATERIAL_RATIO * rows_a.mean():
        sign = _sign(column, np.flatnonzero(far_b), relabelling.faults)
        sign = replace(sign, p_value=excess_in_b(marked, relabelling.faults))
    return Check(sign, float(all_in_b(int(marked.sum()), (len(rows_a), len(rows_b)))), BLATANT)


def _tails(column: Coded) -> Iterator[tuple[_Tail, bool]]:
    """Each end, and whether what it shows can be told from a shift."""
    places, levels, counts = np.arange(len(column.levels)), column.levels, column.counts[:, 1:]
    yield _Tail(places[::-1], levels[::-1], counts[:, ::-1]), True
    yield _Tail(places, -levels, counts), True
    positive = slice(int(levels.searchsorted(_SMALLEST_INVERTED)), None)
    if column.field.kind == "number" and levels[0] >= 0 and counts[:, positive].any(axis=1).all():
        # A price a hundred times too small is far out only as a ratio. So is one that a shift
        # has taken close to zero, but a shift moves every quantile.
        a, b = (Quantiles(levels[positive], side[positive].cumsum()) for side in counts)
        fall = min(a.at(share) - b.at(share) for share in (0.1, 0.25, 0.5))
        tail = _Tail(places[positive], 1 / levels[positive], counts[:, positive])
        # Small counts differ by large ratios without any fault.
        countable = column.field.spelling.integer and a.at(0) < _LEAST_COUNT_INVERTED
        yield tail, a.at(0.005) > _REACH * fall and not countable


def _rows(column: Coded, places: Int[np.ndarray, " levels"]) -> Bool[np.ndarray, " rows"]:
    wanted = np.zeros(len(column.levels) + 1, bool)
    wanted[places + 1] = True
    return wanted[column.codes]


def _sign(column: Coded, places: Int[np.ndarray, " levels"], units: "dc.Units") -> Sign:
    marked = _rows(column, places)
    in_b = marked[column.sizes[0] :]
    codes = places[column.counts[1, places + 1] > 0] + 1
    ends = (
        dict.fromkeys(column.shown(code) for code in (codes.min(), codes.max()))
        if len(codes)
        else {}
    )
    values = tuple(each for each in ends if each != HIDDEN)
    summary = f"{percent(in_b.mean())} of B's rows hold values far outside A's"
    if values:
        summary += ": " + " to ".join(map(measured, values))
    return Sign("wild", excess_in_b(marked, units), in_b, values, summary)
