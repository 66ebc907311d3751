"""InfoNCE on held-out rows, through the view that suits the pair best."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

import numpy as np
from jaxtyping import PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_plugins.infonce import InfoNCE

from ._folds import Fold, pooled
from ._pair import Pair, Rows
from ._reading import FEWER_ROWS, Reading
from ._views import View

# Half weight on the positive pair cancels InfoNCE's bias of order 1/K, and the uniform share
# keeps one badly scored row from costing more than about seven nats.
BOUND = dc.Information(InfoNCE(positive=0.5, doubt=1e-3))

_MOST_COMPARED_ROWS = 4096  # on which two scores are set against each other
# Up to so many nats, blocks of so many rows read as larger ones do, at a quarter of the cost.
_SMALL_BLOCK = 512
_MOST_IN_SMALL_BLOCKS = 1.8
_CURVE_STREAM = 5


@dataclass(frozen=True)
class Critic:
    """A critic that has learned one view on one fold."""

    fold: Fold
    inputs: tuple[dc.Sample, dc.Sample]
    network: extend.TrainedPairCritic

    @classmethod
    def train(cls, view: Pair, fold: Fold) -> Self:
        x, y = map(extend.scaled, view.subsets(view.x.features, view.y.features, fold.seen))
        training, validation = (
            (extend.Subset(x, rows), extend.Subset(y, rows))
            for rows in (fold.training, fold.validation)
        )
        network = extend.train_pair_critic(BOUND, None, training, validation, fold.key)
        return cls(fold, (x, y), network)

    def score(self, rows: Rows) -> extend.PairScore:
        subsets = tuple(extend.Subset(each, rows) for each in self.inputs)
        return contrast(self.network, subsets, self.fold.key)


def contrast(
    critic: extend.TrainedPairCritic, rows: extend.Subsets, key: PRNGKeyArray
) -> extend.PairScore:
    """InfoNCE on these rows. Many are read in small blocks, unless it nears their ceiling."""
    if len(rows[0]) > 2 * _SMALL_BLOCK:
        score = critic.score(rows, key, _SMALL_BLOCK)
        if score.value <= _MOST_IN_SMALL_BLOCKS:
            return score
    return critic.score(rows, key)


def best_view(views: Mapping[str, View], fold: Fold) -> tuple[str, Critic]:
    """The view whose critic does best on the rows that it did not learn from, with that critic."""
    found = {name: view(fold.seen) for name, view in views.items()}
    critics = {name: Critic.train(view, fold) for name, view in found.items() if view is not None}
    if len(critics) == 1:
        return critics.popitem()
    unlearned = np.concatenate([fold.validation, fold.test])[:_MOST_COMPARED_ROWS]
    return max(critics.items(), key=lambda each: each[1].score(unlearned).value)


def critic_reading(pair: Pair, view: View, first: Critic, folds: list[Fold]) -> Reading:
    """The score of every row by a critic that has not seen it.

    Args:
        pair: The rows.
        view: How each fold looks at them.
        first: The critic of the first fold.
        folds: All the folds.
    """
    scores, training_scores = [], []
    for fold in folds:
        critic = first if fold is first.fold else Critic.train(view(fold.seen) or pair, fold)
        scores.append(critic.score(fold.test))
        # These are the rows that the fold before tests, so their own noise cancels from the gap.
        learned = fold.training[-len(fold.test) :]
        training_scores.append(critic.score(learned[:_MOST_COMPARED_ROWS]).value)

    score = pooled(pair, folds, scores)
    ceiling = min(fmean(each.ceiling for each in scores), math.log(len(pair)))
    rivals = fmean(each.rivals for each in scores)
    return Reading(
        value=score.value,
        error=math.sqrt(score.variance),
        ceiling=ceiling,
        saturated=BOUND.family.is_at_limit(score.value, ceiling, rivals),
        gain=scores[0].value - _score_from_fewer_rows(pair, view, first.fold),
        gap=fmean(training_scores) - score.value,
    )


def _score_from_fewer_rows(pair: Pair, view: View, fold: Fold) -> float:
    rng = extend.host_rng(fold.key, _CURVE_STREAM)
    fewer = replace(fold, training=pair.share_of(fold.training, FEWER_ROWS, rng))
    return score_alone(view(fewer.seen) or pair, fewer)


def score_alone(view: Pair, fold: Fold) -> float:
    """The test score of a critic that only gives evidence, and is not worth a mesh's exchanges."""
    with extend.one_device():
        return Critic.train(view, fold).score(fold.test).value
