"""From the tables' drafts of one column to its field and its values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from ..io.cells import counted
from ..io.options import Options
from .conventions import Context, conventions_shown, settle
from .drafts import Draft
from .fields import LABELLED, Column, Field, Kind, Reading, where
from .labels import read_labels
from .sensitivity import Sensitivity
from .sensitivity.of_labels import sensitivity_of_labels
from .sensitivity.of_numbers import sensitivity_of_numbers

_MOST_MARKERS_NAMED = 3


@dataclass(frozen=True)
class Fitted:
    """One table's column, and what was changed in reading it."""

    column: Column
    notes: list[str]


def fit_column(
    drafts: Sequence[Draft], contexts: Sequence[Context], options: Options
) -> list[Fitted]:
    """Each table's column. `drafts` have agreed on their kind, and `contexts` are their tables."""
    name, kind = drafts[0].name, drafts[0].kind
    readings = _readings(drafts, contexts)
    sensitivity = _sensitivity(drafts, readings, options)
    # To list an identifier in `columns` is to keep it. For other columns that only selects.
    kept = options.keeps(name) or (options.chose(name) and sensitivity != "public")
    sensitivity = "public" if kept else sensitivity
    final_kind: Kind = sensitivity if sensitivity in ("identifier", "text") else kind
    fitted = []
    for draft, reading in zip(drafts, readings, strict=True):
        strays, markers = _unread_cells(draft, reading)
        # An identifier of digits is made up as whole numbers.
        whole = draft.is_whole if kind == "number" else kind == "code" != final_kind
        spelling = replace(reading.spelling, integer=reading.spelling.integer or whole)
        field = Field(draft.name, final_kind, spelling, markers, sensitivity != "public", kept)
        column = Column(field, reading.values, strays, reading.offsets)
        fitted.append(Fitted(column, _notes(column, reading)))
    return fitted


def _readings(drafts: Sequence[Draft], contexts: Sequence[Context]) -> list[Reading]:
    if drafts[0].kind in LABELLED:
        return read_labels(drafts)
    if drafts[0].kind in ("empty", "nested"):
        return [Reading(draft.text) for draft in drafts]
    alike = len({context.separator for context in contexts}) == 1
    elsewhere = conventions_shown(drafts if alike else ())
    return [settle(*each, elsewhere) for each in zip(drafts, contexts, strict=True)]


def _sensitivity(drafts: Sequence[Draft], readings: list[Reading], options: Options) -> Sensitivity:
    name, kind = drafts[0].name, drafts[0].kind
    sides = [each.values.drop_nulls() for each in readings if each.values.count()]
    if sides and kind in LABELLED:
        return sensitivity_of_labels(name, sides, declared=options.is_category(name))
    if sides and kind == "number" and all(draft.is_whole for draft in drafts):
        return sensitivity_of_numbers(name, sides)
    return "public"


def _unread_cells(draft: Draft, reading: Reading) -> tuple[pl.Series | None, tuple[str, ...]]:
    """The strays, if any, and the words and signs that stood for an empty cell."""
    if reading.values.count() == draft.cells.count():
        return None, ()
    unread = reading.values.is_null()
    # Only these rows need to be looked at as text.
    rest = replace(draft, cells=where(unread, draft.cells))
    strays = rest.without_gaps
    markers = rest.written.filter(strays.is_null()).drop_nulls().unique().sort()
    return strays if strays.count() else None, tuple(markers.head(_MOST_MARKERS_NAMED + 1))


def _notes(column: Column, reading: Reading) -> list[str]:
    notes = [reading.note] if reading.note else []
    if markers := column.field.missing:
        named = ", ".join(repr(each[:10]) for each in markers[:_MOST_MARKERS_NAMED])
        notes.append(f"read {named}{' and more' * (len(markers) > _MOST_MARKERS_NAMED)} as empty")
    if column.strays is not None:
        first = column.strays.is_not_null().arg_true()[0] + 1
        cells = counted(column.strays.count(), "cell")
        notes.append(f"read {cells} of another type as empty, the first in data row {first:,}")
    return notes
