"""Relabellings of the pooled rows, and the max-T p-values that they give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int

import discrepancy_core as dc

from ..schema.coded import Coded
from .exact import log_choose
from .grouping import Grouping

Labels = Float[np.ndarray, "labellings units"]
Evidence = Callable[[Labels], Float[np.ndarray, "labellings tests"]]

_MOST_BINS = 512
_FIRST_LABELLINGS = 4000
_ROUNDING = 1e-3


@dataclass(frozen=True)
class Relabelling:
    """Ways to deal the rows to A and B that leave "no difference" as it is.

    Attributes:
        units: What moves whole when rare values are counted: rows, groups, or short stretches of
            a series.
        faults: The same for values that no sound series wanders into, such as text among numbers.
        bins: Rows or groups in a few hundred random bins, so that a relabelling costs little.
        least_p_value: That of the most extreme arrangement and its mirror image, among all.
        labels: Ones for the bins that are called A. The first labelling is the observed one.
        grouped: Whether the units are groups.
        seed: That of any further labellings.
    """

    units: "dc.Units"
    faults: "dc.Units"
    bins: "dc.Units"
    least_p_value: float
    labels: Labels
    grouped: bool
    seed: int

    @classmethod
    def of(cls, rows: tuple[int, int], grouping: Grouping, rng: np.random.Generator) -> Self:
        """For tables of these sizes."""
        first_seed, further_seed = rng.integers(2**31, size=2).tolist()
        units = faults = _units(rows, grouping.groups)
        arrangements = log_choose(units.in_x + units.in_y, units.in_x) + units.pairs * np.log(2)
        least = min(2 * float(np.exp(-arrangements)), 1.0)
        bins = units.binned(_MOST_BINS, first_seed)
        if grouping.kept is not None:
            bins = replace(bins, of_row=np.where(grouping.kept, bins.of_row, -1))
        if grouping.stretches is not None:
            units, faults = _units(rows, grouping.stretches), _units(rows, None)
        blocks = list(bins.labellings(_FIRST_LABELLINGS - 1, first_seed))
        labels = np.concatenate(blocks, dtype="f4")
        return cls(units, faults, bins, least, labels, grouping.groups is not None, further_seed)

    def counts(self, classes: Int[np.ndarray, " rows"]) -> Float[np.ndarray, "units classes"]:
        """How many rows of each class each bin holds."""
        width = int(classes.max()) + 1
        cells = (self.bins.of_row + 1) * width + classes
        found = np.bincount(cells, minlength=(len(self.bins) + 1) * width)
        return found.reshape(-1, width)[1:].astype(np.float32)

    def some_rows(self, most: int, rng: np.random.Generator) -> list[Int[np.ndarray, " rows"]]:
        """Each bin's rows in random order, thinned without regard to its side to about `most`."""
        of_row = self.bins.of_row
        rows = rng.permutation(np.flatnonzero(of_row >= 0))
        rows = rows[of_row[rows].astype(np.uint16).argsort(stable=True)]
        by_bin = np.split(rows, np.bincount(of_row[rows]).cumsum()[:-1])
        return [each[: int(most / len(rows) * len(each)) + 1] for each in by_bin]

    def max_t(
        self, evidence: Evidence, threshold: float, wanted: Bool[np.ndarray, " tests"] | bool = True
    ) -> Float[np.ndarray, " tests"]:
        """Westfall and Young's p-values, each adjusted for all the tests.

        Args:
            evidence: Each test's statistic under each labelling, on one scale.
            threshold: The p-value that must be within reach. Labellings are added until it is,
                or until it is clear that no wanted test gets there.
            wanted: The tests that are worth that.
        """
        first = evidence(self.labels)
        observed = first[0] - _ROUNDING
        best = observed.max(initial=-np.inf, where=wanted)
        largest = [first.max(axis=1)]
        reached = (largest[0] >= best).sum()
        needed = int(np.ceil(2 / threshold))
        for labels in self._further(needed - len(first)):
            if reached > threshold * needed:
                break
            largest.append(evidence(labels).max(axis=1))
            reached += (largest[-1] >= best).sum()
        null = np.sort(np.concatenate(largest))
        return 1 - null.searchsorted(observed) / len(null)

    def _further(self, count: int) -> Iterator[Labels]:
        if count > 0:
            for place, labels in enumerate(self.bins.labellings(count, self.seed)):
                yield labels[0 if place else 1 :].astype(np.float32)


def _units(rows: tuple[int, int], groups: Int[np.ndarray, " rows"] | None) -> "dc.Units":
    ids = [None, None] if groups is None else np.split(groups, rows[:1])
    x, y = (dc.Sample(np.empty((n, 0)), groups=own) for n, own in zip(rows, ids, strict=True))
    return dc.Units.of(x, y)


@dataclass(frozen=True)
class Relabellings:
    """A relabelling for each column. Beside a series, a column may be independent by itself.

    Attributes:
        joint: That of whole rows, which is valid for every column.
        by_rows: That of single rows.
        free: The names of the columns for which the second is valid too.
        free_in_a: Those independent in A, so that a burst of odd values in B is no habit.
    """

    joint: Relabelling
    by_rows: Relabelling
    free: frozenset[str] = frozenset()
    free_in_a: frozenset[str] = frozenset()

    @classmethod
    def of(
        cls,
        rows: tuple[int, int],
        columns: list[Coded],
        grouping: Grouping,
        rng: np.random.Generator,
    ) -> Self:
        """For tables of these sizes, with these columns to test."""
        joint = Relabelling.of(rows, grouping, rng)
        if grouping.stretches is None:
            return cls(joint, joint)
        binds = {each.name: grouping.binds(each) for each in columns}
        free_in_a = frozenset(name for name, (in_a, _) in binds.items() if not in_a)
        free = frozenset(name for name, (_, in_either) in binds.items() if not in_either)
        return cls(joint, Relabelling.of(rows, Grouping(), rng), free, free_in_a)

    def for_distribution(self, column: Coded) -> Relabelling:
        """That by which a column's distribution is tested."""
        return self.by_rows if column.name in self.free else self.joint

    def for_integrity(self, column: Coded) -> Relabelling:
        """That by which its values are checked."""
        return self.by_rows if column.name in self.free_in_a else self.joint
