"""Each row's nearest real row, and how much nearer it is than the next."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int

from ..schema.coded import Coded
from .distances import Space
from .tables import Rows, Tables

# Pairs of cells compared in one search, which takes a few seconds.
_BUDGET = 5e9
_FEWEST_QUERIES, _MOST_QUERIES = 500, 12_000
# A copy is missed unless its original is searched. So queries are given up first, and real rows
# only past this many cells.
_MOST_CELLS = 20_000_000
_TIE = 1e-5  # of a distance, for rounding in single precision
# The nearest rows are picked for lying apart from the rest. This one no longer is.
_CONTROL_RANK = 5
_FEWEST_A_LABEL = 25


@dataclass(frozen=True)
class Neighbours:
    """What a search found for each query.

    Attributes:
        nearest: The places in the pool of its nearest rows: several if they tie.
        closeness: How many times nearer they are than the next row. Infinite for an equal row.
        controls: The place of a real row from the same neighbourhood.
    """

    nearest: list[Int[np.ndarray, " _ties"]]
    closeness: Float[np.ndarray, " queries"]
    controls: Int[np.ndarray, " queries"]


@dataclass(frozen=True)
class Pool:
    """The real rows to search, which of them are training rows, and the queries it affords."""

    space: Space
    rows: Rows
    training: Bool[np.ndarray, " rows"]
    queries: int

    @classmethod
    def of(cls, tables: Tables) -> Self:
        """The training rows and then the held-out ones."""
        width = len(tables.columns)
        most = _MOST_CELLS // width
        holdout = tables.holdout[: max(most - len(tables.real), most // 4)]
        real = tables.real[: most - len(holdout)]
        rows = np.concatenate([real, holdout])
        queries = int(np.clip(_BUDGET / (len(rows) * width), _FEWEST_QUERIES, _MOST_QUERIES))
        space = Space.by_range([_without_rare_labels(each, rows) for each in tables.columns])
        return cls(space, rows, np.arange(len(rows)) < len(real), queries)

    def search(self, queries: Rows) -> Neighbours:
        """A query that is itself in the pool is left out of its own search."""
        nearest, closeness, controls = [], [], []
        for query, distances in zip(queries, self.space.distances(queries, self.rows), strict=True):
            distances[self.rows == query] = np.inf
            reach = np.partition(distances, _CONTROL_RANK - 1)[_CONTROL_RANK - 1]
            near = np.flatnonzero(distances <= reach * (1 + _TIE))
            least = distances[near].min()
            tied = distances[near] <= least * (1 + _TIE)
            # To be as near to a crowd of rows as to any is to single out none of them.
            following = least if tied.all() else distances[near[~tied]].min()
            nearest.append(near[tied].astype(np.int32))
            closeness.append(float(following) / float(least) if least else np.inf)
            farthest = near[distances[near] >= reach]
            controls.append(farthest[query % len(farthest)])
        return Neighbours(nearest, np.array(closeness), np.array(controls))

    def matches(
        self, found: Neighbours, chosen: Bool[np.ndarray, " queries"] | None = None
    ) -> Float[np.ndarray, " rows"]:
        """For each real row, how many of the chosen queries it is nearest to. Ties share one."""
        matches = np.zeros(len(self.rows))
        for place in range(len(found.nearest)) if chosen is None else np.flatnonzero(chosen):
            matches[found.nearest[place]] += 1 / len(found.nearest[place])
        return matches


def _without_rare_labels(column: Coded, real: Rows) -> Coded:
    """The column with its rare categories as one.

    A generator knows only the training rows' categories. One that m real rows hold would draw
    it nearer to the training rows by 1/2m, though it copied no row.
    """
    if column.ordered:
        return column
    rare = np.bincount(column.codes[real], minlength=len(column.levels) + 1) < _FEWEST_A_LABEL
    if rare.sum() < 2:
        return column
    return replace(column, codes=np.where(rare[column.codes], rare.argmax(), column.codes))
