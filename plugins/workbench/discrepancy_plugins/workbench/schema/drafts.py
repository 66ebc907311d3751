"""One table's cells of a column, read as the kind that they look like or are told to be."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ..io.shapes import MISSING_WORDS
from .dates import read_dates, read_times, read_typed
from .fields import Kind, Reading, Spelling, where
from .numbers import read_numbers, within_range

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
# These may be real categories, but are gaps among numbers or dates.
_GAP = r"^(?i:none)$|^[^\p{L}\p{N}]+$"
_THREE_DECIMALS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_CODE_NAME = re.compile(r"(?i)(zip|postal|plz|(?<!of.)code)$")
_DATE_NAME = re.compile(r"(?i)date|day|month|period|time|datum")
_ROWS_SAMPLED = 2000
_LARGEST_EXACT = 2**53
_NEARLY_ALL = 0.9
# Strays in fewer rows than the first are always strays. From the second, they may be labels.
_NEGLIGIBLE_SHARE, _SHARE_OF_A_LABEL = 0.02, 0.05
_LONGEST_SCALE = 12


@dataclass(frozen=True)
class Draft:
    """A column of one table, before the other tables and the other columns have had their say.

    Attributes:
        name: As the header spells it.
        cells: As the reader gave them.
        kind: What they are read as. Categories and codes have no readings: see `text`.
        readings: Their values under each convention that reads the most of them.
    """

    name: str
    cells: pl.Series
    kind: Kind
    readings: dict[str, Reading]

    @classmethod
    def of(cls, name: str, cells: pl.Series) -> Self:
        """The cells as the kind that they look like."""
        if cells.dtype == pl.Duration:
            cells = cells.dt.total_microseconds() / 1e6
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
            return cls(name, where(cells.is_not_null(), pl.Series(["[nested]"])), "nested", {})
        if cells.dtype == pl.Float32:
            cells = cells.cast(pl.String).cast(pl.Float64)  # 0.1, and not 0.10000000149
        if cells.dtype.is_float():
            cells = cells.fill_nan(None)
        if cells.count() == 0:
            return cls(name, cells.clear(len(cells)).cast(pl.String), "empty", {})
        if cells.dtype.is_temporal():
            kind = "time" if cells.dtype == pl.Time else "date"
            return cls(name, cells, kind, {"": read_typed(cells)})
        draft = cls(
            name, cells if cells.dtype.is_numeric() else cells.cast(pl.String), "category", {}
        )
        if plain := draft._plain_numbers():
            draft = replace(draft, kind="number", readings=plain)
        else:
            draft = draft.read_as(draft._likeliest_kind())
        return draft._as_date_or_code() if draft.kind == "number" else draft

    def read_as(self, kind: Kind) -> Self:
        """The same cells as `kind`. Those that are not of that kind become strays."""
        if kind == self.kind:
            return self
        if kind not in ("number", "date", "time", "boolean"):
            return replace(self, kind=kind, readings={})
        present = self.without_gaps
        # Each distinct cell is read once.
        distinct = present.drop_nulls().unique(maintain_order=True)
        places = present.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.UInt32)
        places = places.cast(pl.UInt32)  # With no cell filled, they keep the type of text.
        readings = {
            convention: replace(
                reading,
                values=reading.values.gather(places),
                offsets=None if reading.offsets is None else reading.offsets.gather(places),
            )
            for convention, reading in self._read(kind, distinct).items()
        }
        return replace(self, kind=kind, readings=_fullest(readings))

    @cached_property
    def written(self) -> pl.Series:
        """The cells as text, without surrounding space."""
        return self.cells.cast(pl.String).str.strip_chars().replace("", None)

    @cached_property
    def text(self) -> pl.Series:
        """`written`, and null where a word such as `NA` stands for an empty cell."""
        distinct = self.written.unique()
        return _without(
            self.written, distinct.filter(distinct.str.to_lowercase().is_in(MISSING_WORDS))
        )

    @cached_property
    def without_gaps(self) -> pl.Series:
        """`text`, and null also where a sign such as `***` or `-` stands among values."""
        return where(~self.text.str.contains(_GAP), self.text)

    @property
    def values(self) -> pl.Series:
        """The values under the first convention that fits, for a rough look."""
        return next(iter(self.readings.values())).values

    @cached_property
    def is_whole(self) -> bool:
        """Whether all the values are whole numbers."""
        return bool((self.values.head(100) % 1 == 0).all() and (self.values % 1 == 0).all())

    def _plain_numbers(self) -> dict[str, Reading] | None:
        """The quick way, for cells that can be nothing but numbers with a decimal point."""
        values = self.cells.cast(pl.Float64, strict=False)
        if values.count() < self.cells.count() or values.is_nan().all():
            return None
        convention = ""
        if self.cells.dtype == pl.String:
            pointed = self.cells.filter(self.cells.str.contains(".", literal=True)).head(100)
            if len(pointed) and pointed.str.contains(_THREE_DECIMALS).all():
                return None  # 1.250 might be 1250
            convention = "." if len(pointed) else ""
        values = within_range(values)
        return {convention: Reading(values)}

    def _read(self, kind: Kind, distinct: pl.Series) -> dict[str, Reading]:
        match kind:
            case "number":
                return read_numbers(distinct)
            case "date":
                return read_dates(distinct, self.name)
            case "time":
                return read_times(distinct)
            case _:
                return {"": _read_booleans(distinct)}

    def _likeliest_kind(self) -> Kind:
        """Judged on a spread of the filled rows, so that a column of text costs little."""
        filled = self.cells.drop_nulls()
        sample = replace(self, cells=filled.gather_every(len(filled) // _ROWS_SAMPLED + 1))
        if sample.without_gaps.count() == 0:
            sample = replace(self, cells=filled.unique(maintain_order=True))
        counted = sample.without_gaps.drop_nulls().alias("cell").value_counts().sort("cell")
        distinct, counts = counted.get_columns()
        if distinct.is_empty():
            return "category" if self.text.count() else "empty"
        if distinct.str.to_lowercase().is_in(list(_TRUTH)).all():
            whole_column = self.text.drop_nulls().unique().str.to_lowercase()
            return "boolean" if whole_column.is_in(list(_TRUTH)).all() else "category"
        if not distinct.str.contains(r"\d").any():
            return "category"
        for kind in ("number", "date", "time"):
            best = next(iter(_fullest(self._read(kind, distinct)).values()))
            if _prevails(best.values.is_not_null(), distinct, counts):
                return kind
        return "category"

    def _as_date_or_code(self) -> Self:
        """Whole numbers may be dates such as 20240301, or codes whose every digit matters."""
        present = self.values.drop_nulls()
        if present.is_empty() or not self.is_whole:
            return self
        if self._looks_like_dates(present):
            dates = replace(self, cells=self.written.str.strip_suffix(".0")).read_as("date")
            if dates.values.count() >= _NEARLY_ALL * len(present):
                return dates
        inexact = int((present.abs() >= _LARGEST_EXACT).sum())
        too_long = 2 * inexact > len(present) and not self.cells.dtype.is_float()
        named = _CODE_NAME.search(self.name) and (present >= 0).all()
        return self.read_as("code") if too_long or named or self._is_padded() else self

    def _is_padded(self) -> bool:
        """Whether leading zeros, or a phone number's plus, are the rule and not a slip."""
        if self.cells.dtype != pl.String:
            return False
        padded = int(self.cells.str.contains(r"^\s*(0\d+|\+\d{8,})\s*$").sum())
        common = padded > (1 - _NEARLY_ALL) * self.values.count()
        return common or (padded > 0 and self.text.drop_nulls().str.len_chars().n_unique() == 1)

    def _looks_like_dates(self, present: pl.Series) -> bool:
        named = bool(_DATE_NAME.search(self.name))
        digits = len(str(int(np.median(present.head(_ROWS_SAMPLED).to_numpy()))))
        if digits not in ((6, 8, 14) if named else (8, 14)):
            return False
        years = present // 10 ** (digits - 4)
        plausible = int((years.is_between(1900, 2100) | (years == 9999)).sum())
        return plausible >= _NEARLY_ALL * len(present) and (named or present.n_unique() > 2)


def _without(cells: pl.Series, unwanted: pl.Series) -> pl.Series:
    return where(~cells.is_in(unwanted.implode()), cells) if len(unwanted) else cells


def _fullest(readings: dict[str, Reading]) -> dict[str, Reading]:
    most = max(each.values.count() for each in readings.values())
    return {name: each for name, each in readings.items() if each.values.count() == most}


def _read_booleans(distinct: pl.Series) -> Reading:
    truth = _TRUTH | {"1": 1.0, "0": 0.0, "1.0": 1.0, "0.0": 0.0}
    values = distinct.str.to_lowercase().replace_strict(
        truth, default=None, return_dtype=pl.Float64
    )
    false, true = (
        next(iter(distinct.filter(values == value)), usual)
        for value, usual in ((0, "false"), (1, "true"))
    )
    return Reading(values, Spelling(words=(false, true)))


def _prevails(read: pl.Series, distinct: pl.Series, counts: pl.Series) -> bool:
    """Whether cells are of a kind with some strays, and not labels of which some look like it.

    Args:
        read: Whether each distinct cell could be read as the kind.
        distinct: The distinct cells.
        counts: How many rows hold each.
    """
    values = int(read.sum())
    strays = distinct.filter(~read)
    stray_share = int(counts.filter(~read).sum()) / int(counts.sum())
    if stray_share < _NEGLIGIBLE_SHARE:
        return True
    # Such as 1, 2, 3, "other"; or ticket numbers of which some have a letter.
    a_scale = values <= _LONGEST_SCALE and stray_share >= _SHARE_OF_A_LABEL
    labels_with_digits = strays.str.contains(r"\d").sum() > _SHARE_OF_A_LABEL * values
    mostly = stray_share < 0.5 or values >= _NEARLY_ALL * len(distinct)
    return mostly and not a_scale and not labels_with_digits
