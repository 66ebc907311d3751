"""Two tables as the columns that they share."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Int

from ._dates import from_serials
from ._identifiers import reason_to_set_aside
from ._options import Options, name_key
from ._pooled import Pooled
from ._table import Table, check_named, read_table
from ._typing import Column

_DECADE = 3.2e8  # seconds


@dataclass(frozen=True)
class Matched:
    columns: list[Pooled]  # in the order of their names, so that the files' order is no matter
    rows: tuple[int, int]
    set_aside: dict[str, str]
    groups: Int[np.ndarray, " rows"] | None


def read_both(a: Any, b: Any, options: Options) -> Matched:
    tables = read_table(a, options, "a"), read_table(b, options, "b")
    check_named(options, *tables)
    groups = None if options.group is None else _groups(options.group, *tables)
    shared, set_aside = [], {}
    for key in sorted(tables[0].columns.keys() | tables[1].columns.keys()):
        found = [table for table in tables if key in table.columns]
        sides = _with_serials_as_dates([table.columns[key] for table in found])
        if options.group is not None and key == name_key(options.group):
            set_aside[sides[0].name] = "names the groups"
        elif len(found) == 1:
            set_aside[sides[0].name] = f"only in {found[0].name}"
        elif reason := _reason(sides, tables, chosen=bool(options.columns)):
            set_aside[sides[0].name] = reason
        else:
            shared.append(sides)
    if not shared:
        raise ValueError(
            f"{tables[0].name} and {tables[1].name} share no column that can be compared. Columns "
            "match by name: check that both have a header."
        )
    with ThreadPoolExecutor(4) as pool:
        columns = list(pool.map(lambda sides: Pooled.of(*sides), shared))
    return Matched(columns, (tables[0].rows, tables[1].rows), set_aside, groups)


def _with_serials_as_dates(sides: list[Column]) -> list[Column]:
    """A spreadsheet's day numbers are dates, if as such they overlap the other table's."""
    kinds = {each.kind: each for each in sides}
    if kinds.keys() != {"number", "date"}:
        return sides
    dates = replace(kinds["number"], kind="date", values=from_serials(kinds["number"].values))
    a, b = (each.values.drop_nulls().to_numpy() for each in (dates, kinds["date"]))
    overlap = (
        a.min() <= b.max() and b.min() <= a.max() and abs(np.median(a) - np.median(b)) < _DECADE
    )
    return [dates if overlap and each.kind == "number" else each for each in sides]


def _reason(sides: list[Column], tables: tuple[Table, Table], chosen: bool) -> str | None:
    filled = [each for each in sides if each.kind != "empty"]
    if not filled:
        return "empty"
    if not chosen and all(map(reason_to_set_aside, filled)):
        return reason_to_set_aside(filled[0])
    if len({each.kind.replace("boolean", "number") for each in filled}) > 1:
        raise ValueError(
            f"Column {sides[0].name!r} holds {sides[0].kind} values in {tables[0].name} but "
            f"{sides[1].kind} values in {tables[1].name}. Name it in --categories or --ignore."
        )
    return None


def _groups(name: str, *tables: Table) -> Int[np.ndarray, " rows"]:
    sides = [table.columns.get(name_key(name)) for table in tables]
    for table, column in zip(tables, sides, strict=True):
        if column is None or column.values.has_nulls() or column.values.n_unique() < 2:
            raise ValueError(
                f"{table.name} needs a column {name!r} with a value in every row and at least 2 "
                "groups. Fill it in, or leave --group out."
            )
    return Pooled.of(*filter(None, sides)).codes
