"""Least squares on a growing set of functions of the conditions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array

Columns = Float[np.ndarray, "rows _columns"]
Column = Float[np.ndarray, " rows"]
Labels = Int[np.ndarray, " rows"]

# A function with a smaller share of its square outside the basis adds only rounding to it.
_LEAST_NEW_SHARE = 1e-8


def summing(labels: Labels) -> csr_array:
    """The matrix that adds up the rows of each label."""
    rows = len(labels)
    return csr_array((np.ones(rows), (labels, np.arange(rows))))


@dataclass(frozen=True)
class Strata:
    """Classes of rows that have a mean each: fixed effects.

    Attributes:
        labels: Each row's class, numbered from 0 with no number left out.
    """

    labels: Labels

    @cached_property
    def sizes(self) -> Int[np.ndarray, " strata"]:
        return np.bincount(self.labels)

    @property
    def count(self) -> int:
        return len(self.sizes)

    @cached_property
    def _summing(self) -> csr_array:
        return summing(self.labels)

    def means(self, values: Columns) -> Columns:
        """For each row, the mean of its class."""
        if self.count == 1:
            return np.broadcast_to(values.mean(axis=0), values.shape)
        return (self._summing @ values / self.sizes[:, None])[self.labels]

    def crossed(self, labels: Labels) -> Self:
        """Each class divided by these labels."""
        cells = self.labels * (int(labels.max()) + 1) + labels
        return type(self)(np.unique(cells, return_inverse=True)[1])


@dataclass(frozen=True)
class Basis:
    """A space of functions on the rows.

    Attributes:
        strata: It holds every function that is constant in each of these.
        functions: And these, which are orthonormal and have a mean of zero in each stratum.
    """

    strata: Strata
    functions: Columns

    @classmethod
    def of_strata(cls, strata: Strata) -> Self:
        return cls(strata, np.zeros((len(strata.labels), 0)))

    @property
    def rows(self) -> int:
        return len(self.functions)

    @property
    def dimension(self) -> int:
        return self.strata.count + self.functions.shape[1]

    def residuals(self, values: Columns) -> Columns:
        """Each column less its least-squares fit."""
        centred = values - self.strata.means(values)
        return centred - self.functions @ (self.functions.T @ centred)

    def fitted(self, values: Columns) -> Columns:
        """Each column's least-squares fit."""
        return values - self.residuals(values)

    def new_part(self, block: Columns) -> Columns:
        """Orthonormal functions for what these columns would add to the space."""
        norms = np.sqrt(np.einsum("ij,ij->j", block, block))
        outside = self.residuals(block / np.maximum(norms, np.finfo(float).tiny))
        shares, directions = np.linalg.eigh(outside.T @ outside)
        is_new = shares > _LEAST_NEW_SHARE
        return outside @ (directions[:, is_new] / np.sqrt(shares[is_new]))

    def extended(self, new_part: Columns) -> Self:
        """With a `new_part` added. A second projection keeps rounding errors from piling up."""
        return replace(self, functions=np.hstack([self.functions, self.new_part(new_part)]))

    def stratified(self, finer: Strata) -> Self:
        """The same space, with a mean for each of these strata too."""
        fresh = self.of_strata(finer)
        return fresh.extended(fresh.new_part(self.functions))

    def leverages(self, groups: Labels | None, residual: Column) -> Column:
        """The share of each row's own noise that the fit takes up.

        A group's rows may share their noise, so theirs is taken in the direction of `residual`:
        ‖H r‖² / ‖r‖², for the hat matrix H and the part r of the residual in that group.
        """
        sizes = self.strata.sizes[self.strata.labels]
        if groups is None:
            return 1 / sizes + np.einsum("ij,ij->i", self.functions, self.functions)
        by_group = summing(groups)
        taken_up = ((by_group @ (self.functions * residual[:, None])) ** 2).sum(axis=1)
        cells = self.strata.crossed(groups).labels
        taken_up += by_group @ (residual * np.bincount(cells, residual)[cells] / sizes)
        return (taken_up / np.maximum(by_group @ residual**2, np.finfo(float).tiny))[groups]
