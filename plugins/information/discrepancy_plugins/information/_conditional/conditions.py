"""The conditions of some rows, and a quick look at which of them bear on a residual."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float

from .._pair import distinct_rows
from .._ranks import Ranks
from .._views.screening import squared_z_scores, threshold
from .basis import Basis, Column, Columns, Strata
from .terms import Coordinate, is_heavy_tailed, principal_components, standardised

# Cosines of a column's rank: enough alone for a fast wave, and in pairs for a trend, a U and an S.
_COSINES_ALONE, _COSINES_IN_PAIRS = 16, 3
# The most multiplications for each row in one look at pairs or at triples of columns.
_MOST_WORK_A_ROW = 250_000
_MOST_PROPOSALS = 6  # from one look
# Few rows cannot show anything beyond chance, so a squared correlation of this size passes too.
_CLEAR_SHARE = 0.15
_ROWS_A_CELL = 10
_MOST_LINEAR_SHARE = 0.25  # of the rows
_DECIMALS = 7


@dataclass(frozen=True)
class Conditions:
    """The conditions, as the regression reads them."""

    ranks: Ranks

    @property
    def count(self) -> int:
        return self.ranks.columns

    @cached_property
    def values(self) -> Columns:
        return standardised(self.ranks.values)

    @cached_property
    def scores(self) -> Columns:
        return standardised(self.ranks.scores)

    @cached_property
    def is_heavy_tailed(self) -> Bool[np.ndarray, " columns"]:
        return is_heavy_tailed(self.values, self.scores)

    @cached_property
    def light_tailed(self) -> Columns:
        """Each column as it is, or its normal scores where its tails are heavy."""
        return np.where(self.is_heavy_tailed, self.scores, self.values)

    @cached_property
    def _distinct(self) -> Strata:
        return Strata(distinct_rows(self.ranks))

    @property
    def cells(self) -> Strata | None:
        """The rows with equal conditions, if a mean for each costs little. No fit does better."""
        return self._distinct if _ROWS_A_CELL * self._distinct.count <= len(self.ranks) else None

    @property
    def are_all_lines(self) -> bool:
        """Whether the first basis has room for every condition."""
        return self.cells is not None or self.count <= self._most_lines

    @property
    def _most_lines(self) -> int:
        return int(_MOST_LINEAR_SHARE * len(self.ranks))

    def first_basis(self) -> Basis:
        """Every condition as a line, so that many weak ones cannot add up unseen."""
        if self.cells is not None:
            return Basis.of_strata(self.cells)
        if self.are_all_lines:
            lines = np.hstack([self.light_tailed, self.values[:, self.is_heavy_tailed]])
        else:
            lines = principal_components(self.light_tailed, self._most_lines)
        constant = Basis.of_strata(Strata(np.zeros(len(lines), int)))
        return constant.extended(constant.new_part(lines[:, : self._most_lines]))

    @cached_property
    def _coordinates(self) -> list[tuple[Coordinate, Coordinate]]:
        light = [Coordinate(each) for each in self.light_tailed.T.copy()]
        return [
            (each, Coordinate(self.values[:, n]) if self.is_heavy_tailed[n] else each)
            for n, each in enumerate(light)
        ]

    def coordinates_of(self, columns: tuple[int, ...]) -> list[tuple[Coordinate, ...]]:
        """These columns with light tails; and again as they are, if that differs."""
        both_ways = zip(*(self._coordinates[each] for each in columns), strict=True)
        return list(dict.fromkeys(both_ways))

    def as_coordinate(self, fitted: Column) -> Coordinate:
        """A fitted function, freed of rounding in which a spline could find the rows' own noise."""
        of_distinct = self._distinct.means(fitted[:, None])
        return Coordinate(standardised(of_distinct.round(_DECIMALS))[:, 0])

    @cached_property
    def _cosines(self) -> Float[np.ndarray, "rows conditions cosines"]:
        cosines = self.ranks.cosines(slice(None), _COSINES_ALONE)
        return (cosines - cosines.mean(axis=0)).reshape(len(cosines), self.count, -1)

    def singles(self, residuals: Columns) -> list[tuple[int, ...]]:
        """The columns that correlate with a residual beyond chance, the clearest first."""
        probes = self._cosines.reshape(len(residuals), -1)
        squares = squared_z_scores(probes, residuals.astype(np.float32))
        return self._clearest(squares.reshape(self.count, -1).max(axis=1), squares.size, self.count)

    def pairs(self, residuals: Columns) -> list[tuple[int, ...]]:
        """The same for the products of two columns."""
        cosines = min(math.isqrt(_MOST_WORK_A_ROW) // self.count, _COSINES_IN_PAIRS)
        if self.count < 2 or cosines == 0:
            return []
        probes = self._cosines[:, :, :cosines].reshape(len(residuals), -1)
        squares = [squared_z_scores(probes * each[:, None], probes) for each in _single(residuals)]
        of_pairs = np.reshape(squares, (-1, self.count, cosines, self.count, cosines))
        return self._clearest(np.triu(of_pairs.max(axis=(0, 2, 4)), 1), of_pairs.size // 2)

    def triples(self, residuals: Columns) -> list[tuple[int, ...]]:
        """The same for the products of three."""
        if self.count < 3 or self.count**3 > 3 * _MOST_WORK_A_ROW:
            return []
        trends = np.ascontiguousarray(self._cosines[:, :, 0].T)
        squares = np.zeros((self.count,) * 3, np.float32)
        for residual in _single(residuals):
            for first in range(self.count - 2):
                later = trends[first + 1 :]
                found = squared_z_scores((later * (trends[first] * residual)).T, later.T)
                known = squares[first, first + 1 :, first + 1 :]
                np.maximum(known, np.triu(found, 1), out=known)
        return self._clearest(squares, math.comb(self.count, 3) * residuals.shape[1])

    def _clearest(
        self, squares: Float[np.ndarray, "..."], tests: int, most: int = _MOST_PROPOSALS
    ) -> list[tuple[int, ...]]:
        """The places of the largest squared z-scores, among those that chance seldom gives."""
        least = min(threshold(tests) ** 2, _CLEAR_SHARE * len(self.ranks))
        places = np.argwhere(squares > least)
        order = np.argsort(-squares[tuple(places.T)], stable=True)
        return [tuple(each) for each in places[order[:most]].tolist()]


def _single(residuals: Columns) -> list[Column]:
    return list(np.ascontiguousarray(residuals.T, np.float32))
