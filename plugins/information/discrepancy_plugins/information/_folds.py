"""The folds of a pair as plain row numbers, so that each can look at it through its own view."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from discrepancy_core import extend

from ._pair import Pair, Rows


@dataclass(frozen=True)
class Fold:
    """Disjoint rows, in random order, and a key for what is trained on them."""

    training: Rows
    validation: Rows
    test: Rows
    key: PRNGKeyArray

    @classmethod
    def of(cls, split: extend.Split, key: PRNGKeyArray) -> Self:
        return cls(split.training[0].rows, split.validation[0].rows, split.test[0].rows, key)

    @property
    def seen(self) -> Rows:
        """The rows that may shape a model."""
        return np.concatenate([self.training, self.validation])


def folds_of(pair: Pair, key: PRNGKeyArray) -> list[Fold]:
    splits = extend.pair_folds([pair.index], key)
    # Keys that lie on no mesh serve the critics that train alone as well.
    with extend.one_device():
        return list(map(Fold.of, splits, jax.random.split(key, len(splits))))


def pooled(pair: Pair, folds: Sequence[Fold], scores: Sequence[extend.Score]) -> extend.Score:
    """The score of all the test rows, from that of each fold's."""
    score = extend.Score.pooled(scores, [pair.index.mass[fold.test].sum() for fold in folds])
    return extend.Score(score.value, score.variance * extend.few_groups_factor(pair.index))
