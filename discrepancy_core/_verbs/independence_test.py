"""Whether two variables depend on each other."""

from typing import SupportsIndex

from jax.sharding import Mesh

from .._backend.checks import checked, whole
from .._backend.keys import Seed
from .._data.dependence import FEWEST_TO_TRAIN
from .._data.reading import Data
from .._data.results import TestResult
from .._pieces.algorithms import IndependenceTester
from .._pieces.pairs import PairCritic
from .conditions import Conditioned, no_dependence
from .dispatch import dispatch
from .grouping import Grouped, Labels, fewest_groups, ignores_groups, read_grouped_pairs
from .registry import MethodLike
from .shuffles import unweighted


@checked
def independence_test(
    x: Data,
    y: Data,
    method: MethodLike,
    *,
    given: Data | None = None,
    permutations: SupportsIndex = 999,
    key: Seed = 0,
    weights: Data | None = None,
    groups: Labels | None = None,
    critic: PairCritic | None = None,
    mesh: Mesh | None = None,
) -> TestResult:
    """Test whether paired x and y are independent, by shuffling y against x.

    The p-value is (1 + shuffled statistics at least as large) / (1 + permutations), so the level
    is exact for any method. One with a critic trains it on half of the rows and shuffles the rest.

    Args:
        x: An array, list or numeric data frame, a row an example.
        y: The same, paired with x row by row. Its width may differ.
        method: Any method of `mutual_information`, or an `IndependenceTester`.
        given: Conditions Z for each row. The test is then of independence given Z, whose level
            rests on the method's assumptions. A method that cannot condition refuses them.
        permutations: The smallest p-value is 1 / (1 + permutations).
        key: A JAX key or an integer.
        weights: A weight for each row. Each row is kept with a probability in proportion to it,
            which gives a plain sample of the weighted distribution.
        groups: A label for each row, alike for rows that depend on each other. By default a series
            or repeated rows are noticed and grouped; `"independent"` turns that off.
            Whole groups of y change places, with others of about their size.
        critic: A `Separable`, a module of `(x, y)`, or a module of the two joined in one vector.
        mesh: A `jax.sharding.Mesh` over whose devices and hosts the work is spread.

    Returns:
        The information in nats as the statistic, its p-value, and as the effect size the
        correlation of two normal variables that share as much. A method with a test of its own,
        such as `hsic`, may have another statistic.

    Examples:
        A parabola has no correlation, but no shuffle comes near its dependence.

        >>> import numpy as np
        >>> import discrepancy_core as dc
        >>> x = np.linspace(-1, 1, 200)
        >>> dc.independence_test(x, x**2, "ksg", permutations=99).p_value
        0.01

    References:
        Phipson and Smyth (2010), https://arxiv.org/abs/1603.05766
    """
    p, q, conditions = read_grouped_pairs(x, y, given, weights, groups)
    method = Conditioned.of(method, "independence_test", conditions)
    call = dispatch("independence_test", method, key, critic)
    count = whole("permutations", permutations)
    if groups is None:
        # Thinned rows keep their order, so a series is still seen, and none of it is lost.
        p, q = unweighted(p, q, call.key)
    rows = Grouped.of_pairs(p, q, groups, call.method, call.key)
    if ignores_groups(call.method, IndependenceTester):
        rows = rows.thinned(call.key, paired=True)
    elif rows.found is not None and rows.found.jump_together:
        rows = rows.spaced()
    else:
        rows = rows.without_gaps()
    p, q = unweighted(rows.x, rows.y, call.key)
    if p.is_constant or q.is_constant:
        return no_dependence()
    with call.on(mesh, p.values, q.values):
        result = call.algorithm(p, q, permutations=count, key=call.key)
    return rows.noted(result, trains=fewest_groups(call.method) == FEWEST_TO_TRAIN)
