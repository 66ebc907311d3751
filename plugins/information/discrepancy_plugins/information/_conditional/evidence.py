"""One statistic from many z-scores, which has power whether one of them is off or all a little."""

import math

import numpy as np
from jaxtyping import Float

# The variance of the true z-scores if there is dependence: of the one that is off; and of each
# among k, times √k, which is about the least that their sum of squares can show.
_OF_ONE = 9.0
_OF_ALL = 2.5


def log_bayes_factor(z_scores: Float[np.ndarray, "draws products"]) -> Float[np.ndarray, " draws"]:
    """The log Bayes factor of those two alternatives, for independent normal z-scores.

    It only orders the draws. Their p-value does not rest on that model.
    """
    squares = z_scores**2
    count = squares.shape[1]
    largest = squares.max(axis=1)
    others = np.exp(_shrinkage(_OF_ONE) * (squares - largest[:, None]) / 2).mean(axis=1)
    of_one = _normal(largest, 1, _OF_ONE) + np.log(others)
    of_all = _normal(squares.sum(axis=1), count, _OF_ALL / math.sqrt(count))
    return np.logaddexp(of_one, of_all)


def _normal(
    squares: Float[np.ndarray, " draws"], count: int, variance: float
) -> Float[np.ndarray, " draws"]:
    """log N(z; 0, 1 + variance) / N(z; 0, 1), for `count` z-scores with this sum of squares."""
    return (_shrinkage(variance) * squares - count * math.log1p(variance)) / 2


def _shrinkage(variance: float) -> float:
    return variance / (1 + variance)
