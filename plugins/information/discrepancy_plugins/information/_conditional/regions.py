"""Many rows are regressed a region of the conditions at a time.

That keeps the time linear in the rows and the memory bounded. And the regions shrink as the rows
grow, so the fit's errors keep falling, as they must for a test to hold its level.
"""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from .._pair import Rows
from .._ranks import Ranks
from .basis import Columns, Labels, Strata

_MOST_ROWS = 16_384
_BINS = 64  # of a column whose values do not repeat
_LEAST_Z_SCORE = 5.0
# A category is divided first, until a region has so many rows for each of its values.
_ROWS_A_LEVEL = 8
_LEFT_BY_A_HALVING = 0.25  # of the variance of a line


def regions(conditions: Ranks, targets: Columns) -> Iterator[Rows]:
    """The rows, halved again and again by the conditions that move the targets most."""
    rows = np.arange(len(conditions))
    if len(rows) <= _MOST_ROWS:
        return iter([rows])
    both = np.hstack([targets, np.abs(targets)])
    both -= both.mean(axis=0)
    relevance = [_explained_share(_bins(conditions, n), both) for n in range(conditions.columns)]
    return _halves(conditions, rows, np.array(relevance))


def _halves(
    conditions: Ranks, rows: Rows, relevance: Float[np.ndarray, " columns"]
) -> Iterator[Rows]:
    if len(rows) <= _MOST_ROWS:
        yield rows
        return
    column = _next_column(conditions, rows, relevance)
    relevance = relevance.copy()
    relevance[column] *= _LEFT_BY_A_HALVING
    in_order = rows[np.argsort(conditions.codes[rows, column], stable=True)]
    for half in np.array_split(in_order, 2):
        yield from _halves(conditions, half, relevance)


def _next_column(conditions: Ranks, rows: Rows, relevance: Float[np.ndarray, " columns"]) -> int:
    by_relevance = np.argsort(-relevance, stable=True).tolist()
    for column in by_relevance:
        if relevance[column] > 0 and _is_category(conditions, column):
            levels = np.count_nonzero(np.bincount(conditions.codes[rows, column]))
            if _ROWS_A_LEVEL * levels > _MOST_ROWS:
                return column
    return by_relevance[0]


def _is_category(conditions: Ranks, column: int) -> bool:
    return bool(conditions.may_be_categories[column] or conditions.levels[column] <= _BINS)


def _bins(conditions: Ranks, column: int) -> Labels:
    codes = conditions.codes[:, column].astype(int)
    return codes if _is_category(conditions, column) else codes * _BINS // (codes.max() + 1)


def _explained_share(labels: Labels, targets: Columns) -> float:
    """The largest share of a target's variance that lies between the labels, if beyond chance."""
    strata = Strata(labels)
    squares = (targets**2).sum(axis=0) + np.finfo(float).tiny
    share = np.max((strata.means(targets) ** 2).sum(axis=0) / squares)
    by_chance = (strata.count + _LEAST_Z_SCORE * (2 * strata.count) ** 0.5) / len(labels)
    return max(float(share) - by_chance, 0.0)
