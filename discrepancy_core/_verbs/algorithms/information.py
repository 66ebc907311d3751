"""The core's estimate of mutual information: a bound, cross-fitted over paired rows."""

import math
from functools import partial
from statistics import fmean

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from ..._backend.streams import host_rng
from ..._data.groups import few_groups_factor
from ..._data.results import Estimate, Score
from ..._data.sample import Sample, Subset
from ..._pieces.information import Information
from ..._pieces.pairs import PairCritic
from ..cross_fitting import Fold, cross_fit
from ..splits import pair_folds
from .pair_critic import TrainedPairCritic, scaled, train_pair_critic
from .sample_critic import SOME_ROWS


def cross_fitted_information(
    method: Information, critic: PairCritic | None, x: Sample, y: Sample, *, key: PRNGKeyArray
) -> Estimate:
    """The mean score of several critics, each on the fold of the pairs that it has not seen."""
    order = host_rng(key).permutation(len(x))
    splits = pair_folds([scaled(Subset(each, order)) for each in (x, y)], key)
    train = partial(train_pair_critic, method, critic)
    fitted = cross_fit(train, splits, jax.random.split(key, len(splits)))
    scores = fitted.on_test_rows(TrainedPairCritic.score)
    score = Score.pooled(scores, [x.mass[each.test[0].rows].sum() for each in splits])
    score = Score(score.value, score.variance * few_groups_factor(x))

    ceiling = min(fmean(each.ceiling for each in scores), math.log(len(x)))
    rivals = fmean(each.rivals for each in scores)
    # A label with itself is near no ceiling but its entropy.
    is_itself = np.array_equal(x.values, y.values)
    diagnostics = {
        "saturated": method.family.is_at_limit(score.value, ceiling, rivals) or is_itself,
        "ceiling": ceiling,
        "training_score": fmean(map(_training_score, fitted.folds)),
        "steps": round(fmean(each.steps for each in fitted.models)),
    }
    objective = method.objective
    unit = objective.discrepancy.unit
    return Estimate(score.value, score.interval, objective.kind, unit, diagnostics)


def _training_score(fold: Fold[TrainedPairCritic]) -> float:
    """On the rows that the fold before tests, so that their own noise cancels from the gap."""
    count = len(fold.split.test[0])
    last = (Subset(each.sample, each.rows[-count:]) for each in fold.split.training)
    return fold.model.score(tuple(each.first(SOME_ROWS) for each in last), fold.key).value
