"""The one encoding of a column: its distinct values, and each row's place among them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int, Shaped

from .dates import as_moment
from .fields import DAY, FEWEST_SHARING, HOUR, ORDERED, Column, Field, category_keys
from .sensitivity.hints import Hints
from .sensitivity.personal import has_personal_form, mentions_person, passes_luhn

HIDDEN = "(hidden)"
# Past this many categories, one that few rows hold may be a stray name or remark.
_FEW_CATEGORIES = 20
MOST_FLAGS = 100


@dataclass(frozen=True)
class Coded:
    """A column of one table, or of several with their rows in turn.

    Attributes:
        field: What the column is.
        levels: Its distinct values: in order of size, or for labels the commonest first.
        codes: For each row, 0 if its cell is empty and otherwise its place in `levels` from 1.
        sizes: How many of the rows each table has.
    """

    field: Field
    levels: Shaped[np.ndarray, " levels"]
    codes: Int[np.ndarray, " rows"]
    sizes: tuple[int, ...]

    @classmethod
    def of(cls, *sides: Column) -> Self:
        """The columns of one field, on one scale."""
        values = pl.concat([side.values for side in sides])
        if values.dtype == pl.String:
            levels, codes = _by_frequency(values, len(sides[0].values))
        else:
            levels, codes = _by_size(values.to_numpy(), sides[0].field)
        return cls(sides[0].field, levels, codes, tuple(len(side.values) for side in sides))

    @property
    def name(self) -> str:
        """The column's, as the first table spells it."""
        return self.field.name

    @property
    def ordered(self) -> bool:
        """Whether its values have an order and a distance between them."""
        return self.field.kind in ORDERED

    @property
    def unit(self) -> tuple[str, float]:
        """What a distance between values is given in, and how much of `levels` that is."""
        return {"date": ("days", DAY), "time": ("hours", HOUR)}.get(
            self.field.kind, ("own units", 1)
        )

    @cached_property
    def counts(self) -> Int[np.ndarray, "tables codes"]:
        """How often each code occurs in each table."""
        sides = np.split(self.codes, np.cumsum(self.sizes)[:-1])
        return np.array([np.bincount(s, minlength=len(self.levels) + 1) for s in sides], np.int32)

    @cached_property
    def totals(self) -> Int[np.ndarray, " levels"]:
        """How many rows of all the tables hold each level."""
        return self.counts[:, 1:].sum(axis=0)

    @cached_property
    def personal(self) -> Bool[np.ndarray, " levels"]:
        """Which labels may point to a person, even in a column that is otherwise harmless."""
        if self.field.private or self.field.kept or self.levels.dtype != object:
            return np.full(len(self.levels), self.field.private)
        labels = pl.Series(self.levels.tolist(), dtype=pl.String)
        found = has_personal_form(labels).to_numpy().copy()
        if self.field.kind == "category":
            found |= np.array([passes_luhn(each) for each in self.levels], bool)
        # A town or a school may be named after a person.
        if not Hints.of(self.name).thing:
            found |= mentions_person(labels).to_numpy()
        return found

    def shown(self, code: int) -> Any:
        """What a code stands for, as JSON can hold it, unless that is not to be shown."""
        if code == 0:
            return None
        rare = not (self.ordered or self.field.kept) and len(self.levels) > _FEW_CATEGORIES
        rare = rare and self.totals[code - 1] < FEWEST_SHARING
        return HIDDEN if self.personal[code - 1] or rare else self.spell(self.levels[code - 1])

    def spell(self, level: Any) -> Any:
        """A level, or a value between levels, as JSON can hold it. Timestamps are in UTC."""
        match self.field.kind:
            case "date":
                return str(as_moment(level)).removesuffix(" 00:00:00")
            case "time":
                return str(as_moment(level).time()).removesuffix(":00")
            case "boolean":
                return bool(level)
            case "number":
                return float(level)
        return str(level)

    def as_numbers(
        self, *, flags: bool, standardise: bool = False
    ) -> Float[np.ndarray, "rows width"]:
        """The column for an estimator: numbers as they are, dates in days and times in hours.

        An empty cell gets the median, and a flag in a second column.

        Args:
            flags: Whether labels become a flag each, the rarest past 100 sharing one. If not,
                they stay as their codes.
            standardise: Whether numbers get mean 0 and variance 1.
        """
        codes = self.codes[:, None]
        if self.levels.dtype == object or len(self.levels) == 0:
            lumped = np.minimum(codes, MOST_FLAGS)
            return (lumped == np.unique(lumped) if flags else codes).astype(float)
        levels = self.levels / self.unit[1]
        median = np.median(levels[codes[codes > 0] - 1])
        values = np.append(median, levels)[codes]
        if standardise:
            values = (values - values.mean()) / (values.std() or 1)
        return np.hstack([values, codes == 0]) if codes.min() == 0 else values


def _by_size(
    values: Float[np.ndarray, " rows"], field: Field
) -> tuple[Float[np.ndarray, " levels"], Int[np.ndarray, " rows"]]:
    present = ~np.isnan(values)
    levels, places = np.unique(values[present], return_inverse=True)
    if field.kind == "number" and not field.spelling.integer and len(levels) > 1:
        distinct = _beyond_rounding(levels)
        if not distinct.all():
            levels, places = levels[distinct], (np.cumsum(distinct) - 1)[places]
    codes = np.zeros(len(values), np.int32)
    codes[present] = places + 1
    return levels, codes


def _beyond_rounding(levels: Float[np.ndarray, " levels"]) -> Bool[np.ndarray, " levels"]:
    """Which levels differ from the one before by more than the way in which they were stored.

    0.1 is another number in single precision, and `7.3%` may differ from 0.073 in its last bit.
    """
    gaps = np.diff(levels)
    same = gaps <= 1e-14 * np.abs(levels[1:])
    with np.errstate(over="ignore"):
        single = levels.astype(np.float32)
    twins = (single[1:] == single[:-1]) & np.isfinite(single[1:]) & (single[1:] != 0)
    # Values such as 1e9 + noise also coincide in single precision, but in crowds and not in
    # pairs that stand far from their neighbours.
    beside = np.concatenate([[np.inf], gaps, [np.inf]])
    same |= twins & (np.minimum(beside[:-2], beside[2:]) / 10 > gaps)
    return np.append(True, ~same)


def _by_frequency(
    values: pl.Series, first_rows: int
) -> tuple[Shaped[np.ndarray, " levels"], Int[np.ndarray, " rows"]]:
    """Spellings that differ only in case are one level, spelled as in the first table."""
    spellings = (
        values.alias("spelling")
        .to_frame()
        .with_row_index("row")
        .drop_nulls()
        .group_by("spelling")
        .agg(pl.len(), in_first=(pl.col("row") < first_rows).sum())
        .sort("in_first", "len", "spelling", descending=True)
    )
    spellings = spellings.with_columns(key=category_keys(spellings["spelling"]))
    levels = (
        spellings.group_by("key")
        .agg(pl.first("spelling"), pl.sum("len"))
        .sort("len", "key", descending=[True, False])
        .with_row_index("code", offset=1)
    )
    known = spellings.join(levels.select("key", "code"), on="key")
    codes = values.replace_strict(
        known["spelling"], known["code"], default=0, return_dtype=pl.Int32
    )
    return levels["spelling"].to_numpy().astype(object), codes.fill_null(0).to_numpy()
