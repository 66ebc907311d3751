"""Two variables on the same rows, in an order that depends on their values alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Int, Shaped

import discrepancy_core as dc
from discrepancy_core import extend

from ._ranks import Ranks

Rows = Int[np.ndarray, " taken"]


@dataclass(frozen=True)
class Pair:
    """Paired rows.

    Attributes:
        x: The ranks of one variable.
        y: Those of the other, with the same weights.
        groups: Each row's group, if any.
        places: Each row's place as it was given, which within a group may be its time.
    """

    x: Ranks
    y: Ranks
    groups: Int[np.ndarray, " rows"] | None = None
    places: Int[np.ndarray, " rows"] | None = None

    @classmethod
    def of(cls, x: dc.Sample, y: dc.Sample) -> Self:
        """Both variables, the wider first, with a group's exact repeats as one weighted row."""
        sides = Ranks.of(x.values, x.weights), Ranks.of(y.values, x.weights)
        pairs = [cls(a, b, x.groups) for a, b in (sides, sides[::-1]) if a.columns >= b.columns]
        # Between equal widths, the bytes of the sorted rows decide which side goes first.
        keys = [_as_bytes(pair.x.codes, pair.y.codes) for pair in pairs]
        pair, key = min(zip(pairs, keys, strict=True), key=lambda each: np.sort(each[1]).tobytes())
        return pair.take(key.argsort(stable=True))._without_repeats()

    def __len__(self) -> int:
        return len(self.x)

    @property
    def columns(self) -> int:
        return self.x.columns + self.y.columns

    @property
    def is_plain(self) -> bool:
        """Whether the rows are independent and of equal weight."""
        return self.groups is None and self.x.weights is None

    def sample(self, values: Shaped[np.ndarray, "rows ..."]) -> dc.Sample:
        """Anything that is known of each row, with the rows' weights and groups."""
        return dc.Sample(values, self.x.weights, self.groups)

    @property
    def index(self) -> dc.Sample:
        """The rows' numbers as a sample, which can be split before any feature is made."""
        return self.sample(np.arange(len(self)))

    def take(self, rows: Rows) -> Self:
        taken = self.index.take(rows)
        return self._with_rows(rows, taken)

    def as_given(self) -> Self:
        """These rows in the order that they came in."""
        return self if self.places is None else self.take(self.places.argsort())

    def swapped(self) -> Self:
        return replace(self, x=self.y, y=self.x)

    def subsets(
        self, x: Shaped[np.ndarray, "rows ..."], y: Shaped[np.ndarray, "rows ..."], rows: Rows
    ) -> extend.Subsets:
        """Some rows of any features of x and of y."""
        return extend.Subset(self.sample(x), rows), extend.Subset(self.sample(y), rows)

    def share_of(self, rows: Rows, share: float, rng: np.random.Generator) -> Rows:
        """A random share of these rows, in whole groups."""
        units = rows if self.groups is None else self.groups[rows]
        distinct = rng.permutation(np.unique(units))
        return rows[np.isin(units, distinct[: max(round(share * len(distinct)), 2)])]

    def _with_rows(self, rows: Rows, like: dc.Sample) -> Self:
        """These rows with the weights and groups of `like`, less either that says nothing."""
        weights, groups = like.weights, like.groups
        if weights is not None and np.allclose(weights, weights[0], atol=0):
            weights = None
        if groups is not None:
            groups = np.unique(groups, return_inverse=True)[1]
            groups = None if groups.max() + 1 == len(groups) else groups
        places = rows if self.places is None else self.places[rows]
        return type(self)(self.x.take(rows, weights), self.y.take(rows, weights), groups, places)

    def _without_repeats(self) -> Self:
        if self.groups is None:
            return self
        keys = _as_bytes(self.x.codes, self.y.codes, self.groups[:, None].astype(np.int32))
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        weights = np.bincount(places, self.index.mass)
        return self._with_rows(firsts, dc.Sample(firsts, weights, self.groups[firsts]))


def distinct_rows(side: Ranks) -> Int[np.ndarray, " rows"]:
    """A number for each row, which equal rows share."""
    return np.unique(_as_bytes(side.codes), return_inverse=True)[1]


def _as_bytes(*codes: Int[np.ndarray, "rows _columns"]) -> Shaped[np.ndarray, " rows"]:
    """Each row as one string of bytes, so that one sort orders any number of columns."""
    joined = np.ascontiguousarray(np.hstack(codes))
    return joined.view(f"V{joined.itemsize * joined.shape[1]}")[:, 0]
