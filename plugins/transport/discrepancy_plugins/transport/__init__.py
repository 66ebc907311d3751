"""Wasserstein distances: exact, sliced and entropic."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import jax
import numpy as np
from jaxtyping import Bool, ScalarLike

import discrepancy_core as dc
from discrepancy_core import extend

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

# With no critic there is no game to destabilise, so the generator takes momentum and larger
# steps. Transport has a gradient between disjoint supports, and needs no instance noise.
_RECIPE = dc.Recipe(generator_rate=1e-2, betas=(0.9, 0.99), noise=None)
# A squared cost pulls samples between modes that a small batch fills unevenly.
_SINKHORN_RECIPE = replace(_RECIPE, batch_size=512)


class SinkhornObjective(dc.Objective):
    """The objective that `sinkhorn` builds, which has `solve` beside `value`.

    Args:
        discrepancy: The Sinkhorn divergence with its settings.
        constraints: Those on a critic, if the divergence is to read a critic's features.
        recipe: The defaults for `fit`.
    """

    def __init__(
        self,
        discrepancy: Sinkhorn,
        constraints: Sequence[dc.Constraint] = (),
        *,
        recipe: dc.Recipe | None = None,
    ) -> None:
        super().__init__(discrepancy, constraints, recipe=recipe)

    def solve(
        self,
        p: extend.Rows,
        q: extend.Rows,
        *,
        critic: dc.Critic | None = None,
        state: dc.ObjectiveState | None = None,
        key: dc.Seed = 0,
    ) -> Solution:
        """The divergence and how its iterations ended. It works under `jit` too.

        Args:
            p: extend.Rows of P, or a `Batch` to give them weights.
            q: extend.Rows of Q, likewise.
            critic: A network whose features are compared in place of the rows.
            state: That of the critic's constraints, from `init`.
            key: A JAX key or an integer, for a critic that takes one.

        Returns:
            The value, and whether it converged. Unlike `value`, it never raises if it did not.
        """
        assert isinstance(self.discrepancy, Sinkhorn)
        return self.discrepancy.solve(*self.outputs(p, q, critic=critic, state=state, key=key))


@dc.checked
def wasserstein(*, p: float = 1, cost: Cost | None = None) -> dc.Objective:
    """Exact Wasserstein distance W_p: any size in one column, 10,000 rows a side in more.

    W_p = (min E[c(X, Y)^p])^(1/p), over all couplings of X ~ P and Y ~ Q. In one column it comes
    from sorting, and otherwise from the network simplex. Between samples it is biased upward, the
    more so the more columns they have.

    Args:
        p: The order, at least 1.
        cost: The function c of two rows, written with `jax.numpy`; by default their Euclidean
            distance.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`. `plan` gives its coupling.

    References:
        Peyré and Cuturi (2019), https://arxiv.org/abs/1803.00567
    """
    return dc.Objective(Wasserstein(p, cost), recipe=_RECIPE)


@dc.checked
def sliced_wasserstein(*, p: float = 1, projections: int = 128) -> dc.Objective:
    """Wasserstein distance averaged over random directions; nearly linear in the rows.

    The value is (E[W_p^p(θ·X, θ·Y)])^(1/p), with θ uniform on the unit sphere. It is at most W_p,
    and equal to it in one column.

    Args:
        p: The order, at least 1.
        projections: The number of random directions in the mean.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`.

    References:
        Bonneel et al. (2015), https://doi.org/10.1007/s10851-014-0506-3
    """
    return dc.Objective(SlicedWasserstein(p, projections), recipe=_RECIPE)


@dc.checked
def sinkhorn(
    *,
    epsilon: ScalarLike | None = None,
    cost: Cost | None = None,
    tolerance: ScalarLike = 1e-4,
    max_iterations: int = 10_000,
) -> SinkhornObjective:
    """Debiased entropic transport, a smooth stand-in for the square of W_2.

    The Sinkhorn divergence is OT(P, Q) - OT(P, P)/2 - OT(Q, Q)/2, where OT is the least value of
    E_π[c(X, Y)] + ε·KL(π, P×Q) over couplings π.

    Args:
        epsilon: The strength ε of the regularisation, in units of the cost. By default it is 5% of
            the mean cost within the two samples. A smaller one needs more iterations.
        cost: The function c of two rows, written with `jax.numpy`; by default their squared
            Euclidean distance.
        tolerance: The most mass by which a plan may miss its marginals.
        max_iterations: The most iterations for each of the three problems.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`. `plan` gives its coupling.

    References:
        Feydy et al. (2019), https://arxiv.org/abs/1810.08278
    """
    divergence = Sinkhorn(epsilon, cost, tolerance, max_iterations)
    return SinkhornObjective(divergence, recipe=_SINKHORN_RECIPE)


def plan(
    x: dc.Data,
    y: dc.Data,
    method: str | dc.Objective | Wasserstein | Sinkhorn = "wasserstein",
    *,
    weights: extend.DataPair | None = None,
) -> Plan:
    """The optimal transport plan: the coupling that moves x onto y at the least cost.

    Args:
        x: An array, list or numeric data frame, a row an example.
        y: The same, with any number of rows.
        method: `"wasserstein"` or `"sinkhorn"`, or what the function of that name builds.
        weights: A pair, the weights of x's rows and of y's; either may be `None`.

    Returns:
        The plan and its dual potentials. A row without weight moves nothing, and has NaN for its
            potential.

    Raises:
        ConvergenceError: If Sinkhorn's iterations do not reach their tolerance.

    References:
        Peyré and Cuturi (2019), https://arxiv.org/abs/1803.00567
    """
    built = dc.method(method) if isinstance(method, str) else method
    solver = getattr(built, "discrepancy", built)
    if not isinstance(solver, Wasserstein | Sinkhorn):
        raise ValueError(f"Only wasserstein and sinkhorn have a plan, not {method!r:.60}.")
    samples = extend.read_pair(x, y, weights)
    with jax.enable_x64(True):
        solved = solver.plan(*(as_batch(sample.flat()) for sample in samples))
    if weights is None:
        return solved
    x_kept, y_kept = (
        np.ones(len(sample), bool) if given is None else np.ravel(given) > 0
        for sample, given in zip(samples, weights, strict=True)
    )
    return _with_all_rows(solved, x_kept, y_kept)


def _with_all_rows(
    solved: Plan, x_kept: Bool[np.ndarray, " n"], y_kept: Bool[np.ndarray, " m"]
) -> Plan:
    """The plan with the rows of no weight put back, which reading the samples had dropped."""
    matrix = np.zeros((len(x_kept), len(y_kept)))
    matrix[np.ix_(x_kept, y_kept)] = solved.matrix
    f = np.full(len(x_kept), np.nan)
    g = np.full(len(y_kept), np.nan)
    f[x_kept], g[y_kept] = solved.potentials
    return Plan(matrix, (f, g))


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {
        "wasserstein": wasserstein,
        "sliced-wasserstein": sliced_wasserstein,
        "sinkhorn": sinkhorn,
    }
