"""Whether two samples differ."""

from dataclasses import replace
from typing import Any, SupportsIndex

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from .._batch import Batch
from .._checks import checked, whole
from .._objective import Objective
from .._permutations import permutation_test
from .._protocols import Critic, Discrepancy, Tester
from .._random import Seed, as_key
from .._registry import resolve
from .._results import TestResult
from .._samples import Sample, read_pair
from .held_out import split, train_judge
from .own_algorithm import algorithm_of, as_features


@checked
def two_sample_test(
    x: Any,
    y: Any,
    method: Any,
    *,
    permutations: SupportsIndex = 999,
    key: Seed = 0,
    critic: Critic | None = None,
) -> TestResult:
    """Test whether x and y come from one distribution. The level is exact for any method.

    A method with a critic trains it on half of the rows and permutes the other half.

    Args:
        x: An array, list or numeric data frame, a row an example.
        y: The same, with any number of rows.
        method: A name, a plugin's method or an `Objective`.
        permutations: The smallest p-value is 1 / (1 + permutations).
        key: A JAX key or an integer.
        critic: Any module that takes one example, in place of the default network.
    """
    algorithm = algorithm_of(resolve(method, "two_sample_test"), critic)
    (p, q), key, count = read_pair(x, y), as_key(key), whole("permutations", permutations)
    if not isinstance(algorithm, Objective):
        return _test(algorithm, as_features(p), as_features(q), count, key)
    split_key, train_key, key = jax.random.split(key, 3)
    training, stopping, scoring = split(p, q, (0.375, 0.125, 0.5), split_key)
    judge = train_judge(algorithm, critic, training, stopping, train_key)
    p, q = (judge.outputs(part) for part in scoring)
    result = _test(algorithm.discrepancy, p, q, count, key)
    diagnostics = {**result.diagnostics, "steps": judge.steps}
    return replace(result, statistic=result.statistic * judge.length, diagnostics=diagnostics)


def _test(algorithm: Any, x: Sample, y: Sample, count: int, key: PRNGKeyArray) -> TestResult:
    if isinstance(algorithm, Tester):
        return algorithm.test(x, y, permutations=count, key=key)
    value_key, key = jax.random.split(key)
    pooled = np.concatenate([x.values, y.values], dtype=np.float64)

    def statistics(
        labels: Bool[np.ndarray, "labellings rows"],
    ) -> tuple[Float[np.ndarray, " labellings"], float]:
        orders = np.argsort(~labels, axis=1, kind="stable").astype(np.int32)
        with jax.enable_x64(True):
            values = np.asarray(_values(algorithm, pooled, orders, len(x), value_key))
        return values, 1e-10 * np.abs(values).max()

    return permutation_test(statistics, x, y, permutations=count, key=key)


@eqx.filter_jit
def _values(
    discrepancy: Discrepancy,
    pooled: Float[Array, "rows ..."],
    orders: Int[Array, "labellings rows"],
    n: int,
    key: PRNGKeyArray,
) -> Float[Array, " labellings"]:
    def value(order: Int[Array, " rows"]) -> Float[Array, ""]:
        p, q = jnp.split(pooled[order], [n])
        return discrepancy.value(Batch(p), Batch(q), key=key)

    return jax.lax.map(value, orders)
