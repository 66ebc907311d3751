"""Whether two samples differ."""

from typing import SupportsIndex

from jax.sharding import Mesh

from .._backend.checks import checked, whole
from .._backend.keys import Seed
from .._backend.streams import host_rng
from .._data.dependence import FEWEST_TO_TRAIN
from .._data.reading import Data, DataPair
from .._data.results import TestResult
from .._pieces.algorithms import Tester
from .._pieces.protocols import Critic
from .dispatch import dispatch
from .grouping import Grouped, LabelPair, fewest_groups, ignores_groups, read_grouped_pair
from .registry import MethodLike
from .resampling import thinned

# Streams of the key that no test uses for its permutations.
_X_THINNING = 3
_Y_THINNING = 4


@checked
def two_sample_test(
    x: Data,
    y: Data,
    method: MethodLike,
    *,
    permutations: SupportsIndex = 999,
    key: Seed = 0,
    weights: DataPair | None = None,
    groups: LabelPair | None = None,
    critic: Critic | None = None,
    mesh: Mesh | None = None,
) -> TestResult:
    """Test whether x and y come from one distribution, by permuting rows between them.

    The p-value is (1 + permuted statistics at least as large) / (1 + permutations), so the level
    is exact for any method. One with a critic trains it on half of the rows and permutes the rest.

    Args:
        x: An array, list or numeric data frame, a row an example.
        y: The same, with any number of rows.
        method: A name, a plugin's method, an `Objective` or a `Discrepancy`.
        permutations: The smallest p-value is 1 / (1 + permutations).
        key: A JAX key or an integer.
        weights: A pair, for x and for y; either may be `None`. Each row is kept with a probability
            in proportion to its weight, which gives plain samples of the weighted distributions.
        groups: A pair with an id for each row of x and of y, alike for rows that depend on each
            other. An id found in both samples is a pair, whose halves swap sides. By default a
            series or repeated rows are noticed and grouped; `"independent"` turns that off.
        critic: Any module that takes one scaled example, in place of the default network.
            For a distance, one with no parameters maps the rows, in their own units, to features.
        mesh: A `jax.sharding.Mesh` over whose devices and hosts the work is spread.

    Returns:
        The statistic, its p-value and an effect size.

    Examples:
        No permutation parts these samples as well as they are parted already.

        >>> import discrepancy_core as dc
        >>> dc.two_sample_test(range(30), range(100, 130), "energy", permutations=99).p_value
        0.01

    References:
        Phipson and Smyth (2010), https://arxiv.org/abs/1603.05766

        Lopez-Paz and Oquab (2017), on tests by a trained critic, https://arxiv.org/abs/1610.06545
    """
    p, q = read_grouped_pair(x, y, weights, groups)
    if weights is not None and p.groups is not None:
        raise ValueError(
            "No valid test takes both weights and groups. Average each group into one row first."
        )
    call = dispatch("two_sample_test", method, key, critic)
    count = whole("permutations", permutations)
    if weights is not None:
        p = thinned(p, "x", host_rng(call.key, _X_THINNING))
        q = thinned(q, "y", host_rng(call.key, _Y_THINNING))
    fewest = fewest_groups(call.method) if critic is None else FEWEST_TO_TRAIN
    rows = Grouped.of_two(p, q, groups, fewest)
    # Groups that the caller gave are handed on, as `Tester` promises.
    if rows.found is not None and ignores_groups(call.method, Tester):
        rows = rows.thinned(call.key, paired=False)
    else:
        rows = rows.without_gaps()
    with call.on(mesh, p.values, q.values):
        result = call.algorithm(rows.x, rows.y, permutations=count, key=call.key)
    return rows.noted(result, trains=fewest == FEWEST_TO_TRAIN)
