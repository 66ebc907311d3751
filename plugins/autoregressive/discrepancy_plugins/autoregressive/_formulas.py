"""Sums and products of columns that come close to another column, and how they are found."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from jaxtyping import Bool, Float

from ._margins import Margin
from ._quantiles import Values

Table = Float[np.ndarray, "columns rows"]
Operation = Literal["sum", "product"]

_MOST_CANDIDATES = 48
_FEWEST_ROWS = 20
# A term must lower the log of the residual variance by this much, times one over the rows.
_LEAST_GAIN = 12.0
# Below this share of the variance, what is left is rounding.
_NOTHING_LEFT = 1e-13


@dataclass(frozen=True)
class Formula:
    """`constant + Σ weight · column`, or `constant · Π column ^ weight`."""

    operation: Operation
    columns: tuple[int, ...]
    weights: tuple[float, ...]
    constant: float = 0.0

    def __call__(self, table: Table, rows: slice | np.ndarray = slice(None)) -> Values:
        """Its value in some rows; NaN where a cell is empty or the result is not finite."""
        result = np.full(len(table[0, rows]), self.constant)
        with np.errstate(all="ignore"):
            for column, weight in zip(self.columns, self.weights, strict=True):
                cells = table[column, rows]
                result = result + weight * cells if self.is_sum else result * cells**weight
        return np.where(np.isfinite(result), result, np.nan)

    @property
    def is_sum(self) -> bool:
        return self.operation == "sum"

    def describe(self, names: Sequence[str]) -> str:
        """As a person would write it."""
        terms = sorted(zip(self.columns, self.weights, strict=True), key=lambda t: (t[1] < 0, t[0]))
        if not self.is_sum:
            powers = [names[column] + f"^{weight:g}" * (weight != 1) for column, weight in terms]
            return " * ".join([f"{self.constant:g}"] * (self.constant != 1) + powers)
        parts = [f"{weight:g} * {names[column]}" for column, weight in terms]
        parts = [re.sub(r"^(-?)1 \* ", r"\1", each) for each in parts]
        return " + ".join(parts + [f"{self.constant:g}"] * (self.constant != 0)).replace(
            "+ -", "- "
        )

    def has_one_solution(self, column: int, result: float, margin: Margin) -> bool:
        """Whether a result fixes one of its columns. A product of zero or a square does not."""
        is_linear = abs(self.weights[self.columns.index(column)]) == 1
        return self.is_sum or (result != 0 and (is_linear or margin.ends[0] >= 0))

    def solved_for(self, column: int, result: int) -> "Formula":
        """The formula for one of its columns, from the column `result` and then the others."""
        terms = dict(zip(self.columns, self.weights, strict=True))
        own = terms.pop(column)
        weights = (1 / own, *(-weight / own for weight in terms.values()))
        constant = -self.constant / own if self.is_sum else self.constant ** (-1 / own)
        return Formula(self.operation, (result, *terms), weights, constant)


def is_exact(formula: Formula, table: Table, target: int, margin: Margin) -> bool:
    """Whether it gives the target, up to rounding, in every row that has all the cells."""
    errors = np.abs(formula(table) - table[target])
    enough = np.count_nonzero(~np.isnan(errors)) >= _FEWEST_ROWS
    return bool(enough and not (errors > 1.001 * margin.half_step(table[target])).any())


def regress(
    table: Table, target: int, candidates: Sequence[int], operation: Operation, margin: Margin
) -> tuple[Formula, float] | None:
    """The formula that stepwise least squares finds, with the share of variance that it leaves.

    A product is a sum of logarithms. Round weights are preferred where they do as well.

    Args:
        table: A sample of the rows.
        target: The column to explain.
        candidates: The columns that it may use, the most promising first.
        operation: Which kind of formula.
        margin: The target's.
    """
    columns = [target, *candidates[:_MOST_CANDIDATES]]
    cells = table[columns]
    if operation == "product":
        cells = np.log(np.where(cells > 0, cells, np.nan))
    usable, rows = _complete_cases(~np.isnan(cells))
    if len(usable) < 2:
        return None
    cells = cells[usable][:, rows]
    centred = cells - cells.mean(axis=1, keepdims=True)
    spreads = centred.std(axis=1)
    standard = centred / np.where(spreads > 0, spreads, 1)[:, None]
    chosen = _stepwise(standard @ standard.T / len(rows), len(rows))
    if not chosen:
        return None
    solution = np.linalg.lstsq(standard[chosen].T, standard[0])[0]
    left = float(np.var(standard[0] - solution @ standard[chosen]))
    weights = solution * spreads[0] / spreads[chosen]
    used = tuple(columns[usable[each]] for each in chosen)
    versions = []
    for rounded in _roundings(weights):
        residuals = cells[0] - rounded @ cells[chosen]
        if np.var(residuals) > (1.1 * left + _NOTHING_LEFT) * spreads[0] ** 2:
            continue
        centre = (
            residuals.mean() if operation == "sum" else np.exp(np.median(residuals).clip(-200, 200))
        )
        terms = [(c, w) for c, w in zip(used, rounded.tolist(), strict=True) if w]
        if terms:
            formula = Formula(operation, *map(tuple, zip(*terms, strict=True)))  # pyright: ignore[reportArgumentType]
            constants = _roundings(np.array([centre]))
            versions += [replace(formula, constant=float(each[0])) for each in constants]
            inexact = versions[-1]
            exact = (each for each in versions if is_exact(each, table, target, margin))
            return next(exact, inexact), left
    return None


def _roundings(numbers: Float[np.ndarray, " terms"]) -> Iterator[Float[np.ndarray, " terms"]]:
    """The numbers with more and more decimals, and at last as they are."""
    for decimals in (0, 1, 2, 3, 4, 6):
        yield numbers.round(decimals)
    yield numbers


def _complete_cases(present: Bool[np.ndarray, "columns rows"]) -> tuple[list[int], np.ndarray]:
    """Columns, taken in turn while enough rows have a cell in all of them; and those rows."""
    rows = present[0]
    needed = max(_FEWEST_ROWS, rows.sum() // 10)
    usable = []
    for column, own in enumerate(present):
        if (rows & own).sum() >= needed:
            rows = rows & own
            usable.append(column)
    return usable, np.flatnonzero(rows)


def _stepwise(correlations: Float[np.ndarray, "columns columns"], rows: int) -> list[int]:
    """Forward selection of columns that explain the first, and then backward elimination."""
    partial = correlations.copy()
    chosen: list[int] = []
    least_ratio = np.exp(_LEAST_GAIN / rows)
    # Selection goes on past the point of significance: each of many parts explains little alone.
    while len(chosen) < rows // 4 and partial[0, 0] > _NOTHING_LEFT:
        variances = partial.diagonal()
        gains = np.where(variances > 1e-10, partial[0] ** 2 / np.maximum(variances, 1e-10), 0)
        gains[0] = 0
        best = int(gains.argmax())
        if gains[best] * rows <= 2 * partial[0, 0]:
            break
        chosen.append(best)
        partial -= np.outer(partial[best], partial[best]) / partial[best, best]
    left = max(partial[0, 0], _NOTHING_LEFT)
    while chosen:
        inverse = np.linalg.inv(correlations[np.ix_(chosen, chosen)])
        losses = (inverse @ correlations[0, chosen]) ** 2 / np.abs(inverse.diagonal())
        weakest = int(losses.argmin())
        if left + losses[weakest] > left * least_ratio:
            break
        left += losses[weakest]
        del chosen[weakest]
    return chosen
