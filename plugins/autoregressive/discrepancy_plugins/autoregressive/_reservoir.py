"""A sample of fixed size from a stream of weighted rows."""

import numpy as np

from ._formulas import Table
from ._quantiles import Values

# Below this, a log weight stands for a probability of zero.
_IMPOSSIBLE = -1e6
# Enough rows were offered once no more than this share of a sample would have to be repeats.
_MOST_REPEATED = 0.01


class Reservoir:
    """Priority sampling: the rows with the highest weight over a uniform number are kept.

    Once no weight passes the lowest such priority, that is rejection sampling, and the rows are
    distinct and evenly weighted. Until then the heavier rows count for more.

    References:
        Duffield, Lund and Thorup (2007), Priority sampling for estimation of arbitrary subset
        sums, Journal of the ACM 54(6).
    """

    def __init__(self, size: int, columns: int, rng: np.random.Generator) -> None:
        self._size = size
        self._rng = rng
        self._table = np.empty((columns, 0))
        self._log_weights = self._priorities = np.empty(0)
        self._threshold = -np.inf

    def add(self, table: Table, log_weights: Values) -> None:
        """Offer more rows."""
        priorities = log_weights + self._rng.standard_exponential(len(log_weights))
        new = priorities > max(self._threshold, _IMPOSSIBLE)
        priorities = np.append(self._priorities, priorities[new])
        order = np.argsort(-priorities, stable=True)
        if len(order) > self._size:
            self._threshold = priorities[order[self._size]]
        kept = order[: self._size]
        self._table = np.hstack([self._table, table[:, new]])[:, kept]
        self._log_weights = np.append(self._log_weights, log_weights[new])[kept]
        self._priorities = priorities[kept]

    @property
    def effective_size(self) -> float:
        """Kish's effective sample size."""
        return float(1 / (self._shares() ** 2).sum()) if len(self._priorities) else 0.0

    def suffices_for(self, n: int) -> bool:
        """Whether it is full, and `n` of its rows can be drawn with hardly a repeat."""
        if len(self._priorities) < self._size:
            return False
        return bool((self._shares() - 1 / n).clip(min=0).sum() < _MOST_REPEATED)

    def resample(self, n: int) -> Table:
        """Rows of equal weight in random order, by systematic resampling."""
        order = self._rng.permutation(len(self._priorities))
        points = (np.arange(n) + self._rng.random()) / n
        chosen = order[self._shares()[order].cumsum()[:-1].searchsorted(points)]
        return self._table[:, self._rng.permutation(chosen)]

    def _shares(self) -> Values:
        log_weights = np.maximum(self._log_weights, self._threshold)
        weights = np.exp(log_weights - log_weights.max())
        return weights / weights.sum()
