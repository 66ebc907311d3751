"""The core's estimates of a discrepancy, between two tables."""

from dataclasses import dataclass

import numpy as np

import discrepancy_core as dc

from ..io.options import Options
from ..io.source import Source
from ..schema.notes import lumping_notes, reading_notes
from .matching import read_both


@dataclass(frozen=True)
class Distance:
    """An estimate, the columns that it leaves out with the reasons, and notes on the reading."""

    estimate: dc.Estimate
    set_aside: dict[str, str]
    notes: tuple[str, ...]


def estimate_tables(
    a: Source,
    b: Source,
    method: dc.MethodLike,
    options: Options,
    *,
    standardise: bool,
    independent: bool,
    key: dc.Seed,
) -> Distance:
    """Estimate `method` on the columns that `compare` would compare, with categories as flags."""
    tables = read_both(a, b, options)
    first, second = tables.tables
    if tables.retyped:
        raise ValueError(
            f"Column {tables.retyped[0]!r} holds another type of value in {first.name} than in "
            f"{second.name}. Name it in --categories or --ignore."
        )
    if not tables.columns:
        raise ValueError(
            f"{first.name} and {second.name} share no column that can be measured. To use a "
            "column whatever it looks like, name it in --keep."
        )
    parts = [column.as_numbers(flags=True, standardise=standardise) for column in tables.columns]
    x, y = np.split(np.hstack(parts), [first.rows])
    notes = *reading_notes(first, second), *lumping_notes(tables.columns)
    groups = "independent" if independent else None
    if tables.groups is not None:
        groups = tables.groups[: first.rows], tables.groups[first.rows :]
    return Distance(dc.estimate(x, y, method, key=key, groups=groups), tables.set_aside, notes)
