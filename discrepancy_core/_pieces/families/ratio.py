"""Discrepancies whose best critic is a function of the density ratio."""

from collections.abc import Callable, Sequence

import numpy as np

from ..._data.sample import Sample
from .base import INFORMATION_VERBS, TWO_SAMPLE_VERBS, Calibration, Family, Validation

# Log ratios, from a critic that says nothing to one that is all but certain.
_CAPS = (0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 9.0, 15.0)
_CAUTION = 0.5  # standard errors that are taken off a value when caps are compared
_LEAST_OVERLAP = 0.01  # the share of either sample that must lie among the other's scores


class RatioBound(Family):
    """A variational bound whose best critic is a function of p/q, as for any f-divergence.

    It ignores geometry, so each column is scaled on its own and outliers are drawn in. Scores are
    capped, since one extreme score can ruin a bound that exponentiates it. It saturates once the
    critic separates 99% of each sample from the other.

    References:
        Nguyen, Wainwright and Jordan (2010), https://arxiv.org/abs/0809.0853
    """

    @property
    def description(self) -> str:
        return "a bound on a density ratio"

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

    def is_saturated(self, outputs: Callable[[], Sequence[Sample]]) -> bool:
        p, q = outputs()
        lowest_of_p = np.quantile(p.values, _LEAST_OVERLAP)
        highest_of_q = np.quantile(q.values, 1 - _LEAST_OVERLAP)
        return bool(lowest_of_p > highest_of_q)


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


def _with_one_more(scores: Sample, score: float, cap: float) -> Sample:
    """`scores` and one more of a typical row's weight, all clipped to ±`cap`."""
    values = np.append(scores.values, score).clip(-cap, cap)
    weights = np.append(scores.mass, np.sum(scores.mass**2))
    return Sample(values, weights / weights.sum())
