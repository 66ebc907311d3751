"""Conditional information by the chain rule: I(X; Y | Z) = I(Y; X, Z) - I(Y; Z).

Both terms are made easy first. Taking a function of Z from a variable changes no information given
Z, so numbers give way to their residuals, of which Z tells little. And Z gives way to the few
columns and fitted values that were found to matter.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend

from .._ranks import Ranks
from .basis import Columns
from .regression import Regression, check_size, regressions
from .remarks import remarks_on
from .terms import principal_components, products, standardised
from .variable import Variable

Measure = Callable[[dc.Sample, dc.Sample], dc.Estimate]

_ALL_KEPT = 4  # conditions; of more, only those that matter are kept
_MOST_KEPT = 8
_MOST_FITS = 4  # of each variable
# A fit is kept if it explains this share of a feature beyond chance.
_LEAST_EXPLAINED = 0.02
# With fewer rows for each condition, one that was left out may well have mattered unseen.
_ROWS_TO_RULE_OUT = 100
_INTERACTING = {"trend": 3, "spread": 1, "level": 3}  # features of each family
_MOSTLY_LEFT = 0.7  # of a column's variance
_STREAM = 12


def conditional_information(
    x: dc.Sample, y: dc.Sample, given: dc.Sample, joint: Measure, alone: Measure, key: PRNGKeyArray
) -> dc.Estimate:
    """The estimate in nats.

    Args:
        x: A sample, with any weights and groups.
        y: Its partner.
        given: The conditions.
        joint: Measures I(Y; X, Z).
        alone: Measures I(Y; Z). Its upper end need only cover what `joint` could have found.
        key: For the regression.
    """
    check_size(given)
    reduced = _Reduced.of(x, y, given, key)
    if any(each.is_determined for each in reduced.sides):
        # By the rule of three, exceptions may have a chance of 3/N, and each shows at most log N.
        return _nothing_found(3 * math.log(len(x)) / len(x), reduced.note)
    if reduced.misfit >= 1:
        # All that is left of both may be the fits' errors.
        return _nothing_found(math.inf, reduced.note)
    target, source = sorted(reduced.sides, key=_Side.difficulty)

    def sample(*parts: Columns) -> dc.Sample:
        return replace(x, values=np.hstack(parts))

    both = joint(sample(source.values, reduced.conditions), sample(target.values))
    if reduced.conditions.shape[1] == 0:
        known = dc.Estimate(0.0, (0.0, 0.0), "estimate", "nats")
    else:
        known = alone(sample(reduced.conditions), sample(target.values))
    return _difference(both, known, reduced)


@dataclass(frozen=True)
class _Side:
    """A variable with its numbers replaced by their residuals."""

    values: Columns
    labels: int
    unexplained: float

    @classmethod
    def of(cls, variable: Variable, noise: Columns, untied_noise: Columns) -> Self:
        """From the residuals of the variable as it is, and with its ties spread."""
        # Many repeated values may be categories, which a residual would blur for little gain.
        may_be_labels = variable.ranks.may_be_categories & (noise.var(axis=0) > _MOSTLY_LEFT)
        is_label = ~variable.is_number | may_be_labels
        values = np.where(is_label, variable.values, untied_noise)
        # A column that the conditions fix would only be a stand-in for them.
        return cls(values[:, noise.any(axis=0)], int(is_label.sum()), float(noise.var()))

    @property
    def is_determined(self) -> bool:
        return self.unexplained == 0

    def difficulty(self) -> tuple[int, int, float]:
        """The easier side is the target, of which the conditions alone must be measured."""
        return self.values.shape[1], self.labels, -self.unexplained


@dataclass(frozen=True)
class _Reduced:
    """The same question in few columns.

    Attributes:
        sides: x and y.
        conditions: The conditions that matter, and each variable's fitted values.
        misfit: The largest of the regressions'.
        is_doubtful: Whether conditions were left out on the evidence of few rows.
        note: What the regressions had to say.
    """

    sides: list[_Side]
    conditions: Columns
    misfit: float
    is_doubtful: bool
    note: str

    @classmethod
    def of(cls, x: dc.Sample, y: dc.Sample, given: dc.Sample, key: PRNGKeyArray) -> Self:
        rng = extend.host_rng(key, _STREAM)
        variables = [Variable.of(each.values) for each in (x, y)]
        spread = [_with_ties_spread(each, rng) for each in variables]
        values, noises = ([np.empty_like(each.values) for each in variables] for _ in range(2))
        shapes = [_shapes(each) for each in variables]
        fits = [np.empty_like(each) for each in shapes]
        covariances = np.empty((len(x), 1))
        used: Counter[int] = Counter()
        remarks: dict[str, None] = {}
        misfit = 0.0
        for found in regressions(variables[0], variables[1], given, key):
            for n, own in enumerate(found.variables):
                noises[n][found.rows] = own.noise(found.basis)
                values[n][found.rows] = spread[n].take(found.rows).noise(found.basis)
                fits[n][found.rows] = _clear_fits(found, shapes[n][found.rows])
            interactions = _interactions(found)
            found.search.explain(interactions, 1)
            covariances[found.rows] = _clear_fits(found, interactions[:, :1])
            # Those that act as a line are in the basis from the start, and so never counted used.
            by_lines = [each for (each,) in found.search.conditions.singles(interactions)]
            used.update([*dict.fromkeys(by_lines + found.search.used)])
            remarks |= dict.fromkeys(remarks_on(found))
            misfit = max(misfit, found.misfit)

        z = Ranks.of(given.values)
        commonest = [column for column, _ in used.most_common(_MOST_KEPT)]
        kept = z.values if z.columns <= _ALL_KEPT else z.values[:, commonest]
        # One number is its own best summary, but a category's codes are in no useful order.
        needs_fits = z.columns > 1 or z.may_be_categories[0]
        conditions = np.hstack([kept, *(map(_few, [*fits, covariances]) if needs_fits else ())])
        sides = list(map(_Side.of, variables, noises, values))
        is_doubtful = kept.shape[1] < z.columns and len(z) < _ROWS_TO_RULE_OUT * z.columns
        varying = conditions[:, np.ptp(conditions, axis=0) > 0]
        return cls(sides, varying, misfit, is_doubtful, " ".join(remarks))


def _with_ties_spread(variable: Variable, rng: np.random.Generator) -> Variable:
    """Rounded numbers, each moved at random toward the next value, which changes no information.

    Their residuals would otherwise lie on a comb whose place the conditions set.
    """
    spread = {name: getattr(variable, name).copy() for name in ("values", "compressed", "scores")}
    for column in np.flatnonzero(variable.is_number & variable.ranks.may_be_categories):
        codes = variable.ranks.codes[:, column]
        shares = rng.random(len(codes)) * (np.bincount(codes)[codes] > 1)
        for each in spread.values():
            distinct = np.bincount(codes, each[:, column]) / np.bincount(codes)
            gaps = np.diff(distinct)
            each[:, column] += shares * np.minimum(np.append(gaps, np.inf), np.median(gaps))[codes]
    return replace(variable, **spread)


def _shapes(variable: Variable) -> Columns:
    """The functions of a variable whose fitted values stand for the conditions."""
    leading = variable.leading
    return standardised(np.hstack([leading, np.abs(leading), variable.indicators]))


def _interactions(found: Regression) -> Columns:
    """Products of residuals, which show the conditions that set only how x and y covary."""

    def first_few(families: dict[str, Columns]) -> Columns:
        parts = [families[name][:, :count] for name, count in _INTERACTING.items()]
        return found.residuals(np.hstack(parts))

    return standardised(products(*map(first_few, found.features)))


def _clear_fits(found: Regression, shapes: Columns) -> Columns:
    """The fitted values; or only the mean, of a shape whose fit is mostly noise."""
    fits = found.basis.fitted(shapes)
    by_chance = found.basis.dimension / found.basis.rows
    is_clear = fits.var(axis=0) > (2 * by_chance + _LEAST_EXPLAINED) * shapes.var(axis=0)
    return np.where(is_clear, fits, shapes.mean(axis=0)).round(7)


def _few(fits: Columns) -> Columns:
    fits = fits[:, np.ptp(fits, axis=0) > 0]
    return fits if fits.shape[1] <= _MOST_FITS else principal_components(fits, _MOST_FITS)


def _difference(both: dc.Estimate, known: dc.Estimate, reduced: _Reduced) -> dc.Estimate:
    """The two terms' margins add in squares, as those of independent errors do.

    Their errors go together, which only makes that wider than it need be.
    """
    difference = both.value - known.value
    below = math.hypot(both.value - both.interval[0], known.interval[1] - known.value)
    above = math.hypot(both.interval[1] - both.value, known.value - known.interval[0])
    below -= math.log1p(-(reduced.misfit**2)) / 2
    value = max(difference, 0.0)
    interval = max(difference - below, 0.0), math.inf if reduced.is_doubtful else value + above
    diagnostics = {
        "saturated": both.saturated,
        "source": both.diagnostics["source"],
        "conditions": reduced.conditions.shape[1],
    }
    return dc.Estimate(value, interval, "estimate", "nats", _noted(diagnostics, reduced.note))


def _nothing_found(most: float, note: str) -> dc.Estimate:
    return dc.Estimate(0.0, (0.0, most), "estimate", "nats", _noted({"saturated": False}, note))


def _noted(diagnostics: dict[str, object], note: str) -> dict[str, object]:
    return diagnostics | {"note": note} if note else diagnostics
