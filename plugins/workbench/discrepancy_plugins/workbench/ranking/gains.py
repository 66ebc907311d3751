"""What columns add to others: the gain in a network's held-out log likelihood of the target.

With perfect networks that is I(X; Y | Z). Each of the two falls short, so it is no bound.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float

import discrepancy_core as dc
from discrepancy_core import extend

from .features import Features, Target, inputs, novel, residuals, telling_waves
from .network import FOLDS, held_out_chances
from .variables import Labels, Variable

_MOST_ROWS = 100_000
_FEWEST_ROWS = 50


class Gains:
    """The networks of one target, on at most 100,000 of its rows."""

    def __init__(
        self,
        columns: Mapping[str, Variable],
        target: Variable,
        groups: Labels | None,
        rng: np.random.Generator,
    ) -> None:
        rows = len(target.codes)
        if rows < _FEWEST_ROWS:
            raise ValueError(
                f"What a column adds to others takes at least {_FEWEST_ROWS} rows, not {rows}. "
                "Rank the columns one at a time."
            )
        self.rows = np.sort(rng.permutation(rows)[:_MOST_ROWS])
        self.columns = columns
        self.target = Target.of(target, self.rows)
        labels = self.rows if groups is None else groups[self.rows]
        distinct, units = np.unique(labels, return_inverse=True)
        if len(distinct) < FOLDS:
            raise ValueError(
                f"What a column adds to others takes at least {FOLDS} groups, not {len(distinct)}. "
                "Rank the columns one at a time, or name finer groups."
            )
        self._units = rng.permutation(len(distinct))[units]
        self._groups = None if groups is None else self._units
        self._key = extend.as_key(int(rng.integers(2**31)))
        self._inputs: Features = np.empty((len(self.rows), 0))
        self.chances = np.tile(self.target.shares, (len(self.rows), 1))

    def condition_on(self, names: Sequence[str]) -> None:
        """Add columns to those that are known."""
        self._inputs = self._with(names)
        self.chances = self._predicted(self._inputs)

    def of(self, names: Sequence[str]) -> dc.Estimate:
        """What these columns together add to those that are known."""
        features = self._with(names)
        score = extend.Score(0.0, 0.0)
        if features.shape[1] > self._inputs.shape[1]:
            truths = np.arange(len(self.rows)), self.target.bins
            terms = np.log(self._predicted(features)[truths] / self.chances[truths])
            score = extend.mean_score(terms, dc.Sample(terms, groups=self._groups))
        entropy = sum(self.columns[name].entropy for name in names)
        value, low = np.clip([score.value, score.interval[0]], 0, entropy).tolist()
        diagnostics = {"saturated": False, "score_interval": score.interval}
        return dc.Estimate(value, (low, math.inf), "estimate", "nats", diagnostics)

    def redundancy(self, name: str) -> float:
        """The share of a column's variance, as an input, that the known columns explain."""
        features = inputs(self.columns[name], self.rows)
        variance = features.var(axis=0).sum()
        return 1 - residuals(features, self._inputs).var(axis=0).sum() / variance if variance else 1

    def _with(self, names: Sequence[str]) -> Features:
        features = self._inputs
        for name in names:
            column = self.columns[name]
            waves = telling_waves(column, self.rows, self.target, self._units)
            own = np.hstack([inputs(column, self.rows), waves])
            features = np.hstack([features, novel(own, features)])
        return features

    def _predicted(self, features: Features) -> Float[np.ndarray, "rows bins"]:
        return held_out_chances(features, self.target, self._units, self._key)
