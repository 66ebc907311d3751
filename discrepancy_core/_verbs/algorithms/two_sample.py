"""The core's two-sample tests: permuting the rows themselves, or a critic's held-out outputs."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Scalar

from ..._backend.devices import map_over_devices, replicated
from ..._data.batch import Batch
from ..._data.results import TestResult
from ..._data.sample import Sample
from ..._pieces.discrepancy import Discrepancy
from ..._pieces.objective import Objective
from ..._pieces.protocols import Critic
from ..cross_fitting import cross_fit
from ..resampling import Units, p_value
from ..splits import Split, random_parts
from .sample_critic import train_sample_critic

_SHARES = (0.375, 0.125, 0.5)  # of the rows, for training, validation and the test
_LEAST_CAP = 1.0  # an estimate may do best to say nothing, with a cap of zero; a test cannot
_LABELLINGS_A_CALL = 100
_ROUNDING = 1e-10  # of a statistic in float64, relative to the largest


def held_out_test(
    objective: Objective,
    critic: Critic | None,
    test_outputs: Callable[..., TestResult],
    x: Sample,
    y: Sample,
    *,
    permutations: int,
    key: PRNGKeyArray,
) -> TestResult:
    """Train a critic on half of the rows, and run `test_outputs` on its outputs for the rest."""
    split_key, train_key, test_key = jax.random.split(key, 3)
    split = Split(*random_parts(x, y, _SHARES, split_key))
    train = partial(train_sample_critic, objective, critic)
    (trained,) = cross_fit(train, [split], [train_key]).models

    calibration = trained.calibration._replace(cap=max(trained.calibration.cap, _LEAST_CAP))
    p, q = map(replace(trained, calibration=calibration).outputs, split.test)
    result = test_outputs(p, q, permutations=permutations, key=test_key)
    return replace(
        result,
        statistic=result.statistic * calibration.factor,
        diagnostics={**result.diagnostics, "steps": trained.steps},
    )


def permutation_test(
    discrepancy: Discrepancy, x: Sample, y: Sample, *, permutations: int, key: PRNGKeyArray
) -> TestResult:
    """Compute the discrepancy again for each relabelling of the pooled rows."""
    value_key, key = jax.random.split(key)
    pooled = np.concatenate([x.values, y.values], dtype=np.float64)
    members = _members if x.groups is None else _padded_members
    found = []
    with jax.enable_x64(True):
        rows = jax.device_put(pooled)
        for block in Units.of(x, y).row_labellings(permutations, key):
            for start in range(0, len(block), _LABELLINGS_A_CALL):
                labels = block[start : start + _LABELLINGS_A_CALL]
                sides = members(labels), members(~labels)
                found.append(np.asarray(_statistics(discrepancy, rows, sides, value_key)))
    statistics = np.concatenate(found)
    return TestResult(
        statistic=float(statistics[0]),
        p_value=p_value(statistics, _ROUNDING * np.abs(statistics).max()),
        effect_size=_cohens_d(pooled, len(x)),
    )


class _Members(NamedTuple):
    """The rows on one side under each labelling, and which of them are not padding."""

    rows: Int[np.ndarray, "labellings size"]
    is_real: Bool[np.ndarray, "labellings size"] | None


def _members(labels: Bool[np.ndarray, "labellings rows"]) -> _Members:
    return _Members(_chosen_first(labels)[:, : labels[0].sum()], None)


def _padded_members(labels: Bool[np.ndarray, "labellings rows"]) -> _Members:
    """With groups a side's size varies, so each is filled up with repeats that have no weight."""
    sizes = labels.sum(axis=1, keepdims=True)
    places = np.arange(labels.shape[1])
    rows = np.take_along_axis(_chosen_first(labels), places % sizes, axis=1)
    return _Members(rows, places < sizes)


def _chosen_first(
    labels: Bool[np.ndarray, "labellings rows"],
) -> Int[np.ndarray, "labellings rows"]:
    return np.argsort(~labels, axis=1, kind="stable").astype(np.int32)


@eqx.filter_jit
def _statistics(
    discrepancy: Discrepancy,
    pooled: Float[Array, "rows ..."],
    sides: tuple[_Members, _Members],
    key: PRNGKeyArray,
) -> Float[Array, " labellings"]:
    def statistic(
        sides: tuple[_Members, _Members], discrepancy: Discrepancy, pooled: Array, key: PRNGKeyArray
    ) -> Scalar:
        p, q = (
            Batch(pooled[rows], None if is_real is None else jnp.asarray(is_real, float))
            for rows, is_real in sides
        )
        return discrepancy.value(p, q, key=key)

    return replicated(map_over_devices(statistic, sides, discrepancy, pooled, key))


def _cohens_d(pooled: Float[np.ndarray, "rows ..."], n: int) -> float:
    """Between the first n rows and the rest, over all features, less what chance would give."""
    x, y = np.split(pooled.reshape(len(pooled), -1), [n])
    within = (n * x.var(axis=0) + len(y) * y.var(axis=0)).sum() / (len(pooled) - 2)
    by_chance = within * (1 / n + 1 / len(y))
    squared_gap = np.sum((x.mean(axis=0) - y.mean(axis=0)) ** 2) - by_chance
    if squared_gap <= 0:
        return 0.0
    return math.sqrt(squared_gap / within) if within else math.inf
