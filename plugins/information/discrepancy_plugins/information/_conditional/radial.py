"""Radial basis functions of many conditions at once, in a metric that suits the targets.

The metric is the fitted function's mean outer product of gradients, found by iteration.

References:
    Radhakrishnan, Beaglehole, Pandit and Belkin (2022), https://arxiv.org/abs/2212.13881
"""

import numpy as np

from .basis import Columns
from .terms import standardised

_ITERATIONS = 3
_CENTRES = 96
_MOST_ROWS = 2000
_RIDGE = 1e-6
_MOST_COLUMNS = 48
# The first metric, where a used column has a scale of 1: the scale for each unit of correlation
# with a target, and that of all the other columns together.
_OF_A_CORRELATION = 3.0
_OF_THE_REST = 1.5


def adapted_points(points: Columns, used: list[int], targets: Columns) -> Columns:
    """The points, stretched most in the directions along which the targets change most.

    Args:
        points: Standardised columns, with their rows in random order.
        used: The columns that are known to matter.
        targets: What should be fitted.
    """
    targets = standardised(targets)
    correlations = np.abs(points.T @ targets).max(axis=1) / len(points)
    scales = np.maximum(_OF_A_CORRELATION * correlations, _OF_THE_REST / points.shape[1] ** 0.5)
    scales[used] = np.maximum(scales[used], 1)
    chosen = np.argsort(-scales, stable=True)[:_MOST_COLUMNS]
    points, scales = points[:, chosen], scales[chosen]

    some, targets = points[:_MOST_ROWS], targets[:_MOST_ROWS]
    count = min(_CENTRES, len(some) // 4)
    stretch = _of_unit_size(np.diag(scales), some)
    for _ in range(_ITERATIONS):
        moved = some @ stretch
        functions = multiquadrics(moved, count)
        centred = functions - functions.mean(axis=0)
        gram = centred.T @ centred
        gram += _RIDGE * np.trace(gram) / count * np.eye(count)
        outer = np.zeros_like(stretch)
        for coefficients in np.linalg.solve(gram, centred.T @ targets).T:
            pulls = coefficients / functions
            gradients = (pulls.sum(axis=1)[:, None] * moved - pulls @ moved[:count]) @ stretch.T
            outer += gradients.T @ gradients
        squares, axes = np.linalg.eigh(outer)
        stretch = _of_unit_size(axes * np.sqrt(squares.clip(0)), some)
    return points @ stretch


def multiquadrics(points: Columns, count: int) -> Columns:
    """√(1 + r²) of the distance r to each of the first `count` points."""
    norms = np.einsum("ij,ij->i", points, points)
    return np.sqrt(1 + norms[:, None] + norms[:count] - 2 * points @ points[:count].T)


def _of_unit_size(stretch: np.ndarray, points: Columns) -> np.ndarray:
    size = np.linalg.norm(points @ stretch) / len(points) ** 0.5
    return stretch / max(float(size), np.finfo(float).tiny)
