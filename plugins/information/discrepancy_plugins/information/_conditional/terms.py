"""The functions of the conditions that a regression may take: splines and their products."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np
from jaxtyping import Bool
from scipy.interpolate import BSpline
from scipy.special import ndtr

from .._views.screening import threshold
from .basis import Column, Columns, Labels

_DEGREE = 3
# A column with so few values has a function for each, whether or not their order means anything.
MOST_LEVELS = 12
# Knots lie evenly in the normal scores up to this size, which leaves rows enough beyond the last.
_FURTHEST_KNOT = 2.8
_JUMP_WIDTHS = (16, 64)  # the rows on each side of a jump whose means are compared
_NEAR_A_JUMP = np.array([-8, -4, -2, -1, 0, 1, 2, 4, 8])  # rows; noise blurs its place
_MOST_JUMPING = 8  # residuals
_TINY = 1e-12
# A column that correlates less with its normal scores has tails that a spline would not follow.
_LIGHT_TAILED = 0.9


@dataclass(frozen=True, eq=False)
class Coordinate:
    """A number for each row that the conditions fix: one of them, or a function of several.

    Attributes:
        values: The number, near zero on the whole.
    """

    values: Column
    _splines: dict[int, Columns] = field(default_factory=dict, repr=False)

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, Labels]:
        return np.unique(self.values, return_inverse=True)

    @cached_property
    def _order(self) -> Labels:
        return np.argsort(self.values, stable=True)

    @property
    def levels(self) -> int:
        return len(self._distinct[0])

    def functions(self, resolution: int) -> Columns:
        """A line at resolution 0, a cubic at 1, and at r a cubic spline in 2^r pieces."""
        if resolution not in self._splines:
            self._splines[resolution] = self._functions(resolution)
        return self._splines[resolution]

    def size(self, resolution: int) -> int:
        """The most `functions` that there can be."""
        if resolution == 0:
            return min(self.levels, 2)
        if self.levels <= MOST_LEVELS:
            return self.levels
        return _DEGREE + min(_pieces(resolution), self.levels)

    def jump(self, residuals: Columns) -> Columns | None:
        """Steps around where a residual's mean changes most abruptly, if that is beyond chance."""
        values = self.values[self._order]
        in_order = residuals[self._order, :_MOST_JUMPING]
        sums, squares = (np.pad(it.cumsum(0), ((1, 0), (0, 0))) for it in (in_order, in_order**2))
        best, place = threshold(in_order.size * len(_JUMP_WIDTHS)), None
        for width in _JUMP_WIDTHS:
            places = np.arange(width, len(values) - width + 1)
            places = places[values[places] > values[places - 1]]
            changes = sums[places + width] - 2 * sums[places] + sums[places - width]
            spreads = np.sqrt(squares[places + width] - squares[places - width] + _TINY)
            z_scores = np.abs(changes / spreads).max(axis=1, initial=0)
            if z_scores.max(initial=0) > best:
                best, place = z_scores.max(), places[z_scores.argmax()]
        if place is None:
            return None
        return (self.values[:, None] >= values[place + _NEAR_A_JUMP]).astype(float)

    def _functions(self, resolution: int) -> Columns:
        distinct, codes = self._distinct
        if resolution == 0:
            return np.column_stack([np.ones(len(codes)), self.values])
        if len(distinct) <= MOST_LEVELS:
            return np.eye(len(distinct))[codes]
        shares = ndtr(np.linspace(-_FURTHEST_KNOT, _FURTHEST_KNOT, _pieces(resolution) + 1)[1:-1])
        inner = self.values[self._order[(shares * len(codes)).astype(int)]]
        knots = np.pad(np.unique([distinct[0], *inner, distinct[-1]]), _DEGREE, mode="edge")
        return BSpline(knots, np.eye(len(knots) - _DEGREE - 1), _DEGREE)(self.values)


def _pieces(resolution: int) -> int:
    return 1 if resolution == 1 else 2**resolution


@dataclass(frozen=True)
class Term:
    """The products of one function of each of some coordinates: a tensor-product spline."""

    coordinates: tuple[Coordinate, ...]
    resolution: int

    @classmethod
    def coarsest(cls, coordinates: tuple[Coordinate, ...]) -> Self:
        """A product of lines; or a cubic, since each coordinate alone is a line already."""
        return cls(coordinates, 1 if len(coordinates) == 1 else 0)

    @property
    def size(self) -> int:
        return math.prod(each.size(self.resolution) for each in self.coordinates)

    @property
    def is_redundant(self) -> bool:
        """Whether its coordinates have too few values for so high a resolution to add anything."""
        return self.resolution > 2 and self.size == self.finer(-1).size

    def functions(self) -> Columns:
        return reduce(products, (each.functions(self.resolution) for each in self.coordinates))

    def finer(self, steps: int) -> Self:
        return replace(self, resolution=self.resolution + steps)


def products(a: Columns, b: Columns) -> Columns:
    """Each column of `a` times each column of `b`."""
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)


def standardised(values: Columns) -> Columns:
    """Each column with a mean of 0 and a variance of 1, or all zeros if it is constant."""
    centred = values - values.mean(axis=0, dtype=np.float64)
    centred *= values.min(axis=0) < values.max(axis=0)
    return centred / np.maximum(centred.std(axis=0), np.finfo(float).tiny)


def is_heavy_tailed(values: Columns, scores: Columns) -> Bool[np.ndarray, " columns"]:
    """Which standardised columns are far from their standardised normal scores."""
    return ((values * scores).mean(axis=0) < _LIGHT_TAILED) & values.any(axis=0)


def principal_components(values: Columns, most: int) -> Columns:
    """The standardised projections on the directions of most variance."""
    centred = values - values.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    is_there = variances > _TINY * variances[-1]
    return standardised(centred @ axes[:, is_there][:, ::-1][:, :most])
