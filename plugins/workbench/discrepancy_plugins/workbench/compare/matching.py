"""Two tables as the columns that they share, and the reasons why the others are left out."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from ..io.options import Options, name_key
from ..io.source import Source
from ..schema.coded import Coded
from ..schema.fields import UNUSED, Column, Table
from ..schema.tables import THREADS, read_tables
from .periods import Periods, find_periods


@dataclass(frozen=True)
class Matched:
    """Two tables, column by column.

    Attributes:
        tables: A and B.
        columns: Those to compare, in the order of their names, so that the files' is no matter.
        periods: Those that say which period a table covers.
        retyped: The names of those that hold another type of value in each table.
        set_aside: Every column that is not in `columns`, with the reason.
        groups: The group of each of A's rows and then of B's, if there are groups.
    """

    tables: tuple[Table, Table]
    columns: list[Coded]
    periods: Periods
    retyped: list[str]
    set_aside: dict[str, str]
    groups: Int[np.ndarray, " rows"] | None

    @property
    def rows(self) -> tuple[int, int]:
        """How many each table has."""
        return self.tables[0].rows, self.tables[1].rows


def read_both(a: Source, b: Source, options: Options) -> Matched:
    """Read two tables under one schema, and match their columns by name."""
    first, second = read_tables({"a": a, "b": b}, options)
    groups = None if options.group is None else _groups(options.group, first, second)
    if not first.columns.keys() & second.columns.keys():
        raise ValueError(
            f"{first.name} and {second.name} share no column. Columns match by name: check that "
            "both have a header."
        )
    shared, retyped, set_aside = [], [], {}
    for key in sorted(first.columns.keys() | second.columns.keys()):
        having = [table for table in (first, second) if key in table.columns]
        sides = [table.columns[key] for table in having]
        field = sides[0].field
        if options.is_group(field.name):
            set_aside[field.name] = "names the groups"
        elif len(having) == 1:
            set_aside[field.name] = f"only in {having[0].name}"
        elif is_mostly_stray(sides[0]) != is_mostly_stray(sides[1]) and _one_has_no_values(sides):
            set_aside[field.name] = "of another type in each table"
            retyped.append(field.name)
        elif field.kind in UNUSED:
            set_aside[field.name] = UNUSED[field.kind]
        else:
            shared.append(sides)
    with ThreadPoolExecutor(THREADS) as pool:
        columns = list(pool.map(lambda sides: Coded.of(*sides), shared))
    candidates = [
        (column, sides[0], sides[1])
        for column, sides in zip(columns, shared, strict=True)
        if not options.chose(column.name)
    ]
    periods = find_periods(candidates)
    columns = [column for column in columns if column.name not in periods.reasons]
    return Matched((first, second), columns, periods, retyped, set_aside | periods.reasons, groups)


def is_mostly_stray(column: Column) -> bool:
    """Whether more of a column's cells are of another type than of its field's."""
    return column.strays is not None and column.strays.count() > column.values.count()


def _one_has_no_values(sides: list[Column]) -> bool:
    return not all(side.values.count() for side in sides)


def _groups(name: str, *tables: Table) -> Int[np.ndarray, " rows"]:
    sides = []
    for table in tables:
        column = table.columns.get(name_key(name))
        if column is None or column.values.has_nulls() or column.values.n_unique() < 2:
            raise ValueError(
                f"{table.name} needs a column {name!r} with a value in every row and at least 2 "
                "groups. Fill it in, or leave --group out."
            )
        sides.append(column)
    return Coded.of(*sides).codes
