"""Reading one table, or several under one schema."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import polars as pl

from ..io.cells import Cells, numbered_name
from ..io.options import Options, name_key
from ..io.source import Source, read_cells, source_name
from .columns import Fitted, fit_column
from .conventions import Context, conventions_shown
from .drafts import Draft
from .fields import Table
from .kinds import agree
from .notes import listed

# Polars and NumPy let go of the interpreter, so columns are read side by side.
THREADS = 4


@dataclass(frozen=True, eq=False)
class _Sheet:
    """A table's cells under their final names, by `name_key`."""

    name: str
    cells: Cells
    columns: dict[str, tuple[str, pl.Series]]
    notes: list[str]


def read_tables(
    sources: Mapping[str, Source], options: Options, fewest_rows: int = 2
) -> list[Table]:
    """Read tables so that a column has the same kind and sensitivity in all that have it.

    Args:
        sources: Each table, under what messages call it if it has no path.
        options: What the user said about reading them.
        fewest_rows: A table with fewer is refused.

    Returns:
        The tables, in order. Each has its own spelling of a column.
    """
    names = [source_name(source, otherwise) for otherwise, source in sources.items()]
    if names.count("standard input") > 1:
        raise ValueError("Only one table can come from standard input. Give the other as a file.")
    with ThreadPoolExecutor(THREADS) as pool:
        read = partial(_read_sheet, options=options, fewest_rows=fewest_rows)
        sheets = list(pool.map(read, sources.values(), names))
        known = [name for sheet in sheets for name, _ in sheet.columns.values()]
        check_named(options.named, known)
        keys = list(dict.fromkeys(name_key(name) for name in known if options.reads(name)))
        # Every column is drafted before any is settled, since one can show another's spelling.
        drafts = list(pool.map(partial(_drafts, sheets=sheets, options=options), keys))
        contexts = {sheet: _context(sheet, drafts, options) for sheet in sheets}
        columns = pool.map(partial(_fitted, contexts=contexts, options=options), drafts)
        fitted = dict(zip(keys, columns, strict=True))
    return [
        _table(sheet, {key: fitted[key][sheet] for key in sheet.columns if key in fitted})
        for sheet in sheets
    ]


def check_named(names: Iterable[str], known: Iterable[str]) -> None:
    """Refuse a name that is not among the `known` columns, and suggest the nearest."""
    by_key = {name_key(name): name for name in known}
    for name in names:
        if name_key(name) not in by_key:
            near = difflib.get_close_matches(name_key(name), by_key, 1)
            hint = f"Did you mean {by_key[near[0]]!r}?" if near else "Check its spelling."
            raise ValueError(f"There is no column named {name!r}. {hint}")


def _read_sheet(source: Source, name: str, options: Options, fewest_rows: int) -> _Sheet:
    cells = read_cells(source, name, options)
    if not cells.columns or len(cells.columns[0]) < fewest_rows:
        found = "no rows" if fewest_rows == 1 else f"fewer than {fewest_rows} rows"
        raise ValueError(f"{name} has {found} of data. Give at least {fewest_rows} under a header.")
    columns, notes = {}, list(cells.notes)
    for place, (given, values) in enumerate(zip(cells.names, cells.columns, strict=True)):
        given = given.strip()
        if not given and not (values.cast(pl.String, strict=False).str.strip_chars() != "").any():
            continue  # a trailing separator, or a margin in a workbook
        if not given and not columns and len(cells.names) > 1 and _is_row_index(values):
            notes.append("dropped a first column that only numbers the rows")
            continue
        given = given or numbered_name(place)
        if name_key(given) in columns:
            names = " and ".join(map(repr, dict.fromkeys([columns[name_key(given)][0], given])))
            raise ValueError(f"{name} has two columns named {names}. Rename one.")
        columns[name_key(given)] = given, values
    return _Sheet(name, cells, columns, notes)


def _is_row_index(values: pl.Series) -> bool:
    """Whether a column with no name holds row numbers, and not labels, dates or years."""
    draft = Draft.of("", values)
    if draft.kind != "number" or not draft.is_whole:
        return False
    return not draft.values.is_between(1800, 2100).all()


def _drafts(key: str, sheets: list[_Sheet], options: Options) -> dict[_Sheet, Draft]:
    """One column in each table that has it, read as one kind."""
    having = [sheet for sheet in sheets if key in sheet.columns]
    drafts = agree([_draft(*sheet.columns[key], options) for sheet in having])
    return dict(zip(having, drafts, strict=True))


def _context(sheet: _Sheet, drafts: list[dict[_Sheet, Draft]], options: Options) -> Context:
    shown = conventions_shown(column[sheet] for column in drafts if sheet in column)
    return Context(sheet.name, sheet.cells.separator, options, shown)


def _fitted(
    drafts: dict[_Sheet, Draft], contexts: dict[_Sheet, Context], options: Options
) -> dict[_Sheet, Fitted]:
    fitted = fit_column(list(drafts.values()), [contexts[sheet] for sheet in drafts], options)
    return dict(zip(drafts, fitted, strict=True))


def _draft(name: str, cells: pl.Series, options: Options) -> Draft:
    draft = Draft.of(name, cells)
    if options.is_category(name) and draft.kind not in ("nested", "empty"):
        return draft.read_as("code" if draft.kind in ("number", "code") else "category")
    return draft


def _table(sheet: _Sheet, fitted: dict[str, Fitted]) -> Table:
    columns_by_note = defaultdict(list)
    for each in fitted.values():
        for note in each.notes:
            columns_by_note[note].append(each.column.field.name)
    notes = [f"{note} ({listed(names)})" for note, names in columns_by_note.items()]
    return Table(
        sheet.name,
        len(sheet.cells.columns[0]),
        tuple(name for name, _ in sheet.columns.values()),
        {key: each.column for key, each in fitted.items()},
        (*sheet.notes, *notes),
        sheet.cells.omits_empty_columns,
    )
