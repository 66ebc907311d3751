"""What is known of mutual information before it is measured: I(X; Y) ≤ min(H(X), H(Y))."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from discrepancy_core import extend

from ._pair import Pair, distinct_rows
from ._ranks import Ranks

# Where a larger share of the rows is like no other, the values not yet seen may hold any entropy.
_MOST_SINGLETON_SHARE = 0.1


@dataclass(frozen=True)
class Entropy:
    """A variable's entropy in nats, which is infinite unless its rows repeat.

    Attributes:
        value: The plug-in estimate, which errs low.
        limit: An upper limit for the truth.
    """

    value: float = math.inf
    limit: float = math.inf

    @classmethod
    def of_pair(cls, pair: Pair) -> Self:
        """The smaller of the two sides'."""
        x, y = cls._of(pair.x, pair), cls._of(pair.y, pair)
        return cls(min(x.value, y.value), min(x.limit, y.limit))

    @classmethod
    def _of(cls, side: Ranks, pair: Pair) -> Self:
        labels = distinct_rows(side)
        mass = pair.index.mass
        units = np.arange(len(pair)) if pair.groups is None else pair.groups
        cells = np.unique(np.column_stack([labels, units]), axis=0)
        # Good and Turing: the labels that one unit alone has hold about the mass of those unseen.
        unseen_share = float(mass @ (np.bincount(cells[:, 0])[labels] == 1))
        if unseen_share > _MOST_SINGLETON_SHARE:
            return cls()
        surprises = -np.log(np.bincount(labels, mass))[labels]
        score = extend.mean_score(surprises, pair.index)
        # Twice Miller and Madow's correction, which covers the noise of equally likely labels too.
        bias = (labels.max() + 2) * np.sum(np.bincount(units, mass) ** 2)
        of_seen = min(float(score.interval[1] + bias), math.log(labels.max() + 1))
        return cls(score.value, of_seen + unseen_share * math.log(len(pair)))
