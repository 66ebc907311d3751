"""The axes of charts: where a value lies along one, and the round values that are marked on it."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from jaxtyping import Float

from ..compare.rounding import round_moments, round_numbers, significant_digits
from ..compare.words import percent
from ..schema.dates import as_moment
from ..schema.fields import DAY, HOUR, YEAR

#: Dates are seconds since 1970, times are seconds since midnight, and shares are fractions of one.
Measure = Literal["number", "count", "share", "date", "time"]
Values = Sequence[float] | Float[np.ndarray, " values"]

_MOST_TICKS = 6
# The characters that fit along an axis on a phone, and those that must lie between two labels.
_ROOM, _BETWEEN = 38, 2
_MARGIN = 0.04  # of the range, left free at each end
_LARGEST = float(np.finfo(float).max) / 4  # so that a range is finite
_PREFIXES = {"T": 1e12, "B": 1e9, "M": 1e6, "k": 1e3}


@dataclass(frozen=True)
class Tick:
    """A labelled value. `place` is in percent of the axis."""

    place: float
    label: str


@dataclass(frozen=True)
class Scale:
    """An axis.

    Attributes:
        title: What it measures, with the unit.
        knots: Values that lie evenly along it, from one end to the other. A linear one has two.
        ticks: The values that are marked.
    """

    title: str
    knots: tuple[float, ...]
    ticks: tuple[Tick, ...] = ()

    @classmethod
    def linear(
        cls, values: Iterable[float], title: str, measure: Measure = "number", *, zero: bool = False
    ) -> Self:
        """An axis that holds all the finite `values`, with a margin. With `zero` it holds 0 too."""
        finite = [each for each in values if math.isfinite(each)] + [0.0] * zero or [0.0]
        low, high = np.clip([min(finite), max(finite)], -_LARGEST, _LARGEST).tolist()
        alone = {"date": DAY, "time": HOUR, "share": 0.01}.get(measure, abs(low) / 10 or 1)
        margin = _MARGIN * (high - low) or alone
        start = low if zero and low == 0 else low - margin
        return cls.between(start, high + margin, title, measure)

    @classmethod
    def between(cls, low: float, high: float, title: str, measure: Measure = "number") -> Self:
        """A linear axis with exactly these ends."""

        def round_values(most: int) -> list[float]:
            if measure in ("date", "time"):
                return round_moments(low, high, most)
            return round_numbers(low, high, most, least_step=measure == "count")

        return cls(title, (low, high))._marked(round_values, measure)

    @classmethod
    def through(cls, knots: Sequence[float], title: str, measure: Measure = "number") -> Self:
        """An axis on which rising `knots` lie evenly. All but the outer two may be marked."""
        inner = list(knots[1:-1])

        def some_knots(most: int) -> list[float]:
            stride = math.ceil(len(inner) / most)
            choices = [inner[start::stride] for start in range(stride)]
            return min(choices, key=lambda each: np.mean(list(map(significant_digits, each))))

        return cls(title, tuple(knots))._marked(some_knots, measure)

    @classmethod
    def of_labels(cls, labels: Sequence[str], title: str) -> Self:
        """An axis on which the label at place n lies between n and n + 1. Some are marked."""
        stride = math.ceil(len(labels) * (max(map(len, labels)) + _BETWEEN) / _ROOM)
        places = range(min(stride // 2, len(labels) - 1), len(labels), stride)
        ticks = (Tick(round(100 * (n + 0.5) / len(labels), 2), labels[n]) for n in places)
        return cls(title, (0, len(labels)), tuple(ticks))

    def place(self, values: Values) -> Float[np.ndarray, " values"]:
        """In percent of the axis. A value beyond an end is put at that end, and NaN stays NaN."""
        evenly = np.linspace(0, 100, len(self.knots))
        return np.asarray(np.interp(values, self.knots, evenly)).round(2)

    def _marked(self, candidates: Callable[[int], list[float]], measure: Measure) -> Self:
        """With as many ticks as leave room for their labels."""
        ticks: tuple[Tick, ...] = ()
        for most in range(_MOST_TICKS, 0, -1):
            values = candidates(most)
            if not values or (ticks and len(values) < 2):
                break
            places, labels = self.place(values), tick_labels(values, measure)
            ticks = tuple(map(Tick, places.tolist(), labels))
            room = np.diff(places).min(initial=100) / 100 * _ROOM
            if max(map(len, labels)) + _BETWEEN <= room:
                break
        return type(self)(self.title, self.knots, ticks)


def tick_labels(values: Sequence[float], measure: Measure) -> list[str]:
    """Round values in as few characters as keep them apart."""
    if measure == "share":
        return [percent(each) for each in values]
    if measure in ("date", "time"):
        return _moment_labels(values, measure)
    largest = max(map(abs, values))
    plain = [f"{each:z,.15g}" if largest >= 1e4 else f"{each:z.15g}" for each in values]
    short = [_abbreviated(each) for each in values]
    return short if largest >= 1e4 and sum(map(len, short)) < sum(map(len, plain)) else plain


def _abbreviated(value: float) -> str:
    prefix = next((name for name, size in _PREFIXES.items() if size <= abs(value) < 1e15), "")
    return f"{value / _PREFIXES.get(prefix, 1):z.15g}{prefix}"


def _moment_labels(values: Sequence[float], measure: Measure) -> list[str]:
    moments = [as_moment(each) for each in values]
    clock = "%H:%M:%S" if any(each.second for each in moments) else "%H:%M"
    if measure == "time":
        return [f"{each:{clock}}" for each in moments]
    # An axis's title gives the years, which is enough to place a day or a month within one.
    is_long = max(values) - min(values) >= YEAR
    if any(each % DAY for each in values) and max(values) - min(values) < 7 * DAY:
        pairs = zip(moments, values, strict=True)
        return [f"{it:{clock}}" if value % DAY else f"{it.day} {it:%b}" for it, value in pairs]
    if any(each.day > 1 for each in moments) or len(moments) == 1:
        return [str(each.date()) if is_long else f"{each.day} {each:%b}" for each in moments]
    if any(each.month > 1 for each in moments):
        return [f"{each:%b} {each.year}" if is_long else f"{each:%b}" for each in moments]
    return [str(each.year) for each in moments]


def date_title(name: str, low: float, high: float) -> str:
    """The title of an axis of dates. It gives the years or the day, which ticks leave out."""
    first, last = as_moment(low), as_moment(high)
    if first.date() == last.date():
        return f"{name} ({first.date()}, UTC)"
    years = f"{first.year} to {last.year}" if first.year < last.year else first.year
    return f"{name} ({years})"
