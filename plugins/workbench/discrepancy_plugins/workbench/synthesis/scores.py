"""A column as the numbers that an adversarial generator learns, and those numbers as a column.

Values become normal scores, so what comes back has the column's own shape and range. A few
categories become a flag each, and the largest flag wins. Empty cells get a last flag.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from jaxtyping import Float, Int
from scipy.special import ndtri

from ..schema.fields import ORDERED, Field
from .marginal import Marginal

Scores = Float[np.ndarray, "rows width"]

# Past this many categories, each gets a stretch of one normal score instead of a flag.
_MOST_FLAGS = 32
_BALANCING_ROUNDS = 8


@dataclass(frozen=True)
class Scorer:
    """The map between one column and its scores."""

    field: Field
    marginal: Marginal

    @property
    def width(self) -> int:
        """How many scores a row has: none, if the column is not learned."""
        if not self.marginal.levels:
            return 0
        return max(self._flags, 1) + (self.marginal.missing > 0)

    @property
    def _flags(self) -> int:
        categories = len(self.marginal.levels)
        return categories if self.field.kind not in ORDERED and categories <= _MOST_FLAGS else 0

    def encode(
        self, ranks: Int[np.ndarray, " rows"], empty: np.ndarray, rng: np.random.Generator
    ) -> Scores:
        """`ranks` are those of `Marginal.of`. Where one is 0, another row's takes its place.

        So empty cells make no cluster of their own, and a value that is not stored is not learned.
        """
        filled = np.where(ranks > 0, ranks, rng.choice(ranks[ranks > 0], len(ranks)))
        if self._flags:
            scores = filled[:, None] == np.arange(1, self._flags + 1)
        else:
            scores = _normal_scores(filled, rng)
        return np.column_stack([scores, empty]).astype(float)[:, : self.width]

    def decode(self, scores: Scores, typical: Float[np.ndarray, "many width"]) -> pl.Series:
        """Scores are read against the generator's `typical` ones, which keeps rare values alive."""
        marginal = self.marginal
        if self._flags:
            flags = scores[:, : self._flags] - self._handicaps(typical[:, : self._flags])
            values = pl.Series(marginal.levels).gather(flags.argmax(axis=1))
        else:
            grid = np.linspace(0, 1, len(typical))
            values = marginal.at(np.interp(scores[:, 0], np.sort(typical[:, 0]), grid))
        if marginal.missing:
            empty = scores[:, -1] > np.quantile(typical[:, -1], 1 - marginal.missing)
            values = values.scatter(np.flatnonzero(empty), None)
        return values

    def _handicaps(self, typical: Float[np.ndarray, "many flags"]) -> Float[np.ndarray, " flags"]:
        """What to take off each flag so that each wins as often as its category occurs."""
        handicaps = np.zeros(self._flags)
        wanted = np.diff(self.marginal.shares, prepend=0)
        for _ in range(_BALANCING_ROUNDS if self._flags > 1 else 0):
            for flag in range(self._flags):
                rivals = np.delete(typical - handicaps, flag, axis=1).max(axis=1)
                handicaps[flag] = np.quantile(typical[:, flag] - rivals, 1 - wanted[flag])
        return handicaps


def _normal_scores(
    ranks: Int[np.ndarray, " rows"], rng: np.random.Generator
) -> Float[np.ndarray, " rows"]:
    """Ties are broken at random, which spreads a category over its own stretch of the line."""
    scores = np.empty(len(ranks))
    order = np.argsort(ranks + rng.random(len(ranks)))
    scores[order] = ndtri((np.arange(len(ranks)) + 0.5) / len(ranks))
    return scores
