"""A positive control: would dependence of known size have been found in rows like these?

A learner that has found nothing has a flat learning curve, whether there is nothing to find or it
has not begun to learn. So the same rows are paired anew, with a signal, and it is tried on those.
"""

import math
from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from discrepancy_core import extend

from ._critic import score_alone
from ._folds import Fold
from ._pair import Pair
from ._ranks import Ranks

Column = Float[np.ndarray, " rows"]

_CORRELATION = 0.8  # half a nat
# Where a smaller share of the signal is found, the rows cannot limit what else is missed.
_LEAST_SHARE_FOUND = 0.5
_ENOUGH_TEST_ROWS = 400
_STREAM = 6


def missed_information(pair: Pair, view: Pair, folds: list[Fold]) -> float:
    """How many nats of a planted signal a critic misses; infinite if it misses most of them.

    Args:
        pair: The rows, in whose columns the signal is planted.
        view: The same rows as the critic sees them.
        folds: As many are used, each with a signal of its own, as give enough test rows.
    """
    if pair.columns == 2:
        # In the plane, nearest neighbours need not find a signal's direction.
        return 0.0
    used = folds[: math.ceil(_ENOUGH_TEST_ROWS / len(folds[0].test))]
    size, found = np.mean([_trial(pair, view, fold) for fold in used], axis=0).tolist()
    if found < _LEAST_SHARE_FOUND * size and len(used) == 1:
        # A network may stall, or the view may hide the signal. The estimate had several networks,
        # and one of them saw all the columns.
        size, found = _trial(pair, pair, folds[1])
    return max(size - found, 0.0) if found >= _LEAST_SHARE_FOUND * size else math.inf


def _trial(pair: Pair, view: Pair, fold: Fold) -> tuple[float, float]:
    """The size of one signal, and how much of it is found.

    One direction of y is made to follow the product of two directions of x. No column correlates
    with another, and none stands out. Both variables keep their rows, and so their distributions.
    """
    rng = extend.host_rng(fold.key, _STREAM)
    first, second = _projections(pair.x, 2, rng)
    cause = _normal_scores(first * second)
    effect = _normal_scores(_projections(pair.y, 1, rng)[0])
    noisy = _CORRELATION * cause + math.sqrt(1 - _CORRELATION**2) * rng.normal(size=len(pair))
    partners = np.empty(len(pair), int)
    partners[np.argsort(noisy)] = np.lexsort((rng.random(len(pair)), effect))

    planted = replace(view, y=view.y.take(partners, view.y.weights))
    size = _normal_information(cause[fold.test], effect[partners][fold.test], pair, fold)
    return size, score_alone(planted, fold)


def _projections(side: Ranks, count: int, rng: np.random.Generator) -> list[Column]:
    """Standardised projections on random directions, at right angles if there is room."""
    directions = rng.normal(size=(side.columns, count))
    if side.columns >= count:
        directions = np.linalg.qr(directions)[0]
    projections = (side.scores - side.scores.mean(axis=0)) @ directions
    return list((projections / np.maximum(projections.std(axis=0), 1e-12)).T)


def _normal_scores(values: Column) -> Column:
    return ndtri(extend.rank_transform(values))


def _normal_information(cause: Column, effect: Column, pair: Pair, fold: Fold) -> float:
    """The signal's size on the rows that score the critic, so that their noise cancels."""
    covariance = np.cov(cause, effect, aweights=pair.index.mass[fold.test])
    variances = covariance[0, 0] * covariance[1, 1]
    squared = covariance[0, 1] ** 2 / variances if variances > 0 else 0.0
    return -math.log1p(-min(squared, 0.9)) / 2
