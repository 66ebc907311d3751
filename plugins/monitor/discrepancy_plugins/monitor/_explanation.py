"""When the change behind an alarm probably began, and in which columns."""

import math

import numpy as np
from jaxtyping import Bool, Float, Int

from ._charts import CHARTS, statistics
from ._features import LIMIT, MOST_PAIRED, SCALARS, TAILS, Features, pairs
from ._margins import Rows
from ._thresholds import Thresholds

OfColumns = Float[np.ndarray, " columns"]

# How often a row is taken to reach a tail's limit, if none of the reference did.
_LEAST_RATE = 1e-3
# A column is named if its z-score exceeds the largest that chance gives so many columns by this,
# and is this share of the strongest column's.
_ABOVE_CHANCE, _SHARE_OF_STRONGEST = 0.7, 0.5
# So many shifts are told apart. One reaches the whitened columns that get this share of it.
_MOST_SHIFTS, _REACHED = 32, 0.1


def explain(
    features: Features, thresholds: Thresholds, rows: Rows, scale: int, chart: int
) -> tuple[int, Int[np.ndarray, " named"]]:
    """How many of the last `rows` have changed, and the columns, strongest first.

    The first is the maximum-likelihood change point for the chart that alarmed at the last row.
    """
    values, gains = features.of_stream(rows), thresholds.gains[scale]
    counts = np.arange(1, len(rows) + 1, dtype=np.float32)
    place = chart - len(CHARTS)  # of a scalar among the features
    if CHARTS[chart].reads in SCALARS[-TAILS:] and values[-1, place] > 0:
        # Only the rows in that tail need have changed, and they are counted as rare events.
        hits = (values[:, place] + features.mean[place]) / LIMIT
        expected = counts * (features.mean[place] / LIMIT + _LEAST_RATE)
        found = np.maximum(hits[::-1].cumsum(), expected)
        changed = 1 + int(np.argmax(found * np.log(found / expected) - found + expected))
        weights = hits[-changed:].astype(float)
    else:
        # A long sum also carries the error of the reference's mean.
        variances = counts + counts**2 / features.count
        z_scores = values[::-1].cumsum(axis=0) / np.sqrt(variances)[:, None]
        changed = 1 + int(statistics(features, z_scores, gains)[:, chart].argmax())
        weights = np.ones(changed)
    weights /= np.sqrt(weights @ weights + weights.sum() ** 2 / features.count)

    least = math.sqrt(2 * math.log(2 * features.columns)) + _ABOVE_CHANCE
    shifts, reached = _shifts(features, rows[-changed:], weights, gains, least)
    evidence = _evidence(features, np.abs(weights @ values[-changed:] * gains), reached)
    evidence = np.maximum(evidence, shifts)
    strongest = evidence.max()
    if strongest < least:
        # The columns have changed together, and none enough by itself.
        least = 0
    count = np.count_nonzero(evidence >= max(least, _SHARE_OF_STRONGEST * strongest))
    return changed, np.argsort(-evidence, kind="stable")[:count]


def _shifts(
    features: Features,
    rows: Rows,
    weights: Float[np.ndarray, " rows"],
    gains: Float[np.ndarray, " features"],
    least: float,
) -> tuple[OfColumns, Bool[np.ndarray, " columns"]]:
    """The z-scores of the columns whose shifts explain the whitened mean, by matching pursuit.

    Whitening spreads one column's shift to those that correlate with it. The second result marks
    the whitened columns that a shift reaches, whose other features it disturbs.
    """
    whitening, columns = features.whitening, features.columns
    mean, _ = whitening(weights @ whitening.standardised(features.margins(rows)[0]))
    mean -= weights.sum() * features.mean[:columns]
    lengths = whitening.lengths()
    shifts, reached = np.zeros(columns), np.zeros(columns, bool)
    for _ in range(min(columns, _MOST_SHIFTS)):
        # The whitening is symmetric, so this takes the product with each column's own pattern.
        along = whitening(mean)[0] / lengths
        z_scores = np.abs(along) * gains[:columns] * (shifts == 0)
        best = z_scores.argmax()
        if z_scores[best] < least:
            break
        pattern = whitening(np.eye(1, columns, int(best))[0])[0] / lengths[best]
        mean -= along[best] * pattern
        shifts[best] = z_scores[best]
        reached |= np.abs(pattern) > _REACHED
    return shifts, reached


def _evidence(
    features: Features,
    z_scores: Float[np.ndarray, " features"],
    reached: Bool[np.ndarray, " columns"],
) -> OfColumns:
    """Each column's largest z-score, of its level, size or products, where no shift explains it."""
    levels, sizes, products = (z_scores[each] for each in features.vectors)
    of_pairs = np.zeros(features.columns)
    if features.columns <= MOST_PAIRED:
        first, second = pairs(features.columns)
        # There are more pairs than columns, and so more room for chance.
        beyond = np.sqrt(np.maximum(products**2 - 2 * math.log(features.columns), 0))
        for columns in (first, second):
            np.maximum.at(of_pairs, columns, beyond * ~(reached[first] | reached[second]))
    return np.max([levels, sizes, of_pairs], axis=0) * ~reached
