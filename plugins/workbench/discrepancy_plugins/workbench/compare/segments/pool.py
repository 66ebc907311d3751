"""The rows on which segments are sought, in bins that are independent of each other."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy.special import stdtr

import discrepancy_core as dc

from ..joint import Joint
from .aspects import Values
from .conditions import Cuts, Members, Rows

_MOST_ROWS = 100_000
_MOST_LABELLINGS = 400_000
_ROUNDING = 1e-9
_STRATA, _RAKING_ROUNDS = 16, 3
# Values that are more than this many times as common in one table are new, and no matter of mix.
_MOST_REWEIGHTING = 10


@dataclass(frozen=True)
class Difference:
    """A mean in B less that in A, with each cluster's influence on it.

    `clusters` is about how many of them it rests on, in the table that has fewer.
    """

    value: float
    influence: Float[np.ndarray, " clusters"]
    clusters: float

    def __sub__(self, other: "Difference") -> "Difference":
        clusters = min(self.clusters, other.clusters)
        return Difference(self.value - other.value, self.influence - other.influence, clusters)

    @property
    def score(self) -> float:
        """The value in its cluster-robust standard errors."""
        if self.clusters < 2:
            return 0.0
        variance = self.influence @ self.influence * self.clusters / (self.clusters - 1)
        return self.value / (math.sqrt(variance) + _ROUNDING)

    def p_value(self, sign: int | None = None) -> float:
        """That of a t test for a change in this direction, or in either."""
        freedom = max(self.clusters - 1, 1)
        if sign is None:
            return float(2 * stdtr(freedom, -abs(self.score)))
        return float(stdtr(freedom, -sign * self.score))


@dataclass(frozen=True)
class Pool:
    """Some of the pooled rows, in random order.

    Attributes:
        rows: Their places among all.
        bins: The bin of each. A bin holds whole groups.
        strata: For each column whose own distribution changed, the range or category of each.
    """

    rows: Rows
    bins: "dc.Units"
    strata: tuple[Rows, ...]

    @classmethod
    def of(cls, joint: Joint, changed: list[Cuts], rng: np.random.Generator) -> Self:
        """Of the rows that the joint tests read."""
        order = rng.permutation(len(joint.rows))[:_MOST_ROWS]
        rows, of_row = joint.rows[order], np.arange(len(joint.sizes)).repeat(joint.sizes)[order]
        strata = tuple(each.strata(rows, _STRATA) for each in changed)
        return cls(rows, replace(joint.relabelling.bins, of_row=of_row), strata)

    def __getitem__(self, chosen: Members) -> Self:
        if chosen.all():
            return self
        bins = replace(self.bins, of_row=self.bins.of_row[chosen])
        return type(self)(self.rows[chosen], bins, tuple(each[chosen] for each in self.strata))

    @cached_property
    def weights(self) -> Values | None:
        """Those under which both tables have the same shares of the strata, if there are any.

        They are the overlap weights of a logistic model of the table, fitted by raking its odds.
        """
        if not self.strata:
            return None
        in_b = self.in_b
        odds = np.ones(len(in_b))
        balance = len(in_b) / np.bincount(in_b)[in_b.astype(int)]
        weights = balance / 2
        for cells in self.strata * min(_RAKING_ROUNDS, len(self.strata)):
            count = int(cells.max()) + 1
            a, b = np.bincount(cells + count * in_b, weights, 2 * count).reshape(2, -1)
            odds *= ((b + 0.5) / (a + 0.5))[cells]
            odds = odds.clip(1 / _MOST_REWEIGHTING, _MOST_REWEIGHTING)
            weights = balance * np.where(in_b, 1, odds) / (1 + odds)
        return weights

    @cached_property
    def in_b(self) -> Members:
        """Which rows are B's."""
        return self._by_kind([False, True, False, True])[self.bins.of_row]

    def first_half(self, rng: np.random.Generator) -> Members:
        """The rows of a random half of each table's bins. A pair of bins stays together."""
        bins = self.bins
        a, b, pairs = (rng.permutation(n) % 2 == 0 for n in (bins.in_x, bins.in_y, bins.pairs))
        return np.concatenate([a, b, pairs, pairs])[bins.of_row]

    def difference(
        self, values: Values, among: Members | bool = True, weights: Values | float = 1
    ) -> Difference:
        """That of the weighted means of these rows. A NaN counts for nothing."""
        used = np.flatnonzero(np.isfinite(values) & among)
        own = weights[used] if isinstance(weights, np.ndarray) else np.ones(len(used))
        of_row, count, sides = self.bins.of_row[used], len(self.bins), self._sides
        masses = np.bincount(of_row, own, count)
        sums = np.bincount(of_row, own * values[used], count)
        totals = sides @ masses
        if totals.min() <= 0:
            return Difference(0.0, np.zeros(count - self.bins.pairs), 0)
        means = sides @ sums / totals
        influence = (sums - masses * (means @ sides)) * (([-1, 1] / totals) @ sides)
        # The two halves of a pair are one cluster.
        clusters, b_halves = np.split(influence, [count - self.bins.pairs])
        clusters[len(clusters) - len(b_halves) :] += b_halves
        effective = totals**2 / (sides @ masses**2)
        return Difference(float(means[1] - means[0]), clusters, float(effective.min()))

    def permutation_p_value(
        self, values: Values, inside: Members, half: Members, threshold: float, seed: int
    ) -> float:
        """An exact test that `values` are higher in B, among the rows `inside` one `half`.

        Only that half's bins are relabelled, so the other half may have chosen the hypothesis.
        """
        if 2 / threshold > _MOST_LABELLINGS:
            return 1.0
        of_row, count = self.bins.of_row, len(self.bins)
        used = inside & half & np.isfinite(values)
        sums = np.bincount(of_row[used], values[used] - values[used].mean(), count)
        held = np.bincount(of_row[half], minlength=count) > 0
        # A pair stays whole, though one of its halves has no row here.
        halves = held[count - 2 * self.bins.pairs :].reshape(2, -1)
        halves[:] = halves.any(axis=0)
        in_x, in_y, pairs, _ = np.bincount(self._by_kind(range(4))[held], minlength=4).tolist()
        own = replace(self.bins, in_x=in_x, in_y=in_y, pairs=pairs)
        labellings = own.labellings(min(math.ceil(8 / threshold), _MOST_LABELLINGS), seed)
        in_a = np.concatenate([labels @ sums[held] for labels in labellings])
        return float(np.mean(in_a <= in_a[0] + _ROUNDING))

    @cached_property
    def _sides(self) -> Float[np.ndarray, "2 bins"]:
        return self._by_kind([[1.0, 0.0], [0.0, 1.0]] * 2).T

    def _by_kind(self, values: "np.typing.ArrayLike") -> np.ndarray:
        """One for each bin: of A alone, of B alone, or A's or B's half of a pair."""
        bins = self.bins
        return np.repeat(values, [bins.in_x, bins.in_y, bins.pairs, bins.pairs], axis=0)
