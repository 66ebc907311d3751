"""Each signal's forecast for each period, from its rhythm and the periods before."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float

from .kalman import Dynamics, State
from .rhythm import cycles, rhythm
from .robust import Each, Panel, quantile, running_median, spread
from .signals import Signal
from .timeline import MOST_PERIODS, Timeline

# A past value this many standard deviations from those around it is scored, but not learned from.
_OUTLIER = 5
# An error is doubtful from this size, and blatant at this many times the size of an outlier.
_DOUBTFUL, BLATANT = 2.5, 1.5
_CLEARLY_LIKELIER = 4
_NEIGHBOURS = {"hour": 36, "day": 7, "week": 5, "month": 5}
# The dynamics are chosen on the latest periods, this many signals at a time.
_PERIODS_TO_CHOOSE_BY, _SIGNALS_AT_ONCE = 1000, 256
# What each further component must add to the log likelihood.
_PENALTY = 1.5
# A past of n periods cannot rule out a wander of about 1/n² or a bend of about 1/n⁴, in units of
# the long-run variance. So these multiples of them are always allowed for.
_UNSEEN_WANDER, _UNSEEN_BEND = 10, 1000
# The part of a period that a table covers may differ from the whole as this share of one row does.
# The second is the variance of the logarithm of a count that is scaled up from such a part.
_BIAS_OF_A_PART, _BIAS_OF_A_COUNT = 0.3, 0.03
_SAMPLED_KINDS = ("level", "spread", "share", "relationship", "spike")


class Review(NamedTuple):
    """Which of a period's values are not learned from, and which of those beyond doubt."""

    unusual: Bool[np.ndarray, " signals"]
    blatant: Bool[np.ndarray, " signals"]


@dataclass(frozen=True)
class Forecasts:
    """For some periods, each signal's value, what was expected, and that's standard deviation."""

    values: Panel
    expected: Panel
    deviations: Panel

    @property
    def errors(self) -> Panel:
        """In standard deviations. NaN where there is no value."""
        return (self.values - self.expected) / self.deviations

    def followed_by(self, later: "Forecasts") -> "Forecasts":
        """These periods and then those."""
        return Forecasts(
            *map(np.vstack, zip(vars(self).values(), vars(later).values(), strict=True))
        )


@dataclass(frozen=True)
class Forecaster:
    """The signals of all periods, less their rhythm and in units of their usual step.

    Attributes:
        timeline: The periods.
        values: The signals as they are.
        baseline: Their rhythm and their median.
        unit: The standard deviation of a step between periods, over √2.
        precisions: Each value's number of rows, against the usual.
        sampling: The variance that sampling gives a value of the usual number of rows.
        least: The least noise of each value, as the signal has it.
        learned: The past's values that are no outliers, and NaN for the others.
        dynamics: Those that forecast each signal best.
    """

    timeline: Timeline
    values: Panel
    baseline: Panel
    unit: Each
    precisions: Panel
    sampling: Each
    least: Panel
    learned: Panel
    dynamics: Dynamics

    @classmethod
    def of(cls, timeline: Timeline, signals: Sequence[Signal]) -> Self:
        """Learn from the past's periods."""
        past = timeline.past
        values = np.column_stack([each.values for each in signals])
        sizes = np.column_stack([_effective_sizes(each, timeline) for each in signals])
        least = np.column_stack([each.least_noise + np.zeros(len(values)) for each in signals])
        known = ~np.isnan(values[:past])
        usual_size = quantile(np.where(known, sizes[:past], np.nan), 0.5).clip(1)
        usual_least = quantile(np.where(known, least[:past], np.nan), 0.5).clip(1e-9)
        precisions = sizes / usual_size
        weights = precisions[:past].clip(max=1)

        steady = np.array([each.kind in ("frozen", "stuck", "range") for each in signals])
        baseline = rhythm(timeline, values[:past], weights) * ~steady
        baseline += quantile(values[:past] - baseline[:past], 0.5)
        adjusted = values[:past] - baseline[:past]
        unit = np.maximum(_step(adjusted), usual_least)
        adjusted = adjusted / unit
        sampling = np.array([each.row_variance for each in signals]) / usual_size / unit**2

        around = running_median(adjusted, _NEIGHBOURS[timeline.clock.every])
        unusual = (adjusted - around) / np.sqrt(_noise(1.0, sampling, weights))
        outliers = np.abs(unusual) > _OUTLIER * spread(unusual).clip(1)
        learned = np.where(outliers, np.nan, adjusted)
        candidates, penalties = _candidates(past)
        choices = np.zeros(len(signals), int)
        moving = np.flatnonzero((np.abs(learned) > 1e-3).any(axis=0) & ~steady)
        recent = slice(max(past - _PERIODS_TO_CHOOSE_BY, 0), past)
        for start in range(0, len(moving), _SIGNALS_AT_ONCE):
            some = moving[start : start + _SIGNALS_AT_ONCE]
            losses = _losses(
                candidates, learned[recent, some], sampling[some], precisions[recent, some]
            )
            choices[some] = (losses + penalties[:, None]).argmin(axis=0)
        dynamics = candidates[choices]
        return cls(timeline, values, baseline, unit, precisions, sampling, least, learned, dynamics)

    def of_past(self) -> tuple[Forecasts, State]:
        """The past's forecasts, and what is known of each signal when the new periods begin."""
        timeline = self.timeline
        start = State.before(self.dynamics, _vague(self.learned))
        outliers = np.isnan(self.learned)

        def review(place: int, errors: Each) -> Review:
            return Review(outliers[place], np.abs(errors) > BLATANT * _OUTLIER)

        forecasts, state = self._run(slice(0, timeline.past), start, review)
        gap = timeline.periods[timeline.past] - timeline.periods[timeline.past - 1] - 1
        if not 0 <= gap <= MOST_PERIODS:
            return forecasts, start
        for _ in range(gap):
            state = state.later(self.dynamics)
        return forecasts, state

    def of_new(self, state: State, review: Callable[[int, Each], Review]) -> Forecasts:
        """The new periods' forecasts. `review` gets each one's place among them, and its errors."""
        return self._run(slice(self.timeline.past, None), state, review)[0]

    def _run(
        self, periods: slice, state: State, review: Callable[[int, Each], Review]
    ) -> tuple[Forecasts, State]:
        """Filter. Whether a doubtful value was a slip or a real move is left to the next value."""
        values = (self.values[periods] - self.baseline[periods]) / self.unit
        noises = _noise(self.dynamics.noise, self.sampling, self.precisions[periods])
        least = (self.least[periods] / self.unit) ** 2
        means, variances = np.empty_like(values), np.empty_like(values)
        rival = None
        for place, (value, noise) in enumerate(zip(values, noises, strict=True)):
            if rival is not None:
                own, other = (_misfit(each, value, noise) for each in (state, rival))
                state = state.where(other + _CLEARLY_LIKELIER < own, rival)
            means[place], variance = state.mean, state.variance + noise
            variances[place] = np.maximum(variance, least[place])
            errors = value - means[place]
            standard = errors / np.sqrt(variances[place])
            unusual, blatant = review(place, standard)
            used = ~unusual & ~np.isnan(errors)
            doubtful = (np.abs(standard) > _DOUBTFUL) & ~(unusual & blatant)
            rival = None
            if doubtful.any():
                rival = state.given(errors, variance, used ^ doubtful).later(self.dynamics)
            state = state.given(errors, variance, used).later(self.dynamics)
        expected = self.baseline[periods] + self.unit * means
        return Forecasts(self.values[periods], expected, self.unit * np.sqrt(variances)), state


def _misfit(state: State, value: Each, noise: Each) -> Each:
    """Minus twice the log likelihood of a value."""
    variance = state.variance + noise
    return (value - state.mean) ** 2 / variance + np.log(variance)


def _effective_sizes(signal: Signal, timeline: Timeline) -> Float[np.ndarray, " periods"]:
    """How many independent rows each value is worth."""
    uncovered = 1 - timeline.covered
    if signal.kind == "rows":
        return 1 / (1 / (_usual_rows(timeline) * timeline.covered) + _BIAS_OF_A_COUNT * uncovered)
    bias = _BIAS_OF_A_PART * uncovered * (signal.kind in _SAMPLED_KINDS)
    return 1 / (1 / signal.sizes.clip(1) + bias)


def _usual_rows(timeline: Timeline) -> Float[np.ndarray, " periods"]:
    """One more than each period's hour or weekday usually has. A count's noise goes by that."""
    counts = timeline.counts[: timeline.past, None].astype(float)
    weekly = [each.slots for each in cycles(timeline) if each.length in (7, 24, 168)]
    slots = weekly[-1] if weekly else np.zeros(len(timeline.counts), int)
    usual = [quantile(counts[slots[: len(counts)] == n], 0.5)[0] for n in range(slots.max() + 1)]
    return np.array(usual)[slots] + 1


def _step(values: Panel) -> Each:
    """The robust standard deviation of the step from each known value to the next, over √2."""
    order = np.isnan(values).argsort(axis=0, stable=True)
    steps = np.diff(np.take_along_axis(values, order, axis=0), axis=0)
    steps -= quantile(steps, 0.5)
    return spread(steps / np.sqrt(2))


def _noise(usual: np.ndarray | float, sampling: Each, precisions: np.ndarray) -> np.ndarray:
    """The variance of a period's own noise. Fewer rows add to it, and more take from it."""
    return np.maximum(usual + sampling * (1 / precisions - 1), usual / np.maximum(precisions, 1))


def _vague(learned: Panel) -> Each:
    """A variance that covers every level which the past has had."""
    return quantile(learned**2, 0.8) + 1


def _candidates(past: int) -> tuple[Dynamics, Float[np.ndarray, " candidates"]]:
    """Dynamics whose steps have a variance of about 2, the plainest first, and their penalties."""
    # Each with its share of a step's variance.
    disturbances = [(0, 0), (0.9, 0.4), (0.4, 0.8), (0.9, 0.7), (0.9, 0.92)]
    wanders = [0, 0.01, 0.08]
    shapes = [(*each, wander) for wander in wanders for each in disturbances]
    shapes += [(0, 0, 0.35), (0, 0, 0.95)]
    trends = [(0, 0, 0), (0, 0, 0.08), (0.9, 0.7, 0), (0, 0, 0.95)]
    rows, penalties = [], []
    for (share, persistence, wander), slope, bend in itertools.chain(
        ((each, 0, 0) for each in shapes),
        ((each, 1, 0) for each in trends),
        (((0, 0, 0.3), 10, bend) for bend in (0.01, 0.3)),
    ):
        noise, disturbance = 1 - share - wander, share / (1 - persistence)
        long_run = noise + disturbance * (1 + persistence) / (1 - persistence)
        unseen_wander = _UNSEEN_WANDER * long_run / past**2
        unseen_bend = _UNSEEN_BEND * long_run / past**4 * bool(slope)
        rows.append(
            (noise, disturbance, persistence, 2 * wander + unseen_wander, slope, bend + unseen_bend)
        )
        penalties.append(_PENALTY * np.count_nonzero([share, wander, bend]))
    return Dynamics(*np.array(rows).T), np.array(penalties)


def _losses(
    candidates: Dynamics, values: Panel, sampling: Each, precisions: Panel
) -> Float[np.ndarray, "candidates signals"]:
    """Minus the log likelihood of each candidate's errors, as Laplace errors of unknown scale."""
    dynamics = candidates[:, None]
    state = State.before(dynamics, _vague(values))
    known = ~np.isnan(values)
    sizes = logs = np.zeros_like(state.level)
    for value, used, precision in zip(np.nan_to_num(values), known, precisions, strict=True):
        variance = (state.variance + _noise(dynamics.noise, sampling, precision)).clip(1e-3)
        errors = value - state.mean
        sizes = sizes + used * np.abs(errors) / np.sqrt(variance)
        logs = logs + used * np.log(variance)
        state = state.given(errors, variance, used).later(dynamics)
    return known.sum(axis=0) * np.log(sizes + 1e-6) + logs / 2
