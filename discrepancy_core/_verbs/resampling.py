"""Permutations of rows, groups and blocks under a null hypothesis, and the p-value that they give.

It needs only NumPy, so a program that uses nothing else of the core never waits for JAX.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from .._backend.streams import host_rng
from .._data.sample import Sample

if TYPE_CHECKING:
    from .._backend.keys import Seed

Labels = Bool[np.ndarray, "labellings units"]
Indices = Int[np.ndarray, " count"]

# Labellings come in blocks of at most so many, and so many bytes.
_BLOCK_LABELLINGS = 2048
_BLOCK_BYTES = 1 << 28
_KEYS_AT_ONCE = 1 << 18  # random keys that fit a CPU's cache
_ROWS_FOR_SHORT_KEYS = 4096  # with more, 16-bit keys would often tie
_FEWEST_BINS = 48  # of the smaller sample; with fewer the test loses power
_BINNING_STREAM = 2


@dataclass(frozen=True)
class Units:
    """The sets of rows that a permutation moves whole: single rows, groups, or bins of either.

    Units are numbered: those only in x, those only in y, then the x halves and the y halves of
    groups that both samples have. The first two kinds are shuffled; halves swap with each other.

    Attributes:
        of_row: The unit of each pooled row, x's then y's; -1 for a row left out.
        in_x: How many units are only in x.
        in_y: How many are only in y.
        pairs: How many groups have a half in each.
    """

    of_row: Int[np.ndarray, " rows"]
    in_x: int
    in_y: int
    pairs: int = 0

    def __len__(self) -> int:
        return self.in_x + self.in_y + 2 * self.pairs

    @classmethod
    def of(cls, x: Sample, y: Sample) -> Self:
        """The units of two samples.

        Args:
            x: A sample, with or without groups.
            y: Another, with groups if x has them.

        Returns:
            A unit for each group, or else for each row.
        """
        if x.groups is None or y.groups is None:
            return cls(np.arange(len(x) + len(y)), len(x), len(y))
        shared = np.intersect1d(x.groups, y.groups)
        only_x = np.setdiff1d(x.groups, shared)
        only_y = np.setdiff1d(y.groups, shared)
        number = np.empty((2, max(x.groups.max(), y.groups.max()) + 1), int)
        start = 0
        for side, groups in ((0, only_x), (1, only_y), (0, shared), (1, shared)):
            number[side, groups] = start + np.arange(len(groups))
            start += len(groups)
        of_row = np.concatenate([number[0, x.groups], number[1, y.groups]])
        return cls(of_row, len(only_x), len(only_y), len(shared))

    def binned(self, most: int, key: "Seed") -> Self:
        """Merge units into random bins, so that permuting costs less. The test stays exact.

        Bins must be equal, so a few rows are left out; so is most of a sample that is dozens of
        times the other, which costs next to no power.

        Args:
            most: The most units wanted.
            key: For the choice of bins.

        Returns:
            The bins as units; or these units, if they are few enough.
        """
        if len(self) <= most:
            return self
        rng = host_rng(key, _BINNING_STREAM)
        singles = self.in_x + self.in_y
        pairs = min(self.pairs, most // 4 if singles else most // 2)
        room = most - 2 * pairs
        smaller = min(self.in_x, self.in_y)
        size = max(1, min(math.ceil(singles / max(room, 1)), smaller // _FEWEST_BINS))
        most_a_side = room - smaller // size
        in_x = min(self.in_x // size, most_a_side)
        in_y = min(self.in_y // size, most_a_side)

        def bins(units: int, count: int, start: int) -> Indices:
            place = rng.permutation(units) // size
            return np.where(place < count, start + place, -1)

        x_halves = in_x + in_y + rng.permutation(self.pairs) % max(pairs, 1)
        of_unit = np.concatenate(
            [bins(self.in_x, in_x, 0), bins(self.in_y, in_y, in_x), x_halves, x_halves + pairs]
        )
        return type(self)(of_unit[self.of_row], in_x, in_y, pairs)

    def labellings(self, permutations: int, key: "Seed") -> Iterator[Labels]:
        """Ways to call the units x or y that are all equally likely if P = Q.

        Args:
            permutations: How many random labellings follow the observed one.
            key: It fixes them.

        Yields:
            Blocks of up to 2,048 labellings, a row each, true for the units called x. The first
            row of the first block is the observed labelling.
        """
        rng = host_rng(key)
        total = permutations + 1
        most = min(_BLOCK_LABELLINGS, max(1, _BLOCK_BYTES // len(self)))
        # Even blocks share one compiled shape.
        block = math.ceil(total / math.ceil(total / most))
        for start in range(0, total, block):
            count = min(block, total - start)
            labels = _subsets(rng, count, self.in_x + self.in_y, self.in_x)
            if self.pairs:
                kept = rng.integers(2, size=(count, self.pairs), dtype=bool)
                labels = np.concatenate([labels, kept, ~kept], axis=1)
            if start == 0:
                sizes = self.in_x, self.in_y, self.pairs, self.pairs
                labels[0] = np.repeat([True, False, True, False], sizes)
            yield labels

    def row_labellings(self, permutations: int, key: "Seed") -> Iterator[Labels]:
        """`labellings(permutations, key)` over the pooled rows, if none is left out."""
        plain = np.array_equal(self.of_row, np.arange(len(self.of_row)))
        for labels in self.labellings(permutations, key):
            yield labels if plain else labels.take(self.of_row, axis=1)


def p_value(statistics: Float[np.ndarray, " labellings"], rounding: float) -> float:
    """The permutation p-value: (1 + permuted statistics at least as large) / (1 + permutations).

    Args:
        statistics: The observed statistic, then that of each permutation.
        rounding: Statistics this close to the observed one count as tied with it.

    Returns:
        A p-value that is valid at any sample size, and never zero.

    References:
        Phipson and Smyth (2010), https://arxiv.org/abs/1603.05766
    """
    if not np.isfinite(statistics).all():
        raise FloatingPointError("The test statistic is NaN or infinite, so it has no p-value.")
    return float(np.mean(statistics >= statistics[0] - rounding))


def mixed(x: Sample, y: Sample, rng: np.random.Generator) -> tuple[Sample, Sample]:
    """Two samples with the rows, or the groups, dealt between them at random, so that P = Q."""
    weights = np.concatenate([x.mass * len(x), y.mass * len(y)])
    pooled = Sample(np.concatenate([x.values, y.values]), weights)
    if x.groups is None or y.groups is None:
        order = rng.permutation(len(pooled))
        return pooled.take(order[: len(x)]), pooled.take(order[len(x) :])
    pooled = replace(pooled, groups=np.concatenate([x.groups, y.groups]))
    in_x = next(Units.of(x, y).row_labellings(1, int(rng.integers(2**31))))[1]
    return pooled.take(np.flatnonzero(in_x)), pooled.take(np.flatnonzero(~in_x))


def pairings(
    rows: int, permutations: int, rng: np.random.Generator
) -> Int[np.ndarray, "pairings rows"]:
    """Orders of y's rows within one block of pairs: the observed order, then random ones."""
    orders = np.tile(np.arange(rows), (permutations + 1, 1))
    rng.permuted(orders[1:], axis=1, out=orders[1:])
    return orders


def thinned(sample: Sample, name: str, rng: np.random.Generator) -> Sample:
    """A plain sample of a weighted distribution, by rejection sampling.

    Permuting weights along with their rows would reject a sample that was weighted to match.
    """
    if sample.weights is None:
        return sample
    return Sample(sample.values[accepted(sample.weights, name, rng)])


def accepted(weights: Float[np.ndarray, " rows"], name: str, rng: np.random.Generator) -> Indices:
    """The places that are kept, each with probability weight / largest weight."""
    acceptance = weights / weights.max()
    kept = np.flatnonzero(rng.random(len(weights)) < acceptance)
    if len(kept) < 2:
        raise ValueError(
            f"The weights of {name} are too uneven to test: they sum to {acceptance.sum():.2g} "
            "times the largest. Cap the largest ones."
        )
    return kept


def _subsets(rng: np.random.Generator, count: int, rows: int, size: int) -> Labels:
    """Uniform subsets, as the `size` smallest of random keys: selection beats shuffling."""
    if size in (0, rows):
        return np.full((count, rows), size > 0)
    labels = np.empty((count, rows), bool)
    stride = max(1, _KEYS_AT_ONCE // rows)
    # Short keys are faster while ties, which send a row to the slow way, are rare.
    width = np.dtype(np.uint16 if rows <= _ROWS_FOR_SHORT_KEYS else np.uint32)
    for start in range(0, count, stride):
        some = labels[start : start + stride]
        raw = rng.bit_generator.random_raw(some.size * width.itemsize // 8 + 1)
        keys = raw.view(width)[: some.size].reshape(some.shape)
        parted = np.partition(keys, size - 1, axis=1)
        np.less_equal(keys, parted[:, size - 1, None], out=some)
        for tied in np.flatnonzero(parted[:, size:].min(axis=1) == parted[:, size - 1]):
            some[tied] = rng.permutation(rows) < size
    return labels
