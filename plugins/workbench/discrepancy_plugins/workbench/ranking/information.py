"""The core's mutual information, between the columns of a table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from tqdm import tqdm

import discrepancy_core as dc

from ..io.options import Options, name_key
from ..io.source import Source
from ..schema.coded import Coded
from ..schema.fields import UNUSED, Table
from ..schema.notes import reading_notes
from ..schema.tables import check_named, read_tables


@dataclass(frozen=True)
class Ranking:
    """Estimates by the columns' names, the most telling first; and what was left out or changed."""

    estimates: dict[str, dc.Estimate]
    set_aside: dict[str, str]
    notes: tuple[str, ...]


def measure(
    source: Source,
    x: Sequence[str],
    y: Sequence[str],
    method: dc.MethodLike,
    options: Options,
    key: dc.Seed,
) -> Ranking:
    """What the columns `x` together tell about `y`; or with no `x`, each other column in turn."""
    [table] = read_tables({"table": source}, options)
    target = _keys(y, table)
    sets, set_aside = [_keys(x, table)] if x else [], {}
    for name, column in table.columns.items():
        if x or name in target:
            continue
        if column.field.kind in UNUSED:
            set_aside[column.field.name] = UNUSED[column.field.kind]
        else:
            sets.append([name])
    if not sets:
        raise ValueError(f"{table.name} has no other column to rank. Name one with --x.")

    outcome = _numbers(table, target)
    estimates = {}
    for keys in tqdm(sets, unit="column", disable=None, leave=False):
        name = ", ".join(table.columns[each].field.name for each in keys)
        estimates[name] = dc.mutual_information(_numbers(table, keys), outcome, method, key=key)
    ranked = dict(sorted(estimates.items(), key=lambda each: -each[1].value))
    return Ranking(ranked, set_aside, reading_notes(table))


def _numbers(table: Table, keys: list[str]) -> Float[np.ndarray, "rows width"]:
    return np.hstack([Coded.of(table.columns[each]).as_numbers(flags=False) for each in keys])


def _keys(names: Sequence[str], table: Table) -> list[str]:
    """Commas part names, unless a column has the whole as its name."""
    known = set(map(name_key, table.header))
    names = [part for n in names for part in ([n] if name_key(n) in known else n.split(","))]
    check_named(names, table.header)
    for name in names:
        column = table.columns.get(name_key(name))
        if column is None:
            raise ValueError(f"Column {name!r} is needed, but --columns or --ignore drops it.")
        if column.field.kind == "nested":
            raise ValueError(f"Column {name!r} holds {UNUSED['nested']}. Spread it over several.")
    return sorted(set(map(name_key, names)))
