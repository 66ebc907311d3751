"""How much one variable tells about another."""

import math
from dataclasses import replace
from typing import Any, Literal, SupportsIndex

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import PRNGKeyArray

from .._backend.checks import checked, whole
from .._backend.devices import off_mesh
from .._backend.keys import Seed, as_key
from .._backend.streams import host_rng
from .._data.reading import read_paired
from .._data.results import Estimate, normal_interval
from .._data.sample import Sample
from .._pieces.information import Information, PairCritic
from .._pieces.objective import Objective
from .._pieces.protocols import InformationEstimator
from .on_mesh import on_mesh
from .pair_critic import STOPPING_ROWS, scaled, train_pair_judge
from .registry import Method, resolve
from .sample_critic import SOME_ROWS

FEWEST_PAIRS = 20
_MANY_PAIRS = 8000
_NEAR, _SELDOM = 1.0, 0.005  # nats from the ceiling; and the share of mismatches that win


@checked
def mutual_information(
    x: Any,
    y: Any,
    method: Any,
    *,
    key: Seed = 0,
    critic: PairCritic | None = None,
    baseline: SupportsIndex = 0,
    unit: Literal["nats", "bits"] = "nats",
    mesh: Mesh | None = None,
) -> Estimate:
    """Measure how much x tells about y.

    A method with a critic trains five, or three from 8,000 rows. Every row is scored once, by a
    critic that it neither trained nor stopped.

    Args:
        x: An array, list or numeric data frame, a row an example.
        y: The same, paired with x row by row. Its width may differ.
        method: A name, a plugin's method, an `Information` or an `Objective` that measures KL.
        key: A JAX key or an integer.
        critic: A `Separable`, a module of `(x, y)`, or a module of the two joined in one vector.
        baseline: How many times to repeat the estimate with y's rows shuffled. The mean,
            `diagnostics["baseline"]`, is what the method gives for no dependence.
        unit: `"nats"` or `"bits"`.
        mesh: A `jax.sharding.Mesh` over whose devices and hosts the work is spread.
    """
    found, key = for_pairs(resolve(method, "mutual_information"), critic), as_key(key)
    repeats, (p, q) = whole("baseline", baseline.__index__(), 0), read_paired(x, y)
    found, critic, key = off_mesh((found, critic, key))
    with on_mesh(mesh, found, key, p.values, q.values):
        result = measure(found, critic, p, q, key)
        if repeats:
            shuffles = (q.take(host_rng(key, n + 1).permutation(len(q))) for n in range(repeats))
            level = np.mean([measure(found, critic, p, each, key).value for each in shuffles])
            result = replace(result, diagnostics={**result.diagnostics, "baseline": float(level)})
    return result.in_bits() if unit == "bits" else result


def for_pairs(method: Method, critic: PairCritic | None) -> Method:
    method = Information(method) if isinstance(method, Objective) else method
    if critic is not None and not isinstance(method, Information):
        raise ValueError(f"{type(method).__name__} takes no critic of yours. Leave critic= out.")
    return method


def is_constant(sample: Sample) -> bool:
    return bool((sample.values.min(axis=0) == sample.values.max(axis=0)).all())


def shuffled_rows(rows: int, key: PRNGKeyArray) -> np.ndarray:
    if rows < FEWEST_PAIRS:
        raise ValueError(
            f"{rows} rows are too few to train a critic, stop it and score it. Give at least "
            f"{FEWEST_PAIRS}, or use a method without a critic."
        )
    return host_rng(key).permutation(rows)


def measure(
    method: Method, critic: PairCritic | None, x: Sample, y: Sample, key: PRNGKeyArray
) -> Estimate:
    if is_constant(x) or is_constant(y):
        return Estimate(0.0, (0.0, 0.0), "estimate", "nats", {"saturated": False})
    if isinstance(method, InformationEstimator):
        return method.mutual_information(x.flat(), y.flat(), key=key)
    assert isinstance(method, Information)
    order, folds = shuffled_rows(len(x), key), []
    inputs, count = scaled(x, y, order), 5 if len(x) < _MANY_PAIRS else 3
    for fold, own_key in enumerate(jax.random.split(key, count)):
        start, stop = fold * len(x) // count, (fold + 1) * len(x) // count
        scoring, stopping, training = np.split(
            np.roll(order, -start), np.cumsum([stop - start, _stopping_rows(len(x))])
        )
        judge = train_pair_judge(method, critic, inputs, training, stopping, own_key)
        # On the fold before, so that the rows' own noise cancels from the gap between the two.
        overfit = judge.score(training[-len(scoring) :][:SOME_ROWS], own_key).value
        folds.append((*judge.score(scoring, own_key), overfit, judge.steps))
    value, variance, ceiling, beaten, overfit, steps = np.mean(folds, axis=0).tolist()
    interval = normal_interval(value, math.sqrt(variance / count))
    ceiling = min(ceiling, math.log(len(x)))
    near = value > max(ceiling - _NEAR, ceiling / 2)
    diagnostics = {
        # A label with itself is near no ceiling but its entropy.
        "saturated": near or beaten < _SELDOM or np.array_equal(x.values, y.values),
        "ceiling": ceiling,
        "training_score": overfit,
        "steps": round(steps),
    }
    objective = method.objective
    return Estimate(value, interval, objective.kind, objective.discrepancy.unit, diagnostics)


def _stopping_rows(rows: int) -> int:
    """A tenth, or more of a small sample, where a wrong stop costs more than the rows would."""
    return min(max(rows // 10, min(rows // 5, 256)), STOPPING_ROWS)
