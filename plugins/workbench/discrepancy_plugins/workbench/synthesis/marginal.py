"""One column's distribution as a model stores it: with no value that only a few rows hold."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from ..schema.coded import Coded
from ..schema.fields import fewest_sharing

RARE = "(rare)"
# Up to this share of the rows, rare categories are spread over the others, and past it made one.
_MOST_SPREAD = 0.05
_MOST_KNOTS = 1024
_MOST_DECIMALS = 12


@dataclass(frozen=True)
class Marginal:
    """A quantile function. Saved models hold these fields as JSON.

    Attributes:
        levels: Values, in order if they have one. None if the column is not learned.
        shares: The cumulative share at which each is reached.
        smooth: Whether values run along straight lines between levels, and not in steps.
        decimals: What a smooth value is rounded to, once divided by `unit`.
        missing: The share of empty cells.
        unit: What every value is a multiple of, such as a day's seconds.
    """

    levels: list[float] | list[str]
    shares: list[float]
    smooth: bool = False
    decimals: int | None = None
    missing: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, column: Coded) -> tuple[Self, Int[np.ndarray, " codes"]]:
        """The marginal, and for each code its rank from 1, or 0 for one that the model drops."""
        fewest = 1 if column.field.kept else fewest_sharing(len(column.codes))
        if column.ordered:
            marginal = cls._of_values(column, fewest)
            ranks = np.arange(len(column.levels) + 1)
        else:
            marginal, ranks = cls._of_labels(column, fewest)
        return replace(marginal, missing=float(np.mean(column.codes == 0))), ranks

    def at(self, shares: Float[np.ndarray, " rows"]) -> pl.Series:
        """The values at these cumulative shares."""
        if not self.smooth:
            return pl.Series(self.levels).gather(np.searchsorted(self.shares[:-1], shares))
        values = np.interp(shares, self.shares, np.array(self.levels, float))
        if self.decimals is not None:
            values = (values / self.unit).round(self.decimals) * self.unit
        return pl.Series(values)

    @classmethod
    def _of_labels(cls, column: Coded, fewest: int) -> tuple[Self, Int[np.ndarray, " codes"]]:
        """A private column keeps its common categories' shares, under made-up names."""
        private = column.field.private
        stored = (column.totals >= fewest) & (private | ~column.personal)
        levels, counts = column.levels[stored].tolist(), column.totals[stored]
        if private:
            levels = [f"{column.name} {place + 1}" for place in range(len(levels))]
        ranks = stored * np.cumsum(stored)
        dropped = column.totals[~stored].sum()
        if (
            levels
            and column.field.kind != "boolean"
            and dropped > _MOST_SPREAD * column.totals.sum()
        ):
            levels, counts = [*levels, RARE], np.append(counts, dropped)
            ranks[~stored] = len(levels)
        return cls(levels, _cumulative(counts)), np.append(0, ranks)

    @classmethod
    def _of_values(cls, column: Coded, fewest: int) -> Self:
        """A mixture: each common value by itself, and a smooth distribution for all the others."""
        common = (column.totals >= fewest) & ~column.personal
        atoms, atom_counts = column.levels[common], column.totals[common]
        knots, knot_shares = _knots(column.levels, column.totals, ~common, fewest)
        rare_rows = column.totals[~common].sum()
        if len(knots) < 2 or (common.any() and rare_rows < 2 * fewest):
            return cls(atoms.tolist(), _cumulative(atom_counts))

        # An atom comes twice, so that the quantile function is flat over its share.
        levels = np.concatenate([knots, atoms, atoms])
        steps = np.concatenate([np.zeros(len(knots) + len(atoms)), atom_counts])
        order = levels.argsort(stable=True)
        levels = levels[order]
        rows_below = steps[order].cumsum() + rare_rows * np.interp(levels, knots, knot_shares)
        decimals, unit = _resolution(column.levels)
        shares = (rows_below / column.totals.sum()).tolist()
        return cls(levels.tolist(), shares, smooth=True, decimals=decimals, unit=unit)


def _cumulative(counts: Int[np.ndarray, " levels"]) -> list[float]:
    return (np.cumsum(counts) / max(counts.sum(), 1)).tolist()


def _knots(
    levels: Float[np.ndarray, " levels"],
    totals: Int[np.ndarray, " levels"],
    rare: Bool[np.ndarray, " levels"],
    fewest: int,
) -> tuple[Float[np.ndarray, " knots"], Float[np.ndarray, " knots"]]:
    """Quantiles of the rare values, each midway between two of them, so that none is a row's own.

    They are about `fewest` rows apart, and leave out the outermost few, which stand out most.
    """
    values, below = levels[rare], totals[rare].cumsum()
    if len(values) < 3:
        return np.zeros(0), np.zeros(0)
    rows = below[-1]
    margin = min(fewest / 2, rows / 4)
    targets = np.linspace(margin, rows - margin, int(np.clip(rows // fewest, 2, _MOST_KNOTS)))
    gaps = np.unique(below.searchsorted(targets).clip(max=len(values) - 2))
    shares = (below[gaps] - below[gaps[0]]) / max(below[gaps[-1]] - below[gaps[0]], 1)
    return values[gaps] / 2 + values[gaps + 1] / 2, shares


def _resolution(levels: Float[np.ndarray, " levels"]) -> tuple[int | None, float]:
    """The decimals that the values have, and for whole ones their greatest common divisor."""
    if np.abs(levels).max() >= 2**53:
        return None, 1.0
    decimals = next((n for n in range(_MOST_DECIMALS) if (levels.round(n) == levels).all()), None)
    return decimals, float(np.gcd.reduce(levels.astype(np.int64))) if decimals == 0 else 1.0
