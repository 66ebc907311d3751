"""How much one variable tells about another."""

from typing import Literal, SupportsIndex

from jax.sharding import Mesh

from .._backend.checks import checked, whole
from .._backend.keys import Seed
from .._data.reading import Data
from .._data.results import Estimate
from .._data.sample import Sample
from .._pieces.algorithms import InformationEstimator
from .._pieces.pairs import PairCritic
from .baseline import with_baseline
from .conditions import Conditioned, no_information
from .dispatch import dispatch
from .grouping import Grouped, Labels, ignores_groups, read_grouped_pairs
from .registry import MethodLike
from .shuffles import unpaired


@checked
def mutual_information(
    x: Data,
    y: Data,
    method: MethodLike,
    *,
    given: Data | None = None,
    key: Seed = 0,
    weights: Data | None = None,
    groups: Labels | None = None,
    critic: PairCritic | None = None,
    baseline: SupportsIndex = 0,
    unit: Literal["nats", "bits"] = "nats",
    mesh: Mesh | None = None,
) -> Estimate:
    """Measure how much x tells about y: I(X; Y) = KL(P_XY ‖ P_X ⊗ P_Y).

    A method with a critic is cross-fitted over five folds, or three from 8,000 rows. Every row is
    scored once, by a critic that it neither trained nor stopped.

    Args:
        x: An array, list or numeric data frame, a row an example.
        y: The same, paired with x row by row. Its width may differ.
        method: A name, a plugin's method, an `Information`, or an `Objective` that bounds KL.
        given: Conditions Z for each row. The result is then I(X; Y | Z): what x tells about y
            that Z does not. A method that cannot condition refuses them.
        key: A JAX key or an integer.
        weights: A weight for each row. The information is that of the weighted distribution.
        groups: A label for each row, alike for rows that depend on each other. By default a series
            or repeated rows are noticed and grouped; `"independent"` turns that off.
        critic: A `Separable`, a module of `(x, y)`, or a module of the two joined in one vector.
        baseline: How many times to repeat the estimate with y's rows shuffled. The mean,
            `diagnostics["baseline"]`, is what the method gives for no dependence.
        unit: `"nats"` or `"bits"`.
        mesh: A `jax.sharding.Mesh` over whose devices and hosts the work is spread.

    Returns:
        The information, with a 95% interval. If it is `saturated`, the truth may be far higher.

    Examples:
        A signal in noise of the same variance carries half a bit.

        >>> import numpy as np
        >>> import discrepancy_core as dc
        >>> signal, noise = np.random.default_rng(0).normal(size=(2, 5000))
        >>> round(dc.mutual_information(signal, signal + noise, "ksg", unit="bits").value, 1)
        0.5

    References:
        Poole et al. (2019), https://arxiv.org/abs/1905.06922
    """
    p, q, conditions = read_grouped_pairs(x, y, given, weights, groups)
    method = Conditioned.of(method, "mutual_information", conditions)
    call = dispatch("mutual_information", method, key, critic)
    repeats = whole("baseline", baseline.__index__(), 0)
    rows = Grouped.of_pairs(p, q, groups, call.method, call.key)
    if ignores_groups(call.method, InformationEstimator):
        rows = rows.thinned(call.key, paired=True)
    p, q = rows.x, rows.y

    def measure(p: Sample, q: Sample) -> Estimate:
        if p.is_constant or q.is_constant:
            return no_information()
        return call.algorithm(p, q, key=call.key)

    with call.on(mesh, p.values, q.values):
        result = measure(p, q)
        result = with_baseline(result, lambda rng: measure(*unpaired(p, q, rng)), repeats, call.key)
    result = rows.noted(result)
    return result.in_bits() if unit == "bits" else result
