"""Whether two samples differ."""

import math
from dataclasses import replace
from typing import Any, SupportsIndex

import equinox as eqx
import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from .._backend.checks import checked, whole
from .._backend.devices import map_over_devices, off_mesh, replicated
from .._backend.keys import Seed, as_key
from .._backend.streams import host_rng
from .._data.batch import Batch
from .._data.reading import read_pair
from .._data.results import TestResult
from .._data.sample import Sample
from .._pieces.objective import Objective
from .._pieces.protocols import Critic, Discrepancy, Tester
from .on_mesh import on_mesh
from .own_algorithm import algorithm_of
from .registry import resolve
from .resampling import Units, p_value
from .sample_critic import train_judge
from .splits import parts

_AT_ONCE = 100


@checked
def two_sample_test(
    x: Any,
    y: Any,
    method: Any,
    *,
    permutations: SupportsIndex = 999,
    key: Seed = 0,
    weights: Any = None,
    groups: Any = None,
    critic: Critic | None = None,
    mesh: Mesh | None = None,
) -> TestResult:
    """Test whether x and y come from one distribution. The level is exact for any method.

    A method with a critic trains it on half of the rows and permutes the other half.

    Args:
        x: An array, list or numeric data frame, a row an example.
        y: The same, with any number of rows.
        method: A name, a plugin's method or an `Objective`.
        permutations: The smallest p-value is 1 / (1 + permutations).
        key: A JAX key or an integer.
        weights: A pair, for x and for y; either may be `None`. Each row is kept with a chance
            in proportion to its weight, which gives plain samples of the weighted distributions.
        groups: A pair with an id for each row of x and of y. Rows of one id move together; an
            id found in both samples is a pair, whose halves swap sides.
        critic: Any module that takes one example, in place of the default network.
        mesh: A `jax.sharding.Mesh` over whose devices and hosts the work is spread.
    """
    found, critic, key = off_mesh((resolve(method, "two_sample_test"), critic, as_key(key)))
    algorithm, count = algorithm_of(found, critic), whole("permutations", permutations)
    p, q = read_pair(x, y, weights, groups)
    p, q = _thinned(p, "x", key, 3), _thinned(q, "y", key, 4)
    with on_mesh(mesh, found, key, p.values, q.values):
        if isinstance(algorithm, Objective):
            return _held_out(algorithm, critic, p, q, count, key)
        return _test(algorithm, p.flat(), q.flat(), count, key)


def _held_out(
    algorithm: Objective, critic: Critic | None, p: Sample, q: Sample, count: int, key: PRNGKeyArray
) -> TestResult:
    split_key, train_key, test_key = jax.random.split(key, 3)
    training, stopping, scoring = parts(p, q, (0.375, 0.125, 0.5), split_key)
    judge = train_judge(algorithm, critic, training, stopping, train_key)
    # An estimate may do best to say nothing; a test cannot.
    judge = replace(judge, cap=max(judge.cap, 1.0))
    p, q = (judge.outputs(part) for part in scoring)
    result = _test(algorithm.discrepancy, p, q, count, test_key)
    diagnostics = {**result.diagnostics, "steps": judge.steps}
    return replace(result, statistic=result.statistic * judge.length, diagnostics=diagnostics)


def _thinned(sample: Sample, name: str, key: PRNGKeyArray, stream: int) -> Sample:
    """Permuting weights along with rows would reject a sample that was weighted to match."""
    if sample.weights is None:
        return sample
    chance = sample.weights / sample.weights.max()
    kept = np.flatnonzero(host_rng(key, stream).random(len(sample)) < chance)
    if len(kept) < 2:
        raise ValueError(
            f"The weights of {name} are too uneven to test: they sum to {chance.sum():.2g} times "
            "the largest. Cap the largest ones."
        )
    return Sample(sample.values[kept])


def _test(algorithm: Any, x: Sample, y: Sample, count: int, key: PRNGKeyArray) -> TestResult:
    if isinstance(algorithm, Tester):
        return algorithm.test(x, y, permutations=count, key=key)
    value_key, key = jax.random.split(key)
    pooled, found = np.concatenate([x.values, y.values], dtype=np.float64), []
    with jax.enable_x64(True):
        rows = jax.device_put(pooled)
        for labels in Units.of(x, y).row_labellings(count, key):
            for start in range(0, len(labels), _AT_ONCE):
                some = labels[start : start + _AT_ONCE]
                sides = [_members(side, x.groups is None) for side in (some, ~some)]
                found.append(np.asarray(_values(algorithm, rows, sides, value_key)))
    values = np.concatenate(found)
    chance = p_value(values, 1e-10 * np.abs(values).max())
    return TestResult(float(values[0]), chance, _gap(pooled, len(x)))


def _members(
    labels: Bool[np.ndarray, "labellings rows"], fixed: bool
) -> tuple[Int[np.ndarray, "labellings size"], Bool[np.ndarray, "labellings size"] | None]:
    """Each labelling's rows. With groups their number varies, so the rest is masked."""
    sizes = labels.sum(axis=1, keepdims=True)
    order = np.argsort(~labels, axis=1, kind="stable").astype(np.int32)
    if fixed:
        return order[:, : sizes.max()], None
    places = np.arange(labels.shape[1])
    return np.take_along_axis(order, places % sizes, axis=1), places < sizes


@eqx.filter_jit
def _values(
    discrepancy: Discrepancy, pooled: Float[Array, "rows ..."], sides: PyTree, key: PRNGKeyArray
) -> Float[Array, " labellings"]:
    def value(
        sides: PyTree, discrepancy: Discrepancy, pooled: Array, key: PRNGKeyArray
    ) -> Float[Array, ""]:
        p, q = (
            Batch(pooled[rows], None if real is None else real.astype(float))
            for rows, real in sides
        )
        return discrepancy.value(p, q, key=key)

    return replicated(map_over_devices(value, sides, discrepancy, pooled, key))


def _gap(pooled: Float[np.ndarray, "rows ..."], n: int) -> float:
    """Cohen's d, in as many dimensions as there are features."""
    x, y = np.split(pooled.reshape(len(pooled), -1), [n])
    within = (n * x.var(axis=0) + len(y) * y.var(axis=0)).sum() / (len(pooled) - 2)
    squared = np.sum((x.mean(axis=0) - y.mean(axis=0)) ** 2) - within * (1 / n + 1 / len(y))
    return 0.0 if squared <= 0 else math.sqrt(squared / within) if within else math.inf
