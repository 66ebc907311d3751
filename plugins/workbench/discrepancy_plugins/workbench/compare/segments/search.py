"""The search for the segment in which an aspect of a column changed most unlike the other rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int

from .aspects import Aspect
from .conditions import LEAST_SHARE, Condition, Cuts, Members, Rows, members

PerSet = Float[np.ndarray, " sets"]
Where = tuple[Condition, ...]
#: The rows, then the sums of each aspect's values, then those of their squares; for A and for B.
Sums = Float[np.ndarray, "moments 2 sets"]

#: The fewest rows that each table must have in a segment, and outside it.
FEWEST_ROWS = 10
_MOST_SHARE = 0.85
# Scores are squared z-scores less twice the logarithm of the choices made, as in a Bayes factor.
# These prices come on top. The first is the most that a change outside the segment may cost.
_RESTLESS_PRICE, _SECOND_PRICE, _ASPECT_PRICE = 3.0, 2.0, 2.0
# A strong change is never quite even, so a second condition must also add a part of the score.
_SECOND_DISCOUNT = 0.9
# The columns whose best condition is tried beside a second.
_BEAM = 3
# The ratio of the tables' variances, and the squared z-score, from which a value counts as new.
_NEW_RATIO, _NEW_SCORE = 3, 9
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Candidate:
    """A segment that some rows suggest. `sign` is that of the aspect's change within it."""

    aspect: Aspect
    where: Where
    sign: int
    score: float


@dataclass(frozen=True)
class Grid:
    """Every condition on some columns, as a run of cells. All the columns' cells are in one row."""

    cuts: list[Cuts]

    @cached_property
    def offsets(self) -> Int[np.ndarray, " ends"]:
        """Each column's first cell, and then the number of cells."""
        return np.cumsum([0, *(len(each.edges) - 1 for each in self.cuts)])

    @cached_property
    def spans(self) -> Int[np.ndarray, "conditions 2"]:
        """Each condition's first cell, and the one after its last."""
        pairs = zip(self.cuts, self.offsets, strict=False)
        return np.vstack([each.spans + offset for each, offset in pairs])

    @cached_property
    def owners(self) -> Int[np.ndarray, " conditions"]:
        """The place of each condition's column."""
        return np.arange(len(self.cuts)).repeat([len(each.spans) for each in self.cuts])

    @cached_property
    def prices(self) -> Float[np.ndarray, " conditions"]:
        """What choosing each condition takes off a score."""
        return np.concatenate([_price(each.choices, self) for each in self.cuts])

    def about(self, *names: str) -> Bool[np.ndarray, " conditions"]:
        """Which conditions are on these columns."""
        return np.array([each.column.name in names for each in self.cuts])[self.owners]

    def condition(self, place: int) -> Condition:
        """The one at this place of `spans`."""
        owner = self.owners[place]
        return self.cuts[owner].condition(place - int(self.owners.searchsorted(owner)))

    def price(self, where: Where) -> float:
        """What choosing a whole segment takes off a score."""
        total = _SECOND_PRICE * (len(where) - 1)
        for each in where:
            same = (each.cuts.edges[each.cuts.spans] == (each.start, each.stop)).all(axis=1)
            total += float(_price(each.cuts.choices[same.argmax()], self))
        return total


@dataclass(frozen=True)
class Scan:
    """Some pooled rows, each with its table and its cell in every column of a grid."""

    grid: Grid
    rows: Rows
    in_b: Members
    cells: Int[np.ndarray, "rows columns"]

    @classmethod
    def of(cls, grid: Grid, rows: Rows) -> Self:
        """For these pooled rows."""
        cells = np.column_stack([each.cells(rows) for each in grid.cuts]) + grid.offsets[:-1]
        return cls(grid, rows, rows >= grid.cuts[0].column.sizes[0], cells.astype(np.int16))

    def __getitem__(self, chosen: Members | slice) -> Self:
        return type(self)(self.grid, self.rows[chosen], self.in_b[chosen], self.cells[chosen])

    def promise(self, aspects: list[Aspect]) -> Float[np.ndarray, " aspects"]:
        """For each aspect, the best score of a single condition, whichever side of it changed."""
        moments = self._moments(aspects)
        whole = self._totals(moments)
        sums = self._sums(moments)
        best = np.empty(len(aspects))
        for place, aspect in enumerate(aspects):
            own = [0, 1 + place, 1 + len(aspects) + place]
            scores, _ = _scores(sums[own], whole[own], either_side=True)
            best[place] = self._priced(scores, aspect).max() - _aspect_price(aspect)
        return best

    def best(self, aspect: Aspect) -> Candidate | None:
        """The best segment of one or two conditions.

        Far from a column's middle, a shift passes for a change of spread. It is taken as a shift.
        """
        found = self._beam_search(aspect)
        if found is None or aspect.kind != "spread":
            return found
        inside, level = self[members(found.where, self.rows)], replace(aspect, kind="level")
        shift, stretch = (
            abs(np.nanmean(values[inside.in_b]) - np.nanmean(values[~inside.in_b]))
            for values in (level.values(inside.rows), aspect.values(inside.rows))
        )
        return self._beam_search(level) if shift > stretch else found

    def rated(self, aspect: Aspect, where: Where) -> Candidate:
        """A given segment, with its score on these rows."""
        moments = self._moments([aspect])
        inside = members(where, self.rows)
        scores, signs = _scores(self[inside]._totals(moments[inside]), self._totals(moments))
        price = self.grid.price(where) + _aspect_price(aspect)
        score = scores[0] * _SECOND_DISCOUNT ** (len(where) - 1) - price
        return Candidate(aspect, where, signs[0], score)

    def _beam_search(self, aspect: Aspect) -> Candidate | None:
        moments = self._moments([aspect])
        whole, sums = self._totals(moments), self._sums(moments)

        def best_beside(given: Where) -> Candidate:
            inside = members(given, self.rows) if given else slice(None)
            own = self[inside]._sums(moments[inside]) if given else sums
            scores, signs = _scores(own, whole)
            scores = self._priced(scores, aspect, given)
            place = int(scores.argmax())
            price = self.grid.price(given) + _SECOND_PRICE if given else 0
            score = scores[place] - price - _aspect_price(aspect)
            return Candidate(aspect, (*given, self.grid.condition(place)), signs[place], score)

        leads = self._priced(_scores(sums, whole, either_side=True)[0], aspect)
        pairs = []
        for _ in range(_BEAM):
            if np.isfinite(leads.max()):
                place = int(leads.argmax())
                pairs.append(best_beside((self.grid.condition(place),)))
                leads[self.grid.owners == self.grid.owners[place]] = -np.inf
        found = [best_beside(()), *pairs]
        if pairs:
            # The first condition was chosen without the second, so it is chosen again.
            found.append(best_beside(max(pairs, key=lambda each: each.score).where[1:]))
        winner = max(found, key=lambda each: each.score)
        return winner if np.isfinite(winner.score) else None

    def _priced(
        self, scores: Float[np.ndarray, " conditions"], aspect: Aspect, given: Where = ()
    ) -> Float[np.ndarray, " conditions"]:
        taken = self.grid.about(aspect.column.name, *(each.column.name for each in given))
        return np.where(taken, -np.inf, scores * _SECOND_DISCOUNT ** len(given) - self.grid.prices)

    def _moments(self, aspects: list[Aspect]) -> Float[np.ndarray, "rows moments"]:
        values = np.column_stack([standardised(each.values(self.rows)) for each in aspects])
        # A single aspect counts only the rows that it applies to. Several share one count.
        counted = np.isfinite(values).any(axis=1, keepdims=True) | (len(aspects) > 1)
        values = np.nan_to_num(values)
        return np.hstack([counted, values, values**2], dtype=np.float32)

    def _totals(self, moments: Float[np.ndarray, "rows moments"]) -> Sums:
        return (moments.T @ np.array([~self.in_b, self.in_b], np.float32).T)[..., None]

    def _sums(self, moments: Float[np.ndarray, "rows moments"]) -> Sums:
        width = int(self.grid.offsets[-1])
        sides = [_by_cell(self.cells[own], moments[own], width) for own in (~self.in_b, self.in_b)]
        running = np.zeros((moments.shape[1], 2, width + 1))
        running[..., 1:] = np.transpose(sides, (2, 0, 1)).cumsum(axis=2)
        starts, stops = self.grid.spans.T
        return (running.take(stops, axis=2) - running.take(starts, axis=2)).astype(np.float32)


def standardised(values: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    """With mean 0 and variance 1 among those that are not NaN."""
    known = values[np.isfinite(values)]
    return (values - known.mean()) / (known.std() or 1) if len(known) else values


def _by_cell(
    cells: Int[np.ndarray, "rows columns"], moments: Float[np.ndarray, "rows moments"], width: int
) -> Float[np.ndarray, "cells moments"]:
    """The sums of each cell's rows. For many aspects, a product of matrices beats counting."""
    if moments.shape[1] == 3:
        flat, columns = cells.ravel().astype(np.intp), cells.shape[1]
        return np.array([np.bincount(flat, it.repeat(columns), width) for it in moments.T], float).T
    sums = np.zeros((width, moments.shape[1]))
    for start in range(0, len(cells), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        flags = np.zeros((len(cells[some]), width), np.float32)
        np.put_along_axis(flags, cells[some], 1, axis=1)
        sums += flags.T @ moments[some]
    return sums


def _scores(
    sums: Sums, whole: Sums, *, either_side: bool = False
) -> tuple[PerSet, Int[np.ndarray, " sets"]]:
    """For one aspect, how much more each set of rows changed than the rest, and in which direction.

    That is the squared z-score of a difference in differences. Unless `either_side`, the set must
    be the one that changed more.
    """
    with np.errstate(all="ignore"):
        local = not _is_new(whole)
        inside, inside_variance = _change(sums, local=local)
        outside, outside_variance = _change(whole - sums, local=local)
        scores = (inside - outside) ** 2 / (inside_variance + outside_variance)
        rows, every = sums[0], whole[0]
        share = rows.sum(axis=0) / every.sum()
        fewest = np.minimum(rows, every - rows).min(axis=0)
        allowed = (fewest >= FEWEST_ROWS) & (share >= LEAST_SHARE)
        if not either_side:
            scores -= np.minimum(outside**2 / outside_variance, _RESTLESS_PRICE)
            allowed &= (share <= _MOST_SHARE) & (np.abs(inside) > np.abs(outside))
    return np.where(allowed, scores, -np.inf), np.where(inside > 0, 1, -1)


def _change(sums: Sums, *, local: bool) -> tuple[PerSet, PerSet]:
    """The mean in B less that in A, and its variance: by the whole column's, or the `local` one."""
    (rows_a, rows_b), (in_a, in_b), squares = sums
    rows, variance = rows_a + rows_b, 1
    if local:
        # Never the smaller, or rows picked for being alike would make an echo look strong.
        variance = np.maximum(squares.sum(axis=0) / rows - ((in_a + in_b) / rows) ** 2, 1)
    return in_b / rows_b - in_a / rows_a, variance * rows / (rows_a * rows_b)


def _is_new(whole: Sums) -> bool:
    """Whether one table hardly varies beside the other, as when cells are empty for the first time.

    The local variance is then the change itself, and would score any wider segment as high.
    """
    rows, sums, squares = whole[..., 0]
    variances = squares / rows - (sums / rows) ** 2
    change, variance = _change(whole, local=False)
    return bool(
        variances.max() > _NEW_RATIO * variances.min() and change**2 > _NEW_SCORE * variance
    )


def _price(
    choices: Float[np.ndarray, "*conditions"], grid: Grid
) -> Float[np.ndarray, "*conditions"]:
    return 2 * np.log(choices * len(grid.cuts))


def _aspect_price(aspect: Aspect) -> float:
    """A number's level is the likeliest to matter."""
    return _ASPECT_PRICE * (aspect.column.ordered and aspect.kind in ("spread", "share"))
