"""A second opinion from single columns, where nearest neighbours see edges that networks blur.

For any matching of columns, I(X; Y) ≥ Σ I(Xⱼ; Yⱼ) - TC(X), where the total correlation TC is what
the matched columns of X tell about each other. Only its linear part is measured, so the sum may be
too high. It may raise an interval's upper end, and the value too where those columns look
independent, but never the lower end.
"""

import math
from dataclasses import replace

import numpy as np
from jaxtyping import PRNGKeyArray
from scipy.optimize import linear_sum_assignment

from ._ksg import KSG
from ._pair import Pair
from ._ranks import Ranks
from ._reading import Reading
from ._views.screening import column_z_scores

_NEIGHBOURS = KSG(neighbours=4)
_MOST_ROWS = 4000
_MOST_COLUMNS = 128  # of x and y together
_MOST_MATCHES = 12
_LEAST_Z_SCORE = 3.5


def columnwise_reading(pair: Pair, key: PRNGKeyArray) -> Reading | None:
    """The sum over the best matching; `None` unless at least two matches stand clear of chance."""
    if pair.columns > _MOST_COLUMNS:
        return None
    pair = pair.take(np.arange(min(len(pair), _MOST_ROWS)))
    z_scores = column_z_scores(pair)
    matches = np.column_stack(linear_sum_assignment(z_scores, maximize=True))
    strengths = z_scores[tuple(matches.T)]
    strongest = np.argsort(-strengths)[:_MOST_MATCHES]
    matches = matches[strongest[strengths[strongest] > _LEAST_Z_SCORE]]
    if len(matches) < 2:
        return None

    singles = [
        replace(pair, x=pair.x.select(match[:1]), y=pair.y.select(match[1:])) for match in matches
    ]
    readings = [each for single in singles if (each := _NEIGHBOURS.reading(single, key))]
    sides = pair.x.select(matches[:, 0]), pair.y.select(matches[:, 1])
    shared = min(map(_total_correlation, sides))
    if not math.isfinite(shared):
        return None
    return Reading(
        value=sum(each.value for each in readings) - shared,
        error=float(np.linalg.norm([each.error for each in readings])),
        ceiling=sum(each.ceiling for each in readings),
        gain=sum(each.gain for each in readings),
        excess=0.0 if any(map(_look_independent, sides)) else math.inf,
        is_flexible=False,
    )


def _look_independent(side: Ranks) -> bool:
    """Whether no two of its columns depend on each other beyond chance."""
    return bool(np.triu(column_z_scores(Pair(side, side)), 1).max() < _LEAST_Z_SCORE)


def _total_correlation(side: Ranks) -> float:
    """-½ log det R, as for normal variables with the correlations R of these normal scores."""
    covariance = np.cov(side.scores.T, aweights=side.weights)
    return float(np.log(np.diag(covariance)).sum() - np.linalg.slogdet(covariance)[1]) / 2
