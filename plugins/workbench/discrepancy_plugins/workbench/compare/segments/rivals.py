"""The test of a segment: against chance, and against changes that are no segment's own."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .aspects import Values, mean_of
from .conditions import Members, members
from .pool import Difference, Pool
from .search import Candidate

# A segment's change is at least this many standard deviations of its scores, and at least this
# many times the change elsewhere.
_LEAST_CHANGE, _LEAST_RATIO = 0.05, 2
# The part of it that must be left under each rival account.
_LEAST_LEFT = 0.3
_LEVEL = 0.01  # of the side tests, which confirm nothing
_STILL = 2  # the z-score up to which a column, or a segment's share, may not have moved
_LOOSE_END = 0.6  # what each leaves of a segment's clarity
# A segment has lost its distinction if its gap to the other rows shrinks to this part.
_LOST_GAP = 0.3


@dataclass(frozen=True)
class _Rival:
    """The values, the segment's rows and the rows' weights, with one other account undone.

    If that account is `of_all` rows, the segment must still have changed more than the rest did.
    Otherwise it must still have changed.
    """

    values: Values
    inside: Members
    weights: Values | float = 1
    of_all: bool = True


@dataclass(frozen=True)
class Trial:
    """A candidate, and the other accounts of what it shows.

    Those are: one change in all rows, of one size or by one rule; another mix of rows; rows that
    moved into the segment; and a range whose own column moved.

    Attributes:
        pool: The rows.
        candidate: The segment and its aspect.
    """

    pool: Pool
    candidate: Candidate

    def p_value(self, rows: Members) -> float:
        """On these rows, the segment changed, and no rival account explains that.

        It is an intersection-union test, so the largest p-value needs no adjustment.
        """
        return max(each.p_value(self.candidate.sign) for each in self._unexplained(rows))

    def clarity(self, rows: Members) -> float:
        """How well the segment alone accounts for what these rows show; 0 if not worth naming.

        That is the least z-score under any rival account, less something for each loose end.
        "Where x, y changed" and "where y, x changed" are two readings of one interaction. The true
        one leaves the segment's own share as it was, and the other rows too.
        """
        sign = self.candidate.sign
        within = self.pool.difference(self._values, self._inside & rows)
        elsewhere = self.pool.difference(self._values, ~self._inside & rows)
        change = sign * within.value
        if change < max(_LEAST_CHANGE, _LEAST_RATIO * sign * elsewhere.value):
            return 0.0
        growth = self.pool.difference(self._inside.astype(float), rows)
        overall = self.pool.difference(self._values, rows)
        stayed = abs(overall.score) < _STILL
        is_reversed = stayed and growth.score**2 - overall.score**2 > _STILL**2
        if is_reversed or self._is_relationship(rows, within, elsewhere, stayed=stayed):
            return 0.0
        unexplained = list(self._unexplained(rows))
        if min(sign * each.value for each in unexplained) < _LEAST_LEFT * change:
            return 0.0
        weakest = min(sign * each.score for each in unexplained)
        # A range whose own share changed about as clearly holds other rows than it did.
        if self._has_range and growth.p_value() <= _LEVEL and 2 * abs(growth.score) > weakest:
            return 0.0
        return weakest * _LOOSE_END ** sum(each.p_value() <= _LEVEL for each in (growth, elsewhere))

    def _is_relationship(
        self, rows: Members, within: Difference, elsewhere: Difference, *, stayed: bool
    ) -> bool:
        """Whether a slope turned, or the segment only became like the rest, as when a join breaks.

        Either way the other rows make up for the change, and the column as a whole has `stayed`.
        """
        share, sign = self._inside[rows].mean(), self.candidate.sign
        makes_up = -sign * elsewhere.value * (1 - share) >= sign * within.value * share / 2
        if makes_up and self._has_range and elsewhere.p_value(-sign) <= _LEVEL:
            return True
        if not (makes_up or stayed):
            return False
        in_b = self.pool.in_b & rows
        inside, outside = (mean_of(self._values, in_b & it) for it in (self._inside, ~self._inside))
        gap_in_a = inside - outside - (within.value - elsewhere.value)
        return abs(inside - outside) < _LOST_GAP * abs(gap_in_a)

    @cached_property
    def _inside(self) -> Members:
        return members(self.candidate.where, self.pool.rows)

    @cached_property
    def _values(self) -> Values:
        return _in_deviations(self.candidate.aspect.values(self.pool.rows))

    @property
    def _has_range(self) -> bool:
        return any(each.is_range for each in self.candidate.where)

    @cached_property
    def _rivals(self) -> list[_Rival]:
        values, inside, rows = self._values, self._inside, self.pool.rows
        where = self.candidate.where
        levelled = list(map(_in_deviations, self.candidate.aspect.levelled(rows)))
        rivals = [_Rival(values, inside, of_all=False), _Rival(values, inside)]
        rivals += [_Rival(each, inside) for each in levelled]
        if (weights := self.pool.weights) is not None:
            rivals.append(_Rival(_in_deviations(values, weights), inside, weights))
        for condition in where:
            near = members(tuple(each for each in where if each != condition), rows)
            rivals.append(_Rival(self._diluted(near), inside, of_all=False))
        if self._has_range:
            by_rank = np.all([each.holds_by_rank(rows) for each in where], axis=0)
            rivals += [_Rival(values, by_rank, of_all=False), _Rival(levelled[0], by_rank)]
        return rivals

    def _diluted(self, near: Members) -> Values:
        """The values, had the segment's smaller side taken in `near` rows until it was as large.

        Rows that merely changed the column in one condition would make it differ that much.
        """
        values, inside, in_b = self._values, self._inside, self.pool.in_b
        before, after = (mean_of(inside, near & own) for own in (~in_b, in_b))
        smaller = in_b if after < before else ~in_b
        kept = min(before, after) / (max(before, after) or 1)
        others = mean_of(values, smaller & near & ~inside)
        return np.where(smaller & inside, kept * values + (1 - kept) * others, values)

    def _unexplained(self, rows: Members) -> Iterator[Difference]:
        for rival in self._rivals:
            found = self.pool.difference(rival.values, rival.inside & rows, rival.weights)
            if rival.of_all:
                found -= self.pool.difference(rival.values, ~rival.inside & rows, rival.weights)
            yield found


def _in_deviations(values: Values, weights: Values | None = None) -> Values:
    known = np.isfinite(values)
    if not known.any():
        return values
    own = None if weights is None else weights[known]
    centred = values[known] - np.average(values[known], weights=own)
    return values / (np.sqrt(np.average(centred**2, weights=own)) or 1)
