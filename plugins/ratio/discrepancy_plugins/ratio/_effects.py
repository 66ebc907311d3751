"""Logistic regression with random effects: an intercept or a slope for each level of a category.

Effects enter by forward selection on score tests. Each has a normal prior whose variance is
estimated from the rows, so that a rare level borrows from the others.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.special import chdtrc, expit

import discrepancy_core as dc

from ._blocks import independent_rows
from ._logistic import Coefficients, Scores, solve
from ._views import Table, Views

_ROUNDS = 5
_EFFECTS_A_ROUND = 4
_FALSE_EFFECTS = 0.3  # expected in a round; the prior soon shrinks one that is false
_LINEAR_VARIANCE = 4.0  # the prior on the intercept and the common slopes
_MOST_FREE_SLOPES = 32  # with more columns, a common slope must pass the test like any effect
# Categories are crossed in pairs if they are no more than this, and a pair has no more levels.
_MOST_CROSSED = 16
_MOST_CROSSED_LEVELS = 2000
_FEW_LEVELS = 12  # a column with more may be a rounded number, and is also taken as one
_MOST_MULTIPLIED = 5  # with no more numbers than this, their products can have slopes too


class _Effect(NamedTuple):
    """A slope on one covariate for each level of one factor."""

    factor: int
    covariate: int


class _Terms(NamedTuple):
    """Rows as the model reads them.

    Attributes:
        covariates: One, the columns, and the squares and products of those that are numbers.
        factors: Each row's level of: a constant, each category, and pairs of categories.
        sizes: The number of levels of each factor.
    """

    covariates: Float[np.ndarray, "rows covariates"]
    factors: list[Int[np.ndarray, " rows"]]
    sizes: list[int]

    @classmethod
    def of(cls, coded: Table, views: Views) -> Self:
        normal, codes = coded[:, : views.columns], coded[:, views.columns :].astype(int)
        counts = views.level_counts
        factors = [np.zeros(len(coded), int), *codes.T]
        sizes = [1, *counts]
        if len(counts) <= _MOST_CROSSED:
            for a, b in itertools.combinations(range(len(counts)), 2):
                if counts[a] * counts[b] <= _MOST_CROSSED_LEVELS:
                    factors.append(codes[:, a] * counts[b] + codes[:, b])
                    sizes.append(counts[a] * counts[b])
        few = [at for at, levels in views.levels.items() if len(levels) <= _FEW_LEVELS]
        numbers = np.delete(normal, few, axis=1)
        count = numbers.shape[1]
        i, j = np.triu_indices(count) if count <= _MOST_MULTIPLIED else np.diag_indices(count)
        products = numbers[:, i] * numbers[:, j] - (i == j)
        return cls(np.column_stack([np.ones(len(coded)), normal, products]), factors, sizes)

    def design(self, effects: list[_Effect]) -> sparse.csr_array:
        """A column for each level of each effect."""
        starts = np.cumsum([0, *(self.sizes[each.factor] for each in effects)])
        places = np.column_stack([self.factors[each.factor] for each in effects]) + starts[:-1]
        values = self.covariates[:, [each.covariate for each in effects]]
        row_starts = np.arange(len(values) + 1) * len(effects)
        shape = len(values), starts[-1]
        return sparse.csr_array((values.ravel(), places.ravel(), row_starts), shape=shape)


@dataclass(frozen=True)
class Effects:
    """A log ratio that is a polynomial with coefficients of its own for each level."""

    views: Views
    effects: list[_Effect]
    coefficients: Coefficients

    def __call__(self, coded: Table) -> Scores:
        return _Terms.of(coded, self.views).design(self.effects) @ self.coefficients

    @classmethod
    def fit(cls, views: Views, p: dc.Sample, q: dc.Sample) -> Self:
        """From two samples in the view `coded`."""
        terms = _Terms.of(np.concatenate([p.values, q.values]), views)
        classes = np.repeat([1.0, -1.0], [len(p), len(q)])
        # In these weights the loss is a log-likelihood, which the priors can be added to.
        numbers = (dc.Sample(s.values[:, : views.columns], s.weights, s.groups) for s in (p, q))
        rows = 2 / sum(1 / independent_rows(each) for each in numbers)
        mass = rows * np.concatenate([p.mass, q.mass])

        slopes = views.columns if views.columns <= _MOST_FREE_SLOPES else 0
        priors = {_Effect(0, at): _LINEAR_VARIANCE for at in range(1 + slopes)}
        coefficients, scores = np.zeros(0), np.zeros(len(mass))
        for round_ in range(1 + _ROUNDS):
            sizes = [terms.sizes[each.factor] for each in priors]
            design = terms.design(list(priors))
            precision = 1 / np.repeat(list(priors.values()), sizes)
            information = (mass * expit(scores) * expit(-scores)) @ design.power(2)
            start = np.pad(coefficients, (0, sum(sizes) - len(coefficients)))
            coefficients = solve(design, classes, mass, precision, start, information + precision)
            if round_ == _ROUNDS:
                break
            scores = design @ coefficients
            residuals = mass * classes * expit(-classes * scores)
            found = _significant(terms, views, residuals, mass * expit(scores) * expit(-scores))
            new = [each for each in found if each not in priors][:_EFFECTS_A_ROUND]
            if not new:
                break
            # MacKay's update: an effect's variance is its sum of squares a degree of freedom.
            starts = np.cumsum([0, *sizes[:-1]])
            squares = np.add.reduceat(coefficients**2, starts)
            freedom = np.add.reduceat(information / (information + precision), starts)
            for at, effect in enumerate(priors):
                if effect.factor:
                    priors[effect] = squares[at] / freedom[at] + 1e-6
            priors |= {each: found[each] for each in new}
        return cls(views, list(priors), coefficients)


def _significant(
    terms: _Terms, views: Views, residuals: Scores, curvature: Scores
) -> dict[_Effect, float]:
    """The effects that a score test finds, the strongest first, each with a moment variance."""
    found = []
    single = 1 + len(views.levels)
    tests = single * terms.covariates.shape[1] + len(terms.factors) - single
    squared = terms.covariates**2
    for factor, (levels, size) in enumerate(zip(terms.factors, terms.sizes, strict=True)):
        # A pair of categories has only intercepts.
        used = slice(None) if factor < single else slice(1)
        places = levels, np.arange(len(levels) + 1)
        shape = size, len(levels)
        gradient = sparse.csc_array((residuals, *places), shape) @ terms.covariates[:, used]
        information = sparse.csc_array((curvature, *places), shape) @ squared[:, used]
        # A level with next to no information would give a statistic far from chi-squared.
        statistic = np.sum(gradient**2 / (information + 0.1), axis=0)
        freedom = np.sum(information / (information + 0.1), axis=0)
        passes = chdtrc(np.maximum(freedom, 1), statistic) < min(_FALSE_EFFECTS / tests, 0.02)
        for covariate in np.flatnonzero(passes):
            excess = statistic[covariate] - freedom[covariate]
            variance = excess / (information[:, covariate].sum() + 0.1)
            strength = excess - freedom[covariate]
            found.append((strength, _Effect(factor, int(covariate)), 2 * variance))
    return {effect: variance for _, effect, variance in sorted(found, reverse=True)}
