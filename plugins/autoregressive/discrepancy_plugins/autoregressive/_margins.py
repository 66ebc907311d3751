"""One column by itself: its frequent values, its scale, and the features that it gives others.

Inside the plugin an empty cell is NaN, and a category is its place among the margin's labels.
A spike is a frequent value, and a cell's token says which spike it is, if it is one.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int

from ._columns import Column
from ._quantiles import Grid, Quantiles, Values, normal_scores
from ._week import DAY, WEEK, Week

Tokens = Int[np.ndarray, " rows"]
Interval = tuple[Values, Values]
"""The start and the width of a stretch of normal scores. A width of zero cannot be drawn."""

EMPTY, OTHER, FIRST_SPIKE = 0, 1, 2
MOST_NUMBER_SPIKES = 32
MOST_CATEGORY_SPIKES = 64
# A number with an outcome of its own keeps this much of the smooth scale: most of its own share,
# so that it stays between its neighbours, but not so much that it squeezes them.
_KEPT_OF_SPIKE, _MOST_KEPT_SHARE = 0.9, 1 / 16
# Among many values, only one with this share of the rows is flagged to later columns.
_FLAGGED_SHARE = 0.02
# A score is also given as ramps between these (Gorishniy et al. 2022, piecewise-linear encoding).
_RAMPS = np.array([-1.5, -0.75, 0.0, 0.75], np.float32)[:, None]
_RAMP_WIDTH = 0.75
# Values on no grid count as equal within this share of the column's spread.
_RESOLUTION = 1e-9


class Coarseness(IntEnum):
    """What most of a column's rows hold."""

    SMOOTH = 0
    REPEATED_VALUES = 1
    FEW_VALUES = 2
    MANY_LABELS = 3


@dataclass(frozen=True)
class Margin:
    """What is stored of one column.

    Attributes:
        labels: For a category, the caller's number for each place. Otherwise empty.
        missing: The caller's number for an empty cell.
        withheld: The place of a category that is never drawn.
        has_empty: Whether any cell was empty.
        grid: The values that can occur.
        step: The width of the interval that a value stands for.
        spikes: Its commonest values, in order. Each has an outcome of its own.
        flagged: Those values that later columns are told of by a flag each.
        quantiles: The map from normal scores to values, on the clock of `week` if there is one.
        week: For timestamps, their rhythm.
        periods: The cycles whose phases later columns are told of.
        profiles: For a category with many labels, a few numbers that describe each one's rows.
    """

    labels: Float[np.ndarray, " labels"]
    missing: float | None
    withheld: int | None
    has_empty: bool
    grid: Grid
    step: float
    spikes: Float[np.ndarray, " spikes"]
    flagged: Float[np.ndarray, " flagged"]
    quantiles: Quantiles
    week: Week | None = None
    periods: tuple[float, ...] = ()
    profiles: Float[np.ndarray, "traits labels"] | None = None

    @classmethod
    def of(
        cls, cells: Values, column: Column, labels: Float[np.ndarray, " labels"] | None = None
    ) -> Self:
        """The margin of the caller's `cells`. `labels` puts its categories in a chosen order."""
        present = cells[cells != column.missing]
        levels, counts = np.unique(present, return_counts=True)
        has_empty = len(present) < len(cells)
        if column.kind != "category":
            return cls._of_numbers(present, levels, counts, column, has_empty)
        labels = levels if labels is None else labels
        counts = counts[levels.searchsorted(labels)]
        places = np.arange(len(labels), dtype=float)
        everything = np.ones(len(labels), bool)
        spiked = _commonest(counts, everything, MOST_CATEGORY_SPIKES)
        return cls(
            labels=labels,
            missing=column.missing,
            withheld=next(iter(np.flatnonzero(labels == column.withheld).tolist()), None),
            has_empty=has_empty,
            grid=Grid(0),
            step=1.0,
            spikes=places[spiked],
            flagged=places[spiked],
            quantiles=Quantiles.of(places[~spiked], counts[~spiked], everything[~spiked], 1),
        )

    @classmethod
    def _of_numbers(
        cls,
        present: Values,
        levels: Float[np.ndarray, " levels"],
        counts: Int[np.ndarray, " levels"],
        column: Column,
        has_empty: bool,
    ) -> Self:
        common = (counts >= column.fewest) & (not column.private)
        if not len(Quantiles.of(levels, counts, common, column.fewest).levels):
            # A handful of rows has no distribution but its own values.
            common = np.ones(len(levels), bool)
        is_timestamp = column.kind == "timestamp"
        grid = Grid.of_timestamps(levels) if is_timestamp else Grid.of(levels)
        spread = np.diff(np.quantile(levels, [0.25, 0.75]))[0] or abs(levels[0]) or 1.0
        # A power of two gives nothing away about the values that it comes from.
        step = max(grid.step, 2.0 ** np.ceil(np.log2(_RESOLUTION * spread)))
        week = Week.of(present, grid.step) if is_timestamp and not common.all() else None

        spiked = _commonest(counts, common, MOST_NUMBER_SPIKES)
        kept = np.minimum(_KEPT_OF_SPIKE * counts, max(_MOST_KEPT_SHARE * len(present), 1))
        on_clock = levels if week is None else week.forward(levels)
        few = common.sum() <= MOST_NUMBER_SPIKES and counts[common].sum() > 0.9 * len(present)
        flagged = spiked & (few | (counts >= max(_FLAGGED_SHARE * len(present), 20)))
        return cls(
            labels=np.zeros(0),
            missing=column.missing,
            withheld=None,
            has_empty=has_empty,
            grid=grid,
            step=float(step),
            spikes=levels[spiked],
            flagged=levels[flagged] if len(levels) > 2 else np.zeros(0),
            quantiles=Quantiles.of(on_clock, np.where(spiked, kept, counts), common, column.fewest),
            week=week,
            periods=tuple(each for each in (DAY, WEEK) if is_timestamp and each > grid.step),
        )

    def with_profiles(
        self, profiles: Float[np.ndarray, "traits labels"], is_large: Bool[np.ndarray, " labels"]
    ) -> Self:
        """The same margin, telling later columns these numbers, and flagging only large labels."""
        flagged = self.flagged[is_large[self.flagged.astype(int)]]
        return replace(self, profiles=profiles.astype(np.float32), flagged=flagged)

    @property
    def is_category(self) -> bool:
        return len(self.labels) > 0

    @property
    def is_smooth(self) -> bool:
        """Whether it has a scale of normal scores. A few categories have only their spikes."""
        return len(self.quantiles.levels) > 0

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest value that is drawn."""
        if self.is_category:
            return 0.0, len(self.labels) - 1.0
        low, high = self.at(np.array([-np.inf, np.inf]))
        return low, high

    @cached_property
    def is_discrete(self) -> bool:
        """Whether nearly all its rows hold one of a few values."""
        return self.is_category or self._share_of(self.spikes) > 0.95

    @property
    def coarseness(self) -> Coarseness:
        """How far it is from a smooth distribution. Coarser columns are drawn first."""
        if self.is_discrete:
            return Coarseness.FEW_VALUES if self.profiles is None else Coarseness.MANY_LABELS
        repeats = self._share_of(self.quantiles.atoms) > 0.8
        return Coarseness.REPEATED_VALUES if repeats else Coarseness.SMOOTH

    def encode(self, cells: Values) -> Values:
        """From the caller's numbers to the plugin's. An unknown category becomes -1."""
        values = cells
        if self.is_category:
            order = self.labels.argsort()
            places = order[self.labels.searchsorted(cells, sorter=order).clip(max=len(order) - 1)]
            values = np.where(self.labels[places] == cells, places, -1.0)
        return np.where(cells == self.missing, np.nan, values)

    def decode(self, values: Values) -> Values:
        """From the plugin's numbers to the caller's."""
        empty = np.isnan(values)
        if self.is_category:
            values = self.labels[np.where(empty, 0, values).astype(int)]
        return values if self.missing is None else np.where(empty, self.missing, values)

    def tokens(self, values: Values) -> Tokens:
        """Which spike each value is, from `FIRST_SPIKE`; or `EMPTY`, or `OTHER`."""
        tokens = np.where(np.isnan(values), EMPTY, OTHER)
        if not len(self.spikes):
            return tokens
        places = self.spikes[:-1].searchsorted(values)
        return np.where(self.spikes[places] == values, FIRST_SPIKE + places, tokens)

    def snap(self, values: Values) -> Values:
        """The values, with each that only rounding error parts from a spike made that spike."""
        if self.grid.decimals is not None or not len(self.spikes):
            return values
        nearest = self.spikes[(self.spikes[:-1] / 2 + self.spikes[1:] / 2).searchsorted(values)]
        return np.where(np.abs(values - nearest) <= self.half_step(nearest), nearest, values)

    def allows(self, values: Values) -> Bool[np.ndarray, " rows"]:
        """Which values may be drawn, whatever the other columns hold."""
        allowed = (values >= self.ends[0]) & (values <= self.ends[1])
        if self.withheld is not None:
            allowed &= values != self.withheld
        if self.week is not None:
            allowed &= self.week.is_open(values)
        return allowed | np.isnan(values) if self.has_empty else allowed

    def half_step(self, values: Values) -> Values:
        """How far the interval that each value stands for reaches to either side."""
        return np.fmax(self.step / 2, 4 * np.spacing(np.abs(values)))

    def at(self, scores: Values) -> Values:
        """The values at these normal scores."""
        values = self.quantiles.at(scores)
        return self.grid.round(values if self.week is None else self.week.inverse(values))

    def interval(self, values: Values) -> Interval:
        """The normal scores that `at` turns into each value. Outer values count as the ends."""
        if not self.is_smooth:
            return np.zeros(len(values)), np.zeros(len(values))
        values = values.clip(*self.ends)
        half = self.half_step(values)
        return interval_between(self._below(values - half), self._below(values + half))

    def scores(self, values: Values) -> Values:
        """A normal score for each value, with an atom in the middle of its stretch."""
        on_clock = values if self.week is None else self.week.forward(values)
        scores = np.interp(on_clock, *self._score_table)
        return np.where(np.isnan(values), 0, scores)

    def features(self, values: Values) -> Float[np.ndarray, "features rows"]:
        """What later columns are told. The first is the one to keep if there is little room."""
        empty = np.isnan(values)
        blocks = []
        if self.profiles is not None:
            blocks.append(self.profiles[:, np.where(empty, 0, values).astype(int)] * ~empty)
        if not self.is_category:
            scores = self.scores(values).astype(np.float32)[None]
            blocks.append(scores)
            if not self.is_discrete:
                blocks.append(((scores - _RAMPS) * (2 / _RAMP_WIDTH) - 1).clip(-1, 1))
                blocks.append(compressed(values, *self._centre_and_spread)[None])
        for period in self.periods:
            angles = np.where(empty, 0, values) % period * (2 * np.pi / period)
            blocks.append(np.stack([np.cos(angles), np.sin(angles)]))
        blocks.append(values == self.flagged[:, None])
        if self.has_empty:
            blocks.append(empty[None])
        return np.concatenate(blocks, dtype=np.float32)

    @property
    def essential_features(self) -> list[int]:
        """The places of the features from which a tree can work out the others."""
        last = len(self.features(np.zeros(0))) - 1
        if self.is_category:
            return list(range(last + 1))
        return [0, last] if self.has_empty else [0]

    def _share_of(self, atoms: Float[np.ndarray, " atoms"]) -> float:
        return np.diff(self.quantiles.shares)[np.isin(self.quantiles.levels[1:], atoms)].sum()

    def _below(self, values: Values) -> Values:
        return self.quantiles.below(values if self.week is None else self.week.forward(values))

    @cached_property
    def _score_table(self) -> tuple[Float[np.ndarray, " points"], Float[np.ndarray, " points"]]:
        levels, places, counts = np.unique(
            self.quantiles.levels, return_inverse=True, return_counts=True
        )
        middles = np.bincount(places, self.quantiles.shares) / counts
        return levels, normal_scores(middles).clip(-3.5, 3.5)

    @cached_property
    def _centre_and_spread(self) -> tuple[float, float]:
        low, centre, high = self.at(np.array([-1.0, 0.0, 1.0]))
        return centre, max(high - low, self.step)


def interval_between(lower: Values, upper: Values) -> Interval:
    """The stretch of normal scores between two cumulative shares; none where they are NaN."""
    start = normal_scores(np.nan_to_num(lower))
    width = normal_scores(np.nan_to_num(upper)) - start
    # In the far tail the scores are clipped, and a stretch may be too short to tell its ends apart.
    return start, np.where(upper > lower, np.maximum(width, upper - lower), 0)


def compressed(values: Values, centre: float, spread: float) -> Float[np.ndarray, " rows"]:
    """A feature that is linear near the centre and logarithmic in the tails; 0 for NaN."""
    standard = ((values - centre) / spread).clip(-100, 100).astype(np.float32)
    return np.where(np.isnan(standard), 0, np.arcsinh(standard))


def _commonest(
    counts: Int[np.ndarray, " levels"], eligible: Bool[np.ndarray, " levels"], most: int
) -> Bool[np.ndarray, " levels"]:
    candidates = np.flatnonzero(eligible)
    chosen = np.zeros(len(counts), bool)
    chosen[candidates[np.argsort(-counts[candidates], stable=True)[:most]]] = True
    return chosen
