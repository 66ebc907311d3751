"""One column of both tables, on a common scale."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from jaxtyping import Float, Int
from scipy.special import ndtri

from ._typing import Column, Kind, category_keys

_BINS, _CATEGORIES_TESTED = 32, 100
_RARE = 0.01


@dataclass(frozen=True)
class Pooled:
    """The rows of A, then of B, as codes: 0 for missing, then places in `levels` from 1.

    Numbers and dates are in order of size, and categories of frequency.
    """

    name: str
    kind: Kind
    levels: np.ndarray
    codes: Int[np.ndarray, " rows"]
    in_a: int

    @classmethod
    def of(cls, *sides: Column) -> Self:
        kinds = {each.kind for each in sides} - {"empty"}
        kind = kinds.pop() if len(kinds) == 1 else "category" if "category" in kinds else "number"
        if kind == "category":
            levels, codes = _by_frequency(pl.concat([s.values.cast(pl.String) for s in sides]))
        else:
            levels, codes = _by_size(np.concatenate([s.values.to_numpy() for s in sides]))
        return cls(sides[0].name, kind, levels, codes, len(sides[0].values))

    @property
    def ordered(self) -> bool:
        return self.kind in ("number", "date")

    @cached_property
    def counts(self) -> Int[np.ndarray, "2 codes"]:
        """How often each code occurs in A and in B."""
        sides = np.split(self.codes, [self.in_a])
        return np.array([np.bincount(s, minlength=len(self.levels) + 1) for s in sides], np.int32)

    @cached_property
    def scores(self) -> Float[np.ndarray, " codes"]:
        """The normal quantile of each code's rank, which no unit or outlier changes."""
        return np.append(0, ndtri(middle_ranks(self.counts.sum(axis=0)[1:]))).astype(np.float32)

    @cached_property
    def bins(self) -> Int[np.ndarray, " codes"]:
        """Each code's bin. Few enough values keep a bin each, so that a rare one stays visible."""
        codes = np.arange(len(self.levels) + 1)
        if not self.ordered or len(codes) <= _BINS:
            return np.minimum(codes, _CATEGORIES_TESTED).astype(np.uint8)
        ranks = middle_ranks(self.counts.sum(axis=0)[1:])
        return np.append(0, 1 + ranks * _BINS).astype(np.uint8)

    @cached_property
    def binned(self) -> Int[np.ndarray, "2 bins"]:
        return np.array([np.bincount(self.bins, side) for side in self.counts]).astype(int)

    def features(self, rows: Int[np.ndarray, " rows"]) -> list[Float[np.ndarray, " rows"]]:
        """What these rows say in this column, the most telling first."""
        codes, totals = self.codes[rows], self.binned.sum(axis=0)
        common = np.flatnonzero(totals > _RARE * len(self.codes))
        missing = [codes == 0] if 0 in common else []
        if self.ordered and len(self.levels) > 2:
            scores = self.scores[codes]
            return [scores, *missing, np.where(codes == 0, 0.8, np.abs(scores))]
        flags = [codes == code for code in common[common > 0][:8]]
        return (flags[:1] if len(self.levels) <= 2 else flags) + missing

    def value(self, code: int) -> Any:
        """What a code stands for, as JSON can hold it."""
        return self.spell(self.levels[code - 1]) if code else None

    def spell(self, level: Any) -> Any:
        if self.kind == "date":
            moment = datetime(1970, 1, 1) + timedelta(seconds=round(level))
            return str(moment).removesuffix(" 00:00:00")
        return {"category": str, "boolean": bool}.get(self.kind, float)(level)


def middle_ranks(counts: Int[np.ndarray, " levels"]) -> Float[np.ndarray, " levels"]:
    return (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1)


def _by_size(values: Float[np.ndarray, " rows"]) -> tuple[np.ndarray, np.ndarray]:
    present, codes = ~np.isnan(values), np.zeros(len(values), np.int32)
    levels, places = np.unique(values[present], return_inverse=True)
    codes[present] = places + 1
    return levels, codes


def _by_frequency(values: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Case is ignored; each category keeps the spelling in which it first appears."""
    frame = pl.DataFrame({"value": values, "key": category_keys(values)})
    common = (
        frame.drop_nulls()
        .group_by("key")
        .agg(pl.first("value"), pl.len())
        .sort("len", "key", descending=[True, False])
    )
    codes = frame["key"].replace_strict(
        common["key"], range(1, len(common) + 1), return_dtype=pl.Int32
    )
    return common["value"].to_numpy(), codes.fill_null(0).to_numpy()
