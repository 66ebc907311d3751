"""The distribution of one column of numbers, stored without any value that few rows hold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped
from scipy.special import ndtr, ndtri

Values = Float[np.ndarray, " rows"]

_MOST_KNOTS = 512
_MOST_DECIMALS = 12
_DAY = 86_400
_MONTH = 365.25 / 12 * _DAY


@dataclass(frozen=True)
class Grid:
    """The values that a column can take.

    Attributes:
        decimals: What a value is rounded to, once divided by `unit`; `None` if it is not rounded.
        unit: What every value is a multiple of, such as a day's seconds.
        month_day: For seconds that all fall on a month's first day, 0; on its last, -1.
    """

    decimals: int | None = None
    unit: float = 1.0
    month_day: int | None = None

    @classmethod
    def of(cls, levels: Float[np.ndarray, " levels"]) -> Self:
        """The decimals that values have, and for whole ones their greatest common divisor."""
        if np.abs(levels).max() >= 2**53:
            return cls()
        exact = (n for n in range(_MOST_DECIMALS) if (levels.round(n) == levels).all())
        decimals = next(exact, None)
        divisor = np.gcd.reduce(levels.astype(np.int64)) if decimals == 0 else 1
        return cls(decimals, float(max(divisor, 1)))

    @classmethod
    def of_timestamps(cls, seconds: Float[np.ndarray, " levels"]) -> "Grid":
        """As `of`, but it also knows months."""
        monthly = (cls(0, _MONTH, day) for day in (0, -1))
        return next((it for it in monthly if (it.round(seconds) == seconds).all()), cls.of(seconds))

    @property
    def step(self) -> float:
        """The distance between neighbours, or 0."""
        return 0.0 if self.decimals is None else self.unit * 10.0**-self.decimals

    def round(self, values: Values) -> Values:
        """The nearest values on the grid."""
        if self.decimals is None:
            return values
        if self.month_day is not None:
            middles = (np.nan_to_num(values) + _MONTH / 2).astype(np.int64).astype("M8[s]")
            starts = middles.astype("M8[M]").astype("M8[s]").astype(np.int64)
            return np.where(np.isnan(values), np.nan, starts + self.month_day * _DAY)
        # Adding zero turns -0.0 into 0.0.
        return (values / self.unit).round(self.decimals) * self.unit + 0.0


@dataclass(frozen=True)
class Quantiles:
    """A quantile function that runs along straight lines.

    Attributes:
        levels: Values in order. An atom, which has a probability of its own, comes twice.
        shares: The cumulative share at which each is reached.
    """

    levels: Float[np.ndarray, " points"]
    shares: Float[np.ndarray, " points"]

    @classmethod
    def of(
        cls,
        levels: Float[np.ndarray, " levels"],
        counts: Float[np.ndarray, " levels"] | Int[np.ndarray, " levels"],
        common: Bool[np.ndarray, " levels"],
        fewest: int,
    ) -> Self:
        """A mixture: each common value by itself, and a smooth distribution for all the others.

        Args:
            levels: The distinct values, in order.
            counts: How many rows hold each.
            common: Which may be stored.
            fewest: How many rows lie between the knots of the smooth part, at the least.

        Returns:
            The quantile function. It has no levels if there are too few rows to hide a value.
        """
        atoms = levels[common]
        rare_rows = counts[~common].sum()
        if common.any() and rare_rows < 2 * fewest:
            knots = knot_shares = np.zeros(0)
        else:
            knots, knot_shares = _knots(levels[~common], counts[~common], fewest)
        points = np.concatenate([knots, atoms, atoms])
        steps = np.concatenate([np.zeros(len(knots) + len(atoms)), counts[common]])
        order = points.argsort(stable=True)
        points = points[order]
        below = steps[order].cumsum()
        if len(knots):
            below += rare_rows * np.interp(points, knots, knot_shares)
        return cls(points, below / max(below.max(initial=0), 1e-300))

    @property
    def atoms(self) -> Float[np.ndarray, " atoms"]:
        """The values that have a probability of their own."""
        return self.levels[1:][np.diff(self.levels) == 0]

    def at(self, scores: Values) -> Values:
        """The values at these normal scores."""
        return np.interp(ndtr(scores), self.shares, self.levels)

    def below(self, values: Values) -> Values:
        """The distribution function."""
        return np.interp(values, self.levels, self.shares, left=0)


def widened(cells: Shaped[np.ndarray, " rows"]) -> Values:
    """In double precision, with the decimals that were meant: 0.1, and not 0.10000000149."""
    wide = cells.astype(float)
    if cells.dtype.kind != "f" or cells.dtype.itemsize >= wide.dtype.itemsize:
        return wide
    roundings = (wide.round(decimals) for decimals in range(np.finfo(cells.dtype).precision))
    return next((each for each in roundings if (each.astype(cells.dtype) == cells).all()), wide)


def normal_scores(shares: Values) -> Values:
    """The standard normal quantiles, kept finite at the ends."""
    return ndtri(shares.clip(1e-7, 1 - 1e-7))


def _knots(
    values: Float[np.ndarray, " levels"],
    counts: Float[np.ndarray, " levels"] | Int[np.ndarray, " levels"],
    fewest: int,
) -> tuple[Float[np.ndarray, " knots"], Float[np.ndarray, " knots"]]:
    """Quantiles, each midway between two values, so that none is a row's own.

    They leave out the outermost few rows, which stand out most. They are even in normal scores,
    which follows a heavy tail closely, but never less than about `fewest` rows apart.
    """
    if len(values) < 3:
        return np.zeros(0), np.zeros(0)
    below = counts.cumsum()
    rows = below[-1]
    margin = min(fewest / 2, rows / 4)
    stretches = max(rows // fewest - 1, 1)
    reach = ndtri(margin / rows)
    wanted = ndtr(np.linspace(reach, -reach, _MOST_KNOTS)) * rows - margin
    stretch = (rows - 2 * margin) / stretches
    targets = margin + np.unique((wanted / stretch).round()) * stretch
    gaps = np.unique(below.searchsorted(targets).clip(max=len(values) - 2))
    if len(gaps) < 2:
        return np.zeros(0), np.zeros(0)
    shares = (below[gaps] - below[gaps[0]]) / (below[gaps[-1]] - below[gaps[0]])
    return values[gaps] / 2 + values[gaps + 1] / 2, shares
