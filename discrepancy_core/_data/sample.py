"""Rows on the host, as the verbs hand them to a method."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Float, Int, Shaped


@dataclass(frozen=True)
class Sample:
    """Checked rows on the host: finite, at least two, in the precision that they came in.

    `values` may be a memory map. `weights`, if any, are positive and sum to one. `groups`
    numbers the rows' groups, alike in the two samples of a pair.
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

    def flat(self) -> Self:
        """Each example as a vector."""
        return replace(self, values=self.values.reshape(len(self), -1))

    def take(self, rows: Int[np.ndarray, " taken"]) -> Self:
        """These rows alone, their weights normalised again."""
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].sum()
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, values=self.values[rows], weights=weights, groups=groups)
