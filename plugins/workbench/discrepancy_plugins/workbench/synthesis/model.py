"""A generator of tables: sampling from it, saving it and loading it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_plugins.autoregressive import AutoregressiveModel

from ..io.writing import TEXT_FORMATS, format_to_write, write_table
from ..schema.decoding import spelled, typed
from ..schema.fields import LABELLED, ORDERED, Field
from .conditions import read_conditions
from .drawing import draw
from .frames import FrameTypes
from .origin import Origin
from .saved import from_metadata, to_metadata
from .scores import Scorer

_OPEN_WITH = "discrepancy_plugins.workbench.load_table"
_MOST_CELLS = 1_000_000_000
_RANDOM_STREAM = 8


@dataclass(frozen=True, repr=False)
class TableModel:
    """A generator of tables like the one that `fit_table` was given.

    Attributes:
        fit: The core's model, of the encoded columns.
        columns: Each column's field and distribution. None, for a model of a plain array.
        origin: What tells the table that it was fitted on from other files.
        notes: What `fit_table` changed in reading, did not learn or did not store. Not saved.
        types: Those of the data frame that it was fitted on.
    """

    fit: dc.Fit
    columns: tuple[Scorer, ...]
    origin: Origin
    notes: tuple[str, ...] = ()
    types: FrameTypes = field(default_factory=lambda: FrameTypes("polars", {}))

    @property
    def schema(self) -> tuple[Field, ...]:
        """What each column is."""
        return tuple(column.field for column in self.columns)

    @property
    def rules(self) -> tuple[str, ...]:
        """In words, the equations, dependencies and orders of the table that samples obey."""
        generator = self.fit.generator
        if not (self.columns and isinstance(generator, AutoregressiveModel)):
            return ()
        return generator.rules([column.field.name for column in self.columns if column.width])

    def __repr__(self) -> str:
        return f"TableModel({len(self.columns)} columns, {self.fit.steps} steps)"

    def sample(self, n: int, *, given: Mapping[str, Any] | None = None, key: dc.Seed = 0) -> Any:
        """Draw new rows.

        Args:
            n: How many.
            given: One value for each of some columns, typed or as text, or `None` for an empty
                cell. The other columns then follow their distribution among such rows.
            key: A JAX key or an integer. The same key gives the same rows.

        Returns:
            A pandas frame if the model was fitted on one, and otherwise a Polars frame. Columns
            have the types that they had in a frame, or else the type for their kind.

        Raises:
            ValueError: The model has no rows, or too few to sample, with the given values.
        """
        return self.types.frame(self._draw(n, given, key))

    def write(
        self,
        n: int,
        path: str | os.PathLike[str],
        *,
        given: Mapping[str, Any] | None = None,
        key: dc.Seed = 0,
    ) -> None:
        """Draw new rows into a file, whole or not at all.

        Args:
            n: How many.
            path: Its suffix gives the format. A text file spells dates as the table did.
            given: As for `sample`.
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
        drawn = self._draw(n, given, key)
        frame = pl.DataFrame([decode(each, values).alias(each.name) for each, values in drawn])
        no_formulas = [each.field.name for each in self.columns if _is_never_a_formula(each)]
        write_table(frame, path, no_formulas)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one safetensors file, atomically. `load_table` reads it."""
        if not self.columns:
            return self.fit.save(path)
        metadata = to_metadata(self.columns, self.origin, self.types)
        return replace(self.fit, open_with=_OPEN_WITH).save(path, metadata=metadata)

    def _draw(
        self, n: int, given: Mapping[str, Any] | None, key: dc.Seed
    ) -> list[tuple[Field, pl.Series]]:
        n = dc.whole("n", n, 0)
        width = self.fit.scaling.centre.size
        if n * max(width, len(self.columns)) > _MOST_CELLS:
            raise ValueError(
                f"{n:,} rows pass the limit of a billion cells. Sample in several runs."
            )
        if not self.columns:
            if given:
                raise ValueError("given needs a model of a table. Fit one with fit_table.")
            values = enumerate(self.fit.sample(n, key=key).reshape(n, width).T)
            return [(Field(f"column_{place}", "number"), pl.Series(own)) for place, own in values]
        conditions = {} if given is None else read_conditions(given, self.columns)
        learned = {place: column for place, column in enumerate(self.columns) if column.width}
        drawn = draw(self.fit, learned, n, key, conditions)
        rng = extend.host_rng(key, _RANDOM_STREAM)
        return [
            (column.field, drawn[place] if column.width else _made_up(column, n, rng))
            for place, column in enumerate(self.columns)
        ]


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
        columns, origin, types = from_metadata(fit.metadata)
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error!r}). Use another copy.") from error
    return TableModel(replace(fit, open_with=None), columns, origin, types=types)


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
