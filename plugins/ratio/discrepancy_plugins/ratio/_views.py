"""The forms in which the learners see the rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Float, Int

import discrepancy_core as dc

from ._logistic import Rows
from ._warp import Warp, looks_normal

Table = Float[np.ndarray, "rows columns"]

# Wider examples, such as images, are only scaled, and get no model of their covariance.
MOST_COLUMNS = 1024
# The rows of each sample that set the scaling, so that both count alike in it.
_SCALING_ROWS = 1024
# A column may be a category if its values occur this often on average, and are at most so many.
_ROWS_A_LEVEL = 3
_MOST_LEVELS = 1000
# A network sees categories as indicators, those of fewest levels first, up to so many in all.
_MOST_INDICATORS = 64
_ROWS_AN_INDICATOR = 20
_FARTHEST = 50.0  # spreads; a new point beyond would overflow a network's float32


@dataclass(frozen=True)
class Views:
    """Maps from rows in the data's units to what a learner takes.

    Attributes:
        scaling: A robust centre and spread for each column.
        warps: A map to normal scores for each column that is not normal, by its number.
        levels: The distinct values of each column that may be a category, by its number.
        indicators: The most indicators that the rows can support.
    """

    scaling: dc.Scaling
    warps: dict[int, Warp]
    levels: dict[int, Float[np.ndarray, " levels"]]
    indicators: int = 0

    @classmethod
    def fit(cls, x: dc.Sample, y: dc.Sample) -> Self:
        """From two samples whose rows are in random order."""
        heads = [each.values[np.arange(_SCALING_ROWS) % len(each)] for each in (x, y)]
        plain = cls(dc.Scaling.robust(np.concatenate(heads)), {}, {})
        if plain.columns > MOST_COLUMNS:
            return plain
        p, q = (replace(each, values=plain._flat(each.values)) for each in (x, y))
        most_levels = min(_MOST_LEVELS, (len(p) + len(q)) // _ROWS_A_LEVEL)
        is_normal = looks_normal(p) & looks_normal(q)
        warps, levels = {}, {}
        for column in range(plain.columns):
            sides = [replace(each, values=each.values[:, column]) for each in (p, q)]
            distinct = np.union1d(*(each.values for each in sides))
            if 1 < len(distinct) <= most_levels:
                levels[column] = distinct
            if len(distinct) > 2 and not is_normal[column]:
                warps[column] = Warp.fit(*sides)
        indicators = min(_MOST_INDICATORS, (len(p) + len(q)) // _ROWS_AN_INDICATOR)
        return cls(plain.scaling, warps, levels, indicators)

    @property
    def columns(self) -> int:
        return self.scaling.centre.size

    @property
    def level_counts(self) -> list[int]:
        """How many codes each category has. The last is for values that neither sample had."""
        return [len(each) + 1 for each in self.levels.values()]

    def scaled(self, rows: Rows) -> Rows:
        """On a unit scale, in the examples' own shape."""
        return self.scaling.compress_tails(rows)

    def normal(self, rows: Rows) -> Table:
        """With each column as close to normal in both samples as a monotone map can make it."""
        table = self._flat(rows)
        for column, warp in self.warps.items():
            table[:, column] = warp(table[:, column])
        return table.clip(-_FARTHEST, _FARTHEST)

    def codes(self, rows: Rows) -> Int[np.ndarray, "rows categories"]:
        """The number of each category's level."""
        table = self._flat(rows)
        codes = np.empty((len(rows), len(self.levels)), int)
        for at, (column, levels) in enumerate(self.levels.items()):
            nearest = np.searchsorted(levels[:-1], table[:, column])
            codes[:, at] = np.where(levels[nearest] == table[:, column], nearest, len(levels))
        return codes

    def coded(self, rows: Rows) -> Table:
        """`normal`, followed by `codes`."""
        return np.hstack([self.normal(rows), self.codes(rows)])

    def indicated(self, rows: Rows) -> Table:
        """`normal`, followed by an indicator for each level of the smaller categories."""
        codes = self.codes(rows)
        sizes = np.array(self.level_counts, int) - 1
        unordered = [at for at in sizes.argsort(kind="stable") if sizes[at] > 2]
        fitting = unordered[: np.count_nonzero(sizes[unordered].cumsum() <= self.indicators)]
        indicators = [codes[:, [at]] == np.arange(int(sizes[at])) for at in fitting]
        return np.hstack([self.normal(rows), *indicators])

    def _flat(self, rows: Rows) -> Table:
        return self.scaling.forward(rows).reshape(len(rows), -1)
