"""Sums of a curve in each column, as in alternating conditional expectations.

A network can stall where dependence is symmetric or periodic, since no small change of its weights
then helps. Canonical correlations of a few cosines of each rank find such dependence in one step.

References:
    Breiman and Friedman (1985), https://doi.org/10.1080/01621459.1985.10478157
"""

import math
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from .._pair import Pair, Rows
from .._ranks import Ranks
from .._variates import Variates

_MOST_COSINES = 8
_LEAST_COSINES = 2
_MOST_FEATURES = 256  # of both sides together
_LEAST_ROWS_A_FEATURE = 8
_MOST_ROWS = 20_000
_MOST_VARIATES = 15
# A canonical correlation must exceed the largest that chance gives by this ratio.
_ABOVE_CHANCE = 1.15


def curves(pair: Pair, rows: Rows) -> Pair | None:
    """The canonical variates of the cosines that correlate beyond chance on these rows, if any."""
    rows = rows[:_MOST_ROWS]
    features = min(_MOST_FEATURES, len(rows) // _LEAST_ROWS_A_FEATURE)
    count = min(features // pair.columns, _MOST_COSINES)
    if count < _LEAST_COSINES:
        return None
    x, y = (_basis(side, count) for side in (pair.x, pair.y))
    variates = Variates.fit(x, y, pair, rows)
    by_chance = sum(math.sqrt(rank / len(rows)) for rank in variates.ranks)
    kept = np.flatnonzero(variates.squares(rows) > (_ABOVE_CHANCE * by_chance) ** 2)
    if not len(kept):
        return None
    u, v = (each[:, kept[:_MOST_VARIATES]] for each in (variates.u, variates.v))
    return replace(pair, x=Ranks.of(u, pair.x.weights), y=Ranks.of(v, pair.x.weights))


def _basis(side: Ranks, count: int) -> Float[np.ndarray, "rows features"]:
    return np.hstack([side.scores, side.cosines(slice(None), count)])
