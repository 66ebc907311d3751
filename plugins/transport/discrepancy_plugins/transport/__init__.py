"""Wasserstein distances: exact, sliced and entropic."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from jaxtyping import ScalarLike

import discrepancy_core as dc

from ._base import Cost, Plan, as_batch
from ._exact import Wasserstein
from ._sinkhorn import ConvergenceError, Sinkhorn, Solution
from ._sliced import SlicedWasserstein

__all__ = [
    "ConvergenceError",
    "Plan",
    "Sinkhorn",
    "SinkhornObjective",
    "SlicedWasserstein",
    "Solution",
    "Wasserstein",
    "plan",
    "sinkhorn",
    "sliced_wasserstein",
    "wasserstein",
]

_RECIPE = dc.Recipe(generator_rate=1e-2, betas=(0.9, 0.99), noise=None)


class SinkhornObjective(dc.Objective):
    """An objective with `solve` beside `value`."""

    def solve(self, p: Any, q: Any, **options: Any) -> Solution:
        """Takes what `value` takes. Under `jit` too, the result says whether it converged."""
        assert isinstance(self.discrepancy, Sinkhorn)
        return self.discrepancy.solve(*self.outputs(p, q, **options))


@dc.checked
def wasserstein(*, p: float = 1, cost: Cost | None = None) -> dc.Objective:
    """Exact Wasserstein distance W_p: any size in one column, 10,000 rows a side in more."""
    return dc.Objective(Wasserstein(p, cost), recipe=_RECIPE)


@dc.checked
def sliced_wasserstein(*, p: float = 1, projections: int = 128) -> dc.Objective:
    """Wasserstein distance averaged over random directions; nearly linear in the rows."""
    return dc.Objective(SlicedWasserstein(p, projections), recipe=_RECIPE)


@dc.checked
def sinkhorn(
    *,
    epsilon: ScalarLike | None = None,
    cost: Cost | None = None,
    tolerance: ScalarLike = 1e-4,
    max_iterations: int = 10_000,
) -> SinkhornObjective:
    """Debiased entropic transport, a smooth stand-in for the square of W_2."""
    # A squared cost pulls samples between modes that a small batch fills unevenly.
    recipe = replace(_RECIPE, batch_size=512)
    return SinkhornObjective(Sinkhorn(epsilon, cost, tolerance, max_iterations), recipe=recipe)


def plan(x: Any, y: Any, method: Any = "wasserstein", *, weights: Any = None) -> Plan:
    """The best way to move x onto y, under `wasserstein` or `sinkhorn`.

    A row without weight moves nothing, and has NaN for its potential.
    """
    built = dc.method(method) if isinstance(method, str) else method
    solver = getattr(built, "discrepancy", built)
    if not isinstance(solver, Wasserstein | Sinkhorn):
        raise ValueError(f"Only wasserstein and sinkhorn have a plan, not {method!r:.60}.")
    samples = dc.read_pair(x, y, weights)
    with jax.enable_x64(True):
        found = solver.plan(*(as_batch(each.flat()) for each in samples))
    if weights is None:
        return found
    kept = [
        np.ones(len(s), bool) if w is None else np.ravel(w) > 0
        for s, w in zip(samples, weights, strict=True)
    ]
    matrix, (f, g) = np.zeros([len(each) for each in kept]), (np.full(len(k), np.nan) for k in kept)
    matrix[np.ix_(*kept)], (f[kept[0]], g[kept[1]]) = found
    return Plan(matrix, (f, g))


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {
        "wasserstein": wasserstein,
        "sliced-wasserstein": sliced_wasserstein,
        "sinkhorn": sinkhorn,
    }
