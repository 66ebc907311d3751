"""What the hour, the weekday and the season add to each signal.

The part that is given for a past period is learned without that period, so that the past's errors
are as large as new ones will be.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from ..schema.dates import as_timestamps
from ..schema.fields import YEAR
from .robust import Each, Panel, quantile, running_median, spread
from .timeline import Timeline

# A rhythm is used as far as the variance between its slots exceeds this many times chance.
_BEYOND_CHANCE = 1.5
_FARTHEST = 3
_HARMONICS = 3
_FEWEST_YEARS = 1.95


@dataclass(frozen=True)
class Cycle:
    """Each period's slot in a rhythm, such as its weekday, and how many periods a turn takes."""

    slots: Int[np.ndarray, " periods"]
    length: int


def cycles(timeline: Timeline) -> list[Cycle]:
    """The rhythms of which the past shows enough turns, the shortest first."""
    time = as_timestamps(pl.Series(timeline.clock.starts(timeline.periods))).dt
    hour, weekday = (each.to_numpy().astype(int) for each in (time.hour(), time.weekday()))
    weekend = weekday > 5
    # Each with the number of turns that it takes.
    candidates = {
        "hour": [(hour, 24, 2), (hour + 24 * weekend, 168, 0), (hour + 24 * weekday, 168, 2)],
        "day": [(weekday, 7, 2), (time.day().to_numpy(), 31, 4)],
        "week": [(time.week().to_numpy(), 52, 3)],
        "month": [(time.month().to_numpy(), 12, 1.9)],
    }
    return [
        Cycle(np.unique(slots, return_inverse=True)[1], length)
        for slots, length, turns in candidates[timeline.clock.every]
        if timeline.past >= turns * length
    ]


def rhythm(timeline: Timeline, past: Panel, weights: Panel) -> Panel:
    """For every period, from the `past`'s values. `weights` are their relative precisions."""
    total = np.zeros((len(timeline.periods), past.shape[1]))
    for cycle in cycles(timeline):
        left = past - total[: len(past)]
        own = np.zeros_like(total)
        # The level is easier to see once the rhythm is roughly known.
        for _ in range(2):
            level = running_median(left - own[: len(past)], cycle.length)
            own = _of_slots(left - level, weights, cycle.slots)
        total += own
    years = timeline.clock.starts(timeline.periods) / YEAR
    if timeline.clock.every != "month" and years[len(past) - 1] - years[0] >= _FEWEST_YEARS:
        total += _of_seasons(past - total[: len(past)], years - years[0])
    return total


def _of_slots(values: Panel, weights: Panel, slots: Int[np.ndarray, " periods"]) -> Panel:
    """Each slot's winsorised mean, shrunk towards zero as far as chance explains it."""
    past = slots[: len(values)]
    members = [np.flatnonzero(past == slot) for slot in range(slots.max() + 1)]

    def sums(of: Panel) -> Float[np.ndarray, "slots signals"]:
        return np.array([of[each].sum(axis=0) for each in members])

    known = ~np.isnan(values)
    medians = np.array([quantile(values[each], 0.5) for each in members])[past]
    reach = _FARTHEST * spread((values - medians) * np.sqrt(weights)) / np.sqrt(weights)
    values = np.nan_to_num(medians + (values - medians).clip(-reach, reach))
    weights = weights * known
    masses, totals = sums(weights), sums(weights * values)
    means = totals / masses.clip(1e-12)
    seen = np.count_nonzero(masses, axis=0)
    overall = totals.sum(axis=0) / masses.sum(axis=0).clip(1e-12)
    between = (masses * (means - overall) ** 2).sum(axis=0) / (seen - 1).clip(1)
    freedom = known.sum(axis=0) - seen
    within = (weights * (values - means[past]) ** 2).sum(axis=0) / freedom.clip(1)
    trust = (1 - _BEYOND_CHANCE * within / between.clip(1e-300)).clip(0) * (freedom > 0)

    effects = np.where(masses > 0, means - overall, 0)[slots]
    others = masses[past] - weights
    without = (totals[past] - weights * values) / others.clip(1e-12) - overall
    effects[: len(past)] = np.where(others > 1e-9, without, 0)
    return trust * effects


def _of_seasons(values: Panel, years: Float[np.ndarray, " periods"]) -> Panel:
    """A smooth yearly wave, as far as each year's is foretold by the other years'."""
    past = len(values)
    angles = 2 * np.pi * np.outer(years, np.arange(1, _HARMONICS + 1))
    waves = np.hstack([np.sin(angles), np.cos(angles)])
    turns = max(round(years[past - 1]), 2)
    smooth = running_median(values, max(past // turns // 24, 2))
    smooth = np.where(np.isnan(smooth), quantile(values, 0.5), smooth)
    reach = _FARTHEST * spread(values - smooth)
    values = smooth + np.nan_to_num(values - smooth).clip(-reach, reach)
    design = np.column_stack([np.ones(past), years[:past], waves[:past]])
    coefficients = np.linalg.lstsq(design, values)[0]
    values = values - design[:, :2] @ coefficients[:2]

    effects = waves @ coefficients[2:]
    year = np.arange(past) * turns // past
    for held_out in (year == each for each in range(turns)):
        others = np.linalg.lstsq(waves[:past][~held_out], values[~held_out])[0]
        effects[:past][held_out] = waves[:past][held_out] @ others
    foretold = effects[:past]
    trust: Each = (foretold * values).sum(axis=0) / (foretold**2).sum(axis=0).clip(1e-300)
    return trust.clip(0, 1) * effects
