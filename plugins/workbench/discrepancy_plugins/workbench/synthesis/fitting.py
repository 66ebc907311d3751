"""Fitting a generator to a table."""

from dataclasses import replace
from typing import Unpack

import numpy as np

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_plugins.autoregressive import Autoregressive

from ..io.options import Options, ReadingOptions
from ..io.source import Source
from ..schema.coded import Coded
from ..schema.fields import UNUSED, Table, fewest_sharing
from ..schema.notes import listed, privacy_notes, reading_notes
from ..schema.tables import read_tables
from .frames import FrameTypes
from .marginal import Marginal, rare_label
from .model import TableModel
from .numbering import described, to_numbers
from .origin import Origin
from .scores import Scorer

_RANDOM_STREAM = 7
_MOST_RULES_NAMED = 5


def fit_table(
    table: Source,
    method: dc.MethodLike = "autoregressive",
    *,
    steps: int | None = None,
    key: dc.Seed = 0,
    **options: Unpack[ReadingOptions],
) -> TableModel:
    """Train a generator whose rows look like a table's.

    Identifiers and free text are not learned, and no value that only a few rows hold is stored.
    That is not differential privacy: the network may still learn something of a single row.

    Args:
        table: A path, a data frame, an Arrow table or an array, as for `compare`.
        method: The name of a method that can fit, or a method.
        steps: The most steps of training; by default the method's own number.
        key: A JAX key or an integer.
        **options: `columns`, `ignore`, `keep` and the other reading options of `compare`.

    Returns:
        The model. Its `notes` say what was changed in reading, and what was not learned.

    Raises:
        KeyboardInterrupt: After Ctrl-C. A half-trained model is not returned.
    """
    method = dc.method(method) if isinstance(method, str) else method
    [read] = read_tables({"table": table}, Options(**options))
    return fit_read_table(read, table, method, steps, key)


def fit_read_table(
    read: Table, source: Source, method: dc.MethodLike, steps: int | None, key: dc.Seed
) -> TableModel:
    """`fit_table`, once `source` has been read. A pipe cannot be read a second time."""
    rng = extend.host_rng(key, _RANDOM_STREAM)
    columns, blocks, descriptions, unlearned, thinned, stand_ins = [], [], [], [], [], []
    for column in read.columns.values():
        field = column.field
        if field.kind in UNUSED:
            missing = 1 - int(column.filled.sum()) / read.rows
            columns.append(Scorer(field, Marginal([], [], missing=missing)))
            unlearned.append(f"Did not learn {field.name}: {UNUSED[field.kind]}.")
            continue
        coded = Coded.of(column)
        marginal, ranks = Marginal.of(coded)
        columns.append(scorer := Scorer(field, marginal))
        if not scorer.width:
            unlearned.append(f"Did not learn {field.name}: too few rows share any of its values.")
            continue
        if isinstance(method, Autoregressive):
            blocks.append(to_numbers(coded, ranks)[None])
            descriptions.append(described(coded))
        else:
            blocks.append(scorer.encode(ranks[coded.codes], coded.codes == 0, rng).T)
        if not (marginal.smooth or field.private or set(coded.levels) <= set(marginal.levels)):
            thinned.append(field.name)
        if field.spelling.integer and not coded.ordered and rare_label(coded) in marginal.levels:
            stand_ins.append(f"In {field.name}, {rare_label(coded)} stands for every rare value.")
    if not blocks:
        raise ValueError(
            f"{read.name} has no column of numbers, dates or categories to learn from. To use a "
            "column whatever it looks like, name it in --keep."
        )

    if isinstance(method, Autoregressive):
        method = replace(method, columns=tuple(descriptions))
    fit = dc.fit(np.vstack(blocks).T, method, steps=steps, key=key)
    if fit.status == "interrupted":
        raise KeyboardInterrupt
    notes = [*reading_notes(read), *unlearned]
    notes += privacy_notes(column.field for column in columns if column.width)
    if thinned:
        notes.append(
            f"Left out the values of {listed(thinned)} that are personal, or that fewer than "
            f"{fewest_sharing(read.rows)} rows hold; --keep COLUMN keeps them."
        )
    notes += stand_ins
    model = TableModel(fit, tuple(columns), Origin.of(source), types=FrameTypes.of(source, columns))
    if rules := model.rules:
        notes.append(f"Samples obey what every row does: {listed(rules, _MOST_RULES_NAMED)}.")
    return replace(model, notes=tuple(notes))
