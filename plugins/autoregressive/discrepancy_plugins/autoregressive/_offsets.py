"""A column seen as an offset from a formula of earlier ones.

A delivery date is hard to hit on the scale of all dates, and easy as days after the order. The
formula may also be nothing, with offsets on a coarser grid: that is heaping at round numbers.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, permutations
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool

from ._formulas import Formula, Table, regress
from ._margins import Interval, Margin, compressed, interval_between
from ._quantiles import Quantiles, Values

#: Three formulas, and one coarser grid.
MOST_OFFSETS = 4
_MOST_SINGLES = 12
_MOST_PAIRED = 6
# A regression that leaves more of the variance adds nothing to the network's own linear term.
_MOST_LEFT = 0.1
# What an offset must add to the held-out log likelihood, in nats a row.
_LEAST_GAIN = 0.025
# Candidates are judged by a coarse histogram, with this many rows to a bin.
_ROWS_A_BIN = 25
# The shares of the mixture at which a candidate is tried.
_SHARES = (0.1, 0.5, 0.9)
# The tie has an outcome of its own, so on the smooth scale it keeps one row for this many others.
_OTHERS_A_TIE = 16
# A column is a bound if under this share of the rows pass it, and that many more would by chance.
_MOST_PASSED, _LEAST_HELD_BACK = 0.1, 0.05
_NOTHING = Formula("sum", (), ())
_ROUND_NUMBERS = tuple(digit * 10.0**power for power in range(-3, 7) for digit in (1, 5))
_ROUND_SECONDS = (1.0, 60.0, 300.0, 900.0, 3600.0, 86_400.0)


class Candidate(NamedTuple):
    """A formula, and what offsets from it are multiples of."""

    formula: Formula
    step: float

    def offsets(self, table: Table, values: Values, margin: Margin) -> Values:
        """NaN off the grid. They are whole steps, so equal ones do not differ by rounding."""
        exact = values - margin.grid.round(self.formula(table))
        rounded = (exact / self.step).round() * self.step
        off_grid = self.step > margin.step and np.abs(rounded - exact) > margin.step / 2
        return np.where(off_grid, np.nan, rounded)

    def half_step(self, values: Values, margin: Margin) -> Values:
        return np.maximum(self.step / 2, margin.half_step(values))


@dataclass(frozen=True)
class Offset:
    """The distribution of a column less a formula.

    Attributes:
        formula: What is taken off, once rounded to the column's grid.
        step: What the offsets are multiples of.
        tie: The commonest offset, which has an outcome of its own; `None` if none is common.
        quantiles: The map from normal scores to offsets.
        spread: Their typical size.
    """

    formula: Formula
    step: float
    tie: float | None
    quantiles: Quantiles
    spread: float

    @classmethod
    def of(
        cls, candidate: Candidate, table: Table, target: int, margin: Margin, fewest: int
    ) -> Self | None:
        """That of a table's rows, unless they are too few."""
        offsets = candidate.offsets(table, table[target], margin)
        levels, counts = np.unique(offsets[~np.isnan(offsets)], return_counts=True)
        common = counts >= fewest
        tie = None
        if common.any():
            commonest = counts.argmax()
            tie = float(levels[commonest])
            others = counts.sum() - counts[commonest]
            counts[commonest] = np.clip(others // _OTHERS_A_TIE, 1, counts[commonest])
        quantiles = Quantiles.of(levels, counts, common, fewest)
        if not len(quantiles.levels):
            return None
        spread = np.ptp(quantiles.at(np.array([-0.5, 0.5])))
        return cls(*candidate, tie, quantiles, float(max(spread, margin.step)))

    def at(self, scores: Values) -> Values:
        """The offsets at these normal scores."""
        return (self.quantiles.at(scores) / self.step).round() * self.step

    def locate(
        self, table: Table, values: Values, margin: Margin
    ) -> tuple[Interval, Bool[np.ndarray, " rows"]]:
        """The normal scores that give each value, and whether it is the tie."""
        candidate = Candidate(self.formula, self.step)
        offsets = candidate.offsets(table, values, margin)
        half = candidate.half_step(values, margin)
        below = self.quantiles.below
        tied = np.abs(offsets - (np.nan if self.tie is None else self.tie)) < half
        return interval_between(below(offsets - half), below(offsets + half)), tied

    def feature(self, base: Values, values: Values) -> Values:
        """What later columns are told of the offset from `base`, which the formula gave."""
        return compressed(values - base, float(self.quantiles.at(np.zeros(1))[0]), self.spread)


def choose_offsets(
    sample: Table, target: int, parents: Sequence[int], margin: Margin, known: Formula | None
) -> list[Candidate]:
    """The offsets that raise the held-out likelihood of a mixture of histograms most, greedily.

    Args:
        sample: Some of the rows, in random order.
        target: The column.
        parents: Earlier columns of numbers, the most related first.
        margin: The column's.
        known: A formula that is taken in any case.
    """
    chosen = [] if known is None else [Candidate(known, margin.step)]
    sample = sample[:, ~np.isnan(sample[target])]
    if margin.is_discrete or sample.shape[1] < 2 * _ROWS_A_BIN:
        return chosen
    own = Candidate(_NOTHING, margin.step)
    best = np.max([_held_out_masses(each, sample, target, margin) for each in (own, *chosen)], 0)
    # A value that the histogram misses would make any gain look infinite.
    best = np.maximum(best, best[best > 0].min(initial=1))

    def take(candidates: Iterable[Candidate], most: int) -> Iterator[Candidate]:
        nonlocal best
        masses = {each: _held_out_masses(each, sample, target, margin) for each in candidates}
        for _ in range(min(most, len(masses))):
            mixtures = (
                (it, best + share * (masses[it] - best)) for it in masses for share in _SHARES
            )
            candidate, mixed = max(mixtures, key=lambda each: np.log(each[1]).sum())
            if np.log(mixed / best).mean() < max(_LEAST_GAIN, 10 / len(best)):
                return
            best = mixed
            del masses[candidate]
            yield candidate

    # Heaping is judged first, or an offset from any column of whole numbers would stand in for it.
    steps = _ROUND_SECONDS if margin.periods else _ROUND_NUMBERS
    span = np.ptp(margin.ends)
    heaps = list(take((Candidate(_NOTHING, s) for s in steps if 2 * margin.step < s < span / 8), 1))
    formulas = _candidates(sample, target, parents, margin)
    chosen += take(
        (Candidate(each, margin.step) for each in formulas), MOST_OFFSETS - 1 - len(chosen)
    )
    # The histograms barely see a bound, but a network cannot draw its edge without the offset.
    bounds = (Candidate(each, margin.step) for each in _bounds(sample, target, parents))
    chosen += [each for each in islice(bounds, 1) if each not in chosen]
    return chosen[: MOST_OFFSETS - 1] + heaps


def _bounds(sample: Table, target: int, parents: Sequence[int]) -> Iterator[Formula]:
    """Columns that the target seldom passes, as a balance does its limit; the firmest first."""
    own, others = sample[target], sample[list(parents)]
    found = []
    for beyond in (np.greater, np.less):
        passed = beyond(own, others).mean(axis=1)
        # The rows are in random order, so moving one column along shows what independence would do.
        held_back = beyond(np.roll(own, 1), others).mean(axis=1) - passed
        binds = (passed < _MOST_PASSED) & (held_back > np.maximum(passed, _LEAST_HELD_BACK))
        found += [(-held_back[place], parents[place]) for place in np.flatnonzero(binds).tolist()]
    return (Formula("sum", (parent,), (1.0,)) for _, parent in sorted(found))


def _candidates(
    sample: Table, target: int, parents: Sequence[int], margin: Margin
) -> Iterator[Formula]:
    for parent in parents[:_MOST_SINGLES]:
        yield Formula("sum", (parent,), (1.0,))
    for operation in ("sum", "product"):
        found = regress(sample, target, parents, operation, margin)
        if found is not None and found[1] < _MOST_LEFT:
            yield found[0]

    def hits(formula: Formula) -> int:
        """Rows that the pair gives exactly, and neither of its columns alone."""
        equal = np.abs(formula(sample) - sample[target]) < margin.step / 2
        return int((equal & sample[list(formula.columns)].all(axis=0)).sum())

    pairs = permutations(parents[:_MOST_PAIRED], 2)
    sums = [Formula("sum", pair, (1.0, sign)) for pair in pairs for sign in (1.0, -1.0)]
    yield from (each for each in sorted(sums, key=hits)[-1:] if hits(each))


def _held_out_masses(candidate: Candidate, sample: Table, target: int, margin: Margin) -> Values:
    """The probability of each odd row's offset, under a histogram of the even rows'."""
    offsets = candidate.offsets(sample, sample[target], margin)
    seen, unseen = offsets[::2], offsets[1::2]
    levels, counts = np.unique(seen[~np.isnan(seen)], return_counts=True)
    quantiles = Quantiles.of(levels, counts, counts >= 3, _ROWS_A_BIN)
    if not len(quantiles.levels):
        return np.zeros(len(unseen))
    half = candidate.half_step(sample[target, 1::2], margin)
    return np.nan_to_num(quantiles.below(unseen + half) - quantiles.below(unseen - half))
