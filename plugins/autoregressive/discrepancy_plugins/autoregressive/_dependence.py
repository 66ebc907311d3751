"""Which columns go together, and so in which order to draw them."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int
from scipy.special import entr, ndtr

from ._formulas import Table
from ._margins import Margin

_BINS = 10


def binned(values: Float[np.ndarray, " rows"], margin: Margin) -> Int[np.ndarray, " rows"]:
    """A column as a few classes: an empty cell, and then quantiles or the commonest labels."""
    empty = np.isnan(values)
    if not margin.is_category:
        bins = ndtr(margin.scores(values)) * (_BINS - 1)
    else:
        places = np.where(empty, 0, values).astype(int)
        if margin.profiles is not None:
            # These labels are in an order that puts like ones together.
            bins = places * (_BINS - 1) / len(margin.labels)
        else:
            ranks = np.argsort(-np.bincount(places), stable=True).argsort()
            bins = ranks[places] % (_BINS - 1)
    return np.where(empty, 0, 1 + bins.astype(int))


def mutual_informations(sample: Table, margins: Sequence[Margin]) -> Float[np.ndarray, "d d"]:
    """Of each pair of binned columns, in nats, with the Miller-Madow correction of its bias."""
    bins = np.array([binned(*each) for each in zip(sample, margins, strict=True)])
    rows = bins.shape[1]
    result = np.zeros((len(bins), len(bins)))
    for column, own in enumerate(bins):
        later = bins[column:]
        cells = (np.arange(len(later))[:, None] * _BINS + own) * _BINS + later
        counts = np.bincount(cells.ravel(), minlength=len(later) * _BINS**2)
        joint = counts.reshape(-1, _BINS, _BINS) / rows
        first, second = joint.sum(axis=2), joint.sum(axis=1)
        plug_in = entr(first).sum(axis=1) + entr(second).sum(axis=1) - entr(joint).sum(axis=(1, 2))
        freedom = ((first > 0).sum(axis=1) - 1) * ((second > 0).sum(axis=1) - 1)
        result[column, column:] = result[column:, column] = plug_in - freedom / (2 * rows)
    np.fill_diagonal(result, 0)
    return result


class Precedence:
    """Which columns must be drawn before which: a directed graph with no cycle."""

    def __init__(self, columns: int) -> None:
        self._before = np.eye(columns, dtype=bool)

    def require(self, sources: Sequence[int], target: int) -> bool:
        """Put `sources` before `target`, unless that makes a cycle. Returns whether it did."""
        if self._before[target, list(sources)].any():
            return False
        self._before |= np.outer(self._before[:, list(sources)].any(axis=1), self._before[target])
        return True

    def order(self, margins: Sequence[Margin], information: Float[np.ndarray, "d d"]) -> list[int]:
        """Many labels first, then from few values to smooth ones; each near its closest relative.

        A label among thousands is far easier to condition on than to predict. Within a group the
        order is that in which Prim's algorithm grows a Chow-Liu tree.
        """
        groups = [-each.coarseness for each in margins]
        waiting = np.ones(len(margins), bool)
        closeness = information.sum(axis=1) * 1e-6
        order = []
        while waiting.any():
            ready = np.flatnonzero(waiting & (self._before[waiting].sum(axis=0) == 1))
            chosen = int(min(ready, key=lambda each: (groups[each], -closeness[each])))
            order.append(chosen)
            waiting[chosen] = False
            closeness = np.maximum(closeness, information[chosen])
        return order
