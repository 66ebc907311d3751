"""Order statistics of one table's values, read from the counts of a coded column."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from ..schema.coded import Coded


@dataclass(frozen=True)
class Quantiles:
    """Values in order, with how many rows hold each or one before it."""

    levels: Float[np.ndarray, " levels"]
    cumulative: Int[np.ndarray, " levels"]

    @classmethod
    def of_sides(cls, column: Coded) -> tuple[Self, Self]:
        """Those of A and of B."""
        a, b = (cls(column.levels, counts[1:].cumsum()) for counts in column.counts)
        return a, b

    @property
    def rows(self) -> int:
        """How many values there are."""
        return int(self.cumulative[-1])

    @property
    def median(self) -> float:
        """The middle value."""
        return self.at(0.5)

    def at(self, share: float) -> float:
        """The value that this share of the rows reach. 0 gives the first and 1 the last."""
        return float(self.levels[self.cumulative.searchsorted(max(np.ceil(share * self.rows), 1))])

    def width(self, tail: float) -> float:
        """The range that is left without the share `tail` at each end."""
        return abs(self.at(1 - tail) - self.at(tail))
