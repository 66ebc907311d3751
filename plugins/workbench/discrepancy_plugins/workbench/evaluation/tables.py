"""Real, synthetic and held-out rows under one schema, in no particular order."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Int

from ..compare.matching import is_mostly_stray
from ..io.options import Options
from ..io.source import Source
from ..schema.coded import Coded
from ..schema.fields import LABELLED, UNUSED, Column, Table
from ..schema.notes import listed, privacy_notes, reading_notes
from ..schema.sensitivity.of_numbers import sensitivity_of_numbers
from ..schema.tables import THREADS, read_tables

Rows = Int[np.ndarray, " _rows"]

#: With fewer, a third of the rows cannot test what the rest have taught.
FEWEST_ROWS = 30
_LACKING = "missing from the synthetic table"
_RETYPED = "of another type in the synthetic table"
_MADE_UP = "private, and its synthetic values are made up"


@dataclass(frozen=True)
class Tables:
    """The columns that the tables share. Each holds the real, synthetic and held-out rows in turn.

    Attributes:
        columns: Those to judge, in the order of their names.
        real: The places of the real rows in random order, so that the first few are a sample.
        synthetic: Likewise.
        holdout: Likewise, and none if there is no holdout.
        ids: For each row, a number that only equal rows share.
        read: The tables as they were read.
        set_aside: Every column that is not in `columns`, with the reason.
    """

    columns: list[Coded]
    real: Rows
    synthetic: Rows
    holdout: Rows
    ids: Int[np.ndarray, " pooled"]
    read: list[Table]
    set_aside: dict[str, str]

    @classmethod
    def of(
        cls,
        shared: Sequence[Sequence[Column]],
        read: list[Table],
        set_aside: dict[str, str],
        rng: np.random.Generator,
    ) -> Self:
        """From the real, synthetic and any held-out values of each `shared` column."""
        with ThreadPoolExecutor(THREADS) as pool:
            columns = list(pool.map(lambda sides: Coded.of(*sides), shared))
        codes = pl.DataFrame({str(place): column.codes for place, column in enumerate(columns)})
        ids = (
            codes.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy().astype(np.int64)
        )
        places = np.split(np.arange(len(ids)), np.cumsum(columns[0].sizes[:2]))
        # Sorted before they are shuffled, so that the order in the files has no effect at all.
        real_rows, synthetic_rows, held_out = (
            rng.permutation(rows[ids[rows].argsort(stable=True)]) for rows in places
        )
        return cls(columns, real_rows, synthetic_rows, held_out, ids, read, set_aside)

    @property
    def unusable(self) -> dict[str, str]:
        """The real columns that the synthetic table should have had, with what became of each."""
        return {name: why for name, why in self.set_aside.items() if why in (_LACKING, _RETYPED)}

    @property
    def notes(self) -> tuple[str, ...]:
        """What was changed in reading, and which values are hidden."""
        return *reading_notes(*self.read), *privacy_notes(each.field for each in self.columns)

    def without_holdout(self) -> "Tables":
        """The same, as if no holdout had been given."""
        return replace(self, holdout=self.holdout[:0])


def read_together(
    real: Source,
    synthetic: Source,
    holdout: Source | None,
    options: Options,
    rng: np.random.Generator,
) -> Tables:
    """Read the tables under one schema, and match their columns by name."""
    sources = {"the real table": real, "the synthetic table": synthetic}
    if holdout is not None:
        sources["the holdout"] = holdout
    read = read_tables(sources, options)
    for table in read:
        if table.rows < FEWEST_ROWS:
            raise ValueError(
                f"There are {table.rows} rows in {table.name}, too few to judge by. Give at least "
                f"{FEWEST_ROWS}, and better some hundreds."
            )
    shared, set_aside = _match(read)
    return Tables.of(shared, read, set_aside, rng)


def _match(read: Sequence[Table]) -> tuple[list[list[Column]], dict[str, str]]:
    """Each column to judge as the tables have it, and why the others are left out."""
    real, synthetic = read[:2]
    shared, set_aside = [], {}
    for key in sorted(real.columns):
        column = _as_sensitive_as_alone(real.columns[key])
        if reason := _reason_to_leave_out(column, synthetic.columns.get(key)):
            set_aside[column.field.name] = reason
        elif key not in read[-1].columns:
            raise ValueError(
                f"There is no column {column.field.name!r} in {read[-1].name}. A holdout needs the "
                "real table's columns: add it, or name it in --ignore."
            )
        else:
            shared.append([column, *(table.columns[key] for table in read[1:])])
    for key, column in synthetic.columns.items():
        if key not in real.columns:
            set_aside[column.field.name] = "only in the synthetic table"
    if not shared:
        reasons = listed([f"{name}: {reason}" for name, reason in set_aside.items()], 5)
        raise ValueError(
            f"No column of {real.name} can be compared with {synthetic.name} ({reasons}). Columns "
            "match by name. To use one whatever it looks like, name it in --keep."
        )
    return shared, set_aside


def _as_sensitive_as_alone(real: Column) -> Column:
    """An identifier is still one if a generator took it for a quantity and gave it fractions."""
    field = real.field
    if field.kind != "number" or field.kept or not (field.spelling.integer and real.values.count()):
        return real
    match sensitivity_of_numbers(field.name, [real.values.drop_nulls()]):
        case "identifier":
            return replace(real, field=replace(field, kind="identifier", private=True))
        case "private":
            return replace(real, field=replace(field, private=True))
    return real


def _reason_to_leave_out(real: Column, synthetic: Column | None) -> str | None:
    field = real.field
    if field.kind in UNUSED:
        return UNUSED[field.kind]
    if synthetic is None:
        return _LACKING
    if is_mostly_stray(real) != is_mostly_stray(synthetic):
        return _RETYPED
    if field.private and field.kind in LABELLED:
        made = synthetic.values.drop_nulls()
        if len(made) and not made.is_in(real.values.implode()).any():
            return _MADE_UP
    return None
