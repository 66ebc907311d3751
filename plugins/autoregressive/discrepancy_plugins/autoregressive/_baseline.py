"""Where a column's training starts: its own shares, and a linear regression of its score.

For smooth columns that is a Gaussian copula, so a table too small for more still gets that.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import ndtr, softmax

from ._conditionals import (
    COMPONENTS,
    FIRST_TIE,
    FIRST_TOKEN,
    LOCAL,
    SCALE_OF_COMPONENT,
    TRENDING,
    Observed,
)
from ._network import IMPOSSIBLE, Baseline
from ._quantiles import Values, normal_scores

_MOST_ROWS = 10_000
_FEWEST_ROWS = 10
_EM_ROUNDS = 10
# The regression takes few rounds, which also restrains it where a column can be predicted fully.
# It ends sooner if this share of its variance lies within intervals.
_REGRESSION_ROUNDS, _NEGLIGIBLE = 3, 0.05
# The quantiles that stand for a truncated normal distribution.
_NODES = (np.arange(24)[:, None] + 0.5) / 24
_PENALTIES = np.logspace(-3, 4, 15)
_BY_CHANCE = 4.0  # a gain in twice the log likelihood, as of two standard errors
_LEAST_SPREAD = 1e-3
# A scale's components start at its quantiles, drawn in by this much so that they overlap.
_DRAWN_IN = 0.5
# Where the local components start, and their width. They get this part of their scale's share,
# less as the regression explains more.
_LOCAL_MEANS = np.linspace(-2.7, 2.7, LOCAL)
_LOCAL_SPREAD = 0.2
_LOCAL_SHARE = 0.15


def fit_baseline(
    features: Float[np.ndarray, "features rows"],
    chosen: Int[np.ndarray, " inputs"],
    observed: Observed,
    counted: Bool[np.ndarray, " rows"],
    possible: Bool[np.ndarray, " outcomes"],
) -> Baseline:
    """The baseline of a column with its `chosen` features, from the rows that are `counted`."""
    rows = np.flatnonzero(counted)[:_MOST_ROWS]
    inputs = features[chosen, : rows.max(initial=0) + 1].take(rows, axis=1)
    observed = Observed(*(each[..., rows] for each in observed))
    shares, responsibilities = _outcome_shares(observed, possible)
    centre = inputs.sum(axis=1, keepdims=True) / max(len(rows), 1)
    start, width = observed.starts[0], observed.widths[0]
    # Rows that an offset explains still show where the column lies. Those of a spike do not.
    smooth = responsibilities[:FIRST_TOKEN].sum(axis=0) * (width > 0)
    slopes, intercept, spread = _interval_regression(inputs - centre, start, width, smooth)

    sizes = (TRENDING, LOCAL, *np.bincount(SCALE_OF_COMPONENT)[1:])
    means = _DRAWN_IN * normal_scores(np.concatenate([(np.arange(n) + 0.5) / n for n in sizes]))
    spreads = np.full(COMPONENTS, np.sqrt(1 - means[:TRENDING].var()))
    trending, local = slice(TRENDING), slice(TRENDING, TRENDING + LOCAL)
    means[trending] = intercept + spread * means[trending]
    spreads[trending] *= spread
    means[local] = _LOCAL_MEANS
    spreads[local] = _LOCAL_SPREAD
    own_share = shares[: TRENDING + LOCAL].sum()
    local_share = _LOCAL_SHARE * spread**4
    shares[trending] = own_share * (1 - local_share) / TRENDING
    shares[local] = own_share * local_share * softmax(-(_LOCAL_MEANS**2) / 2)
    baseline = Baseline(
        centre,
        slopes,
        means[:, None],
        spreads[:, None],
        np.where(possible, np.log(shares), IMPOSSIBLE)[:, None],
    )
    return Baseline(*(np.asarray(each, np.float32) for each in baseline))


def _outcome_shares(
    observed: Observed, possible: Bool[np.ndarray, " outcomes"]
) -> tuple[Float[np.ndarray, " outcomes"], Float[np.ndarray, "outcomes rows"]]:
    """Mixture weights by expectation-maximisation, with every component a standard normal."""
    starts = observed.starts.astype(float)
    masses = np.maximum(ndtr(starts + observed.widths) - ndtr(starts), 1e-9 * observed.widths)
    likelihoods = np.empty((len(possible), len(observed.tokens)))
    likelihoods[:COMPONENTS] = masses[SCALE_OF_COMPONENT]
    likelihoods[FIRST_TIE:FIRST_TOKEN] = observed.tied
    likelihoods[FIRST_TOKEN:] = observed.tokens == np.arange(len(possible) - FIRST_TOKEN)[:, None]
    # Spikes start low: where the smooth scale does as well, it is the simpler account.
    shares = possible * np.where(np.arange(len(possible)) < FIRST_TOKEN, 1, 0.01)
    totals = np.ones(likelihoods.shape[1])
    for _ in range(_EM_ROUNDS):
        totals = shares @ likelihoods + 1e-300
        shares = shares * (likelihoods @ (1 / totals)) + 0.01 * possible
        shares /= shares.sum()
    return np.maximum(shares, 1e-30), shares[:, None] * likelihoods / totals


class _Line(NamedTuple):
    """A linear regression, with the standard deviation about it."""

    slopes: Float[np.ndarray, " inputs"]
    intercept: float
    spread: float


def _interval_regression(
    inputs: Float[np.ndarray, "inputs rows"], starts: Values, widths: Values, weights: Values
) -> _Line:
    """For scores known only to lie in intervals, as in an ordered probit model; by EM.

    The intervals' middles alone vary too little, which would make middling values too common.
    """
    line = _Line(np.zeros(len(inputs)), 0.0, 1.0)
    if weights.sum() < _FEWEST_ROWS:
        return line
    ends = np.array([starts, starts + widths], float)
    for _ in range(_REGRESSION_ROUNDS):
        predicted = line.slopes @ inputs + line.intercept
        low, high = ndtr((ends - predicted) / line.spread)
        scores = predicted + line.spread * normal_scores(low + (high - low) * _NODES)
        scores = scores.clip(*ends)
        within = np.average(scores.var(axis=0), weights=weights)
        line = _ridge(inputs, scores.mean(axis=0), weights, within)
        if within < _NEGLIGIBLE * line.spread**2:
            break
    return line


def _ridge(
    inputs: Float[np.ndarray, "inputs rows"], targets: Values, weights: Values, within: float
) -> _Line:
    """Weighted ridge regression by generalised cross-validation. `within` adds to the variance."""
    rows = weights.sum()
    input_means = inputs @ weights / rows
    target_mean = targets @ weights / rows
    design = (inputs - input_means[:, None]) * np.sqrt(weights)
    response = (targets - target_mean) * np.sqrt(weights)
    eigenvalues, axes = np.linalg.eigh(design @ design.T)
    along = axes.T @ (design @ response)
    inverses = 1 / (eigenvalues.clip(min=0) + _PENALTIES[:, None])
    explained = (along**2 * inverses * (2 - eigenvalues * inverses)).sum(axis=1)
    freedom = np.maximum(1 - (1 + (eigenvalues * inverses).sum(axis=1)) / rows, 1e-3)
    errors = np.maximum(response @ response - explained, 0) / rows / freedom**2
    errors = np.where(freedom > 0.5, errors, np.inf)
    # The largest penalty that does as well as the best but for chance, so that noise is not fitted.
    best = np.flatnonzero(errors <= errors.min() * (1 + _BY_CHANCE / rows))[-1]
    slopes = axes @ (along * inverses[best])
    spread = np.sqrt(errors[best] + within).clip(_LEAST_SPREAD, 1)
    return _Line(slopes, float(target_mean - slopes @ input_means), float(spread))
