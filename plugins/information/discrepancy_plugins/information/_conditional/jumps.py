"""Thresholds, which a spline only blurs: a step in one coordinate, or a corner in two."""

import numpy as np
from jaxtyping import Int

from .._views.screening import threshold
from .basis import Column, Columns
from .terms import Coordinate, products

_WIDTHS = (16, 64)  # the rows on each side of a step whose means are compared
# Noise blurs a step's place by a few rows, so steps at these distances from it are offered too.
_NEAR_A_STEP = np.array([0, -8, -4, -2, -1, 1, 2, 4, 8])
_NEAR_A_CORNER = np.array([0, -3, -1, 1, 3])
_MOST_RESIDUALS = 8
_ALTERNATIONS = 3
_TINY = 1e-12


def step(coordinate: Coordinate, residuals: Columns) -> Columns | None:
    """Steps around where a residual's mean changes most abruptly, if that is beyond chance."""
    values = coordinate.values[coordinate.order]
    in_order = residuals[coordinate.order, :_MOST_RESIDUALS]
    sums, squares = (np.pad(it.cumsum(0), ((1, 0), (0, 0))) for it in (in_order, in_order**2))
    best, place = threshold(in_order.size * len(_WIDTHS)), None
    for width in _WIDTHS:
        places = np.arange(width, len(values) - width + 1)
        places = places[values[places] > values[places - 1]]
        changes = sums[places + width] - 2 * sums[places] + sums[places - width]
        spreads = np.sqrt(squares[places + width] - squares[places - width] + _TINY)
        z_scores = np.abs(changes / spreads).max(axis=1, initial=0)
        if z_scores.max(initial=0) > best:
            best, place = z_scores.max(), places[z_scores.argmax()]
    return None if place is None else _steps(coordinate, place + _NEAR_A_STEP)


def corner(first: Coordinate, second: Coordinate, residual: Column) -> Columns:
    """The quadrants around the two thresholds whose interaction best explains a residual."""
    places = [len(residual) // 2] * 2
    both = first, second
    for turn in range(2 * _ALTERNATIONS):
        own, other = turn % 2, 1 - turn % 2
        side = _steps(both[other], np.array([places[other]]))[:, 0]
        places[own] = _change_point(both[own], (side - side.mean()) * residual)
    a, b = (_steps(it, place + _NEAR_A_CORNER) for it, place in zip(both, places, strict=True))
    return np.hstack([a, b, products(a[:, :1], b), products(a[:, 1:], b[:, :1])])


def _change_point(coordinate: Coordinate, signal: Column) -> int:
    """The rank at which the signal's mean changes, by the largest standardised CUSUM."""
    rows = len(signal)
    before = np.arange(1, rows)
    sums = (signal - signal.mean())[coordinate.order].cumsum()[:-1]
    is_gap = np.diff(coordinate.values[coordinate.order]) > 0
    return int(np.argmax(is_gap * sums**2 / (before * (rows - before)))) + 1


def _steps(coordinate: Coordinate, ranks: Int[np.ndarray, " steps"]) -> Columns:
    thresholds = coordinate.values[coordinate.order.take(ranks, mode="clip")]
    return (coordinate.values[:, None] >= thresholds).astype(float)
