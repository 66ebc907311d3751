"""A column as the plain numbers that `autoregressive` learns, and those numbers as a column.

Numbers and dates stay in their own units, so that sums and orders between columns can be found.
A label is its place in the marginal from 1, and 0 if it may not be stored.
"""

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from discrepancy_plugins.autoregressive import Column

from ..schema.coded import Coded
from ..schema.fields import ORDERED
from .marginal import fewest_to_store
from .scores import Scorer

Numbers = Float[np.ndarray, " rows"]

# The core takes values up to 1e100. Past this one only their logarithm is kept.
_LARGEST_PLAIN = 1e90
_EMPTY = -1e99


def described(coded: Coded) -> Column:
    """What the learner must know of the column."""
    if not coded.ordered:
        return Column("category", missing=_EMPTY, withheld=0)
    kind = "timestamp" if coded.field.kind == "date" else "number"
    return Column(kind, _EMPTY, fewest=fewest_to_store(coded), private=coded.field.private)


def to_numbers(coded: Coded, ranks: Int[np.ndarray, " codes"]) -> Numbers:
    """The column's rows. `ranks` are those of `Marginal.of`."""
    of_levels = _shrunk(coded.levels) if coded.ordered else ranks[1:]
    return np.append(_EMPTY, of_levels)[coded.codes]


def to_number(column: Scorer, value: float | str | None) -> float:
    """One value of the column, or one of its marginal's labels."""
    if value is None:
        return _EMPTY
    if column.field.kind in ORDERED:
        return float(_shrunk(np.array([value]))[0])
    return 1.0 + list(column.marginal.levels).index(value)  # pyright: ignore[reportArgumentType]


def from_numbers(column: Scorer, numbers: Numbers) -> pl.Series:
    """The column's values, with nulls."""
    empty = numbers == _EMPTY
    numbers = np.where(empty, 1, numbers)
    if column.field.kind in ORDERED:
        values = pl.Series(_grown(numbers))
    else:
        values = pl.Series(column.marginal.levels).gather(numbers.astype(int) - 1)
    return values.scatter(np.flatnonzero(empty), None)


def _shrunk(values: Numbers) -> Numbers:
    values = values.astype(float)
    huge = np.abs(values) > _LARGEST_PLAIN
    ratios = values[huge] / _LARGEST_PLAIN
    values[huge] = np.copysign(_LARGEST_PLAIN * (1 + np.log(np.abs(ratios))), ratios)
    return values


def _grown(numbers: Numbers) -> Numbers:
    huge = np.abs(numbers) > _LARGEST_PLAIN
    ratios = numbers[huge] / _LARGEST_PLAIN
    numbers[huge] = np.copysign(_LARGEST_PLAIN * np.exp(np.abs(ratios) - 1), ratios)
    return numbers
