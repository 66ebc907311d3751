"""The same difference for one number a side, where the noise may be finer than the rows' spacing.

Ten nats in one column leave noise of a twenty-thousandth of the spread, which neither ranks nor a
network in float32 resolve. A local regression does: h(Y | X) is at most the entropy of its
residuals.
"""

import math

import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy.spatial import KDTree
from scipy.special import digamma

from discrepancy_core import extend

from .._pair import Pair
from .._reading import Reading
from .scores import smooth_scores

Column = Float[np.ndarray, " rows"]

_LEAST_ROWS = 200
_MOST_ROWS = 20_000
_MOST_TIED_SHARE = 0.01
_DEGREE = 2
_FITTED_NEIGHBOURS = 24
_ENTROPY_NEIGHBOURS = 4
# Residuals below this are rounding: one column is then a function of the other.
_ROUNDING = 1e-10
_STREAM = 9


def local_reading(pair: Pair, key: PRNGKeyArray) -> Reading | None:
    """The estimate; or `None`, unless the pair is of two untied columns on enough plain rows."""
    has_ties = min(pair.x.levels[0], pair.y.levels[0]) < (1 - _MOST_TIED_SHARE) * len(pair)
    if pair.columns > 2 or not pair.is_plain or has_ties or len(pair) < _LEAST_ROWS:
        return None
    rng = extend.host_rng(key, _STREAM)
    x, y = (smooth_scores(side, rng)[:_MOST_ROWS, 0] for side in (pair.x, pair.y))
    ways = [terms for terms in (_log_ratios(x, y), _log_ratios(y, x)) if terms is not None]
    if not ways:
        return None
    terms = max(ways, key=np.mean)
    # It has no learning curve, so it is only ever a limit from below.
    return Reading(
        float(terms.mean()), float(terms.std() / len(x) ** 0.5), math.inf, saturated=True
    )


def _log_ratios(x: Column, y: Column) -> Column | None:
    """For each row, an estimate of log p(y | x) - log p(y) from the other rows."""
    neighbours = _nearest(x, _FITTED_NEIGHBOURS)[1]
    offsets = x[neighbours] - x[:, None]
    offsets /= np.abs(offsets).max(axis=1, keepdims=True) + _ROUNDING
    powers = offsets[:, :, None] ** np.arange(_DEGREE + 1)
    # The intercept of a polynomial through the neighbours predicts the row itself.
    residuals = y - np.einsum("ik,ik->i", np.linalg.pinv(powers)[:, 0], y[neighbours])
    if np.median(np.abs(residuals)) < _ROUNDING:
        return None
    scales = np.abs(residuals)[neighbours].mean(axis=1) + _ROUNDING
    return _surprises(y) - _surprises(residuals / scales) - np.log(scales)


def _surprises(values: Column) -> Column:
    """Each row's term in Kozachenko and Leonenko's estimate of differential entropy."""
    radii = _nearest(values, _ENTROPY_NEIGHBOURS)[0][:, -1]
    return digamma(len(values)) - digamma(_ENTROPY_NEIGHBOURS) + np.log(2 * radii + _ROUNDING)


def _nearest(values: Column, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The distances to each row's nearest others, and their places."""
    distances, places = KDTree(values[:, None]).query(values[:, None], count + 1)
    return np.asarray(distances)[:, 1:], np.asarray(places)[:, 1:]
