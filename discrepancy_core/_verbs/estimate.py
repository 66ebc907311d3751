"""How much two samples differ."""

from typing import SupportsIndex

import numpy as np
from jax.sharding import Mesh

from .._backend.checks import checked, whole
from .._backend.keys import Seed
from .._data.dependence import FEWEST_TO_TRAIN
from .._data.reading import Data, DataPair
from .._data.results import Estimate
from .._pieces.algorithms import Estimator
from .._pieces.protocols import Critic
from .baseline import with_baseline
from .dispatch import dispatch
from .grouping import Grouped, LabelPair, ignores_groups, read_grouped_pair
from .jackknife import jackknifed
from .registry import MethodLike
from .resampling import mixed


@checked
def estimate(
    x: Data,
    y: Data,
    method: MethodLike,
    *,
    key: Seed = 0,
    weights: DataPair | None = None,
    groups: LabelPair | None = None,
    critic: Critic | None = None,
    baseline: SupportsIndex = 0,
    mesh: Mesh | None = None,
) -> Estimate:
    """Measure a discrepancy D(P, Q) from samples x ~ P and y ~ Q.

    A method with a critic is cross-fitted. Three critics each learn on a third of the rows, stop
    early on another and are scored on the last, so every row is scored once, by a critic that
    never saw it.

    Args:
        x: An array, list or numeric data frame, a row an example.
        y: The same, with any number of rows.
        method: A name, a plugin's method, an `Objective` or a `Discrepancy`.
        key: A JAX key or an integer.
        weights: A pair, the weights of x's rows and of y's; either may be `None`.
        groups: A pair with an id for each row of x and of y, alike for rows that depend on each
            other. An id found in both samples is a pair. By default a series
            or repeated rows are noticed and grouped; `"independent"` turns that off.
        critic: Any module that takes one scaled example, in place of the default network.
            For a distance, one with no parameters maps the rows, in their own units, to features.
        baseline: How many times to repeat the estimate with the rows shuffled between x and y.
            The mean, `diagnostics["baseline"]`, is what the method gives for no difference.
        mesh: A `jax.sharding.Mesh` over whose devices and hosts the work is spread.

    Returns:
        The value, with a 95% interval, its unit, and whether it is an estimate or a lower bound.

    Examples:
        Moving every point by 3 is a Wasserstein distance of 3.

        >>> import discrepancy_core as dc
        >>> result = dc.estimate([0, 1, 2, 4], [3, 4, 5, 7], "wasserstein")
        >>> round(result.value, 6), result.kind
        (3.0, 'estimate')

    References:
        Chernozhukov et al. (2018), on cross-fitting, https://arxiv.org/abs/1608.00060
    """
    p, q = read_grouped_pair(x, y, weights, groups)
    call = dispatch("estimate", method, key, critic)
    repeats = whole("baseline", baseline.__index__(), 0)
    rows = Grouped.of_two(p, q, groups, FEWEST_TO_TRAIN)
    p, q = rows.x, rows.y

    def under_null(rng: np.random.Generator) -> Estimate:
        return call.algorithm(*mixed(p, q, rng), key=call.key)

    with call.on(mesh, p.values, q.values):
        if p.groups is not None and critic is None and ignores_groups(call.method, Estimator):
            result = jackknifed(call.algorithm, p, q, key=call.key)
        else:
            result = call.algorithm(p, q, key=call.key)
        return rows.noted(with_baseline(result, under_null, repeats, call.key))
