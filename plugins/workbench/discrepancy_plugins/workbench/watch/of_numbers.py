"""Signals of a column of numbers, dates or times."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from jaxtyping import Float, Int
from scipy.special import ndtri

from ..compare.placeholders import are_placeholders
from ..schema.coded import Coded
from ..schema.fields import YEAR, Column, Field
from .signals import Series, Signal, ratio, share
from .timeline import Timeline

Values = Float[np.ndarray, " values"]

_ROWS_SAMPLED = 20_000
_SHARES = np.linspace(0.02, 0.98, 25)
# A curved scale must leave this much less of the quantiles unexplained than the straight one.
_CLEARLY_BETTER = 0.02
# Values are cut off this many widths out, so that their squares stay finite.
_FARTHEST = 1e12
# With fewer rows than this a period, a column's spread and extremes say little.
_FEW_ROWS = 4
_NEARLY_ALL = 0.85
# The range is that of all but a few of the past's periods, this many times as far from the median.
_FEW_BAD, _MARGIN = 3, 1.3
# The standard deviation of a rounding error, in steps between values.
_ROUNDING = 12**-0.5
# The least noise that is believed, in standard deviations of the rows: of a typical value, of an
# extreme, and what is added to a spread before its logarithm is taken.
_LEAST_NOISE, _LEAST_NOISE_OF_EXTREMES, _LEAST_SPREAD = 0.1, 0.3, 0.1
# In units of its square root, so that a value which never repeats alarms at the third repeat.
_LEAST_NOISE_OF_A_RUN = 0.4


@dataclass(frozen=True)
class Scale:
    """A straight scale, or asinh((x - origin) / width) for skewed or heavy tails (Johnson 1949)."""

    origin: float
    width: float
    curved: bool

    @classmethod
    def of(cls, values: Values) -> Self:
        """The scale on which these values' quantiles are most nearly normal."""
        quantiles = np.quantile(values, _SHARES, method="nearest")
        low, middle = float(quantiles[0]), float(np.median(quantiles))
        distances = np.abs(values / 2 - middle / 2)
        if not distances.any():
            return cls(middle, abs(middle) or 1.0, False)
        width = 2 * float(np.quantile(distances[distances > 0], 0.5, method="lower"))
        if np.mean(distances == 0) > 0.5:
            return cls(middle, width / 2, True)
        straight = cls(middle, width, False)
        curved = [cls(middle, 2 * width, True), cls(low, width, True), cls(low, width / 4, True)]
        if low > 0:
            curved.append(cls(0, low / 4, True))

        def fit(scale: Self) -> float:
            scores = scale.forward(quantiles)
            correlation = np.corrcoef(scores, ndtri(_SHARES))[0, 1] if np.ptp(scores) else 0
            return correlation**2 - _CLEARLY_BETTER * scale.curved

        return max([straight, *curved], key=fit)

    def forward(self, values: Values) -> Values:
        """From the column's units."""
        with np.errstate(over="ignore"):
            scores = ((values - self.origin) / self.width).clip(-_FARTHEST, _FARTHEST)
        return np.arcsinh(scores) if self.curved else scores

    def back(self, scores: Values) -> Values:
        """To the column's units."""
        with np.errstate(over="ignore"):
            return self.origin + self.width * (np.sinh(scores) if self.curved else scores)


@dataclass(frozen=True)
class Numbers:
    """A column's values along a timeline, NaN where a cell is empty, and their `unit`."""

    timeline: Timeline
    field: Field
    values: Float[np.ndarray, " rows"]
    unit: str

    @cached_property
    def sample(self) -> Values:
        """Some of the past's values."""
        past = self.values[: self.timeline.past_rows]
        past = past[~np.isnan(past)]
        if len(past) <= _ROWS_SAMPLED:
            return past
        return past[np.random.default_rng(0).integers(len(past), size=_ROWS_SAMPLED)]

    @cached_property
    def scale(self) -> Scale:
        """That on which means and spreads are taken."""
        scale = Scale.of(self.sample)
        timeline, low = self.timeline, float(self.sample.min())
        if timeline.past_rows >= _FEW_ROWS * timeline.past or not 0 < 1.5 * low < self.sample.max():
            return scale
        # A series that grows in proportion, as sales do, has even steps only in its logarithm.
        series = self.values[: timeline.past_rows]
        series = series[~np.isnan(series)]
        return min(scale, Scale(0, low / 4, True), key=lambda it: _unevenness(it.forward(series)))

    @cached_property
    def is_sparse(self) -> bool:
        """Whether nearly all values are the same, so that a spread or correlation says little."""
        return len(self.sample) == 0 or np.mean(self.sample == np.median(self.sample)) > _NEARLY_ALL

    def features(self, rows: Int[np.ndarray, " rows"]) -> list[Float[np.ndarray, " rows"]]:
        """These rows' values on the scale."""
        return [self.scale.forward(self.values[rows])] if not self.is_sparse else []

    def signals(self) -> Iterator[Signal]:
        """The typical value, the spread, the extremes, and the signs of placeholders."""
        if len(self.sample) == 0:
            return
        timeline, names = self.timeline, (self.field.name,)
        ordered = self._sorted_in_periods()
        empty = np.isnan(ordered)
        sizes = timeline.counts - timeline.sums(empty)
        scores = np.where(empty, 0, self.scale.forward(ordered))
        means = ratio(timeline.sums(scores), sizes)
        deviations = np.where(empty, 0, scores - np.repeat(means, timeline.counts))
        spreads = np.sqrt(ratio(timeline.sums(deviations**2), sizes - 1))
        within = _usual(spreads[: timeline.past])
        usual_size = np.median(sizes[: timeline.past][sizes[: timeline.past] > 0])
        distinct = np.unique(self.scale.forward(self.sample))
        step = float(np.median(np.diff(distinct))) if len(distinct) > 1 else 0
        least = max(_LEAST_NOISE * within, _ROUNDING * step) / np.sqrt(sizes.clip(1)) + 1e-6
        yield Signal(
            names, "level", "typical value", self._unit, means, sizes, within**2, least, self._shown
        )
        ends = timeline.edges[:-1], timeline.edges[:-1] + sizes.astype(int) - 1
        low, high = (np.where(sizes > 0, ordered.take(end, mode="clip"), np.nan) for end in ends)
        yield from self._placeholders(ordered, low, high, sizes)
        yield from self._fractions(ordered, sizes, usual_size)
        if usual_size < _FEW_ROWS:
            yield self._runs(low, high, sizes)
        if usual_size < 2 or within == 0:
            return
        least = max(_LEAST_NOISE_OF_EXTREMES * within, step / 2)
        yield self._extreme(low, means, sizes, least, -1)
        yield self._extreme(high, means, sizes, least, 1)
        if usual_size >= _FEW_ROWS and not self.is_sparse and self._has_a_range(means):
            yield self._beyond(ordered, low, high, sizes)
        if usual_size >= _FEW_ROWS and len(distinct) > 2 and not self.is_sparse:
            yield self._spread(spreads / within, sizes)
            yield self._commonest(ordered, sizes)
            yield self._stuck(
                low, high, np.where(sizes >= max(_FEW_ROWS, usual_size / 2), sizes, 0)
            )

    @property
    def _unit(self) -> str:
        return "hidden scale" if self.field.private else self.unit

    def _shown(self, scores: Series) -> Series:
        return scores if self.field.private else self.scale.back(scores)

    def _example(self, value: float) -> tuple[Any, ...]:
        return () if self.field.private or self.field.kind != "number" else (float(value),)

    def _sorted_in_periods(self) -> Float[np.ndarray, " rows"]:
        ordered = self.values.copy()
        for start, end in itertools.pairwise(self.timeline.edges.tolist()):
            if end - start > 1:
                ordered[start:end].sort()
        return ordered

    def _spread(self, relative: Series, sizes: Series) -> Signal:
        return Signal(
            (self.field.name,),
            "spread",
            "spread",
            "% of the usual",
            np.log(relative + _LEAST_SPREAD),
            (sizes - 1).clip(0),
            row_variance=0.7,
            least_noise=0.01,
            shown=lambda logs: 100 * (np.exp(logs.clip(max=100)) - _LEAST_SPREAD).clip(0),
        )

    def _extreme(
        self, ends: Series, means: Series, sizes: Series, least: float, side: Any
    ) -> Signal:
        """How far the lowest or the highest value lies from the period's typical one."""
        reach = side * (self.scale.forward(ends) - (0 if self.is_sparse else means))
        usual = _usual(reach[: self.timeline.past]) or least
        return Signal(
            (self.field.name,),
            "wild",
            f"reach of the {'highest' if side > 0 else 'lowest'} value",
            "% of the usual",
            np.where(sizes > 1, reach, np.nan),
            sizes,
            row_variance=0,
            least_noise=least,
            shown=lambda values: 100 * values.clip(0) / usual,
            side=1,
            weight=0.3,
            examples=lambda period: self._example(ends[period]),
        )

    def _has_a_range(self, means: Series) -> bool:
        """Whether the past has seen every season, and its thirds lie within its values' spread."""
        if np.ptp(self.timeline.seconds[: self.timeline.past_rows]) < 0.98 * YEAR:
            return False
        past = means[: self.timeline.past]
        thirds = [np.median(it) for it in np.array_split(past[~np.isnan(past)], 3) if len(it)]
        return bool(np.ptp(thirds) < self.scale.forward(self.sample).std())

    def _beyond(
        self, ordered: Float[np.ndarray, " rows"], low: Series, high: Series, sizes: Series
    ) -> Signal:
        """Values well outside the range seen so far. Those just outside it move it along."""
        past, middle = self.timeline.past, float(np.median(self.sample))
        beyond = np.zeros(len(ordered), bool)
        for side, ends in ((-1, low), (1, high)):
            reaches = side * (ends / 2 - middle / 2)
            known = np.sort(reaches[:past][sizes[:past] > 0])
            usual = float(known[max(len(known) - 1 - _FEW_BAD, 0)])
            bounds = np.full(len(sizes), usual)
            for place in range(past, len(sizes)):
                bounds[place] = usual
                if usual < reaches[place] <= _MARGIN * usual:
                    usual = float(reaches[place])
            limits = np.repeat(_MARGIN * bounds, self.timeline.counts)
            beyond |= side * (ordered / 2 - middle / 2) > limits
        names, marked = (self.field.name,), self.timeline.sums(beyond)
        return share(names, "range", "values out of range", marked, sizes, side=1, weight=0.3)

    def _commonest(self, ordered: Float[np.ndarray, " rows"], sizes: Series) -> Signal:
        """How many rows repeat the period's commonest value, such as a mean put in for gaps."""
        timeline = self.timeline
        filled = timeline.counts > 0
        begins = np.append(True, ordered[1:] != ordered[:-1])
        begins[timeline.edges[:-1][filled]] = True
        starts = np.flatnonzero(begins)
        lengths = np.diff(starts, append=len(ordered))
        firsts = starts.searchsorted(timeline.edges)
        longest = np.zeros(len(sizes))
        longest[filled] = np.maximum.reduceat(lengths, firsts[:-1][filled])
        values = self.values

        def examples(period: int) -> tuple[Any, ...]:
            own = values[timeline.rows_of(period)]
            distinct, counts = np.unique(own[~np.isnan(own)], return_counts=True)
            return self._example(float(distinct[counts.argmax()]))

        names, measure = (self.field.name,), "repeats of one value"
        others = (sizes - 1).clip(0)
        return share(names, "spike", measure, longest - 1, others, side=1, examples=examples)

    def _stuck(self, low: Series, high: Series, sizes: Series) -> Signal:
        return share(
            (self.field.name,),
            "stuck",
            "rows stuck at one value",
            sizes * (low == high),
            sizes,
            side=1,
            examples=lambda period: self._example(float(low[period])),
        )

    def _runs(self, low: Series, high: Series, sizes: Series) -> Signal:
        """For how many periods the column has held one value, where each has only a few rows."""
        filled = np.flatnonzero(sizes)
        moved = np.append(True, (low[filled][1:] != high[filled][:-1])) | (low != high)[filled]
        places = np.arange(len(filled))
        runs = np.full(len(sizes), np.nan)
        runs[filled] = places - np.maximum.accumulate(places * moved)
        return Signal(
            (self.field.name,),
            "frozen",
            "time without a change",
            f"{self.timeline.clock.every}s",
            np.sqrt(runs),
            sizes,
            row_variance=0,
            least_noise=_LEAST_NOISE_OF_A_RUN,
            shown=lambda roots: roots.clip(0) ** 2,
            side=1,
            examples=lambda period: self._example(float(low[period])),
        )

    def _placeholders(
        self, ordered: Float[np.ndarray, " rows"], low: Series, high: Series, sizes: Series
    ) -> Iterator[Signal]:
        """Customary placeholders that lie well outside the range of most of the past's periods."""
        past = self.timeline.past
        least, most = np.nanquantile(low[:past], 0.1), np.nanquantile(high[:past], 0.9)
        margin = most / 4 - least / 4
        outside = np.flatnonzero((ordered < least - margin) | (ordered > most + margin))
        if len(outside) == 0 or self.field.kind != "number":
            return
        coded = Coded.of(Column(self.field, pl.Series(ordered[outside])))
        customary = are_placeholders(coded)
        # A trend or a long tail passes through 99 or 999 as through any other value.
        beside = np.maximum(np.append(0, coded.totals[:-1]), np.append(coded.totals[1:], 0))
        gaps = np.diff(coded.levels, prepend=-np.inf, append=np.inf)
        apart = (np.minimum(gaps[:-1], gaps[1:]) > margin) | (coded.totals > 5 * beside)
        rows = outside[(customary & apart)[coded.codes - 1]]
        if len(rows) == 0:
            return
        periods, found = self.timeline.of_row[rows], ordered[rows]
        yield share(
            (self.field.name,),
            "placeholder",
            "placeholders",
            np.bincount(periods, minlength=len(sizes)).astype(float),
            sizes,
            side=1,
            examples=lambda period: tuple(np.unique(found[periods == period]).tolist()),
        )

    def _fractions(
        self, ordered: Float[np.ndarray, " rows"], sizes: Series, usual_size: float
    ) -> Iterator[Signal]:
        """Fractions in a column of whole numbers, or whole numbers in one of fractions."""
        if self.field.kind != "number":
            return
        fractions = self.timeline.sums(np.floor(ordered) < ordered)
        usual = np.mean(np.floor(self.sample) < self.sample)
        names = (self.field.name,)
        if usual == 0:
            yield share(names, "fractions", "fractions", fractions, sizes, side=1)
        elif usual > 0.5 and usual_size >= _FEW_ROWS:
            yield share(
                names, "type", "whole numbers", sizes - fractions, sizes, side=1, weight=0.2
            )


def _unevenness(series: Values) -> float:
    """How much the sizes of steps differ between the lower and the upper half of the values."""
    steps = np.abs(np.diff(series))[np.argsort(series[1:] + series[:-1], stable=True)]
    lower, upper = (_usual(half) or 1 for half in np.array_split(steps, 2))
    return abs(np.log(upper / lower))


def _usual(values: Series) -> float:
    """The median of those that are above zero, or zero."""
    positive = values[values > 0]
    return float(np.median(positive)) if len(positive) else 0.0
