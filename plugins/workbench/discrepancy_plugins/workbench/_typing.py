"""Deciding what each column holds."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from ._dates import read_dates
from ._numbers import read_numbers
from ._options import Options, name_key

Kind = Literal["number", "date", "boolean", "category", "empty"]

_MISSING = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "<na>", "\\n"]
# These may be real categories, but are gaps among numbers or dates.
_PLACEHOLDERS = ["none", "-", "--", "\u2013", "\u2014", "?", "."]
_BOOLEANS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


@dataclass(frozen=True)
class Column:
    """`values` are text for a category and otherwise floats; dates are seconds since 1970."""

    name: str
    kind: Kind
    values: pl.Series


def category_keys(values: pl.Series) -> pl.Series:
    """Categories match whatever their case, and however Unicode composes their letters."""
    return values.str.normalize("NFKC").str.to_lowercase()


class Typer:
    """Decides what each column holds. One column can settle the spelling of another."""

    def __init__(self, table: str, options: Options, separator: str) -> None:
        self._table, self._options, self._separator = table, options, separator
        self._seen: set[str] = set()

    def columns(self, cells: dict[str, tuple[str, pl.Series]]) -> dict[str, Column]:
        found = {key: self._readings(*each) for key, each in cells.items()}
        return {key: self._settle(*cells[key], *each) for key, each in found.items()}

    def _readings(self, name: str, cells: pl.Series) -> tuple[Kind, dict[str, pl.Series]]:
        """The column's kind, and its values under each spelling that fits all of its cells."""
        as_category = self._options.is_category(name_key(name))
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
            raise ValueError(
                f"Column {name!r} of {self._table} holds {cells.dtype} values, not single numbers "
                "or text. Spread it over several columns, or name it in --ignore."
            )
        if cells.dtype == pl.Duration:
            cells = cells.dt.total_microseconds() / 1e6
        if cells.dtype in (pl.Date, pl.Datetime) and not as_category:
            return "date", {"": cells.dt.epoch("us") / 1e6}
        if cells.dtype.is_numeric() and not as_category:
            return "number", {"": cells.cast(pl.Float64).fill_nan(None)}
        cells = cells.cast(pl.String)
        plain = cells.cast(pl.Float64, strict=False).fill_nan(None)
        if not as_category and plain.count() == cells.count() and self._point_is_decimal(cells):
            return "number", {"": plain}
        cells = _without(cells.str.strip_chars(), _MISSING)
        if as_category:
            return "category", {"": cells.str.replace(r"^(-?\d+)\.0$", "$1")}
        present = _without(cells, _PLACEHOLDERS)
        # Each spelling is read once, which makes short work of categories.
        distinct = present.drop_nulls().unique(maintain_order=True)
        if distinct.is_empty():
            return "empty", {"": plain.clear(len(plain))}
        if distinct.str.to_lowercase().is_in(list(_BOOLEANS)).all():
            return "boolean", {"": present.str.to_lowercase().replace_strict(_BOOLEANS)}
        for kind, read in (("number", read_numbers), ("date", read_dates)):
            readings = {
                spelling: present.replace_strict(distinct, values, return_dtype=pl.Float64)
                for spelling, values in read(distinct).items()
            }
            fitting = {s: each for s, each in readings.items() if each.count() == present.count()}
            if fitting:
                self._seen |= set(fitting) if len(fitting) == 1 else set()
                return kind, fitting
            best = max(readings.values(), key=pl.Series.count)
            if 2 * best.count() > present.count():
                row = (best.is_null() & present.is_not_null()).arg_true()[0]
                raise ValueError(
                    f"Column {name!r} of {self._table} is mostly {kind}s, but data row {row + 1} "
                    f"holds {present[row]!r:.40}. Mend that cell, or name the column in "
                    "--categories or --ignore."
                )
        units = distinct.str.extract(r"^[-+]?[\d.,]+ ?([\p{L}°/²³]{1,6})$")
        if len(distinct) >= 10 and units.null_count() == 0:
            raise ValueError(
                f"Column {name!r} of {self._table} holds numbers with units, such as "
                f"{distinct[0]!r}. Move the unit to the header, or name the column in --categories."
            )
        return "category", {"": cells}

    def _point_is_decimal(self, cells: pl.Series) -> bool:
        """Whether cells that parse as plain numbers can mean nothing else: 1.250 might be 1250."""
        pointed = cells.filter(cells.str.contains(".", literal=True))
        if not pointed.head(100).str.contains(r"^[-+]?[1-9]\d{0,2}\.\d{3}$").all():
            self._seen.add(".")
            return True
        return pointed.is_empty()

    def _settle(
        self, name: str, cells: pl.Series, kind: Kind, readings: dict[str, pl.Series]
    ) -> Column:
        values, *others = readings.values()
        if others and not values.equals(others[0]):
            row = (values != others[0]).arg_true()[0]
            values = readings[self._choose(name, kind, set(readings), row, cells[row])]
        if kind == "number" and values.is_infinite().any():
            raise ValueError(
                f"Column {name!r} of {self._table} holds infinity in data row "
                f"{values.is_infinite().arg_true()[0] + 1}. Empty that cell, or give a number."
            )
        return Column(name, kind if values.count() else "empty", values)

    def _choose(self, name: str, kind: Kind, spellings: set[str], row: int, cell: str) -> str:
        given = self._options.decimal if kind == "number" else self._options.dates
        if given is not None:
            return given
        if len(seen := spellings & self._seen) == 1:
            return seen.pop()
        if kind == "number" and "." in cell and self._separator != ";":
            return "."
        way_out = (
            "--decimal . or --decimal ,"
            if kind == "number"
            else "--dates day-first or --dates month-first"
        )
        raise ValueError(
            f"Column {name!r} of {self._table} can be read two ways, as {cell!r} in data row "
            f"{row + 1} shows. Say which with {way_out} (in Python, the keyword of that name)."
        )


def _without(cells: pl.Series, words: list[str]) -> pl.Series:
    return pl.select(pl.when(~cells.str.to_lowercase().is_in(words)).then(cells)).to_series()
