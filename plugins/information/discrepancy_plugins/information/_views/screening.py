"""Sure independence screening: which of many columns depend on the other side at all?

A column is read through a few cosines of its rank, so that dependence without correlation shows
too. A column that passes by chance costs only a little accuracy, since other rows score it.

References:
    Fan and Lv (2008), https://arxiv.org/abs/math/0612857
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int

from .._pair import Pair, Rows
from .._ranks import Ranks
from .levels import level_z_scores

Features = Float[np.ndarray, "rows features"]
Mask = Bool[np.ndarray, " columns"]

_COSINES = 3  # a trend, a U and an S
_MOST_ROWS = 20_000
_LEAST_ROWS = 500
# The most multiplications in one search over pairs of columns. Fewer rows are read to keep to it.
_MOST_WORK = 5e10
_TILE = 1024  # features at a time
# Later passes regress on the columns that have passed, while those are few beside the rows.
_LATER_PASSES = 2
_LEAST_ROWS_A_REGRESSOR = 10


def screen(pair: Pair, rows: Rows) -> tuple[Int[np.ndarray, " of_x"], Int[np.ndarray, " of_y"]]:
    """The columns of x and of y whose dependence on these rows is beyond chance."""
    tests = _COSINES**2 * pair.x.columns * pair.y.columns
    rows = rows[: int(np.clip(_MOST_WORK / tests, _LEAST_ROWS, _MOST_ROWS))]
    x, y = _Side(pair.x, rows), _Side(pair.y, rows)

    x_passes, y_passes = map(_any_cosine, _beyond_chance(x.features, y.weights * y.features, tests))
    for own, other, own_passes, other_passes in (
        (x, y, x_passes, y_passes),
        (y, x, y_passes, x_passes),
    ):
        for search in (_by_levels, _by_interactions):
            found, partners = search(own, other)
            own_passes |= found
            other_passes |= partners
    for _ in range(_LATER_PASSES):
        x_passes |= _given_those_passed(x, x_passes, y, y_passes)
        y_passes |= _given_those_passed(y, y_passes, x, x_passes)
    return np.flatnonzero(x_passes), np.flatnonzero(y_passes)


def column_z_scores(pair: Pair) -> Float[np.ndarray, "of_x of_y"]:
    """For each column of x and each of y, the largest z-score between two of their cosines."""
    x, y = (_Side(side, np.arange(len(pair))) for side in (pair.x, pair.y))
    squares = squared_z_scores(x.features, y.weights * y.features)
    return np.sqrt(squares.reshape(pair.x.columns, _COSINES, -1, _COSINES).max(axis=(1, 3)))


@dataclass(frozen=True)
class _Side:
    """One variable on the rows that are screened."""

    ranks: Ranks
    rows: Rows

    @cached_property
    def features(self) -> Features:
        """Centred cosines, each column's together."""
        cosines = self.ranks.cosines(self.rows, _COSINES)
        return cosines - np.average(cosines, axis=0, weights=self.weights[:, 0])

    @cached_property
    def weights(self) -> Float[np.ndarray, "rows 1"]:
        given = self.ranks.weights
        weights = np.ones(len(self.rows)) if given is None else given[self.rows] * len(given)
        return weights.astype(np.float32)[:, None]

    def of(self, columns: Mask) -> Features:
        return self.features[:, np.repeat(columns, _COSINES)]

    def none(self) -> Mask:
        return np.zeros(self.ranks.columns, bool)


def threshold(tests: int) -> float:
    """The universal threshold, which the largest of so many z-scores seldom passes by chance."""
    return math.sqrt(2 * math.log(max(tests, 20)))


def _beyond_chance(
    a: Features, b: Features, tests: int
) -> tuple[Bool[np.ndarray, " of_a"], Bool[np.ndarray, " of_b"]]:
    """The features of each that correlate with one of the other."""
    of_a, of_b = np.zeros(a.shape[1], bool), np.zeros(b.shape[1], bool)
    for start in range(0, a.shape[1], _TILE):
        passes = squared_z_scores(a[:, start : start + _TILE], b) > threshold(tests) ** 2
        of_a[start : start + _TILE] = passes.any(axis=1)
        of_b |= passes.any(axis=0)
    return of_a, of_b


def squared_z_scores(a: Features, b: Features) -> Float[np.ndarray, "of_a of_b"]:
    """The self-normalised sums (Σab)² / Σa²b², whose tails are light for any data."""
    return (a.T @ b) ** 2 / ((a**2).T @ b**2 + np.finfo(np.float32).tiny)


def _any_cosine(passes: Bool[np.ndarray, " features"]) -> Mask:
    return passes.reshape(-1, _COSINES).sum(axis=1) > 0


def _by_levels(own: _Side, other: _Side) -> tuple[Mask, Mask]:
    """The categories of `own` that move the mean of a feature of `other`, and those columns."""
    found, partners = own.none(), other.none()
    candidates = np.flatnonzero(own.ranks.may_be_categories)
    tests = len(candidates) * other.features.shape[1]
    if tests * len(own.rows) * _TILE // 16 > _MOST_WORK:
        return found, partners
    for column in candidates:
        z_scores = level_z_scores(own.ranks.codes[own.rows, column], other.features)
        moved = _any_cosine(z_scores > threshold(tests))
        found[column] = moved.any()
        partners |= moved
    return found, partners


def _by_interactions(own: _Side, other: _Side) -> tuple[Mask, Mask]:
    """The columns of `own` whose product with another moves a column of `other`, and those."""
    found, partners = own.none(), other.none()
    tests = own.ranks.columns**2 * other.ranks.columns
    if tests * len(own.rows) > _MOST_WORK / _COSINES**2:
        return found, partners
    trends = np.ascontiguousarray(own.features[:, ::_COSINES])
    for column, target in enumerate(other.features[:, ::_COSINES].T):
        passes, _ = _beyond_chance(trends * own.weights * target[:, None], trends, tests)
        found |= passes
        partners[column] = passes.any()
    return found, partners


def _given_those_passed(own: _Side, passed: Mask, other: _Side, targets: Mask) -> Mask:
    """The columns that explain what those already `passed` leave of the `targets`.

    The tests are far fewer than among all pairs, and the residuals less noisy.
    """
    regressors, outcomes = own.of(passed), other.of(targets)
    if not passed.any() or regressors.shape[1] * _LEAST_ROWS_A_REGRESSOR > len(own.rows):
        return own.none()
    residuals = outcomes - regressors @ np.linalg.lstsq(regressors, outcomes, rcond=1e-4)[0]
    tests = own.features.shape[1] * residuals.shape[1]
    passes, _ = _beyond_chance(own.features, own.weights * residuals, tests)
    return _any_cosine(passes)
