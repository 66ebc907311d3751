"""A file or a data frame as typed columns."""

import difflib
import os
import re
from dataclasses import dataclass
from typing import Any

import polars as pl

from ._options import Options, name_key
from ._sources import read_cells
from ._typing import Column, Typer


@dataclass(frozen=True)
class Table:
    name: str
    rows: int
    columns: dict[str, Column]  # by `name_key`
    names: frozenset[str]  # the keys of all columns, ignored ones too


def read_table(source: Any, options: Options, name: str) -> Table:
    """`source` is a path, a data frame or an array. `name` is what errors call the last two."""
    name = str(source) if isinstance(source, str | os.PathLike) else name
    names, series, separator = read_cells(source, name, options.sheet)
    if not series or len(series[0]) < 2:
        raise ValueError(f"{name} has fewer than 2 rows of data. Give at least 2 under a header.")

    cells: dict[str, tuple[str, pl.Series]] = {}
    for place, (given, values) in enumerate(zip(names, series, strict=True)):
        unnamed = not given.strip() or re.fullmatch(r"Unnamed: \d+", given)
        if unnamed and (place == 0 or values.count() == 0):
            continue  # a saved row index, or a trailing separator
        given = f"column {place + 1}" if unnamed else given.strip()
        if name_key(given) in cells:
            raise ValueError(f"{name} has two columns named {given!r}. Rename one.")
        cells[name_key(given)] = given, values
    kept = {key: each for key, each in cells.items() if options.reads(key)}
    columns = Typer(name, options, separator).columns(kept)
    return Table(name, len(series[0]), columns, frozenset(cells))


def check_named(options: Options, *tables: Table) -> None:
    known = {key for table in tables for key in table.names}
    for name in (*options.columns, *options.ignore, *options.categories):
        if name_key(name) not in known:
            near = difflib.get_close_matches(name_key(name), known, 1)
            hint = f"Did you mean {near[0]!r}?" if near else "Check its spelling."
            raise ValueError(f"There is no column named {name!r}. {hint}")
