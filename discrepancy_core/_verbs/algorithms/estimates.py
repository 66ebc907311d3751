"""The core's two ways to estimate a discrepancy: with a critic, and without."""

from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from ..._data.groups import few_groups_factor
from ..._data.results import Estimate, Score
from ..._data.sample import Sample, Subsets
from ..._pieces.discrepancy import Discrepancy
from ..._pieces.influence import score_with_variance
from ..._pieces.objective import Objective
from ..._pieces.protocols import Critic
from ..cross_fitting import Fold, cross_fit
from ..splits import rotating_thirds
from .sample_critic import SOME_ROWS, TrainedCritic, train_sample_critic
from .slope_units import keeps_data_units


def plug_in_estimate(
    discrepancy: Discrepancy, x: Sample, y: Sample, *, key: PRNGKeyArray
) -> Estimate:
    """The discrepancy between the rows themselves."""
    score = score_with_variance(discrepancy, x, y, key)
    return Estimate(score.value, score.interval, discrepancy.kind, discrepancy.unit)


def cross_fitted_estimate(
    objective: Objective, critic: Critic | None, x: Sample, y: Sample, *, key: PRNGKeyArray
) -> Estimate:
    """The mean score of three critics, each on the third of the rows that it has not seen."""
    split_key, *fold_keys = jax.random.split(key, 4)
    splits = rotating_thirds(x, y, split_key)
    train = partial(
        train_sample_critic, objective, critic, in_data_units=keeps_data_units(objective)
    )
    fitted = cross_fit(train, splits, fold_keys)
    score = Score.pooled(fitted.on_test_rows(partial(_score_of_third, x, y)))

    saturated = [fold.model.is_saturated(fold.split.test) for fold in fitted.folds]
    near_ceiling = objective.family.is_near_ceiling(
        score.value,
        (_effective_rows(x), _effective_rows(y)),
        lambda p, q: score_with_variance(objective.discrepancy, p, q, key).value,
    )
    diagnostics: dict[str, Any] = {
        "training_score": fmean(map(_training_score, fitted.folds)),
        "steps": round(fmean(each.steps for each in fitted.models)),
        "saturated": near_ceiling or sum(saturated) > len(saturated) / 2,
    }
    bounds = [each.lipschitz_bound for each in fitted.models if each.lipschitz_bound is not None]
    if bounds:
        diagnostics["slope_bound"] = max(bounds)
    unit = objective.family.unit(objective.discrepancy.unit)
    return Estimate(score.value, score.interval, objective.kind, unit, diagnostics)


def _score_of_third(
    x: Sample, y: Sample, critic: TrainedCritic, rows: Subsets, key: PRNGKeyArray
) -> Score:
    """Its allowance for few groups is that of all thirds, whose variances are pooled."""
    score = critic.score(rows, key)
    if x.groups is None:
        return score
    # The thirds' groups alone, since their examples may be large.
    thirds = [replace(it.sample, values=np.empty(len(it.sample))).take(it.rows) for it in rows]
    ratios = [
        few_groups_factor(a) / few_groups_factor(b) for a, b in zip((x, y), thirds, strict=True)
    ]
    return Score(score.value, score.variance * max(ratios))


def _effective_rows(sample: Sample) -> float:
    """Kish's effective sample size."""
    return float(1 / (sample.mass**2).sum())


def _training_score(fold: Fold[TrainedCritic]) -> float:
    rows = tuple(each.first(SOME_ROWS) for each in fold.split.training)
    return fold.model.score(rows, fold.key).value
