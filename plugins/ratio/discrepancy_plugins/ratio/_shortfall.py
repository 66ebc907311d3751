"""How much of the difference between two samples a fitted log ratio may have missed.

It is measured in nats: half the variance of the missing part of the log ratio, where the samples
overlap. That is the KL divergence which the missing part would add if it stood alone.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray
from scipy.special import expit

from ._blocks import FOLDS, Both, Labels, blocks_of, kish_rows
from ._link import CLEAR_ADVANTAGE, Link, Member, in_view, loss_gain, overlap
from ._logistic import Scores
from ._views import MOST_COLUMNS, Table, Views

Indices = Int[np.ndarray, " chosen"]
Cells = Int[np.ndarray, "rows columns"]
Moments = Callable[[Indices], Float[np.ndarray, " features"]]

# Standard errors added to each estimate of the shortfall. The interval adds its own 2.5% margin.
_MARGIN = 1.5
# The learning curve compares with models that had this share of the training rows.
_CURVE_SHARE = 1 / 3
# The shortfall is taken to fall as this power of the rows: half the rate of a parametric model.
_CURVE_RATE = 0.5
_BINS = 8  # of a column that is no category
_ROWS_A_COLUMN = 2  # fewer rows in the overlap cannot whiten the columns
_FLAT = 1e-6  # a direction with a smaller share of the largest variance is constant


def shortfall(link: Link, samples: Both, views: Views, key: PRNGKeyArray) -> float:
    """An upper limit for a link that was fitted on `samples`. It may be infinite."""
    if views.columns > MOST_COLUMNS:
        return math.inf
    in_residuals = _left_in_residuals(link.calibrated, samples, views)
    if math.isinf(in_residuals):
        return math.inf
    return in_residuals + _left_on_learning_curve(link, samples, key)


def _left_on_learning_curve(link: Link, samples: Both, key: PRNGKeyArray) -> float:
    """What flexible learners would gain from endless rows, judged by what they lose with fewer."""
    if not link.line[0] or not any(each.learner.flexible for each in link.members):
        return 0.0
    learners = [each.learner for each in link.members]
    poorer = [Member.fit(each, in_view(samples, each.view), key, _CURVE_SHARE) for each in learners]
    gain = loss_gain(link.calibrated, Link.stack(poorer).calibrated)
    learned = loss_gain(link.calibrated, in_view(link.calibrated, np.zeros_like)).value
    # While what is learned grows in proportion to the rows, nothing shows where it will end.
    if gain.value > max((1 - _CURVE_SHARE) * learned, CLEAR_ADVANTAGE * gain.variance**0.5):
        return math.inf
    most_gain = max(gain.value, 0) + _MARGIN * gain.variance**0.5
    # The logistic loss has a total curvature of half the overlap.
    nats = 2 * most_gain / overlap(*link.calibrated)
    return nats / (_CURVE_SHARE**-_CURVE_RATE - 1)


def _left_in_residuals(logs: Both, samples: Both, views: Views) -> float:
    """What the residuals still show: in means and covariances, or in the columns' histograms.

    This is the noncentrality of a score test. Rows can limit that even where they are far too few
    to learn the direction of the difference.
    """
    p, q = logs
    scores = np.concatenate([p.values, q.values])
    classes = np.repeat([1.0, -1.0], [len(p), len(q)])
    mass = np.concatenate([p.mass, q.mass])
    blocks = np.concatenate([blocks_of(p), blocks_of(q)])
    curvature = mass * expit(scores) * expit(-scores)
    if curvature.sum() < _FLAT or kish_rows(curvature) < _ROWS_A_COLUMN * views.columns:
        return math.inf
    residuals = mass * classes * expit(-classes * scores) / curvature.sum()
    weights = curvature / curvature.sum()

    rows = np.concatenate([each.values for each in samples])
    normal = views.normal(rows)
    families = (
        _polynomial_moments(normal, residuals, weights),
        _histogram_moments(_cells(normal, views.codes(rows), views), residuals, weights),
    )
    # Even where the rows agree exactly, one more row a side might not have.
    return max(float(mass @ mass), *(_most_noncentrality(each, blocks) for each in families))


def _polynomial_moments(table: Table, residuals: Scores, weights: Scores) -> Moments:
    """The residuals' sums against Hermite polynomials of the whitened columns, to degree two."""
    centred = table - weights @ table
    variances, axes = np.linalg.eigh(centred.T @ (weights[:, None] * centred))
    varying = variances > _FLAT * max(variances.max(), _FLAT)
    whitened = centred @ (axes[:, varying] / np.sqrt(variances[varying]))

    def moments(rows: Indices) -> Float[np.ndarray, " features"]:
        own, weighted = whitened[rows], residuals[rows, None] * whitened[rows]
        second = own.T @ weighted - residuals[rows].sum() * np.eye(own.shape[1])
        return np.concatenate([weighted.sum(axis=0), second.ravel() / math.sqrt(2)])

    return moments


def _cells(normal: Table, codes: Int[np.ndarray, "rows categories"], views: Views) -> Cells:
    """Each entry's level or quantile bin, numbered on from column to column."""
    cells = np.zeros(normal.shape, int)
    for edges in np.quantile(normal, np.arange(1, _BINS) / _BINS, axis=0):
        cells += normal > edges
    cells[:, list(views.levels)] = codes
    sizes = cells.max(axis=0) + 1
    return cells + sizes.cumsum() - sizes


def _histogram_moments(cells: Cells, residuals: Scores, weights: Scores) -> Moments:
    """The residuals' sums against each cell's standardised indicator."""

    def sums(rows: Indices | slice, values: Scores) -> Float[np.ndarray, " features"]:
        return np.bincount(cells[rows].ravel(), values[rows].repeat(cells.shape[1]), count)

    count = 1 + int(cells.max())
    shares = sums(slice(None), weights)
    # A cell counts as holding at least one row of the overlap.
    spreads = np.sqrt(np.maximum(shares, 1 / kish_rows(weights)))
    return lambda rows: (sums(rows, residuals) - shares * residuals[rows].sum()) / spreads


def _most_noncentrality(moments: Moments, blocks: Labels) -> float:
    """An upper limit on half the squared norm of the moments' expectation, by a U-statistic.

    Two blocks of one fold are independent given the model that scored them both, so the product
    of their moments is unbiased.
    """
    count = 1 + int(blocks.max())
    products = []
    for fold in range(FOLDS):
        by_block = [count * moments(np.flatnonzero(blocks == b)) for b in range(fold, count, FOLDS)]
        products += [a @ b / 2 for a, b in itertools.combinations(by_block, 2)]
    if not products:
        return math.inf
    error = np.sqrt(np.mean(np.square(products)) / len(products))
    return float(max(np.mean(products), 0) + _MARGIN * error)
