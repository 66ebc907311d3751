"""A quick search of all pairs of columns for those that explain what a model misses."""

import numpy as np
from jaxtyping import Float, Int

from discrepancy_core import extend

from .features import Features, Target
from .variables import Variable

_TERMS = 3  # of each column, and of the target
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
    width = _TERMS * len(columns) + 1
    some = rng.permutation(len(rows))[: int(_MOST_PRODUCTS / width**2)]
    blocks = [_terms(each.codes[rows[some]], each.ordered) for each in columns]
    terms = np.hstack([*blocks, np.ones((len(some), 1))], dtype=np.float32)
    of_target = np.zeros((len(target.shares), _TERMS))
    of_target[target.bins] = _terms(target.bins + 1, bool(target.scores.any()))
    residuals = of_target[target.bins[some]] - chances[some] @ of_target

    squares = np.zeros((width, width), np.float32)
    for residual in residuals.T[residuals.any(axis=0)].astype(np.float32):
        weighted = terms * residual[:, None]
        variances = (weighted**2).T @ terms**2
        squares = np.maximum(squares, (weighted.T @ terms) ** 2 / (variances + _LEAST_VARIANCE))
    count = len(columns)
    found = squares[:-1, :-1].reshape(count, _TERMS, count, _TERMS).max(axis=(1, 3))
    np.fill_diagonal(found, squares[-1, :-1].reshape(count, _TERMS).max(axis=1))
    return found


def _terms(codes: Int[np.ndarray, " rows"], ordered: bool) -> Features:
    """Slow cosines of the ranks, the last giving way to a flag for empty cells; or labels' flags."""
    counts = np.bincount(codes)
    orders = np.arange(1, _TERMS + 1)
    if ordered:
        ranks = np.append(0.5, extend.middle_ranks(counts[1:]))
        terms = np.cos(np.pi * orders * ranks[:, None])
        if counts[0]:
            terms[:, -1] = np.arange(len(counts)) == 0
    else:
        places = np.argsort(np.argsort(-counts, kind="stable"))
        terms = (places[:, None] == orders - 1).astype(float)
    return (terms - counts @ terms / len(codes))[codes]
