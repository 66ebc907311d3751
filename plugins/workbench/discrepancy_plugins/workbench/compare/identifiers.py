"""A column that names whose rows they are, as a customer id does, if rows of a name are alike."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from discrepancy_core.extend import middle_ranks

from ..io.options import Options
from ..schema.coded import Coded
from ..schema.fields import LABELLED, Column
from ..schema.sensitivity.hints import Hints
from .matching import Matched

# With fewer values in a table, a column is a category. With no name to go by it takes more.
_FEWEST_NAMED, _FEWEST_UNNAMED = 8, 20
_MOST_SHARED = 0.5  # of the rows hold a value that both tables have, where each names its own
_LEAST_REPEATS = 0.05  # of each table's rows
_MOST_ROWS, _MOST_COLUMNS, _MOST_FLAGS = 50_000, 200, 4
# Rows of one name are alike if they raise a variance this many times, and by this z-score.
_LEAST_DESIGN_EFFECT, _LEAST_Z_SCORE = 1.1, 2.5


@dataclass(frozen=True)
class Identifier:
    """A column's name, and for each table the first row that has each row's value."""

    name: str
    originals: tuple[Int[np.ndarray, " rows"], ...]


def find_identifier(tables: Matched, options: Options) -> Identifier | None:
    """The repeating identifier that matters most to the comparison, if any does."""
    first, second = tables.tables
    compared = {each.name: each for each in tables.columns}
    found = []
    for key in sorted(first.columns.keys() & second.columns.keys()):
        sides = first.columns[key], second.columns[key]
        name = sides[0].field.name
        if not _may_identify(sides, compared.get(name), options):
            continue
        others = [each for each in tables.columns if each.name != name]
        effect = _design_effect(sides, others)
        # Compared as it is, it would differ only because each table has its own people.
        is_in_the_way = name in compared and Hints.of(name).owner and _is_apart(compared[name])
        if others and (effect > 1 or is_in_the_way):
            found.append((effect, key))
    if not found:
        return None
    sides = [table.columns[max(found)[1]] for table in tables.tables]
    return Identifier(sides[0].field.name, tuple(_originals(each.values) for each in sides))


def _is_apart(column: Coded) -> bool:
    shared = column.counts[:, 1:].all(axis=0)
    return bool(column.totals[shared].sum() < _MOST_SHARED * column.totals.sum())


def _may_identify(sides: tuple[Column, Column], compared: Coded | None, options: Options) -> bool:
    field = sides[0].field
    fewest = _FEWEST_NAMED
    if field.kind != "identifier":
        if compared is None or options.chose(field.name) or not _is_apart(compared):
            return False
        is_label = field.kind in LABELLED
        if Hints.of(field.name).owner:
            is_label |= field.spelling.integer
        else:
            is_label = (is_label or field.private) and not Hints.of(field.name).thing
            fewest = _FEWEST_UNNAMED
        if not is_label:
            return False
    return all(
        fewest <= side.values.drop_nulls().n_unique() <= (1 - _LEAST_REPEATS) * side.values.count()
        for side in sides
    )


def _originals(values: pl.Series) -> Int[np.ndarray, " rows"]:
    """A row with an empty cell stands alone."""
    row, value = pl.col("row"), pl.col("value")
    first = pl.when(value.is_null()).then(row).otherwise(row.min().over(value))
    return values.to_frame("value").with_row_index("row").select(first).to_numpy()[:, 0].astype(int)


def _design_effect(sides: tuple[Column, Column], columns: list[Coded]) -> float:
    """How many times the variance of a difference between the tables exceeds that for lone rows.

    It is 1 unless that is clear. Where one person's rows lie in both tables, as after a random
    split, they cancel from the difference and so do no harm.
    """
    values = pl.concat([side.values for side in sides])
    hashes = values.hash().to_numpy()
    # Whole groups, so that they keep their size.
    is_read = hashes % np.uint64(len(values) // _MOST_ROWS + 1) == 0
    rows = np.flatnonzero(is_read & values.is_not_null().to_numpy())
    _, groups = np.unique(hashes[rows], return_inverse=True)
    in_a = rows < len(sides[0].values)
    if in_a.all() or not in_a.any():
        return 1.0

    effects, excesses = [], []
    for column in columns[:: len(columns) // _MOST_COLUMNS + 1]:
        for feature in _features(column, rows):
            a, b = feature[in_a], feature[~in_a]
            terms = np.where(in_a, (feature - a.mean()) / len(a), (b.mean() - feature) / len(b))
            squares = np.bincount(groups, terms**2)
            variance = 2 * np.sum(squares**2 - np.bincount(groups, terms**4))
            if variance > 1e-12 * squares.sum() ** 2:
                # Each group's sum of products between its rows, which is zero on average.
                excess = np.bincount(groups, terms) ** 2 - squares
                effects.append(1 + excess.sum() / squares.sum())
                excesses.append(excess.sum() / np.sqrt(variance))
    if not effects:
        return 1.0
    is_clear = np.array(excesses) > _LEAST_Z_SCORE + np.sqrt(np.log(len(effects)))
    is_clear |= np.sum(excesses) / np.sqrt(len(effects)) > _LEAST_Z_SCORE
    effect = float(np.max(effects, initial=1, where=is_clear))
    return effect if effect >= _LEAST_DESIGN_EFFECT else 1.0


def _features(column: Coded, rows: Int[np.ndarray, " rows"]) -> list[Float[np.ndarray, " rows"]]:
    """Ranks and their distance from the middle, or flags of the commonest categories."""
    codes = column.codes[rows]
    found = [codes == 0] if column.counts[:, 0].any() else []
    if column.ordered and len(column.levels) > 2:
        ranks = np.append(0.5, middle_ranks(column.totals))[codes]
        found += [ranks, np.abs(ranks - 0.5)]
    else:
        found += [codes == code + 1 for code in range(min(len(column.levels) - 1, _MOST_FLAGS))]
    return [each.astype(float) for each in found]
