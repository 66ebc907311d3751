"""One column's distribution as a model stores it: with no value that only a few rows hold."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from discrepancy_plugins.autoregressive import Grid, Quantiles

from ..schema.coded import Coded
from ..schema.fields import fewest_sharing

_RARE = "(rare)"
# Up to this share of the rows, rare categories are spread over the others, and past it made one.
_MOST_SPREAD = 0.05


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
        fewest = fewest_to_store(column)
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
        return pl.Series(Grid(self.decimals, self.unit).round(values))

    @classmethod
    def _of_labels(cls, column: Coded, fewest: int) -> tuple[Self, Int[np.ndarray, " codes"]]:
        """A private column keeps its common categories' shares, under made-up names."""
        private = column.field.private
        stored = (column.totals >= fewest) & (private | ~column.personal)
        levels, counts = column.levels[stored].tolist(), column.totals[stored]
        if private:
            prefix = "" if column.field.spelling.integer else f"{column.name} "
            levels = [f"{prefix}{place + 1}" for place in range(len(levels))]
        ranks = stored * np.cumsum(stored)
        dropped = column.totals[~stored].sum()
        if (
            levels
            and column.field.kind != "boolean"
            and dropped > _MOST_SPREAD * column.totals.sum()
        ):
            levels, counts = [*levels, rare_label(column)], np.append(counts, dropped)
            ranks[~stored] = len(levels)
        return cls(levels, _cumulative(counts)), np.append(0, ranks)

    @classmethod
    def _of_values(cls, column: Coded, fewest: int) -> Self:
        """A mixture: each common value by itself, and a smooth distribution for all the others."""
        common = (column.totals >= fewest) & ~column.personal
        quantiles = Quantiles.of(column.levels, column.totals, common, fewest)
        if len(quantiles.levels) == 2 * common.sum():
            return cls(column.levels[common].tolist(), _cumulative(column.totals[common]))
        grid = Grid.of(column.levels)
        levels, shares = quantiles.levels.tolist(), quantiles.shares.tolist()
        return cls(levels, shares, smooth=True, decimals=grid.decimals, unit=grid.unit)


def rare_label(column: Coded) -> str:
    """What stands for all rare categories. Among whole numbers it is the least that is unused."""
    if not column.field.spelling.integer:
        return _RARE
    used = set() if column.field.private else set(column.levels)
    return next(str(number) for number in count() if str(number) not in used)


def fewest_to_store(column: Coded) -> int:
    """How many rows must hold one of the column's values before a model may store it."""
    return 1 if column.field.kept else fewest_sharing(len(column.codes))


def _cumulative(counts: Int[np.ndarray, " levels"]) -> list[float]:
    return (np.cumsum(counts) / max(counts.sum(), 1)).tolist()
