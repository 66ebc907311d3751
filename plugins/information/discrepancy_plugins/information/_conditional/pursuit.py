"""Projection pursuit: one direction among the conditions along which a residual bends.

References:
    Friedman and Stuetzle (1981), Projection pursuit regression, JASA 76(376)

    Li (1992), On principal Hessian directions, JASA 87(420)
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from .basis import Column, Columns

Direction = Float[np.ndarray, " columns"]

# The function along a direction is a sum of Gaussian bumps, at these standard deviations.
_CENTRES = np.linspace(-3, 3, 9)
_WIDTH = 0.9
_STEPS = 3
_RIDGE = 1e-3


@dataclass(frozen=True)
class Ridge:
    """A function g(w·z) that is fitted to a target.

    Attributes:
        direction: The unit vector w.
        index: w·z at each row.
        slopes: g'(w·z). With g'(w·z)·z among its regressors, a fit absorbs a small error in w.
        residual: What the function leaves of the target.
    """

    direction: Direction
    index: Column
    slopes: Column
    residual: Column

    @classmethod
    def pursued(cls, white: Columns, target: Column) -> Self:
        """The best from three starts, after Gauss-Newton steps. `white` has unit covariance."""
        _, axes = np.linalg.eigh((white * target[:, None]).T @ white)
        starts = white.T @ target**3, axes[:, 0], axes[:, -1]
        best = min((cls._along(each, white, target) for each in starts), key=cls._square)
        for _ in range(_STEPS):
            step = _least_squares(white * best.slopes[:, None], best.residual)
            moved = cls._along(best.direction + step, white, target)
            if moved._square() >= best._square():
                break
            best = moved
        return best

    @classmethod
    def _along(cls, direction: Direction, white: Columns, target: Column) -> Self:
        direction = direction / max(float(np.linalg.norm(direction)), np.finfo(float).tiny)
        index = white @ direction
        offsets = (index - _CENTRES[:, None]) / _WIDTH
        bumps = np.exp(-(offsets**2) / 2)
        heights = _least_squares(bumps.T, target)
        return cls(direction, index, -heights @ (offsets * bumps), target - heights @ bumps)

    def _square(self) -> float:
        return float(self.residual @ self.residual)


def _least_squares(regressors: Columns, target: Column) -> Float[np.ndarray, " regressors"]:
    gram = regressors.T @ regressors
    return np.linalg.solve(gram + _RIDGE * np.eye(len(gram)), regressors.T @ target)
