"""Discrepancies whose best critic is a function of the density ratio."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..._data.sample import Sample
from .base import INFORMATION_VERBS, TWO_SAMPLE_VERBS, Calibration, Family, Validation

# Log ratios, from a critic that says nothing to one that is all but certain.
_CAPS = (0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 9.0, 15.0)
_CAUTION = 0.5  # standard errors that are taken off a value when caps are compared
_LEAST_OVERLAP = 0.01  # the share of either sample that must lie among the other's scores
# A ratio rests on the rows of one sample that stray among the other's. With fewer than this, in
# all folds together, a bound on KL between normal samples falls short by about a quarter.
_FEWEST_STRAYS = 20
# Odds at which a bounded divergence has all but reached its limit, and what any other still gains
# when they are squared. KL doubles.
_LONG_ODDS = 1e3
_UNBOUNDED_GAIN = 1.5


class RatioBound(Family):
    """A variational bound whose best critic is a function of p/q, as for any f-divergence.

    It ignores geometry, so each column is scaled on its own and outliers are drawn in. Scores are
    capped, since one extreme score can ruin a bound that exponentiates it. It saturates once the
    critic separates 99% of each sample from the other, or where an unbounded divergence nears what
    so many rows can show.

    References:
        Nguyen, Wainwright and Jordan (2010), https://arxiv.org/abs/0809.0853
    """

    @property
    def description(self) -> str:
        return "a bound on a density ratio"

    @property
    def slope_in_data_units(self) -> bool:
        return True

    def calibrate(self, validation: Validation) -> Calibration:
        p, q = validation.outputs()

        def cautious_value(cap: float) -> float:
            # Few rows cannot rule out a row that is scored as wrongly as can be, so add one.
            score = validation.score(
                _with_one_more(p, q.values.min(), cap), _with_one_more(q, p.values.max(), cap)
            )
            return score.value - _CAUTION * score.variance**0.5

        values = np.nan_to_num([cautious_value(cap) for cap in _CAPS], nan=-np.inf)
        return Calibration(cap=_CAPS[values.argmax()])

    def with_unseen(self, p: Sample, q: Sample) -> tuple[Sample, Sample] | None:
        """One stray a side if none was seen, where capped scores would have no variance at all.

        Over three folds this gives about the margin of the rule of three.
        """
        if p.values.min() <= q.values.max():
            return None
        return (
            _with_one_more(p, q.values.min(), math.inf),
            _with_one_more(q, p.values.max(), math.inf),
        )

    def is_saturated(self, outputs: Callable[[], Sequence[Sample]]) -> bool:
        p, q = outputs()
        lowest_of_p = np.quantile(p.values, _LEAST_OVERLAP)
        highest_of_q = np.quantile(q.values, 1 - _LEAST_OVERLAP)
        return bool(lowest_of_p > highest_of_q)

    def is_near_ceiling(
        self, value: float, rows: tuple[float, float], read: Callable[[Sample, Sample], float]
    ) -> bool:
        """No bound on KL from N rows can pass about log N, and each f has such a ceiling.

        It is found by reading a perfect critic of two samples that overlap in only a few rows.

        References:
            McAllester and Stratos (2020), https://arxiv.org/abs/1811.04251
        """
        far, farther = (read(*_two_outcomes(odds, odds)) for odds in (_LONG_ODDS, _LONG_ODDS**2))
        if not farther > _UNBOUNDED_GAIN * far > 0:
            # The truth cannot be far above a value that is near a bounded divergence's limit.
            return False
        # A small sample has few strays however easy it is, so there the ceiling is half of log N.
        odds = (max(each / _FEWEST_STRAYS, math.sqrt(each)) for each in rows)
        return value > read(*_two_outcomes(*odds))


class KLBound(RatioBound):
    """A `RatioBound` on KL(P‖Q), which for joint against mismatched pairs is mutual information.

    It serves all five verbs.
    """

    @property
    def description(self) -> str:
        return "a bound on KL"

    @property
    def verbs(self) -> tuple[str, ...]:
        return TWO_SAMPLE_VERBS + INFORMATION_VERBS


def _two_outcomes(odds_of_p: float, odds_of_q: float) -> tuple[Sample, Sample]:
    """The true log ratios of a P and a Q that each favour another outcome by these odds."""
    p = np.array([odds_of_p, 1]) / (odds_of_p + 1)
    q = np.array([1, odds_of_q]) / (odds_of_q + 1)
    log_ratios = np.log(p / q)
    return Sample(log_ratios, p), Sample(log_ratios, q)


def _with_one_more(scores: Sample, score: float, cap: float) -> Sample:
    """`scores` and one more of a typical row's weight, all clipped to ±`cap`."""
    values = np.append(scores.values, score).clip(-cap, cap)
    weights = np.append(scores.mass, np.sum(scores.mass**2))
    return Sample(values, weights / weights.sum())
