"""Canonical correlation analysis."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from ._pair import Pair, Rows

Features = Float[np.ndarray, "rows _features"]

# Keeps a Gaussian log density ratio within float32 where a column of y all but repeats one of x.
_LARGEST_SQUARED_CORRELATION = 1 - 1e-4
# Principal axes with less than this share of the largest variance are dropped as collinear.
_LEAST_VARIANCE_SHARE = 1e-6


@dataclass(frozen=True)
class Variates:
    """The canonical variates of every row, the most correlated first.

    Attributes:
        u: Those of x.
        v: Those of y.
        ranks: How many independent features each side has.
        pair: The rows, for their weights.
    """

    u: Float[np.ndarray, "rows variates"]
    v: Float[np.ndarray, "rows variates"]
    ranks: tuple[int, int]
    pair: Pair

    @classmethod
    def fit(cls, x: Features, y: Features, pair: Pair, rows: Rows) -> Self:
        """The variates of any features of the pair, along the axes that these rows choose."""
        mass = pair.index.take(rows).mass
        x, y = _whiten(x, rows, mass), _whiten(y, rows, mass)
        x_axes, _, y_axes = np.linalg.svd((x[rows].T * mass) @ y[rows], full_matrices=False)
        return cls(x @ x_axes, y @ y_axes.T, (x.shape[1], y.shape[1]), pair)

    def squares(self, rows: Rows) -> Float[np.ndarray, " variates"]:
        """Each squared correlation on these rows, or zero where the correlation is negative."""
        mass = self.pair.index.take(rows).mass
        u, v = self.u[rows], self.v[rows]
        # This form is exact for variates of unit variance, and keeps its precision near one.
        correlations = 2 * (mass @ (u * v)) / np.maximum(mass @ (u**2 + v**2), 1e-12)
        return np.minimum(np.maximum(correlations, 0) ** 2, _LARGEST_SQUARED_CORRELATION)


def _whiten(values: Features, rows: Rows, mass: Float[np.ndarray, " taken"]) -> Features:
    """Principal components that have unit variance on these rows."""
    values = values - mass @ values[rows]
    variances, axes = np.linalg.eigh((values[rows].T * mass) @ values[rows])
    kept = variances > _LEAST_VARIANCE_SHARE * max(variances[-1], _LEAST_VARIANCE_SHARE)
    return values @ (axes[:, kept] / np.sqrt(variances[kept]))
