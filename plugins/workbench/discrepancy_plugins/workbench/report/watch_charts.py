"""The timelines of a history."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Float

from ..watch.results import History, Track
from .charts import Colour, Key, Mark, Plot
from .scales import Scale, date_title

Series = Float[np.ndarray, " periods"]

# The past is shown for as long as the new table lasts, and for at least this many periods.
_LEAST_PAST = 42
# Scores are drawn up to this many times the threshold, and values this many bands' widths away.
_HIGHEST_SCORE, _FARTHEST = 3, 6
_NO_ZONE = len("2000-01-01T00:00")

LEGEND = (
    Key("line", "a", "past"),
    Key("line", "b", "new"),
    Key("band", "plain", "ordinary range"),
    Key("points", "alarm", "alarm"),
)


@dataclass(frozen=True)
class Timelines:
    """What all of a history's charts share.

    Attributes:
        result: The history.
        times: When each period begins, the past's first.
        sides: Which periods are drawn as the past, and which as new.
        across: The axis of time.
        step: The length of a period, in seconds.
    """

    result: History
    times: Series
    sides: dict[Colour, Bool[np.ndarray, " periods"]]
    across: Scale
    step: float

    @classmethod
    def of(cls, result: History) -> Self:
        """With the end of the past before the new periods, unless a long gap parts them."""
        labels = [*result.past, *(each.period for each in result.periods)]
        times = np.array([each[:_NO_ZONE] for each in labels], "datetime64[s]").astype(float)
        new = np.arange(len(times)) >= len(result.past)
        start, step = times[new][0], np.median(np.diff(times[~new]))
        reach = step * max(len(result.periods), _LEAST_PAST)
        past = ~new & (start - reach <= times) & (times < start)
        across = _axis(times[past | new], step, result.every)
        return cls(result, times, {"a": past, "b": new}, across, step)

    def scores(self, most_points: int) -> Plot:
        """Each new period's score against the threshold."""
        result = self.result
        top = _HIGHEST_SCORE * result.threshold
        times = self.times[self.sides["b"]]
        scores = np.minimum([each.score for each in result.periods], top)
        alarms = np.array([each.alarm for each in result.periods])
        across = _axis(times, self.step, result.every)
        marks = [
            Mark("dashes", "plain", across.knots, [result.threshold] * 2),
            *_line("b", times, scores, most_points),
            Mark("points", "alarm", times[alarms], scores[alarms]),
        ]
        title = "how unusual, in standard deviations" + f", up to {top:.2g}" * (top in scores)
        up = Scale.linear([*scores, 1.2 * result.threshold], title, zero=True)
        legend = [Key("dashes", "plain", "threshold"), Key("points", "alarm", "alarm")]
        return Plot(across, up, marks, f"The score of each {result.every}", legend)

    def track(self, track: Track, most_points: int) -> Plot:
        """A signal within its ordinary range."""
        shown = self.sides["a"] | self.sides["b"]
        known = shown & np.isfinite(track.values)
        # A band that is open on one side is drawn to the edge.
        edges = np.append(track.low[known], track.high[known])
        edges = edges[np.isfinite(edges)]
        ordinary = np.append(track.values[known & ~track.alarms], edges)
        low, high = (
            np.quantile(ordinary, [0.02, 0.98], method="nearest") if len(ordinary) else (0, 0)
        )
        reach = _FARTHEST * (high / 2 - low / 2) * 2 or np.inf
        values = track.values[known]
        if track.unit == "%":
            reach = np.inf
        near = values.clip(low - reach, high + reach)
        title = track.measure
        if track.unit != track.measure:
            title += f" ({track.unit or 'own units'})" * ("correlation" not in track.measure)
        if (near != values).any():
            title += "; far values at the edge"
        if len(near) and (span := near.max() / 2 - near.min() / 2):
            # A band that is far wider than the values must not flatten them.
            low, high = max(low, near.min() - span), min(high, near.max() + span)
        measure = "count" if track.unit == "rows" else "number"
        up = Scale.linear([*near.tolist(), low, high], title, measure)
        marks = []
        for side in self.sides.values():
            side = side & known
            if side.any():
                marks.append(
                    _band(self.times[side], track.low[side], track.high[side], most_points)
                )
        for colour, side in self.sides.items():
            marks += _line(colour, self.times[side], track.values[side], most_points)
        marks.append(Mark("points", "alarm", self.times[track.alarms], track.values[track.alarms]))
        return Plot(self.across, up, marks, f"{track.measure}, by {self.result.every}")


def _axis(times: Series, step: float, name: str) -> Scale:
    first, last = float(times.min()), float(times.max())
    title = date_title(name, first, last).replace(", UTC", "")
    return Scale.between(first - step / 2, last + step / 2, title, "date")


def _starts(count: int, most: int) -> np.ndarray:
    return np.arange(0, count, math.ceil(count / most))


def _line(colour: Colour, times: Series, values: Series, most_points: int) -> list[Mark]:
    """Where there are too many points, the lowest and the highest of each stretch."""
    if len(times) > most_points:
        starts = _starts(len(times), most_points // 2)
        ends = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        times, values = times[starts].repeat(2), np.column_stack(ends).ravel()
    return [Mark("points" if len(times) == 1 else "line", colour, times, values)][: len(times)]


def _band(times: Series, low: Series, high: Series, most_points: int) -> Mark:
    starts = _starts(len(times), most_points)
    low, high = np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)
    if len(times) == 1:
        return Mark("dashes", "plain", times.repeat(2), np.append(low, high))
    return Mark("band", "plain", np.append(times[starts][:-1], times[-1]), low, high)
