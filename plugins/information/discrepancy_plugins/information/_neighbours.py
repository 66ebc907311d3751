"""How `mi` uses nearest neighbours: a few for less noise, and one for finer detail."""

import math
from dataclasses import replace

import numpy as np
from jaxtyping import PRNGKeyArray

from ._ksg import KSG, MOST_COLUMNS
from ._pair import Pair
from ._reading import Reading
from ._views.levels import FEW_LEVELS

_MOST_ROWS = 50_000
_FEW = KSG(neighbours=4)
_ONE = KSG(neighbours=1, parts_categories=True)
# From so many nats on, a few neighbours reach further than the dependence is wide.
_FINE_DETAIL = 2.0
# The deviation of one row's term under independence. Subsamples hold too few repeats of a rare
# category to show even that much.
_LEAST_DEVIATION = 1.5
# In a sparse table of two categories, one neighbour was seen to read a tenth too high, at 0.6 nats.
_EXCESS_SHARE = 0.1
_MOST_EXCESS = 0.08


def neighbour_readings(pair: Pair | None, key: PRNGKeyArray) -> dict[str, Reading | None]:
    """The estimates by their sources' names; none where the columns are too many."""
    if pair is None or pair.columns > MOST_COLUMNS:
        return {}
    pair = pair.take(np.arange(min(len(pair), _MOST_ROWS)))
    few = _FEW.reading(pair, key)
    has_many_levels = any(
        (side.may_be_categories & (side.levels > FEW_LEVELS)).any() for side in (pair.x, pair.y)
    )
    if few is None or not (has_many_levels or few.value > _FINE_DETAIL):
        return {"neighbours": few}
    one = _ONE.reading(pair, key)
    if one is not None:
        one = replace(
            one,
            error=max(one.error, _LEAST_DEVIATION / math.sqrt(len(pair))),
            excess=float(np.clip(_EXCESS_SHARE * one.value, 0, _MOST_EXCESS)),
            # Where the ranks of x and y agree, the nearest two are as near, so it stops short.
            saturated=one.saturated or (few.saturated and not has_many_levels),
        )
    return {"neighbours": few, "nearest neighbour": one}
