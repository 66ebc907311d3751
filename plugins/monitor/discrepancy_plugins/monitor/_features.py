"""What the monitor averages: bounded features of each row, with mean zero before a change.

| Features | A change in |
|---|---|
| levels: the whitened columns | the mean |
| sizes: their absolute values | a column's spread, or a tie between columns that breaks |
| products: of pairs of them | a correlation |
| radius: the length of the whitened row | the spread of all columns |
| common: the sum of the columns | the mean of all columns, the same way |
| remoteness: from the nearest reference row | the share of unusual rows |
| wildness: a value far past the reference's | the share of codes such as -999 |
| crowding: nearness to a recent row | a new cluster, or repeated rows |
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from ._averages import in_blocks
from ._margins import Margins, Rows
from ._neighbours import FEWEST_TO_CROWD, Neighbours, Points, Recent
from ._whitening import Whitening

Blocks = Float[np.ndarray, "blocks block columns"]
Values = Float[np.ndarray, "*rows features"]

SCALARS = "radius", "common", "remoteness", "wildness", "crowding"
#: The last so many scalars are zero except in their upper tail.
TAILS = 3

#: No feature is larger, so that no single row of a heavy tail raises an alarm.
LIMIT = 4.0
# Rows longer than √columns by this much, as normal ones seldom are, are shortened to that.
_LONGEST = 1.5
# The standard deviation of a normal variable's absolute value.
_OF_SIZES = math.sqrt(1 - 2 / math.pi)
# Products grow as the square of the columns. Wider rows multiply their leading components.
MOST_PAIRED = 32
# A tail's feature rises from zero to its limit between these quantiles.
_TAIL_START, _TAIL_END = 0.985, 0.998
# The tails are logarithms, and need at least a doubling to reach it. So where ordinary rows have a
# light tail they stay far below the limit, and a few rows that reach it are enough for an alarm.
_LEAST_RISE = math.log(2)
# Keeps the division finite for a scalar that does not vary in the reference.
_LEAST_UNIT = 0.01

_FLOORS = np.array([-LIMIT] * (len(SCALARS) - TAILS) + [0] * TAILS, np.float32)


@dataclass(frozen=True, eq=False)
class Features:
    """The map from rows to features.

    Attributes:
        margins: The first step, to normal scores.
        whitening: The second.
        neighbours: For distances between whitened rows.
        origins: What is taken off each scalar.
        units: What it is then divided by.
        mean: What is taken off every feature at the end.
        count: The rows that this mean is of.
    """

    margins: Margins
    whitening: Whitening
    neighbours: Neighbours
    origins: Float[np.ndarray, " scalars"]
    units: Float[np.ndarray, " scalars"]
    mean: Float[np.ndarray, " features"]
    count: Int[np.ndarray, ""]

    @classmethod
    def fit(cls, fitting: Rows, held_out: Rows, rng: np.random.Generator) -> tuple[Self, Values]:
        """Shape the features on some rows, and centre them on others, which are like new ones.

        The features of those others are returned too.
        """
        margins = Margins.fit(fitting)
        scores, _ = margins(fitting)
        whitening = Whitening.fit(scores)
        whitened, _ = whitening(whitening.standardised(scores))
        neighbours = Neighbours.fit(whitened.clip(-LIMIT, LIMIT), rng)
        zero = np.zeros(1, np.float32)
        draft = cls(margins, whitening, neighbours, zero, zero, zero, np.array(len(held_out)))

        # The last rows come first too, so that every row has a full window before it.
        before = held_out[-FEWEST_TO_CROWD:]
        stream, own = (
            np.concatenate([before, held_out]),
            slice(len(before), len(before) + len(held_out)),
        )
        _, scalars, _ = draft._parts(in_blocks(stream), neighbours.start())
        moments, tails = np.split(np.concatenate(scalars)[own], [-TAILS], axis=1)
        starts, ends = np.quantile(tails, [_TAIL_START, _TAIL_END], axis=0)
        origins = np.append(moments.mean(axis=0), starts).astype(np.float32)
        rises = np.maximum(ends - starts, _LEAST_RISE)
        units = np.append(moments.std(axis=0), rises / LIMIT).astype(np.float32)
        draft = replace(draft, origins=origins, units=np.maximum(units, _LEAST_UNIT))
        values = draft.of_stream(stream)[own]
        mean = values.mean(axis=0, dtype=np.float64).astype(np.float32)
        return replace(draft, mean=mean), values - mean

    @property
    def columns(self) -> int:
        return len(self.margins.centre)

    @property
    def vectors(self) -> tuple[slice, slice, slice]:
        """Where the levels, the sizes and the products lie. The scalars follow them."""
        width = self.columns
        return slice(0, width), slice(width, 2 * width), slice(2 * width, -len(SCALARS))

    def __call__(self, blocks: Blocks, recent: Recent) -> tuple[Values, Points]:
        """The features of a stream's next rows; and the recent rows with these after them."""
        vectors, scalars, points = self._parts(blocks, recent)
        scalars = np.minimum(np.maximum((scalars - self.origins) / self.units, _FLOORS), LIMIT)
        values = np.concatenate([*vectors, scalars], axis=-1)
        values -= self.mean
        return values, points

    def of_stream(self, rows: Rows) -> Values:
        """The features of a stream that consists of these rows."""
        values, _ = self(in_blocks(rows), self.neighbours.start())
        return values.reshape(-1, values.shape[-1])[: len(rows)]

    def _parts(self, blocks: Blocks, recent: Recent) -> tuple[list[Values], Values, Points]:
        """The vectors, the scalars in their own units, and the points."""
        scores, wildness = self.margins(blocks)
        standardised = self.whitening.standardised(scores)
        whitened, components = self.whitening(standardised)
        whitened = _within(whitened, LIMIT)
        radius = np.sqrt(np.vecdot(whitened, whitened))
        longest = math.sqrt(self.columns) + _LONGEST
        shortening = longest / np.maximum(radius, longest)[..., None]

        levels = whitened * shortening
        sizes = np.minimum(np.abs(whitened) / _OF_SIZES, LIMIT + 1)
        paired = (
            levels if self.columns <= MOST_PAIRED else components[..., :MOST_PAIRED] * shortening
        )
        paired = _within(paired, math.sqrt(LIMIT))
        first, second = pairs(paired.shape[-1])
        products = paired.take(first, axis=-1, mode="wrap") * paired.take(
            second, axis=-1, mode="wrap"
        )

        remoteness, crowding, points = self.neighbours(whitened, recent)
        scalars = radius, standardised.sum(axis=-1), remoteness, wildness, crowding
        return [levels, sizes, products], np.stack(scalars, axis=-1, dtype=np.float32), points


@cache
def pairs(columns: int) -> tuple[Int[np.ndarray, " pairs"], ...]:
    """The two columns of each product. A single column is paired with itself."""
    return np.triu_indices(columns, min(columns - 1, 1))


def _within(values: Values, limit: float) -> Values:
    """`np.clip`, at a fraction of its cost on a few rows."""
    return np.minimum(np.maximum(values, -limit), limit)
