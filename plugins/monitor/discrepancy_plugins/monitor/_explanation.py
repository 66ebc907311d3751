"""When the change behind an alarm probably began, and in which columns."""

import math

import numpy as np
from jaxtyping import Float, Int

from ._charts import CHARTS, statistics
from ._features import MOST_PAIRED, SCALARS, TAILS, Features, Values, pairs
from ._margins import Rows
from ._thresholds import Thresholds

# A column is named if its z-score exceeds the largest that chance gives so many columns by this,
# and is this share of the strongest column's.
_ABOVE_CHANCE, _SHARE_OF_STRONGEST = 0.7, 0.5


def explain(
    features: Features, thresholds: Thresholds, rows: Rows, scale: int, chart: int
) -> tuple[int, Int[np.ndarray, " named"]]:
    """How many of the last `rows` have changed, and the columns, strongest first.

    The first is the maximum-likelihood change point for the chart that alarmed at the last row.
    """
    values, gains = features.of_stream(rows), thresholds.gains[scale]
    counts = np.arange(1, len(rows) + 1, dtype=np.float32)
    z_scores = values[::-1].cumsum(axis=0) / np.sqrt(counts)[:, None]
    changed = 1 + int(statistics(features, z_scores, gains)[:, chart].argmax())

    weights = np.ones(changed)
    if CHARTS[chart].reads in SCALARS[-TAILS:]:
        # Only the rows in that tail need have changed.
        in_tail = values[-changed:, chart - len(CHARTS)] > 0
        weights = in_tail.astype(float) if in_tail.any() else weights
    evidence = _evidence(features, rows[-changed:], values[-changed:], weights, gains)
    least = math.sqrt(2 * math.log(2 * features.columns)) + _ABOVE_CHANCE
    strongest = evidence.max()
    if strongest < least:
        # The columns have changed together, and none enough by itself.
        least = 0
    count = np.count_nonzero(evidence >= max(least, _SHARE_OF_STRONGEST * strongest))
    return changed, np.argsort(-evidence, kind="stable")[:count]


def _evidence(
    features: Features,
    rows: Rows,
    values: Values,
    weights: Float[np.ndarray, " rows"],
    gains: Float[np.ndarray, " features"],
) -> Float[np.ndarray, " columns"]:
    """Each column's largest z-score: of its level, its size, or its product with another."""
    weights = weights / np.linalg.norm(weights)
    levels, sizes, products = (np.abs(weights @ values * gains)[each] for each in features.vectors)
    if features.columns <= MOST_PAIRED:
        of_pairs = np.zeros(features.columns)
        for columns in pairs(features.columns):
            np.maximum.at(of_pairs, columns, products)
        # There are more pairs than columns, and so more room for chance.
        chance = 2 * math.log(features.columns)
        sizes = np.maximum(sizes, np.sqrt(np.maximum(of_pairs**2 - chance, 0)))
    return np.maximum(levels, sizes)
