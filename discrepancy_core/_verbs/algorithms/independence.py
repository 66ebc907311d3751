"""The core's tests of independence: shuffling y under a trained critic, or under an estimator."""

import math
from collections.abc import Callable, Iterator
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
from ..resampling import pairings
from ..shuffles import Stratum, shuffle_result, shuffle_test, strata_of
from ..splits import pair_halves
from .pair_critic import blocks, scaled, train_pair_critic

_BLOCK = 128  # shuffling within blocks is as exact, and its cost is linear in the rows
_CALLS_FOR_THE_STATISTIC = 8  # the information is only reported, so it need not read every row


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
    split = pair_halves([x, y], key)
    split = pair_halves([scaled(each) for each in split.training], key)
    (trained,) = cross_fit(partial(train_pair_critic, method, critic), [split], [key]).models

    all_pairs = Information(trained.method.objective)
    rng = host_rng(key, 1)
    totals = np.zeros(permutations + 1)
    for table in _tables(strata_of(x, split.test[0].rows)):
        count = len(table)
        # What each group of x scores with each group of y, row by row.
        scores = np.zeros((count, count))
        step = _BLOCK // count
        for start in range(0, table.shape[1], step):
            rows = table[:, start : start + step].T.ravel()
            size, sides = next(blocks(tuple(Subset(s.sample, rows) for s in split.test), _BLOCK))
            found = np.asarray(_score_matrix(all_pairs, trained.network, sides, key), np.float64)
            by_place = found[:size, :size].reshape(size // count, count, size // count, count)
            scores += np.einsum("kgkh->gh", by_place)
        totals += scores[np.arange(count), pairings(count, permutations, rng)].sum(axis=1)

    some = tuple(each.first(_CALLS_FOR_THE_STATISTIC * trained.rows_a_call) for each in split.test)
    return shuffle_result(trained.score(some, key).value, totals)


def _tables(strata: list[Stratum]) -> Iterator[Stratum]:
    """The strata in even parts of at most a block of groups."""
    for stratum in strata:
        yield from np.array_split(stratum, math.ceil(len(stratum) / _BLOCK))


def repeated_estimate_test(
    measure: Callable[..., Estimate], x: Sample, y: Sample, *, permutations: int, key: PRNGKeyArray
) -> TestResult:
    """Compare an estimate of mutual information with the same on each shuffle of y."""

    def statistic(x: Sample, y: Sample) -> float:
        return measure(x, y, key=key).value

    return shuffle_test(statistic, x, y, permutations=permutations, key=key)


@eqx.filter_jit
def _score_matrix(
    method: Information, critic: PairCritic, sides: Sides, key: PRNGKeyArray
) -> Float[Array, "rows rows"]:
    """The score of each row of x with each row of y."""
    p, q = method.outputs(*sides, critic=critic, key=key)
    # In reading order, the diagonal's entries are one more than a row apart.
    runs = jnp.column_stack([p.values[:-1], q.values.reshape(-1, len(p))])
    return replicated(jnp.append(runs, p.values[-1]).reshape(len(p), len(p)))
