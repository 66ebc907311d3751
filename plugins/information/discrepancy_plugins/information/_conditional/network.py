"""A network of one hidden layer, for a smooth function of many conditions at once.

What it offers a regression is its tangent space: its units, and their slopes in their weights. So
the regression absorbs a small error in those.
"""

import numpy as np
from jaxtyping import Float

from .basis import Columns
from .terms import products

Weights = Float[np.ndarray, "inputs units"]

_MOST_UNITS = 12
_MOST_ROWS = 4000
_STEPS = 14
_RIDGE = 0.1
# Levenberg and Marquardt's damping: its first value for each row, and its factor after a step.
_DAMPING, _AFTER_A_GAIN, _AFTER_A_LOSS = 0.003, 0.4, 6.0


def tangent_functions(points: Columns, targets: Columns, most: int) -> Columns:
    """At most so many functions, of a network that is fitted to the targets.

    Args:
        points: Standardised columns, with their rows in random order.
        targets: What should be fitted.
        most: It limits the units.
    """
    inputs = np.column_stack([points, np.ones(len(points))])
    units = min(most // (inputs.shape[1] + 1), _MOST_UNITS)
    # The rows are in random order, so the first few serve as random directions.
    start = points[:units].T / points.shape[1] ** 0.5
    weights = np.vstack([start, np.linspace(-1, 1, units)])
    hidden = np.tanh(inputs @ _trained(weights, inputs[:_MOST_ROWS], targets[:_MOST_ROWS]))
    return np.hstack([hidden, products(inputs, 1 - hidden**2)])


def _trained(weights: Weights, inputs: Columns, targets: Columns) -> Weights:
    """Levenberg-Marquardt steps, with the outputs' weights solved for: variable projection."""
    damping = _DAMPING * len(inputs)
    layer = _Layer(weights, inputs, targets)
    curvature, gradient = layer.normal_equations()
    for _ in range(_STEPS):
        change = np.linalg.solve(curvature + damping * np.eye(len(gradient)), gradient)
        moved = _Layer(layer.weights + change.reshape(weights.shape), inputs, targets)
        if moved.loss < layer.loss:
            layer, damping = moved, damping * _AFTER_A_GAIN
            curvature, gradient = layer.normal_equations()
        else:
            damping *= _AFTER_A_LOSS
    return layer.weights


class _Layer:
    """The hidden units at some weights, and the ridge regression on them and the inputs."""

    def __init__(self, weights: Weights, inputs: Columns, targets: Columns) -> None:
        self.weights = weights
        self._inputs = inputs
        self._hidden = np.tanh(inputs @ weights)
        self._regressors = np.hstack([self._hidden, inputs])
        self._gram = self._regressors.T @ self._regressors
        self._gram += _RIDGE * np.eye(len(self._gram))
        coefficients = np.linalg.solve(self._gram, self._regressors.T @ targets)
        self._outputs = coefficients[: weights.shape[1]]
        self._residuals = targets - self._regressors @ coefficients
        self.loss = float(np.sum(self._residuals**2) + _RIDGE * np.sum(coefficients**2))

    def normal_equations(self) -> tuple[Float[np.ndarray, "n n"], Float[np.ndarray, " n"]]:
        """Gauss and Newton's curvature in the hidden weights, and the direction of descent."""
        slopes = 1 - self._hidden**2
        tangents = products(self._inputs, slopes)
        overlap = self._regressors.T @ tangents
        gram = tangents.T @ tangents - overlap.T @ np.linalg.solve(self._gram, overlap)
        width = self._inputs.shape[1]
        curvature = gram * np.tile(self._outputs @ self._outputs.T, (width, width))
        return curvature, (self._inputs.T @ (slopes * (self._residuals @ self._outputs.T))).ravel()
