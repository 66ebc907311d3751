"""Rows on the host, as the verbs hand them to a method."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Float, Int, Shaped


@dataclass(frozen=True)
class Sample:
    """Checked rows on the host, as the verbs hand them to a method's own algorithm.

    Attributes:
        values: At least two finite examples, in the precision that they came in. It may be a
            memory map.
        weights: A weight for each row, if any were given. They sum to one.
        groups: A whole number for each row's group, if any were given. The two samples of a pair
            number their groups alike.
    """

    values: Shaped[np.ndarray, "rows *example"]
    weights: Float[np.ndarray, " rows"] | None = None
    groups: Int[np.ndarray, " rows"] | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def mass(self) -> Float[np.ndarray, " rows"]:
        """The weights, equal where none were given."""
        return np.full(len(self), 1 / len(self)) if self.weights is None else self.weights

    @property
    def is_constant(self) -> bool:
        """Whether every row is the same."""
        return bool((self.values.min(axis=0) == self.values.max(axis=0)).all())

    def flat(self) -> Self:
        """The same sample, with each example as a vector."""
        return replace(self, values=self.values.reshape(len(self), -1))

    def take(self, rows: Int[np.ndarray, " taken"]) -> Self:
        """Copy some rows out.

        Args:
            rows: Their numbers, in the order wanted.

        Returns:
            A sample of these rows, with their groups, and their weights normalised again.
        """
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].sum()
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, values=self.values[rows], weights=weights, groups=groups)


@dataclass(frozen=True)
class Subset:
    """Some rows of a sample, which are not copied until they are needed.

    Attributes:
        sample: The whole sample.
        rows: The numbers of the chosen rows.
    """

    sample: Sample
    rows: Int[np.ndarray, " rows"]

    @classmethod
    def whole(cls, sample: Sample) -> Self:
        """Every row of `sample`, in order."""
        return cls(sample, np.arange(len(sample)))

    def __len__(self) -> int:
        return len(self.rows)

    def first(self, count: int) -> Self:
        """The first `count` of these rows, or all if there are fewer."""
        return replace(self, rows=self.rows[:count])

    def read(self) -> Sample:
        """These rows as a sample of their own."""
        return self.sample.take(self.rows)


Subsets = tuple[Subset, ...]
"""Some rows of each of the samples that a verb works on."""
