"""Columns to numbers that a generator can learn, and back.

Numbers become normal scores, so what comes back has the column's own shape and range.
Categories become flags, and the largest flag wins.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Float
from scipy.special import ndtri

from ._typing import Column, Kind, category_keys

_KNOTS, _MOST_FLAGS = 256, 32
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
    def _flags(self) -> int:
        """Past 32 categories, each gets a stretch of one normal score instead."""
        few = self.kind in ("category", "boolean") and len(self.levels) <= _MOST_FLAGS
        return len(self.levels) * few

    @property
    def width(self) -> int:
        return max(self._flags, 1) + (self.missing > 0)

    @classmethod
    def encode(
        cls, column: Column, rng: np.random.Generator
    ) -> tuple[Self, list[Float[np.ndarray, " rows"]]]:
        """The codec, and the column as `width` arrays."""
        gaps, present = column.values.is_null().to_numpy(), column.values.drop_nulls()
        keys = category_keys(present) if column.kind == "category" else present
        ranks = keys.rank("dense").to_numpy()
        _, firsts, counts = np.unique(ranks, return_index=True, return_counts=True)
        levels, shares = present.gather(firsts), np.cumsum(counts) / len(present)
        smooth, decimals = column.kind != "category" and len(levels) > _KNOTS, None
        if smooth:
            shares, values = np.linspace(0, 1, 4 * _KNOTS + 1), present.to_numpy()
            levels = np.quantile(values, shares, method="nearest")
            decimals = next((d for d in range(12) if (values.round(d) == values).all()), None)
        codec = cls(
            column.name,
            column.kind,
            list(levels),
            list(shares),
            smooth,
            decimals,
            float(gaps.mean()),
        )
        # A gap holds a value from another row, so that gaps make no cluster of their own.
        filled = rng.choice(ranks, len(gaps))
        filled[~gaps] = ranks
        flags = [1.0 * (filled == rank + 1) for rank in range(codec._flags)]
        return codec, [*(flags or [_normal_scores(filled, rng)]), 1.0 * gaps][: codec.width]

    def decode(
        self, scores: Float[np.ndarray, "rows width"], typical: Float[np.ndarray, "many width"]
    ) -> pl.Series:
        """Scores are read against the generator's `typical` ones, which keeps rare values alive."""
        share = np.interp(scores[:, 0], np.sort(typical[:, 0]), np.linspace(0, 1, len(typical)))
        if self._flags:
            flags = scores[:, : self._flags] - self._handicaps(typical[:, : self._flags])
            series = pl.Series(self.levels).gather(flags.argmax(axis=1))
        elif self.smooth:
            values = np.interp(share, self.shares, np.array(self.levels, float))
            series = pl.Series(values if self.decimals is None else values.round(self.decimals))
        else:
            series = pl.Series(self.levels).gather(np.searchsorted(self.shares[:-1], share))
        series = self._typed(series)
        if self.missing:
            gaps = scores[:, -1] > np.quantile(typical[:, -1], 1 - self.missing)
            series = series.scatter(np.flatnonzero(gaps), None)
        return series.alias(self.name)

    def _handicaps(self, typical: Float[np.ndarray, "many flags"]) -> Float[np.ndarray, " flags"]:
        """What to take off each flag so that each wins as often as its category occurs."""
        handicaps, wanted = np.zeros(self._flags), np.diff(self.shares, prepend=0)
        for flag in list(range(self._flags)) * (8 if self._flags > 1 else 0):
            rivals = np.delete(typical - handicaps, flag, axis=1).max(axis=1)
            handicaps[flag] = np.quantile(typical[:, flag] - rivals, 1 - wanted[flag])
        return handicaps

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
