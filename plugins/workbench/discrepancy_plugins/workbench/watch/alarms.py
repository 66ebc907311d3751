"""Which signals alarm in which periods, at a threshold that the past's own periods set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import ndtri

from .faults import Faults, expected_rows
from .forecasts import BLATANT, Forecaster, Forecasts, Review
from .robust import Each, Panel, quantile, spread
from .signals import Signal
from .tails import Tails
from .timeline import Timeline

_FOLDS = 10
# A lasting alarm ends at the latest when its error is as common as this normal deviate.
_SETTLED = 2.2
# It begins this many of the signal's own standard deviations out, or at this many times the limit.
_OUT_OF_ITS_RANGE, _ALWAYS_BLATANT = 2.5, 3
# These kinds have heavier tails than a short past shows.
_LEAST_TAIL_WEIGHTS = {"wild": 0.3, "spread": 0.2, "relationship": 0.2, "share": 0.2}
# A past period is far out at this many times the median score. At least a few are forgiven.
_FAR_OUT, _FEW_BAD = 2.4, 4
# A signal's band widens once its errors of late are this many times the usual. The average of
# their squares forgets at this rate, and no error counts for more than the cap.
_CALM, _FORGETTING, _CAP = 1.3, 0.1, 5


@dataclass(frozen=True)
class Alarms:
    """Every signal in every period, the past's first.

    Attributes:
        values: The signals.
        expected: Their forecasts.
        low: The least value that would not have alarmed.
        high: The greatest.
        scores: How unusual each value is, as a normal deviate. 0 where there is none.
        threshold: The score above which a signal alarms.
    """

    values: Panel
    expected: Panel
    low: Panel
    high: Panel
    scores: Panel
    threshold: float

    @classmethod
    def of(cls, timeline: Timeline, signals: Sequence[Signal], level: float) -> Self:
        """Score the past as if it were new, set the threshold there, and score the new periods."""
        forecaster = Forecaster.of(timeline, signals)
        past, state = forecaster.of_past()
        scoring = _Scoring.of(signals, forecaster.least[: timeline.past], past)
        faults = Faults.of(signals, past, scoring.least_scale)
        faulty = faults.found(past)
        # A column's fault spoils its other signals too.
        errors = np.where([scoring.whole_columns(each) for each in faulty], np.nan, past.errors)
        judged = (timeline.counts[: timeline.past] > 0) | (expected_rows(past) > 0)

        spoiled = np.any(faulty[judged], axis=1)

        def threshold_of(scores: Panel) -> float:
            return _threshold(scores[judged].max(axis=1), spoiled, level)

        # Bands widen with the errors that raise no alarm, so this needs a first threshold.
        tails = scoring.tails(errors)
        unrest = _Unrest(tails.error(np.full(len(signals), _CALM)))
        limits = scoring.limits(tails, threshold_of(scoring.held_out(errors)))
        for each in errors:
            unrest.record(each, np.abs(each) > limits * unrest.widths[-1])
        in_past = scoring.held_out(errors, np.array(unrest.widths[:-1]))
        threshold = threshold_of(in_past)
        limits = scoring.limits(tails, threshold)
        gates = np.where(scoring.sides == 0, limits, np.minimum(limits, faults.limits))

        lasting = np.zeros(len(signals), bool)
        # A sudden move within the range that a signal roams anyway may be its ordinary course.
        roaming = spread(forecaster.learned) * forecaster.unit / quantile(past.deviations, 0.5)
        blatant = (_OUT_OF_ITS_RANGE * roaming / limits).clip(BLATANT, _ALWAYS_BLATANT)
        settled = tails.error(np.full(len(signals), _SETTLED))

        def review(_: int, errors: Each) -> Review:
            sizes = np.abs(errors) * (scoring.sides * errors >= 0)
            excess = sizes / gates / unrest.widths[-1]
            unusual = scoring.whole_columns(excess > 1)
            unrest.record(errors, unusual)
            # Hysteresis: forecasts grow vague while values are not learned from, and that alone
            # must not end a blatant alarm. The value has to come halfway back.
            lasting[:] = excess > np.where(lasting, 1, blatant)
            narrow = np.where(lasting, np.maximum(sizes / 2, settled) / limits, np.inf)
            unrest.widths[-1] = np.minimum(unrest.widths[-1], narrow)
            return Review(unusual, scoring.whole_columns(lasting))

        calm = past.followed_by(forecaster.of_new(state, review))
        widened = replace(calm, deviations=calm.deviations * unrest.widths[:-1])
        scores = scoring.scores(tails, widened.errors)
        scores[: timeline.past] = in_past
        as_faults = np.maximum(scores, np.nextafter(threshold, np.inf))
        low, high = faults.bounds(calm)
        low = np.maximum(low, calm.expected - limits * widened.deviations)
        high = np.minimum(high, calm.expected + limits * widened.deviations)
        return cls(
            calm.values,
            calm.expected,
            np.where(scoring.sides > 0, -np.inf, low),
            high,
            np.where(faults.found(calm), as_faults, scores),
            threshold,
        )


@dataclass(frozen=True)
class _Scoring:
    """What turns each signal's errors into scores.

    Attributes:
        sides: Those of the signals.
        handicaps: What a signal's weight takes from its squared score, as in weighted Bonferroni.
        least_scale: Its least noise, against the standard deviation of its forecasts.
        least_weight: The least weight of its tails.
        columns: Numbers for its first and its last column; one of its own if it has none.
    """

    sides: Int[np.ndarray, " signals"]
    handicaps: Each
    least_scale: Each
    least_weight: Each
    columns: Int[np.ndarray, "2 signals"]

    @classmethod
    def of(cls, signals: Sequence[Signal], least_noise: Panel, past: Forecasts) -> Self:
        least = np.where(np.isnan(past.values), np.nan, least_noise / past.deviations)
        keys = [each.columns or (place,) for place, each in enumerate(signals)]
        numbers: dict[str | int, int] = {}
        return cls(
            np.array([each.side for each in signals]),
            -2 * np.log([each.weight for each in signals]),
            quantile(least, 0.5).clip(1e-3),
            np.array([_LEAST_TAIL_WEIGHTS.get(each.kind, 0) for each in signals]),
            np.array([[numbers.setdefault(it[n], len(numbers)) for it in keys] for n in (0, -1)]),
        )

    def tails(self, errors: Panel) -> Tails:
        return Tails.of(errors, self.least_scale, self.least_weight)

    def scores(self, tails: Tails, errors: Panel) -> Panel:
        normal = np.nan_to_num(tails.normal(errors))
        return np.sqrt((normal**2 - self.handicaps).clip(0)) * (self.sides * normal >= 0)

    def held_out(self, errors: Panel, widths: Panel | float = 1) -> Panel:
        """Each stretch of the past, scored by the tails of the others."""
        widened = errors / widths
        folds = np.array_split(np.arange(len(errors)), _FOLDS)
        return np.vstack(
            [self.scores(self.tails(np.delete(errors, it, axis=0)), widened[it]) for it in folds]
        )

    def limits(self, tails: Tails, threshold: float) -> Each:
        """The errors whose score is `threshold`."""
        return tails.error(np.sqrt(threshold**2 + self.handicaps))

    def whole_columns(self, marked: Bool[np.ndarray, " signals"]) -> Bool[np.ndarray, " signals"]:
        """The marked signals, and all that read a column which has a marked one of its own."""
        if not marked.any():
            return marked
        first, last = self.columns
        touched = np.zeros(self.columns.max() + 1, bool)
        touched[first[marked & (first == last)]] = True
        return marked | touched[first] | touched[last]


class _Unrest:
    """A moving average of squared errors, by which bands widen in a restless season.

    `widths` has the factor for each period so far, and for the next.
    """

    def __init__(self, calm: Each) -> None:
        self._calm = calm
        self._average = np.full(len(calm), _CALM**-2)
        self.widths = [np.ones(len(calm))]

    def record(self, errors: Each, unusual: Bool[np.ndarray, " signals"]) -> None:
        squares = np.minimum(np.abs(errors) / self._calm, _CAP / _CALM) ** 2
        change = np.where(unusual | np.isnan(errors), 0, squares - self._average)
        self._average = self._average + _FORGETTING * change
        self.widths.append(np.sqrt(np.maximum(self._average, 1)))


def _threshold(
    scores: Float[np.ndarray, " periods"], faulty: Bool[np.ndarray, " periods"], level: float
) -> float:
    """The conformal quantile of the past's worst scores.

    Faults, and a few periods that are far out, take up to half of the level and no more.
    """
    ordered = np.sort(scores[~faulty])[::-1]
    least = float(-ndtri(level / 2))
    if len(ordered) == 0:
        return least
    allowed = level * (len(scores) + 1)
    far_out = np.count_nonzero(ordered > _FAR_OUT * max(np.median(ordered), least))
    far_out = min(far_out, max(_FEW_BAD, int(2 * allowed)))
    rank = far_out + max(allowed - far_out - faulty.sum(), allowed / 2, 1)
    return max(float(np.interp(rank, np.arange(1, len(ordered) + 1), ordered)), least)
