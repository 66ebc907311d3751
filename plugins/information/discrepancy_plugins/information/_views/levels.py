"""Categories with many values, read through the mean of the other side in each."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array
from scipy.special import fdtrc, ndtri

from .._pair import Pair, Rows
from .._ranks import Ranks

Codes = Int[np.ndarray, " rows"]
Targets = Float[np.ndarray, "rows targets"]

# A critic learns up to so many levels as well from their indicators.
FEW_LEVELS = 16
_MOST_TARGETS = 4
_MOST_CATEGORIES = 8
# A category's means must explain a target, beyond what its order does, by this many deviations.
_LEAST_Z_SCORE = 4.0
_ORDER_DEGREE = 3
# The weight of the overall mean in a level's, in rows. It only settles the levels that have none.
_PRIOR_ROWS = 1e-3


def level_z_scores(codes: Codes, targets: Targets) -> Float[np.ndarray, " targets"]:
    """The one-way analysis of variance of each target, with its p-value as a z-score."""
    counts = np.bincount(codes)
    levels = np.count_nonzero(counts)
    if not 1 < levels < len(codes):
        return np.zeros(targets.shape[1])
    targets = targets - targets.mean(axis=0)
    between = (_level_sums(codes, targets, len(counts)) ** 2).T @ (1 / np.maximum(counts, 1))
    within = np.maximum((targets**2).sum(axis=0) - between, np.finfo(np.float32).eps)
    ratios = between / (levels - 1) / (within / (len(codes) - levels))
    return -ndtri(fdtrc(levels - 1, len(codes) - levels, ratios))


def with_level_means(pair: Pair, rows: Rows) -> Pair | None:
    """The pair with the telling categories of one side replaced by target encodings.

    Only one side is encoded. An encoding of y by x would bring back into y, on the training rows,
    what that of x by y has left out.
    """
    for view in (pair, pair.swapped()):
        encoded = _encoded(view, rows)
        if encoded is not None:
            return replace(view, x=encoded)
    return None


def _encoded(pair: Pair, rows: Rows) -> Ranks | None:
    x, targets = pair.x, pair.y.scores[:, :_MOST_TARGETS]
    candidates = np.flatnonzero(x.may_be_categories & (x.levels > FEW_LEVELS))
    strengths = np.array(
        [_beyond_order(x, column, targets, rows) for column in candidates.tolist()]
    )
    strongest = np.argsort(-strengths)[:_MOST_CATEGORIES]
    telling = candidates[strongest[strengths[strongest] > _LEAST_Z_SCORE]]
    if not len(telling):
        return None
    means = [_level_means(x.codes[:, column], targets, pair, rows) for column in telling]
    return Ranks.of(np.hstack([*means, np.delete(x.scores, telling, axis=1)]), x.weights)


def _beyond_order(x: Ranks, column: int, targets: Targets, rows: Rows) -> float:
    """How clearly the levels move a target, once a smooth trend in their order is taken out."""
    trend = np.vander(x.shares[rows, column], _ORDER_DEGREE + 1)
    residuals = targets[rows] - trend @ np.linalg.lstsq(trend, targets[rows])[0]
    return float(level_z_scores(x.codes[rows, column], residuals).max())


def _level_means(codes: Codes, targets: Targets, pair: Pair, rows: Rows) -> Targets:
    """For each row, the mean over those of `rows` that have its level and are not of its group."""
    mass = np.zeros(len(codes))
    mass[rows] = pair.index.mass[rows] * len(codes)
    terms = np.column_stack([mass[:, None] * targets, mass])
    units = np.arange(len(codes)) if pair.groups is None else pair.groups
    cells = np.unique(units * (int(codes.max()) + 1) + codes, return_inverse=True)[1]
    of_level, of_own = (_level_sums(each, terms, each.max() + 1)[each] for each in (codes, cells))
    others = of_level - of_own
    return others[:, :-1] / (others[:, -1:] + _PRIOR_ROWS)


def _level_sums(codes: Codes, terms: Targets, levels: int) -> Float[np.ndarray, "levels targets"]:
    rows = len(codes)
    return csr_array((np.ones(rows), (codes, np.arange(rows))), (levels, rows)) @ terms
