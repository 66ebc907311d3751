"""The core's estimates, on tables."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float
from tqdm import tqdm

import discrepancy_core as dc

from ._identifiers import reason_to_set_aside
from ._matching import read_both
from ._options import Options, name_key
from ._pooled import Pooled
from ._table import Table, check_named, read_table

_DAY, _MOST_FLAGS = 86_400, 100


def estimate_tables(
    a: Path, b: Path, options: Options, method: Any, standardise: bool, key: int
) -> tuple[dc.Estimate, dict[str, str]]:
    """The estimate, and the columns that it leaves out."""
    tables = read_both(a, b, options)
    rows = np.hstack([_numbers(each, standardise=standardise) for each in tables.columns])
    return dc.estimate(*np.split(rows, tables.rows[:1]), method, key=key), tables.set_aside


def information(
    path: Path, x: Sequence[str], y: Sequence[str], options: Options, method: Any, key: int
) -> tuple[dict[str, dc.Estimate], dict[str, str]]:
    """What `x` tells about `y`; or, with no `x`, each other column, the most telling first."""
    table = read_table(path, options, "table")
    target, given = _keys(y, table, options), _keys(x, table, options)
    sets, set_aside = [given] if given else [], {}
    for name, column in () if given else table.columns.items():
        reason = "empty" if column.kind == "empty" else reason_to_set_aside(column)
        if name not in target and reason and not options.columns:
            set_aside[column.name] = reason
        elif name not in target:
            sets.append([name])
    if not sets:
        raise ValueError(f"{table.name} has no other column to rank. Name one with --x.")

    def values(keys: list[str]) -> Float[np.ndarray, "rows columns"]:
        return np.hstack([_numbers(Pooled.of(table.columns[each]), flags=False) for each in keys])

    found, outcome = {}, values(target)
    for keys in tqdm(sets, unit="column", disable=None, leave=False):
        name = ", ".join(table.columns[each].name for each in keys)
        found[name] = dc.mutual_information(values(keys), outcome, method, key=key)
    return dict(sorted(found.items(), key=lambda each: -each[1].value)), set_aside


def _keys(names: Sequence[str], table: Table, options: Options) -> list[str]:
    """Commas part names, unless a column has the whole as its name."""
    names = [part for n in names for part in ([n] if name_key(n) in table.names else n.split(","))]
    check_named(replace(options, columns=[*options.columns, *names]), table)
    if dropped := [name for name in names if name_key(name) not in table.columns]:
        raise ValueError(f"Column {dropped[0]!r} is needed, but --columns or --ignore drops it.")
    return sorted(set(map(name_key, names)))


def _numbers(
    column: Pooled, *, flags: bool = True, standardise: bool = False
) -> Float[np.ndarray, "rows width"]:
    """Numbers as they are and dates in days. An empty cell gets a flag, and a middling value."""
    codes = column.codes[:, None]
    if column.kind == "category" or len(column.levels) == 0:
        lumped = np.minimum(codes, _MOST_FLAGS)
        return lumped == np.unique(lumped) if flags else codes
    levels = column.levels / (_DAY if column.kind == "date" else 1)
    values = np.append(np.median(levels[codes[codes > 0] - 1]), levels)[codes]
    if standardise:
        values = (values - values.mean()) / (values.std() or 1)
    return np.hstack([values, codes == 0]) if codes.min() == 0 else values
