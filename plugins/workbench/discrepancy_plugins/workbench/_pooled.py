"""One column of both tables: its features for the joint test, and a test of its own."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from jaxtyping import Float, Int
from scipy.special import ndtri

from ._table import Column

_BINS, _CATEGORIES_TESTED, _CATEGORIES_ENCODED = 32, 100, 20


@dataclass(frozen=True)
class Pooled:
    """The rows of A, then of B, as codes: 0 for missing, then by size or by frequency."""

    name: str
    ordered: bool
    codes: Int[np.ndarray, " rows"]
    in_a: int

    @staticmethod
    def of(a: Column, b: Column) -> "Pooled":
        ordered = "category" not in (a.kind, b.kind)
        values = pl.concat(
            [each.values.cast(pl.Float64 if ordered else pl.String) for each in (a, b)]
        )
        if ordered:
            codes = values.rank("dense")
        else:
            values = values.str.to_lowercase()
            counts = values.drop_nulls().alias("value").value_counts()
            common = counts.sort("count", "value", descending=[True, False])["value"]
            codes = values.replace_strict(common, range(1, len(common) + 1), return_dtype=pl.UInt32)
        return Pooled(
            a.name, ordered, codes.fill_null(0).to_numpy().astype(np.int32), len(a.values)
        )

    def _middle_ranks(self) -> Float[np.ndarray, " codes"]:
        counts = np.bincount(self.codes)[1:]
        return (np.cumsum(counts) - counts / 2) / counts.sum()

    def features(self) -> list[Float[np.ndarray, " rows"]]:
        """Numbers become normal scores, which no unit or outlier changes; categories, flags."""
        missing = [self.codes == 0] if self.codes.min() == 0 else []
        if self.ordered:
            return [np.r_[0, ndtri(self._middle_ranks())].astype(np.float32)[self.codes], *missing]
        shown = range(1, min(self.codes.max(), _CATEGORIES_ENCODED) + 1)
        return [self.codes == code for code in shown] + missing

    def permuted_statistics(
        self, permutations: int, rng: np.random.Generator
    ) -> Float[np.ndarray, " labellings"]:
        """The observed statistic, then permuted ones.

        Shuffling rows only deals out the counts of the bins, so these are drawn directly.
        """
        if self.ordered:
            bins = np.r_[0, 1 + (self._middle_ranks() * _BINS).astype(int)]
            # Few enough values keep a bin each, so that a rare one is not merged away.
            bins = self.codes if len(bins) <= _BINS else bins[self.codes]
        else:
            bins = np.minimum(self.codes, _CATEGORIES_TESTED)
        totals = np.bincount(bins)
        observed = np.bincount(bins[: self.in_a], minlength=len(totals))
        dealt = rng.multivariate_hypergeometric(totals, self.in_a, permutations)
        excess = np.vstack([observed, dealt]) - totals * self.in_a / len(bins)
        if not self.ordered:
            return (excess**2 / np.maximum(totals, 1)).sum(axis=1)

        def squared_scores(gaps: np.ndarray, sizes: np.ndarray, among: int) -> np.ndarray:
            return gaps**2 * among / np.maximum(sizes * (among - sizes), 1)

        # Anderson and Darling's statistic on the values present, and the share missing.
        present = max(totals[1:].sum(), 1)
        gaps = np.cumsum(excess[:, 1:] + excess[:, :1] * totals[1:] / present, axis=1)
        values = squared_scores(gaps, np.cumsum(totals[1:]), present).sum(axis=1)
        cuts = max(np.count_nonzero(totals[1:]) - 1, 1)
        return values / cuts + squared_scores(excess[:, 0], totals[0], len(bins)) / 2
