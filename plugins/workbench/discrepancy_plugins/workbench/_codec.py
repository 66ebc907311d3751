"""Columns to standard normal numbers and back, so that a generator need only learn how they
go together. What comes back keeps each column's type, range and share of gaps.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Float
from scipy.special import ndtr, ndtri

from ._table import Column, Kind

_KNOTS = 256
_DAY = 86_400


@dataclass(frozen=True)
class Codec:
    """One column's distribution. Saved models hold these fields as JSON.

    `levels[i]` is reached at the cumulative share `shares[i]`: in steps, or if `smooth` along
    straight lines and rounded to `decimals`. `missing` is the share of empty cells.
    """

    name: str
    kind: Kind
    levels: list[float] | list[str]
    shares: list[float]
    smooth: bool
    decimals: int | None
    missing: float

    @property
    def width(self) -> int:
        return 1 + (self.missing > 0)

    @classmethod
    def encode(
        cls, column: Column, rng: np.random.Generator
    ) -> tuple[Self, list[Float[np.ndarray, " rows"]]]:
        """The codec, and the column as `width` arrays of normal scores."""
        gaps, present = column.values.is_null().to_numpy(), column.values.drop_nulls()
        keys = present.str.to_lowercase() if column.kind == "category" else present
        ranks = keys.rank("dense").to_numpy()
        _, firsts, counts = np.unique(ranks, return_index=True, return_counts=True)
        levels, shares = present.gather(firsts), np.cumsum(counts) / len(present)
        smooth, decimals = column.kind != "category" and len(levels) > _KNOTS, None
        if smooth:
            shares, values = np.linspace(0, 1, 4 * _KNOTS + 1), present.to_numpy()
            levels = np.quantile(values, shares, method="nearest")
            decimals = next((d for d in range(12) if (values.round(d) == values).all()), None)
        scores = rng.standard_normal(len(gaps))
        scores[~gaps] = _normal_scores(ranks, rng)
        codec = cls(
            column.name,
            column.kind,
            list(levels),
            list(shares),
            smooth,
            decimals,
            float(gaps.mean()),
        )
        return codec, [scores, _normal_scores(gaps, rng)][: codec.width]

    def decode(self, scores: Float[np.ndarray, "rows width"]) -> pl.Series:
        share = ndtr(scores[:, 0])
        if self.smooth:
            values = np.interp(share, self.shares, np.array(self.levels, float))
            series = pl.Series(values if self.decimals is None else values.round(self.decimals))
        else:
            series = pl.Series(self.levels).gather(np.searchsorted(self.shares[:-1], share))
        series = self._typed(series)
        if self.missing:
            series = series.scatter(np.flatnonzero(ndtr(scores[:, 1]) > 1 - self.missing), None)
        return series.alias(self.name)

    def _typed(self, series: pl.Series) -> pl.Series:
        if self.kind == "category":
            return series
        levels = np.array(self.levels, float)
        if self.kind == "date":
            moments = (series * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
            return moments if (levels % _DAY).any() else moments.dt.date()
        if self.kind == "boolean":
            return series.cast(pl.Boolean)
        whole = self.decimals == 0 if self.smooth else not (levels % 1).any()
        return series.cast(pl.Int64) if whole and np.abs(levels).max() < 2**53 else series


def _normal_scores(ranks: np.ndarray, rng: np.random.Generator) -> Float[np.ndarray, " rows"]:
    """Ties are broken at random, which spreads a category over its own stretch of the line."""
    scores = np.empty(len(ranks))
    scores[np.argsort(ranks + rng.random(len(ranks)))] = ndtri(
        (np.arange(len(ranks)) + 0.5) / len(ranks)
    )
    return scores
