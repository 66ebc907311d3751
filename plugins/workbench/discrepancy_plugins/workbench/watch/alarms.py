"""Which signals alarm in which periods, at a threshold that the past's own periods set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import ndtri

from .forecasts import Forecaster, Forecasts
from .robust import Each, Panel, quantile, spread
from .signals import Signal
from .tails import Tails
from .timeline import Timeline

_FOLDS = 10
#: A period with at most this share of the rows expected is half empty.
THIN = 0.6
# These are faults even if the past has them now and then, in up to this share of its periods. It
# takes this many standard deviations of the inner errors: the first for rows, the second for cells.
_FAULTS = ("rows", "vanished", "emptied", "text", "placeholder", "duplicates", "repeated")
_MOST_FAULTY = 0.08
_BLATANT_FOR_ROWS, _BLATANT = 3.5, 8
# So many past periods may be far out before they raise the threshold.
_FEW_BAD, _FAR_OUT = 4, 1.6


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
        least = forecaster.least[: timeline.past] / past.deviations
        least_scale = quantile(np.where(np.isnan(past.values), np.nan, least), 0.5).clip(1e-3)
        faults = _Faults.of(signals, past, least_scale, level)
        faulty = faults.found(past)
        groups = _Groups.of(signals)
        # A column's fault spoils its other signals too.
        errors = np.where(groups.spread(faulty), np.nan, past.errors)

        sides = np.array([each.side for each in signals])
        handicaps = -2 * np.log([each.weight for each in signals])

        def scored(tails: Tails, errors: np.ndarray) -> np.ndarray:
            normal = np.nan_to_num(tails.normal(errors))
            return np.sqrt((normal**2 - handicaps).clip(0)) * (sides * normal >= 0)

        in_past = np.zeros_like(errors)
        for fold in np.array_split(np.arange(len(errors)), _FOLDS):
            others = Tails.of(np.delete(errors, fold, axis=0), least_scale)
            in_past[fold] = scored(others, errors[fold])
        judged = (timeline.counts[: timeline.past] > 0) | (np.expm1(past.expected[:, 0]) >= 0.5)
        threshold = _threshold(in_past.max(axis=1)[judged], faulty.any(axis=1)[judged], level)

        tails = Tails.of(errors, least_scale)
        limits = tails.error(np.sqrt(threshold**2 + handicaps))
        gates = np.minimum(limits, np.where(sides == 0, np.inf, faults.limits))

        def are_ordinary(errors: Each) -> Bool[np.ndarray, " signals"]:
            return ~groups.spread((np.abs(errors) > gates) & (sides * errors >= 0))

        new = forecaster.of_new(state, are_ordinary)
        both = Forecasts(*map(np.vstack, zip(vars(past).values(), vars(new).values(), strict=True)))
        scores = np.vstack([in_past, scored(tails, new.errors)])
        as_faults = np.maximum(scored(tails, both.errors), np.nextafter(threshold, np.inf))
        scores = np.where(faults.found(both), as_faults, scores)
        reach = limits * both.deviations
        low, high = faults.narrowed(both, both.expected - reach, both.expected + reach)
        low, high = np.where(sides > 0, -np.inf, low), np.where(sides < 0, np.inf, high)
        return cls(both.values, both.expected, low, high, scores, threshold)


@dataclass(frozen=True)
class _Groups:
    """Each signal's first and last column, as numbers, and which are about one column alone."""

    first: np.ndarray
    last: np.ndarray
    single: Bool[np.ndarray, " signals"]

    @classmethod
    def of(cls, signals: Sequence[Signal]) -> Self:
        keys = [each.columns or (place,) for place, each in enumerate(signals)]
        numbers = {key: n for n, key in enumerate(dict.fromkeys(k for each in keys for k in each))}
        first, last = (np.array([numbers[each[end]] for each in keys]) for end in (0, -1))
        return cls(first, last, first == last)

    def spread(self, marked: np.ndarray) -> np.ndarray:
        """The marked signals, and all that read a column which has a marked one of its own."""
        if not marked.any():
            return marked
        if marked.ndim > 1:
            return np.array([self.spread(each) for each in marked])
        columns = np.zeros(max(self.first.max(), self.last.max()) + 1, bool)
        columns[self.first[marked & self.single]] = True
        return marked | columns[self.first] | columns[self.last]


@dataclass(frozen=True)
class _Faults:
    """The errors past which each signal shows a fault. The first signal counts the rows."""

    limits: Each

    @classmethod
    def of(cls, signals: Sequence[Signal], past: Forecasts, least_scale: Each, level: float) -> Self:
        """The rarest faults first, for as long as they leave most of the past alone."""
        limits = np.maximum(spread(past.errors), least_scale) * _BLATANT
        limits[0] *= _BLATANT_FOR_ROWS / _BLATANT
        found = cls(limits).found(past)
        # An outage of several periods is one event.
        begins = found & ~np.vstack([np.zeros_like(found[:1]), found[:-1]])
        candidates = [place for place, each in enumerate(signals) if each.kind in _FAULTS]
        candidates.sort(key=lambda place: (place > 0, begins[:, place].sum()))
        allowed = max(_MOST_FAULTY * len(found), _FEW_BAD - 1)
        taken = np.zeros(len(found), bool)
        kept = np.full(len(signals), np.inf)
        for place in candidates:
            if (taken | begins[:, place]).sum() <= allowed:
                taken |= begins[:, place]
                kept[place] = limits[place]
        return cls(kept)

    def narrowed(self, forecasts: Forecasts, low: Panel, high: Panel) -> tuple[Panel, Panel]:
        """The bounds of ordinary values, drawn in to where faults begin."""
        reach = self.limits * forecasts.deviations
        low, above = low.copy(), forecasts.expected + reach
        above[:, 0] = np.inf
        expected = np.expm1(forecasts.expected[:, 0].clip(max=50))
        thin = np.where(expected >= 0.5, np.log1p(THIN * expected.clip(0)), -np.inf)
        low[:, 0] = np.maximum(low[:, 0], np.minimum(forecasts.expected[:, 0] - reach[:, 0], thin))
        return low, np.minimum(high, above)

    def found(self, forecasts: Forecasts) -> Bool[np.ndarray, "periods signals"]:
        """Too few rows, or too many marked ones."""
        unbounded = np.full_like(forecasts.values, np.inf)
        low, high = self.narrowed(forecasts, -unbounded, unbounded)
        return (forecasts.values < low) | (forecasts.values > high)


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
    far_out = min(np.count_nonzero(ordered > _FAR_OUT * max(np.quantile(ordered, 0.8), 3)), _FEW_BAD)
    allowed = level * (len(scores) + 1)
    rank = far_out + max(allowed - far_out - faulty.sum(), allowed / 2, 1)
    return max(float(np.interp(rank, np.arange(1, len(ordered) + 1), ordered)), least)
