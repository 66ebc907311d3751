"""The monotone map of a column under which both samples are closest to normal.

This is the binormal model of ROC analysis. It is fitted from ranks alone, so it undoes any
monotone warp of the column, and like every such map it changes no f-divergence.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import ndtr, ndtri

import discrepancy_core as dc

from ._blocks import kish_rows

Column = Float[np.ndarray, " rows"]
Knots = Float[np.ndarray, " knots"]

# Each sample gives knots at these normal quantiles. The outermost are its extremes.
_KNOT_LEVELS = ndtr(np.linspace(-4.5, 4.5, 31))
# Added to both variances of the probit ROC curve, so that a short curve gives equal spreads.
_SPREAD_PRIOR = 0.02
# A normal sample passes this Jarque-Bera statistic about once in 200 times.
_NOT_NORMAL = 14.0


def looks_normal(sample: dc.Sample) -> Bool[np.ndarray, " columns"]:
    """For each column, whether its skewness and kurtosis are those of a normal one."""
    scaled = dc.Scaling.standard(sample.values, sample.mass).forward(sample.values)
    squares = scaled**2
    skewness = sample.mass @ (squares * scaled)
    excess_kurtosis = sample.mass @ squares**2 - 3
    return kish_rows(sample.mass) * (skewness**2 / 6 + excess_kurtosis**2 / 24) < _NOT_NORMAL


@dataclass(frozen=True)
class Warp:
    """A piecewise-linear map, which is constant beyond the rows that it was fitted on."""

    knots: Knots
    scores: Knots

    @classmethod
    def fit(cls, p: dc.Sample, q: dc.Sample) -> Self:
        """From one column of each sample."""
        of_p, of_q = _Distribution.of(p), _Distribution.of(q)
        knots = np.union1d(of_p.quantiles(_KNOT_LEVELS), of_q.quantiles(_KNOT_LEVELS))
        p_scores, p_variances = of_p.normal_scores(knots)
        q_scores, q_variances = of_q.normal_scores(knots)

        # Where both samples have rows, their normal scores lie on a line.
        overlapping = of_p.spans(knots) & of_q.spans(knots)
        if overlapping.any():
            precision = overlapping / (p_variances + q_variances)
        else:
            precision = 1.0 * (np.abs(p_scores - q_scores) == np.abs(p_scores - q_scores).max())
        line = dc.Scaling.standard(
            np.column_stack([p_scores, q_scores]), precision / precision.sum()
        )
        p_spread, q_spread = np.sqrt(line.spread**2 + _SPREAD_PRIOR)
        p_unit = np.sqrt(q_spread / p_spread)

        # Each sample places the knots on the common scale. The surer one counts for more.
        placed = [(p_scores - line.centre[0]) * p_unit, (q_scores - line.centre[1]) / p_unit]
        sureness = [
            of_p.spans(knots) / (p_variances * p_unit**2),
            of_q.spans(knots) / (q_variances / p_unit**2),
        ]
        scores = np.average(placed, axis=0, weights=sureness)
        return cls(knots, np.maximum.accumulate(scores))

    def __call__(self, column: Column) -> Column:
        return np.interp(column, self.knots, self.scores)


@dataclass(frozen=True)
class _Distribution:
    """A column's distinct values, with the mass at each and its effective number of rows."""

    values: Knots
    mass: Knots
    rows: float

    @classmethod
    def of(cls, column: dc.Sample) -> Self:
        values, places = np.unique(column.values, return_inverse=True)
        return cls(values, np.bincount(places, column.mass), kish_rows(column.mass))

    def quantiles(self, levels: Knots) -> Knots:
        return self.values[np.searchsorted(self.mass.cumsum()[:-1], levels)]

    def spans(self, knots: Knots) -> Bool[np.ndarray, " knots"]:
        return (self.values[0] <= knots) & (knots <= self.values[-1])

    def normal_scores(self, knots: Knots) -> tuple[Knots, Knots]:
        """The probit of each knot's middle rank, and its variance by the delta method."""
        below = np.concatenate([[0], self.mass.cumsum()])
        left, right = (np.searchsorted(self.values, knots, side) for side in ("left", "right"))
        half_row = 0.5 / (1 + self.rows)
        shares = np.clip((below[left] + below[right]) / 2, half_row, 1 - half_row)
        scores = ndtri(shares)
        return scores, shares * (1 - shares) * 2 * np.pi * np.exp(scores**2) / self.rows
