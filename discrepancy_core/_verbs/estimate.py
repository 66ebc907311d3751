"""How much two samples differ."""

from dataclasses import replace
from typing import Any, SupportsIndex

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import PRNGKeyArray

from .._backend.checks import checked, whole
from .._backend.devices import off_mesh
from .._backend.keys import Seed, as_key
from .._backend.streams import host_rng
from .._data.reading import read_pair
from .._data.results import Estimate, normal_interval
from .._data.sample import Sample
from .._pieces.influence import value_and_variance
from .._pieces.objective import Objective
from .._pieces.protocols import Critic, Discrepancy, Estimator
from .on_mesh import on_mesh
from .own_algorithm import algorithm_of
from .registry import Method, resolve
from .sample_critic import SOME_ROWS, Judge, train_judge
from .splits import Pair, parts

_SELDOM = 0.01  # the share of either sample that may lie among the other's, in a saturated result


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
    mesh: Mesh | None = None,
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
        mesh: A `jax.sharding.Mesh` over whose devices and hosts the work is spread.
    """
    found, (p, q), key = resolve(method, "estimate"), read_pair(x, y, weights), as_key(key)
    repeats = whole("baseline", baseline.__index__(), 0)
    found, critic, key = off_mesh((found, critic, key))
    with on_mesh(mesh, found, key, p.values, q.values):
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
    value, variance = value_and_variance(algorithm, x, y, key)
    return Estimate(value, normal_interval(value, variance**0.5), algorithm.kind, algorithm.unit)


def _cross_fit(
    objective: Objective, critic: Critic | None, x: Sample, y: Sample, key: PRNGKeyArray
) -> Estimate:
    split_key, *keys = jax.random.split(key, 4)
    thirds, folds, bounds = parts(x, y, (1 / 3,) * 3, split_key), [], []
    for first, key in enumerate(keys):
        # In a cycle, no two thirds train each other's critics, so the scores barely correlate.
        training, stopping, scoring = (thirds[(first + each) % 3] for each in range(3))
        judge = train_judge(objective, critic, training, stopping, key)
        bounds.append(judge.slope_bound)
        overfit, _ = _score(judge, training, SOME_ROWS, key)
        folds.append(
            (*_score(judge, scoring, None, key), overfit, judge.steps, _apart(judge, scoring))
        )
    value, variance, overfit, steps, apart = np.mean(folds, axis=0).tolist()
    # A distance between learned features is no longer in the data's units.
    unit = "" if objective.discrepancy.reads_features else objective.discrepancy.unit
    interval = normal_interval(value, (variance / 3) ** 0.5)
    diagnostics = {"training_score": overfit, "steps": round(steps), "saturated": apart > 0.5}
    if objective.certified:
        diagnostics["slope_bound"] = max(bounds)
    return Estimate(value, interval, objective.kind, unit, diagnostics)


def _score(judge: Judge, pair: Pair, most: int | None, key: PRNGKeyArray) -> tuple[float, float]:
    p, q = (judge.outputs(part, most) for part in pair)
    value, variance = value_and_variance(judge.objective.discrepancy, p, q, key)
    return value * judge.length, variance * judge.length**2


def _apart(judge: Judge, pair: Pair) -> bool:
    """Whether a critic of ratios separates the samples, and so cannot size their difference."""
    if judge.objective.discrepancy.reads_features or judge.objective.discrepancy.measures_length:
        return False
    p, q = (judge.outputs(part, 1024).values for part in pair)
    return bool(np.quantile(p, _SELDOM) > np.quantile(q, 1 - _SELDOM))


def _shuffled(x: Sample, y: Sample, rng: np.random.Generator) -> tuple[Sample, Sample]:
    weights = np.concatenate([x.mass * len(x), y.mass * len(y)])
    pooled = Sample(np.concatenate([x.values, y.values]), weights)
    order = rng.permutation(len(pooled))
    return pooled.take(order[: len(x)]), pooled.take(order[len(x) :])
