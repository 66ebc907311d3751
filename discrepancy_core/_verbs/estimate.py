"""How much two samples differ."""

import math
from dataclasses import replace
from typing import Any, SupportsIndex

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from .._checks import checked, whole
from .._objective import Objective
from .._protocols import Critic, Discrepancy, Estimator
from .._random import Seed, as_key, host_rng
from .._registry import Method, resolve
from .._results import Estimate, normal_interval
from .._samples import Sample, read_pair
from .held_out import Judge, Pair, split, train_judge
from .own_algorithm import algorithm_of
from .scoring import value_and_variance

_CAPS = (0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 9.0, math.inf)
_SIDE_ROWS = 8192  # for choices and diagnostics, which need not read every row


@checked
def estimate(
    x: Any,
    y: Any,
    method: Any,
    *,
    key: Seed = 0,
    weights: Any = None,
    critic: Critic | None = None,
    baseline: SupportsIndex = 0,
) -> Estimate:
    """Measure the discrepancy between x ~ P and y ~ Q.

    A method with a critic trains three. Each learns on a third of the rows, stops on another and
    is scored on the last, so every row is scored once, by a critic that never saw it.

    Args:
        x: An array, list or numeric data frame, a row an example.
        y: The same, with any number of rows.
        method: A name, a plugin's method or an `Objective`.
        key: A JAX key or an integer.
        weights: A pair, the weights of x's rows and of y's; either may be `None`.
        critic: Any module that takes one example, in place of the default network.
        baseline: How many times to repeat the estimate with the rows shuffled between x and y.
            The mean, `diagnostics["baseline"]`, is what the method gives for no difference.
    """
    found, (p, q), key = resolve(method, "estimate"), read_pair(x, y, weights), as_key(key)
    repeats = whole("baseline", baseline.__index__(), 0)
    result = _estimate(found, critic, p, q, key)
    if not repeats:
        return result
    shuffles = (_shuffled(p, q, host_rng(key, repeat + 1)) for repeat in range(repeats))
    level = np.mean([_estimate(found, critic, *pair, key).value for pair in shuffles])
    return replace(result, diagnostics={**result.diagnostics, "baseline": float(level)})


def _estimate(
    method: Method, critic: Critic | None, x: Sample, y: Sample, key: PRNGKeyArray
) -> Estimate:
    algorithm = algorithm_of(method, critic)
    if isinstance(algorithm, Objective):
        return _cross_fit(algorithm, critic, x, y, key)
    x, y = x.flat(), y.flat()
    if isinstance(algorithm, Estimator):
        return algorithm.estimate(x, y, key=key)
    assert isinstance(algorithm, Discrepancy)
    # Nothing is known of its invariances, so the data can be neither shifted nor narrowed.
    with jax.enable_x64(True):
        x, y = (replace(each, values=each.values.astype(np.float64)) for each in (x, y))
        value, variance = value_and_variance(algorithm, x, y, key)
    return Estimate(value, normal_interval(value, variance**0.5), algorithm.kind, algorithm.unit)


def _cross_fit(
    objective: Objective, critic: Critic | None, x: Sample, y: Sample, key: PRNGKeyArray
) -> Estimate:
    split_key, *keys = jax.random.split(key, 4)
    thirds, folds = split(x, y, (1 / 3,) * 3, split_key), []
    for first, key in enumerate(keys):
        # In a cycle, no two thirds train each other's critics, so the scores barely correlate.
        training, stopping, scoring = (thirds[(first + each) % 3] for each in range(3))
        judge = train_judge(objective, critic, training, stopping, key)
        cap = _best_cap(judge, stopping, key)
        overfit, _ = _score(judge, _outputs(judge, training, _SIDE_ROWS), cap, key)
        folds.append(
            (*_score(judge, _outputs(judge, scoring, None), cap, key), overfit, judge.steps)
        )
    value, variance, overfit, steps = np.mean(folds, axis=0).tolist()
    kind, unit = objective.discrepancy.kind, objective.discrepancy.unit
    diagnostics = {"training_score": overfit, "steps": round(steps)}
    return Estimate(value, normal_interval(value, (variance / 3) ** 0.5), kind, unit, diagnostics)


def _outputs(judge: Judge, pair: Pair, most: int | None) -> list[Sample]:
    return [judge.outputs(part, most) for part in pair]


def _score(
    judge: Judge, outputs: list[Sample], cap: float, key: PRNGKeyArray
) -> tuple[float, float]:
    discrepancy = judge.objective.discrepancy
    p, q = (replace(each, values=each.values.clip(-cap, cap)) for each in outputs)
    value, variance = value_and_variance(discrepancy, p, q, key)
    return value * judge.length, variance * judge.length**2


def _best_cap(judge: Judge, stopping: Pair, key: PRNGKeyArray) -> float:
    """A limit on the scores: a few extreme ones can ruin a bound that exponentiates them."""
    discrepancy = judge.objective.discrepancy
    if discrepancy.reads_features or discrepancy.measures_length:
        return math.inf
    outputs = _outputs(judge, stopping, _SIDE_ROWS)
    scores = np.array([_score(judge, outputs, cap, key) for cap in _CAPS])
    cautious = np.nan_to_num(scores[:, 0] - np.sqrt(scores[:, 1]), nan=-np.inf)
    return _CAPS[cautious.argmax()]


def _shuffled(x: Sample, y: Sample, rng: np.random.Generator) -> tuple[Sample, Sample]:
    weights = np.concatenate([x.mass * len(x), y.mass * len(y)])
    pooled = Sample(np.concatenate([x.values, y.values]), weights)
    order = rng.permutation(len(pooled))
    return pooled.take(order[: len(x)]), pooled.take(order[len(x) :])
