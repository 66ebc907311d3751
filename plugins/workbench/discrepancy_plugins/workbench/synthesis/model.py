"""A generator of tables: sampling from it, saving it and loading it."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

import discrepancy_core as dc
from discrepancy_core import extend

from ..io.writing import TEXT_FORMATS, format_to_write, write_table
from ..schema.decoding import spelled, typed
from ..schema.fields import LABELLED, ORDERED, Field
from .origin import Origin
from .saved import from_metadata, to_metadata
from .scores import Scorer

_OPEN_WITH = "discrepancy_plugins.workbench.load_table"
_MOST_CELLS = 1_000_000_000
_TYPICAL_ROWS = 20_000
_TYPICAL_KEY = 2**31 - 1
_RANDOM_STREAM = 8


@dataclass(frozen=True, repr=False)
class TableModel:
    """A generator of tables like the one that `fit_table` was given.

    Attributes:
        fit: The core's model, of the encoded columns.
        columns: Each column's field and distribution. None, for a model of a plain array.
        origin: What tells the table that it was fitted on from other files.
        notes: What `fit_table` changed in reading, did not learn or did not store. Not saved.
    """

    fit: dc.Fit
    columns: tuple[Scorer, ...]
    origin: Origin
    notes: tuple[str, ...] = ()

    @property
    def schema(self) -> tuple[Field, ...]:
        """What each column is."""
        return tuple(column.field for column in self.columns)

    def __repr__(self) -> str:
        return f"TableModel({len(self.columns)} columns, {self.fit.steps} steps)"

    def sample(self, n: int, *, key: dc.Seed = 0) -> pl.DataFrame:
        """Draw new rows.

        Args:
            n: How many.
            key: A JAX key or an integer. The same key gives the same rows.

        Returns:
            A Polars frame with the table's columns, each in the type for its kind.
        """
        return self._frame(n, key, typed)

    def write(self, n: int, path: str | os.PathLike[str], *, key: dc.Seed = 0) -> None:
        """Draw new rows into a file, whole or not at all.

        Args:
            n: How many.
            path: Its suffix gives the format. A text file spells dates as the table did.
            key: A JAX key or an integer.

        Raises:
            ValueError: `path` is the table that the model was fitted on.
        """
        path = Path(path)
        if self.origin.includes(path):
            raise ValueError(
                f"{path} is the table that the model was fitted on. Choose another name."
            )
        decode = spelled if format_to_write(path) in TEXT_FORMATS else typed
        frame = self._frame(n, key, decode)
        no_formulas = [each.field.name for each in self.columns if _is_never_a_formula(each)]
        write_table(frame, path, no_formulas)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one safetensors file, atomically. `load_table` reads it."""
        if not self.columns:
            return self.fit.save(path)
        metadata = to_metadata(self.columns, self.origin)
        return replace(self.fit, open_with=_OPEN_WITH).save(path, metadata=metadata)

    def _frame(
        self, n: int, key: dc.Seed, decode: Callable[[Field, pl.Series], pl.Series]
    ) -> pl.DataFrame:
        drawn = self._draw(n, key)
        return pl.DataFrame([decode(field, values).alias(field.name) for field, values in drawn])

    def _draw(self, n: int, key: dc.Seed) -> Iterator[tuple[Field, pl.Series]]:
        width = self.fit.scaling.centre.size
        if n * max(width, len(self.columns)) > _MOST_CELLS:
            raise ValueError(
                f"{n:,} rows pass the limit of a billion cells. Sample in several runs."
            )
        scores = self.fit.sample(n, key=key).reshape(n, width)
        if not self.columns:
            for place, values in enumerate(scores.T):
                yield Field(f"column_{place}", "number"), pl.Series(values)
            return
        typical = self.fit.sample(_TYPICAL_ROWS, key=_TYPICAL_KEY)
        rng = extend.host_rng(key, _RANDOM_STREAM)
        start = 0
        for column in self.columns:
            own = slice(start, start + column.width)
            start += column.width
            if column.width:
                yield column.field, column.decode(scores[:, own], typical[:, own])
            else:
                yield column.field, _made_up(column, n, rng)


def load_table(path: str | os.PathLike[str]) -> TableModel:
    """Open a model that `TableModel.save` or `discrepancy fit` wrote, in any format version.

    A model of a plain array, from `dc.fit`, opens too; its columns are `column_0` onwards.

    Raises:
        ValueError: The file is damaged, or is not such a model.
    """
    fit = dc.load(path)
    if fit.open_with != _OPEN_WITH:
        return TableModel(fit, (), Origin())
    try:
        columns, origin = from_metadata(fit.metadata)
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error!r}). Use another copy.") from error
    return TableModel(replace(fit, open_with=None), columns, origin)


def _is_never_a_formula(column: Scorer) -> bool:
    """Made-up values begin with their column's name, which may be any text."""
    field = column.field
    made_up = field.private or not column.width
    return field.kind in ORDERED or (field.kind == "code" and not made_up)


def _made_up(column: Scorer, rows: int, rng: np.random.Generator) -> pl.Series:
    """Values for a column that was not learned: 1, 2, 3 or `email 1`, `email 2`; or none."""
    field = column.field
    numbers = pl.int_range(1, rows + 1, eager=True)
    if field.kind not in ("identifier", "text", *LABELLED):
        return numbers.clear(rows).cast(pl.String if field.kind in ("empty", "nested") else float)
    values = numbers if field.spelling.integer else f"{field.name} " + numbers.cast(pl.String)
    return values.scatter(np.flatnonzero(rng.random(rows) < column.marginal.missing), None)
