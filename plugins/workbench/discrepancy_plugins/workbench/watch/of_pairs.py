"""Signals of how two columns go together, within a period and from one period to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int

from ..schema.fields import DAY, HOUR
from .signals import Series, Signal, ratio
from .timeline import Timeline

Features = Float[np.ndarray, "features rows"]

# Correlations read this many rows in all, but never fewer than the second a period.
_MOST_ROWS, _FEWEST_READ = 200_000, 50
_ROWS_TO_CHOOSE_BY = 20_000
_FEWEST_ROWS = 6
# The strongest pairs are followed, and beyond those each feature with its closest partner.
_MOST_PAIRS = 200
_WEAK, _STRONG = 0.2, 0.7
# Fisher's transform would stretch the last digits of a correlation near 1 without limit.
_SHRINK = 0.99
# A column follows the time of day from this correlation.
_DAILY = 0.3
_FARTHEST = 4


def rows_to_read(timeline: Timeline) -> Int[np.ndarray, " rows"]:
    """Rows from all through each period, in order. None if periods have too few to correlate."""
    counts = timeline.counts
    if np.median(counts[counts > 0]) < _FEWEST_ROWS:
        return np.arange(0)
    most = max(_MOST_ROWS // np.count_nonzero(counts), _FEWEST_READ)
    chances = np.repeat(most / counts.clip(1), counts)
    return np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)


def correlations(
    timeline: Timeline, rows: Int[np.ndarray, " rows"], features: Features, names: Sequence[str]
) -> Iterator[Signal]:
    """Each period's correlation between pairs of features, and of each with the time of day.

    `names` has the features' columns. `features` are standardised in place.
    """
    if len(names) == 0 or len(rows) == 0:
        return
    periods, starts, counts = np.unique(
        timeline.of_row[rows], return_index=True, return_counts=True
    )

    def sums(values: np.ndarray) -> Float[np.ndarray, " periods"]:
        found = np.zeros(len(timeline.counts))
        found[periods] = np.add.reduceat(values, starts, dtype=float)
        return found

    def each_row(values: Float[np.ndarray, " periods"]) -> np.ndarray:
        return np.repeat(np.nan_to_num(values[periods]), counts)

    present = ~np.isnan(features)
    sizes = np.array([sums(each) for each in present])
    for feature, known, size in zip(features, present, sizes, strict=True):
        feature[~known] = 0
        feature -= known * each_row(ratio(sums(feature), size))
        spread = np.sqrt(ratio(sums(feature.astype(float) ** 2), size))
        feature *= each_row(ratio(np.ones(len(size)), np.where(spread > 1e-6, spread, 0)))
        feature.clip(-_FARTHEST, _FARTHEST, out=feature)
    squares = np.array([sums(each**2) for each in features])

    def correlation(own: int, products: np.ndarray, scale: Series, size: Series) -> Signal:
        scale = np.sqrt(squares[own] * scale) * (size >= _FEWEST_ROWS)
        return Signal(
            (names[own],),
            "relationship",
            "correlation",
            "",
            np.arctanh(_SHRINK * ratio(sums(products), scale)),
            (size - 3).clip(0),
            row_variance=1,
            least_noise=0.5 / np.sqrt(size.clip(1)),
            shown=lambda scores: (np.tanh(scores) / _SHRINK).clip(-1, 1),
        )

    in_past = int(rows.searchsorted(timeline.past_rows))
    sampled = slice(0, in_past, in_past // _ROWS_TO_CHOOSE_BY + 1)
    strengths = _strengths(features[:, sampled], names)
    pairs = _chosen(strengths)
    weak = sum(strengths[pair] < _WEAK for pair in pairs)
    for first, second in pairs:
        size = np.minimum(sizes[first], sizes[second])
        signal = correlation(first, features[first] * features[second], squares[second], size)
        rivals = weak if strengths[first, second] < _WEAK else len(pairs) - weak
        weight = min(len(set(names)) / 2 / rivals, 1)
        yield replace(signal, columns=(names[first], names[second]), weight=weight)

    # A wrong time zone shows in a column that follows the time of day.
    hours = (timeline.clock.wall(timeline.seconds[rows]) % DAY // HOUR).astype(int)
    by_hour = np.bincount(hours[sampled], minlength=24)
    for place, feature in enumerate(features if timeline.clock.every != "hour" else ()):
        profile = np.bincount(hours[sampled], feature[sampled], 24) / by_hour.clip(1)
        explained = (by_hour @ profile**2 - 24) / by_hour.sum()
        if explained > _DAILY**2:
            usual = profile[hours] * present[place]
            signal = correlation(place, feature * usual, sums(usual**2), sizes[place])
            yield replace(signal, measure="correlation with its usual course through the day")


def balances(timeline: Timeline, levels: Sequence[Signal]) -> Iterator[Signal]:
    """For typical values that move in step, what is left of one once the other is allowed for.

    This sees a broken relationship even with one row a period.
    """
    if len(levels) < 2:
        return
    values = np.array([each.values for each in levels])
    past = values[:, : timeline.past][:, timeline.counts[: timeline.past] > 0]
    steps = np.nan_to_num(np.diff(past))
    reach = _FARTHEST * np.quantile(np.abs(steps), 0.8, axis=1, keepdims=True)
    steps = steps.clip(-reach, reach)
    strengths = _strengths(steps, [each.columns[0] for each in levels])
    # Among many columns and few periods, chance alone gives strong correlations.
    by_chance = np.tanh(np.sqrt(3 * np.log(20 * len(levels) ** 2) / steps.shape[1]))
    strengths[strengths < max(_STRONG, by_chance)] = 0
    for first, second in _chosen(strengths, most=0):
        own, other = levels[first], levels[second]
        slope = steps[first] @ steps[second] / (steps[second] @ steps[second])
        left = own.values - slope * other.values
        centre, spread = np.nanmedian(left[: timeline.past]), np.nanstd(past[first])
        if not np.isfinite(centre):
            continue
        yield Signal(
            (*own.columns, *other.columns),
            "relationship",
            "balance",
            "standard deviations",
            (left - centre) / spread,
            np.minimum(own.sizes, other.sizes),
            row_variance=own.row_variance * (1 - strengths[first, second] ** 2) / spread**2,
            least_noise=np.maximum(own.least_noise + abs(slope) * other.least_noise, 1e-3 * spread)
            / spread,
            weight=0.5,
        )


def _strengths(centred: Features, names: Sequence[str]) -> Float[np.ndarray, "features features"]:
    """The sizes of the correlations, and zero within a column."""
    products = (centred @ centred.T).astype(float)
    norms = np.sqrt(products.diagonal()).clip(1e-30)
    columns = np.unique(names, return_inverse=True)[1]
    return (np.abs(products) / norms / norms[:, None]).clip(max=1) * (columns != columns[:, None])


def _chosen(
    strengths: Float[np.ndarray, "features features"], most: int = _MOST_PAIRS
) -> list[tuple[int, int]]:
    width = len(strengths)
    strongest = np.argsort(-np.triu(strengths), axis=None, stable=True)[:most]
    pairs = {divmod(int(each), width) for each in strongest}
    for first, second in enumerate(strengths.argmax(axis=1).tolist()):
        if strengths[first, second] >= _WEAK:
            pairs.add((min(first, second), max(first, second)))
    return sorted(pair for pair in pairs if pair[0] < pair[1] and strengths[pair] > 0)
