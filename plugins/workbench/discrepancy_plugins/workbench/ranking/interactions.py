"""A quick search of all pairs of columns for those that explain what a model misses."""

import numpy as np
from jaxtyping import Float, Int

from .features import TERMS, Target, terms
from .variables import Variable

_MOST_PRODUCTS = 2e10  # Rows are left out to stay within this many multiplications for each term.
_LEAST_VARIANCE = 1e-6


def interactions(
    columns: list[Variable],
    rows: Int[np.ndarray, " rows"],
    target: Target,
    chances: Float[np.ndarray, "rows bins"],
    rng: np.random.Generator,
) -> Float[np.ndarray, "columns others"]:
    """For each pair, the largest squared z-score of a product of their terms with a residual.

    These are score tests with sandwich variances. The diagonal holds each column's own terms.
    """
    width = TERMS * len(columns) + 1
    some = rng.permutation(len(rows))[: int(_MOST_PRODUCTS / width**2)]
    blocks = [terms(each)[each.codes[rows[some]]] for each in columns]
    factors = np.hstack([*blocks, np.ones((len(some), 1))], dtype=np.float32)
    residuals = target.terms[target.bins[some]] - chances[some] @ target.terms

    squares = np.zeros((width, width), np.float32)
    for residual in residuals.T[residuals.any(axis=0)].astype(np.float32):
        weighted = factors * residual[:, None]
        variances = (weighted**2).T @ factors**2
        squares = np.maximum(squares, (weighted.T @ factors) ** 2 / (variances + _LEAST_VARIANCE))
    count = len(columns)
    found = squares[:-1, :-1].reshape(count, TERMS, count, TERMS).max(axis=(1, 3))
    np.fill_diagonal(found, squares[-1, :-1].reshape(count, TERMS).max(axis=1))
    return found
