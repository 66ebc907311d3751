"""Relabellings of the pooled rows, which move whole bins of rows or of groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float, Int

import discrepancy_core as dc

_UNITS = 512


@dataclass(frozen=True)
class Shuffles:
    """Which units are called A in each labelling; the first labelling is the observed one."""

    of_row: Int[np.ndarray, " rows"]  # -1 for a row left out
    labels: Float[np.ndarray, "labellings units"]

    @classmethod
    def of(
        cls, rows: tuple[int, int], groups: np.ndarray | None, count: int, key: "dc.Seed"
    ) -> Self:
        ids = [None, None] if groups is None else np.split(groups, rows[:1])
        x, y = (dc.Sample(np.empty((n, 0)), groups=own) for n, own in zip(rows, ids, strict=True))
        units = dc.Units.of(x, y).binned(_UNITS, key)
        return cls(units.of_row, np.concatenate(list(units.labellings(count, key)), dtype="f4"))

    def counts(self, bins: Int[np.ndarray, " rows"]) -> Float[np.ndarray, "units bins"]:
        units, width = self.labels.shape[1], int(bins.max()) + 1
        found = np.bincount((self.of_row + 1) * width + bins, minlength=(units + 1) * width)
        return found.reshape(-1, width)[1:].astype(float)

    def some_rows(self, most: int, rng: np.random.Generator) -> list[Int[np.ndarray, " rows"]]:
        """Each unit's rows, thinned without regard to its side to about `most` in all."""
        rows = rng.permutation(np.flatnonzero(self.of_row >= 0))
        rows = rows[self.of_row[rows].astype(np.uint16).argsort(stable=True)]
        units, share = (
            np.split(rows, np.bincount(self.of_row[rows]).cumsum()[:-1]),
            most / len(rows),
        )
        return [each[: int(share * len(each)) + 1] for each in units]
