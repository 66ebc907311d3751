"""The core's tests of independence: shuffling y under a trained critic, or under an estimator."""

from collections.abc import Callable
from functools import partial

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from ..._backend.devices import replicated
from ..._backend.streams import host_rng
from ..._data.results import Estimate, TestResult
from ..._data.sample import Sample, Subset
from ..._pieces.information import Information
from ..._pieces.pairs import PairCritic
from ..._training.early_stopping import Sides
from ..cross_fitting import cross_fit
from ..resampling import p_value, pairings, unpaired
from ..splits import paired_split, shuffled_pairs
from .pair_critic import blocks, scaled, train_pair_critic

_BLOCK = 128  # shuffling within blocks is as exact, and its cost is linear in the rows
_CALLS_FOR_THE_STATISTIC = 8  # the information is only reported, so it need not read every row
_ROUNDING = 1e-9  # of a statistic in float64, relative to the largest


def held_out_independence_test(
    method: Information,
    critic: PairCritic | None,
    x: Sample,
    y: Sample,
    *,
    permutations: int,
    key: PRNGKeyArray,
) -> TestResult:
    """Train a critic on half of the pairs, and compare its total score on the rest with shuffles.

    Three eighths of the rows train it and one eighth validates it.
    """
    order = shuffled_pairs(len(x), key)
    tested = len(x) // 2
    first_trained = 5 * len(x) // 8
    samples = [scaled(Subset(each, order[first_trained:])) for each in (x, y)]
    split = paired_split(samples, order, tested, first_trained - tested)
    (trained,) = cross_fit(partial(train_pair_critic, method, critic), [split], [key]).models

    all_pairs = Information(trained.method.objective)
    rng = host_rng(key, 1)
    totals = np.zeros(permutations + 1)
    for rows, sides in blocks(split.test, _BLOCK):
        scores = np.asarray(_score_matrix(all_pairs, trained.network, sides, key), np.float64)
        totals += scores[np.arange(rows), pairings(rows, permutations, rng)].sum(axis=1)

    some = tuple(each.first(_CALLS_FOR_THE_STATISTIC * trained.rows_a_call) for each in split.test)
    return _result(trained.score(some, key).value, totals)


def repeated_estimate_test(
    measure: Callable[..., Estimate], x: Sample, y: Sample, *, permutations: int, key: PRNGKeyArray
) -> TestResult:
    """Compare an estimate of mutual information with the same on each shuffle of y."""
    rng = host_rng(key, 1)
    observed = measure(x, y, key=key).value
    shuffled = [measure(x, unpaired(y, rng), key=key).value for _ in range(permutations)]
    return _result(float(observed), np.array([observed, *shuffled]))


def _result(information: float, statistics: Float[np.ndarray, " pairings"]) -> TestResult:
    rounding = _ROUNDING * np.abs(statistics).max()
    return TestResult.of_dependence(information, p_value(statistics, rounding))


@eqx.filter_jit
def _score_matrix(
    method: Information, critic: PairCritic, sides: Sides, key: PRNGKeyArray
) -> Float[Array, "rows rows"]:
    """The score of each row of x with each row of y."""
    p, q = method.outputs(*sides, critic=critic, key=key)
    # In reading order, the diagonal's entries are one more than a row apart.
    runs = jnp.column_stack([p.values[:-1], q.values.reshape(-1, len(p))])
    return replicated(jnp.append(runs, p.values[-1]).reshape(len(p), len(p)))
