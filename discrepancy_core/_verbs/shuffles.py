"""Shuffles of y against x that are all equally likely if the two are independent.

Whole groups of y change places, and each keeps the order of its rows. That breaks any dependence
between x and y, within groups or between them, and keeps the dependence within each variable.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray

from .._backend.streams import host_rng
from .._data.groups import renumbered
from .._data.results import TestResult
from .._data.sample import Sample
from .resampling import accepted, p_value

Indices = Int[np.ndarray, " rows"]
Stratum = Int[np.ndarray, "groups size"]

# A shuffle leaves one group of each stratum in place on average, which costs a small stratum
# power. A large one loses rows, where its groups differ in size.
_FEWEST_A_STRATUM = 5
_ENOUGH_A_STRATUM = 16
_STRATA = 4
_ROUNDING = 1e-9  # of a statistic in float64, relative to the largest
_THINNING_STREAM = 3


def shuffle_test(
    statistic: Callable[[Sample, Sample], float],
    x: Sample,
    y: Sample,
    *,
    permutations: int,
    key: PRNGKeyArray,
) -> TestResult:
    """Test independence by computing a statistic again for each valid shuffle of y.

    Groups change places whole, with others of about their size; the rows that one has more than
    those others are left out. Weighted rows are first thinned to a plain sample.

    Args:
        statistic: Called as `statistic(x, y)` on samples without weights; in nats.
        x: A sample, with any groups and weights.
        y: Its partner, with the same.
        permutations: How many shuffles.
        key: It fixes them.

    Returns:
        The statistic on the rows that were kept, with its p-value.
    """
    x, y = unweighted(x, y, key)
    strata = strata_of(x, np.arange(len(x)))
    if x.groups is not None:
        x = x.take(_rows_of(strata))

    def on(strata: list[Stratum]) -> float:
        return float(statistic(x, replace(x, values=y.values[_rows_of(strata)])))

    rng = host_rng(key, 1)
    observed = on(strata)
    shuffled = [on([rng.permutation(each) for each in strata]) for _ in range(permutations)]
    return shuffle_result(observed, np.array([observed, *shuffled]))


def shuffle_result(information: float, statistics: Float[np.ndarray, " shuffles"]) -> TestResult:
    """A test's result, from its observed statistic and then that of each shuffle."""
    rounding = _ROUNDING * np.abs(statistics).max()
    return TestResult.of_dependence(information, p_value(statistics, rounding))


def unpaired(x: Sample, y: Sample, rng: np.random.Generator) -> tuple[Sample, Sample]:
    """One shuffle of y against x, as in `shuffle_test`.

    Args:
        x: A sample, with any groups and weights. A group's rows are in their own order.
        y: Its partner.
        rng: For the shuffle.

    Returns:
        x, and y after the shuffle. A new pair weighs the product of its two rows' weights.
    """
    strata = strata_of(x, np.arange(len(x)))
    rows = _rows_of(strata)
    partners = _rows_of([rng.permutation(each) for each in strata])
    if x.weights is not None:
        weights = np.zeros(len(x))
        weights[rows] = x.weights[rows] * x.weights[partners]
        x = replace(x, weights=weights)
    if x.weights is not None or x.groups is not None:
        x = take_numbered(x, rows)
    return x, replace(x, values=y.values[partners])


def strata_of(sample: Sample, rows: Indices) -> list[Stratum]:
    """These rows in tables with a group a line, whose lines may change places.

    Only the groups' sizes decide the tables, so a test that shuffles within them stays exact.
    """
    if sample.groups is None:
        return [rows[:, None]]
    rows = np.sort(rows)
    groups = renumbered(sample.groups[rows])
    by_group = rows[np.argsort(groups, kind="stable")]
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    waiting = np.argsort(-sizes, kind="stable")
    least = int(np.clip(len(sizes) // _STRATA, _FEWEST_A_STRATUM, _ENOUGH_A_STRATUM))
    strata = []
    while len(waiting):
        size = int(sizes[waiting[:least]].min())
        count = np.count_nonzero(sizes[waiting] >= size)
        strata.append(by_group[starts[waiting[:count], None] + np.arange(size)])
        waiting = waiting[count:]
    return strata


def _rows_of(strata: list[Stratum]) -> Indices:
    return np.concatenate([each.ravel() for each in strata])


def take_numbered(sample: Sample, rows: Indices) -> Sample:
    """`sample.take(rows)`, with the groups that are left numbered from 0."""
    taken = sample.take(rows)
    return taken if taken.groups is None else replace(taken, groups=renumbered(taken.groups))


def unweighted(x: Sample, y: Sample, key: PRNGKeyArray) -> tuple[Sample, Sample]:
    """Plain pairs from the weighted distribution, by rejection sampling.

    Groups are kept or dropped whole. Thinning within one would make its size tell of x and y
    together, so where weights vary within groups each gives at most one row.
    """
    if x.weights is None:
        return x, y
    rng = host_rng(key, _THINNING_STREAM)
    if x.groups is None:
        rows = accepted(x.weights, "the rows", rng)
    else:
        of_group = np.zeros(x.groups.max() + 1)
        of_group[x.groups] = x.weights
        if not np.array_equal(of_group[x.groups], x.weights):
            return independent_pairs(x, y, key)
        rows = np.flatnonzero(np.isin(x.groups, accepted(of_group, "the groups", rng)))
    x = take_numbered(replace(x, weights=None), rows)
    return x, replace(x, values=y.values[rows])


def independent_pairs(x: Sample, y: Sample, key: PRNGKeyArray) -> tuple[Sample, Sample]:
    """Pairs with neither groups nor weights, for a method that knows of neither.

    Args:
        x: A sample, with any groups and weights.
        y: Its partner.
        key: It fixes the choice of rows.

    Returns:
        At most one row of each group, thinned by weight.
    """
    if x.groups is None:
        return unweighted(x, y, key)
    rng = host_rng(key, _THINNING_STREAM)
    rows = one_a_group(x, rng)
    if x.weights is not None:
        rows = rows[accepted(np.bincount(x.groups, x.weights)[x.groups[rows]], "the groups", rng)]
    return Sample(x.values[rows]), Sample(y.values[rows])


def one_a_group(sample: Sample, rng: np.random.Generator) -> Indices:
    """A row of each group, drawn by weight: the first to arrive in an exponential race."""
    assert sample.groups is not None
    order = np.argsort(rng.exponential(size=len(sample)) / sample.mass)
    _, firsts = np.unique(sample.groups[order], return_index=True)
    return np.sort(order[firsts])
