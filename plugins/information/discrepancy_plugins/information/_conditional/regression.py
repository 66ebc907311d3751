"""Both variables, regressed on the conditions: first where they lie, and then their shapes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend

from .._pair import Rows
from .._ranks import Ranks
from .basis import Basis, Columns, Labels
from .conditions import Conditions
from .misfit import misfit
from .regions import regions
from .search import Search
from .terms import standardised
from .variable import DETERMINED_SHARE, Variable

FEWEST_ROWS = 20
MOST_CONDITIONS = 4096
_MOST_SEARCHED_FEATURES = 8  # of each family
_MOST_READ_COLUMNS = 16  # in which a series is sought
_STREAM = 10


@dataclass(frozen=True)
class Regression:
    """The regression in one region of the conditions.

    Attributes:
        rows: The numbers of the region's rows.
        groups: Their groups, if any.
        variables: x and y on them.
        features: For each of the two, its families of features.
        search: What was found.
        misfit: The largest correlation that the fit's own errors may leave between two residuals.
    """

    rows: Rows
    groups: Labels | None
    variables: tuple[Variable, Variable]
    features: tuple[dict[str, Columns], dict[str, Columns]]
    search: Search
    misfit: float

    @classmethod
    def of(cls, x: Variable, y: Variable, given: Ranks, groups: Labels | None, rows: Rows) -> Self:
        x, y = x.take(rows), y.take(rows)
        if groups is not None:
            groups = np.unique(groups[rows], return_inverse=True)[1]
        search = Search(Conditions(Ranks.of_all(given.values[rows])), groups)
        fit = search.fit

        leading = np.hstack([x.leading, y.leading])
        search.explain(np.hstack([leading, x.locations, y.locations]), leading.shape[1])
        # By the Cauchy-Schwarz inequality.
        shared_error = math.sqrt(misfit(fit, x) * misfit(fit, y))

        features = x.features(fit.basis), y.features(fit.basis)
        searched = [_searched(fit.basis, each) for each in features]
        shapes = _leading_shapes(fit.basis, *searched)
        others = [family for each in searched for family in each.values()]
        fitted = fit.basis.fitted(leading)
        search.explain(np.hstack([shapes, *others]), shapes.shape[1], hints=list(fitted.T))
        return cls(rows, groups, (x, y), features, search, shared_error)

    @property
    def basis(self) -> Basis:
        return self.search.fit.basis

    def residuals(self, features: Columns) -> Columns:
        """What is left of standardised features; exactly zero where that is only rounding."""
        left = self.basis.residuals(features)
        return left * ((left**2).mean(axis=0) > DETERMINED_SHARE)


def regressions(
    x: Variable, y: Variable, given: dc.Sample, key: PRNGKeyArray
) -> Iterator[Regression]:
    """The regressions of regions that hold every row once, each made when it is needed."""
    conditions = Ranks.of(given.values)
    rng = extend.host_rng(key, _STREAM)
    for rows in regions(conditions, np.hstack([x.leading, y.leading])):
        # The order of the rows picks the network's first weights.
        yield Regression.of(x, y, conditions, given.groups, rng.permutation(rows))


def leading_residuals(
    x: dc.Sample, y: dc.Sample, given: dc.Sample, key: PRNGKeyArray
) -> tuple[Columns, Columns]:
    """What the conditions leave of the first few trends of each variable, in the rows' order."""
    check_size(given)
    variables = [Variable.of(each.values, _MOST_READ_COLUMNS) for each in (x, y)]
    of_x, of_y = (np.empty_like(each.scores) for each in variables)
    for found in regressions(variables[0], variables[1], given, key):
        for own, features in zip((of_x, of_y), found.features, strict=True):
            own[found.rows] = found.residuals(features["trend"])
    return of_x, of_y


def check_size(given: dc.Sample) -> None:
    """Refuse what no regression could do, before any work."""
    rows, columns = given.values.shape
    if rows < FEWEST_ROWS:
        raise ValueError(f"given= needs at least {FEWEST_ROWS} rows, and there are {rows}.")
    if columns > MOST_CONDITIONS:
        raise ValueError(
            f"given has {columns:,} columns, and the limit is {MOST_CONDITIONS:,}. Choose some, or "
            "give their leading principal components."
        )


def _searched(basis: Basis, families: dict[str, Columns]) -> dict[str, Columns]:
    """Each family; or if it is large, the directions in which its residuals vary most.

    An error that many features share is slight in each, but adds up in the test, and so in these.
    """

    def few(features: Columns) -> Columns:
        if features.shape[1] <= _MOST_SEARCHED_FEATURES or not features.any():
            return features[:, :_MOST_SEARCHED_FEATURES]
        _, axes = np.linalg.eigh(np.cov(basis.residuals(features), rowvar=False))
        return standardised(features @ axes[:, ::-1][:, :_MOST_SEARCHED_FEATURES])

    return {name: few(each) for name, each in families.items()}


def _leading_shapes(basis: Basis, x: dict[str, Columns], y: dict[str, Columns]) -> Columns:
    """The sum and the difference of the first trends, and each variable's first spread.

    What both fits miss shows best in the sum or in the difference. Searching both alike favours
    neither sign of their covariance.
    """
    u, v = (standardised(basis.residuals(each["trend"][:, :1])) for each in (x, y))
    return standardised(np.hstack([u + v, u - v, x["spread"][:, :1], y["spread"][:, :1]]))
