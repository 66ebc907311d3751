"""A column seen as an offset from a formula of earlier ones.

A delivery date is hard to hit on the scale of all dates, and easy as days after the order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np
from jaxtyping import Bool

from ._formulas import Formula, Table, regress
from ._margins import Interval, Margin, compressed, interval_between
from ._quantiles import Quantiles, Values

MOST_OFFSETS = 3
_MOST_SINGLES = 12
_MOST_PAIRED = 6
# A regression that leaves more of the variance adds nothing to the network's own linear term.
_MOST_LEFT = 0.1
# What an offset must add to the held-out log likelihood, in nats a row.
_LEAST_GAIN = 0.03
# Candidates are judged by a coarse histogram, with this many rows to a bin.
_ROWS_A_BIN = 25


@dataclass(frozen=True)
class Offset:
    """The distribution of a column less a formula.

    Attributes:
        formula: What is taken off, once rounded to the column's grid.
        tie: The commonest offset, which has an outcome of its own; `None` if none is common.
        quantiles: The map from normal scores to offsets.
        spread: Their typical size.
    """

    formula: Formula
    tie: float | None
    quantiles: Quantiles
    spread: float

    @classmethod
    def of(cls, formula: Formula, table: Table, target: int, margin: Margin, fewest: int) -> Self | None:
        """That of a table's rows, unless they are too few."""
        offsets = _offsets(formula, table, table[target], margin)
        levels, counts = np.unique(offsets[~np.isnan(offsets)], return_counts=True)
        common = counts >= fewest
        tie = None
        if common.any():
            commonest = counts.argmax()
            tie = float(levels[commonest])
            counts[commonest] = max(1, min(counts[commonest], (counts.sum() - counts.max()) // 16))
        quantiles = Quantiles.of(levels, counts, common, fewest)
        if not len(quantiles.levels):
            return None
        spread = np.ptp(quantiles.at(np.array([-0.5, 0.5])))
        return cls(formula, tie, quantiles, float(max(spread, margin.step)))

    def locate(self, table: Table, values: Values, margin: Margin) -> tuple[Interval, Bool[np.ndarray, " rows"]]:
        """The normal scores that give each value, and whether it is the tie."""
        offsets = _offsets(self.formula, table, values, margin)
        half = margin.half_step(values)
        below = self.quantiles.below
        tied = np.abs(offsets - (np.nan if self.tie is None else self.tie)) < half
        return interval_between(below(offsets - half), below(offsets + half)), tied

    def feature(self, base: Values, values: Values) -> Values:
        """What later columns are told of the offset from `base`, which the formula gave."""
        return compressed(values - base, float(self.quantiles.at(np.zeros(1))[0]), self.spread)


def choose_offsets(
    sample: Table, target: int, parents: Sequence[int], margin: Margin, known: Sequence[Formula]
) -> list[Formula]:
    """The formulas that raise the held-out likelihood of a mixture of histograms most, greedily.

    Args:
        sample: Some of the rows, in random order.
        target: The column.
        parents: Earlier columns of numbers, the most related first.
        margin: The column's.
        known: Formulas that are taken in any case.
    """
    sample = sample[:, ~np.isnan(sample[target])]
    if sample.shape[1] < 2 * _ROWS_A_BIN:
        return list(known)
    nothing = Formula("sum", (target,), (0.0,))
    best = _held_out_masses(nothing, sample, target, margin)
    # A value that the histogram misses would make any gain look infinite.
    best = np.maximum(best, best[best > 0].min(initial=1))
    chosen = list(known)
    for formula in known:
        best = np.maximum(best, _held_out_masses(formula, sample, target, margin))
    candidates = dict.fromkeys(_candidates(sample, target, parents, margin))
    masses = {each: _held_out_masses(each, sample, target, margin) for each in candidates}
    while masses and len(chosen) < MOST_OFFSETS:
        mixtures = [(f, (1 - s) * best + s * own) for f, own in masses.items() for s in (0.1, 0.5, 0.9)]
        formula, mixed = max(mixtures, key=lambda each: np.log(each[1]).sum())
        if np.log(mixed / best).mean() < max(_LEAST_GAIN, 10 / len(best)):
            break
        chosen.append(formula)
        best = mixed
        del masses[formula]
    return chosen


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


def _held_out_masses(formula: Formula, sample: Table, target: int, margin: Margin) -> Values:
    """The probability of each odd row's offset, under a histogram of the even rows'."""
    offsets = _offsets(formula, sample, sample[target], margin)
    seen, unseen = offsets[::2], offsets[1::2]
    levels, counts = np.unique(seen[~np.isnan(seen)], return_counts=True)
    quantiles = Quantiles.of(levels, counts, counts >= 3, _ROWS_A_BIN)
    if not len(quantiles.levels):
        return np.zeros(len(unseen))
    half = margin.half_step(sample[target, 1::2])
    return np.nan_to_num(quantiles.below(unseen + half) - quantiles.below(unseen - half))


def _offsets(formula: Formula, table: Table, values: Values, margin: Margin) -> Values:
    """In whole steps, so that equal offsets do not differ by rounding."""
    return ((values - margin.grid.round(formula(table))) / margin.step).round() * margin.step
