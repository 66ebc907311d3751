"""The types of the data frame that a model was fitted on, and samples in those types."""

import importlib
import importlib.util
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, Self

import polars as pl

from ..io.source import Source
from ..schema.decoding import spelled, typed
from ..schema.drafts import Draft
from ..schema.fields import Field, category_keys
from .scores import Scorer

_PLAIN_TYPES = {
    each.__name__: each
    for each in (
        *(pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64),
        *(pl.Float32, pl.Float64, pl.String, pl.Categorical, pl.Boolean, pl.Date, pl.Time),
    )
}
_TEXT_TYPES = ("String", "Categorical", "Enum", "str", "string")
# What a library raises for a value that a type cannot hold, such as a made-up name among integers.
_MISFITS = (ValueError, TypeError, OverflowError, ImportError, pl.exceptions.PolarsError)


@dataclass(frozen=True)
class ColumnType:
    """One column's type. Saved models hold these fields as JSON.

    Attributes:
        name: In Polars the name of the type's class, and in pandas its own name for the type.
        arguments: In Polars a unit of time and a zone, or a decimal's precision and scale.
        categories: For a fixed set of categories, those that the model may give, in their order.
        ordered: For categories in pandas, whether they are ordered. `name` is then their own type.
        label: The column's label, if that is a whole number and not text.
    """

    name: str
    arguments: Sequence[str | int | None] = ()
    categories: Sequence[str] | None = None
    ordered: bool | None = None
    label: int | None = None


@dataclass(frozen=True)
class FrameTypes:
    """Which library a frame came from, and its columns' types by name. A file has none."""

    library: Literal["polars", "pandas"]
    columns: Mapping[str, ColumnType]

    @classmethod
    def of(cls, source: Source, columns: Sequence[Scorer]) -> Self:
        """Those of `source`, for the columns that a model has."""
        frame: Any = source
        named = {column.field.name: column for column in columns}
        if isinstance(source, pl.DataFrame | pl.LazyFrame):
            library, describe, found = "polars", _polars_type, source.collect_schema().items()
        elif hasattr(source, "iloc"):
            library, describe, found = "pandas", _pandas_type, frame.items()
        else:
            return cls("polars", {})
        names = ((str(label).strip(), each) for label, each in found)
        return cls(library, {n: describe(each, named[n]) for n, each in names if n in named})

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        """What `dataclasses.asdict` and JSON turned into `saved`."""
        columns = {name: ColumnType(**each) for name, each in saved["columns"].items()}
        return cls(saved["library"], columns)

    def frame(self, drawn: Sequence[tuple[Field, pl.Series]]) -> Any:
        """A frame of the same library and types. Where pandas is not installed, a Polars one."""
        if self.library == "pandas" and importlib.util.find_spec("pandas"):
            pandas = importlib.import_module("pandas")
            columns = (_in_pandas(*each, self.columns.get(each[0].name), pandas) for each in drawn)
            return pandas.concat(columns, axis=1)
        types = self.columns if self.library == "polars" else {}
        return pl.DataFrame([_in_polars(*each, types.get(each[0].name)) for each in drawn])


def _polars_type(dtype: Any, column: Scorer) -> ColumnType:
    name = dtype.base_type().__name__
    if name == "Enum":
        return ColumnType(name, categories=_stored(dtype.categories.to_list(), column))
    settings = ("time_unit", "time_zone", "precision", "scale")
    return ColumnType(name, [getattr(dtype, each) for each in settings if hasattr(dtype, each)])


def _pandas_type(series: Any, column: Scorer) -> ColumnType:
    label = series.name if isinstance(series.name, int) else None
    is_categorical = series.dtype.name == "category"
    values = series.cat.categories if is_categorical else series
    name = str(values.dtype)
    if name == "object" and all(isinstance(each, str) for each in values.dropna()[:100]):
        name = "object of text"
    if not is_categorical:
        return ColumnType(name, label=label)
    categories = _stored([*map(str, values)], column)
    return ColumnType(name, (), categories, bool(series.cat.ordered), label)


def _stored(categories: list[str], column: Scorer) -> list[str]:
    """A type may list values that are rare or personal, which must not be saved with it."""
    levels = pl.Series(column.marginal.levels)
    if levels.is_empty() or not categories:
        return []
    given = pl.Series(categories)
    if levels.dtype == pl.String:
        return given.filter(category_keys(given).is_in(category_keys(levels).implode())).to_list()
    draft = Draft(column.field.name, given, "category", {}).read_as(column.field.kind)
    return given.filter(draft.values.is_in(levels.implode())).to_list()


def _decoded(field: Field, values: pl.Series, wanted: ColumnType | None) -> pl.Series:
    """Dates and booleans that came as text, or as digits, go back to their spelling."""
    name = "" if wanted is None else wanted.name
    as_text = name in (*_TEXT_TYPES, "object of text")
    as_digits = field.kind == "date" and name.lower().startswith(("int", "uint", "float"))
    if as_text or as_digits:
        return spelled(field, values).cast(pl.String).alias(field.name)
    return typed(field, values).alias(field.name)


def _with_new(categories: Sequence[str], values: pl.Series) -> list[str]:
    """The categories, and then any other value, such as a made-up name."""
    return [*dict.fromkeys([*categories, *values.drop_nulls().unique().sort()])]


def _in_polars(field: Field, values: pl.Series, wanted: ColumnType | None) -> pl.Series:
    values = _decoded(field, values, wanted)
    if wanted is None:
        return values
    arguments: Any = wanted.arguments
    with suppress(*_MISFITS):
        match wanted.name:
            case "Enum":
                return values.cast(pl.Enum(_with_new(wanted.categories or (), values)))
            case "Datetime":
                return values.cast(pl.Datetime(*arguments))
            case "Duration":
                return _durations(values).cast(pl.Duration(*arguments))
            case "Decimal":
                return values.cast(pl.Decimal(*arguments))
            case name if name in _PLAIN_TYPES:
                return values.cast(_PLAIN_TYPES[name])
    return values


def _in_pandas(field: Field, values: pl.Series, wanted: ColumnType | None, pandas: Any) -> Any:
    values = _decoded(field, values, wanted)
    name = "" if wanted is None else wanted.name.removesuffix(" of text")
    values = _durations(values) if name.startswith(("timedelta", "duration")) else values
    label = field.name if wanted is None or wanted.label is None else wanted.label
    # NumPy would make floats of integers that have gaps, and timestamps of dates.
    as_objects = name == "object" or (values.has_nulls() and values.dtype.is_integer())
    cells = pandas.Series(values.to_list(), dtype=object) if as_objects else values.to_numpy()
    series = pandas.Series(cells, name=label, dtype=object if as_objects else None)
    if wanted is None:
        return series
    with suppress(*_MISFITS):
        zoned = field.spelling.zone is not None or field.spelling.offset is not None
        if zoned and name.startswith(("datetime", "timestamp")):
            series = pandas.to_datetime(series, utc=True)
        series = series.astype(name)
    if wanted.categories is None:
        return series
    categories = pandas.Index(series.dropna().unique()).sort_values()
    with suppress(*_MISFITS):
        known = pandas.Index(wanted.categories).astype(name)
        categories = known.append(categories).unique()
    return series.astype(pandas.CategoricalDtype(categories, wanted.ordered))


def _durations(seconds: pl.Series) -> pl.Series:
    return (seconds.cast(pl.Float64) * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
