"""The core's estimate of mutual information: a bound, cross-fitted over paired rows."""

import math
from functools import partial
from statistics import fmean

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from ..._data.results import Estimate, Score
from ..._data.sample import Sample, Subset
from ..._pieces.information import Information
from ..._pieces.pairs import PairCritic
from ..cross_fitting import Fold, cross_fit
from ..splits import paired_folds, shuffled_pairs
from .pair_critic import MOST_VALIDATION_ROWS, TrainedPairCritic, scaled, train_pair_critic
from .sample_critic import SOME_ROWS

# More folds train each critic on more of a small sample; fewer save time on a large one.
_FOLDS = 5
_FOLDS_FOR_MANY = 3
_MANY_PAIRS = 8000
_ENOUGH_VALIDATION_ROWS = 256


def cross_fitted_information(
    method: Information, critic: PairCritic | None, x: Sample, y: Sample, *, key: PRNGKeyArray
) -> Estimate:
    """The mean score of several critics, each on the fold of the pairs that it has not seen."""
    order = shuffled_pairs(len(x), key)
    samples = scaled(Subset(x, order)), scaled(Subset(y, order))
    count = _FOLDS if len(x) < _MANY_PAIRS else _FOLDS_FOR_MANY
    splits = paired_folds(samples, order, count, _validation_rows(len(x)))
    train = partial(train_pair_critic, method, critic)
    fitted = cross_fit(train, splits, jax.random.split(key, count))
    scores = fitted.on_test_rows(TrainedPairCritic.score)
    score = Score.pooled(scores)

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


def _validation_rows(rows: int) -> int:
    """A tenth; or up to a fifth of a small sample, where a wrong stop costs more than the rows."""
    return min(max(rows // 10, min(rows // 5, _ENOUGH_VALIDATION_ROWS)), MOST_VALIDATION_ROWS)


def _training_score(fold: Fold[TrainedPairCritic]) -> float:
    """On the rows that the fold before tests, so that their own noise cancels from the gap."""
    count = len(fold.split.test[0])
    last = (Subset(each.sample, each.rows[-count:]) for each in fold.split.training)
    return fold.model.score(tuple(each.first(SOME_ROWS) for each in last), fold.key).value
