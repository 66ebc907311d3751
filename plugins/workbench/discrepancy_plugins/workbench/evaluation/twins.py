"""Groups of rows so alike that they must share a fold.

A classifier that was trained on a row takes its copy for the same class, and so scores below 0.5.
The groups are made without the labels. So where the tables are alike they leave the AUC unbiased.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from ..schema.coded import Coded
from .distances import Space
from .tables import Rows

# More rows alike than this are a common kind of row, whose frequency a classifier should learn.
_MOST_TWINS = 10
# As shares of the distance to the tenth nearest row. The nearest row is a twin within the first,
# and any row within the second.
_NEAREST_TWIN, _ANY_TWIN = 0.7, 0.25


def equal_twins(ids: Int[np.ndarray, " rows"]) -> Int[np.ndarray, " rows"]:
    """Each row's group, from 0 up, where twins are equal rows."""
    _, first, cells, sizes = np.unique(ids, True, True, True)
    leaders = np.where(sizes[cells] <= _MOST_TWINS, first[cells], np.arange(len(ids)))
    return np.unique(leaders, return_inverse=True)[1]


def near_twins(columns: Sequence[Coded], rows: Rows) -> Int[np.ndarray, " rows"]:
    """Each row's group, from 0 up, where twins are far nearer to each other than to the rest."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    twins = []
    for distances in Space.by_range(columns).distances(rows, rows):
        # The first of these is the row itself.
        nearest = np.sort(np.partition(distances, _MOST_TWINS)[: _MOST_TWINS + 1])
        reach = _ANY_TWIN * nearest[-1]
        if nearest[1] < _NEAREST_TWIN * nearest[-1]:
            reach = max(reach, nearest[1])
        twins.append(np.flatnonzero(distances <= reach) if reach else np.zeros(0, int))
    starts = np.cumsum([0, *map(len, twins)])
    links = csr_array((np.ones(starts[-1]), np.concatenate(twins), starts), (len(rows),) * 2)
    return connected_components(links, directed=False)[1]
