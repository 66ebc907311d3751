"""Which relabellings leave "no difference" as it is, and the p-value that they give."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from .._backend.streams import host_rng
from .._data.sample import Sample

if TYPE_CHECKING:
    from .._backend.keys import Seed

Labels = Bool[np.ndarray, "labellings units"]
Indices = Int[np.ndarray, " count"]

_BLOCK, _BLOCK_BYTES = 2048, 1 << 28
_KEYS_AT_ONCE = 1 << 18
_FEWEST_BINS = 48


@dataclass(frozen=True)
class Units:
    """The sets of rows that a permutation moves whole: single rows, groups, or bins of either.

    Units are numbered: those only in x, those only in y, then the x halves and the y halves of
    groups that both samples have. The first two kinds are shuffled; halves swap with each other.

    Attributes:
        of_row: The unit of each pooled row, x's then y's; -1 for a row left out.
    """

    of_row: Int[np.ndarray, " rows"]
    in_x: int
    in_y: int
    pairs: int = 0

    def __len__(self) -> int:
        return self.in_x + self.in_y + 2 * self.pairs

    @classmethod
    def of(cls, x: Sample, y: Sample) -> Self:
        if x.groups is None or y.groups is None:
            return cls(np.arange(len(x) + len(y)), len(x), len(y))
        shared = np.intersect1d(x.groups, y.groups)
        only_x, only_y = np.setdiff1d(x.groups, shared), np.setdiff1d(y.groups, shared)
        number = np.empty((2, max(x.groups.max(), y.groups.max()) + 1), int)
        start = 0
        for side, groups in ((0, only_x), (1, only_y), (0, shared), (1, shared)):
            number[side, groups] = start + np.arange(len(groups))
            start += len(groups)
        of_row = np.concatenate([number[0, x.groups], number[1, y.groups]])
        return cls(of_row, len(only_x), len(only_y), len(shared))

    def binned(self, most: int, key: "Seed") -> Self:
        """At most `most` units, each a random bin of these. The test on them stays exact.

        Bins must be equal, so a few rows are left out; so is most of a sample that is dozens of
        times the other, which costs next to no power.
        """
        if len(self) <= most:
            return self
        rng, single = host_rng(key, 2), self.in_x + self.in_y
        pairs = min(self.pairs, most // 4 if single else most // 2)
        room, smaller = most - 2 * pairs, min(self.in_x, self.in_y)
        size = max(1, min(-(-single // room), smaller // _FEWEST_BINS))
        in_x, in_y = (min(each // size, room - smaller // size) for each in (self.in_x, self.in_y))

        def bins(units: int, count: int, start: int) -> Indices:
            place = rng.permutation(units) // size
            return np.where(place < count, start + place, -1)

        halves = in_x + in_y + rng.permutation(self.pairs) % max(pairs, 1)
        unit = np.concatenate(
            [bins(self.in_x, in_x, 0), bins(self.in_y, in_y, in_x), halves, halves + pairs]
        )
        return type(self)(unit[self.of_row], in_x, in_y, pairs)

    def labellings(self, permutations: int, key: "Seed") -> Iterator[Labels]:
        """Blocks of up to 2,048 labellings, true for units called x. The first is the observed."""
        rng, single = host_rng(key), self.in_x + self.in_y
        total, most = permutations + 1, min(_BLOCK, max(1, _BLOCK_BYTES // len(self)))
        block = -(-total // -(-total // most))  # even blocks share one compiled shape
        for start in range(0, total, block):
            count = min(block, total - start)
            labels = _subsets(rng, count, single, self.in_x)
            if self.pairs:
                kept = rng.integers(2, size=(count, self.pairs), dtype=bool)
                labels = np.concatenate([labels, kept, ~kept], axis=1)
            if start == 0:
                sizes = self.in_x, self.in_y, self.pairs, self.pairs
                labels[0] = np.repeat([True, False, True, False], sizes)
            yield labels

    def row_labellings(self, permutations: int, key: "Seed") -> Iterator[Labels]:
        """The same over the pooled rows, for units that leave no row out."""
        plain = np.array_equal(self.of_row, np.arange(len(self.of_row)))
        for labels in self.labellings(permutations, key):
            yield labels if plain else labels.take(self.of_row, axis=1)


def p_value(statistics: Float[np.ndarray, " labellings"], rounding: float) -> float:
    """The share of statistics that reach the first, counting those within `rounding` as tied."""
    if not np.isfinite(statistics).all():
        raise FloatingPointError("The test statistic is NaN or infinite, so it has no p-value.")
    return float(np.mean(statistics >= statistics[0] - rounding))


def _subsets(rng: np.random.Generator, count: int, rows: int, size: int) -> Labels:
    """Uniform subsets, as the `size` smallest of random keys: selection beats shuffling."""
    if size in (0, rows):
        return np.full((count, rows), size > 0)
    labels = np.empty((count, rows), bool)
    stride = max(1, _KEYS_AT_ONCE // rows)
    # Short keys are faster while ties, which send a row to the slow way, are rare.
    width = np.dtype(np.uint16 if rows <= 4096 else np.uint32)
    for start in range(0, count, stride):
        some = labels[start : start + stride]
        raw = rng.bit_generator.random_raw(some.size * width.itemsize // 8 + 1)
        keys = raw.view(width)[: some.size].reshape(some.shape)
        parted = np.partition(keys, size - 1, axis=1)
        np.less_equal(keys, parted[:, size - 1, None], out=some)
        for tied in np.flatnonzero(parted[:, size:].min(axis=1) == parted[:, size - 1]):
            some[tied] = rng.permutation(rows) < size
    return labels
