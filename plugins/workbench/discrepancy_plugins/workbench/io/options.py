"""What a user can say to settle how a table is read."""

import codecs
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict, get_args

DecimalMark = Literal[".", ","]
DateOrder = Literal["day-first", "month-first", "year-first"]


class ReadingOptions(TypedDict, total=False):
    """The keywords of every function that reads a table. `compare` describes each."""

    columns: Sequence[str]
    ignore: Sequence[str]
    keep: Sequence[str]
    categories: Sequence[str]
    decimal: DecimalMark | None
    dates: DateOrder | None
    sheet: str | None
    header: bool | None
    encoding: str | None


@dataclass(frozen=True)
class Options:
    """The same with their defaults, checked, and with the column of groups."""

    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    categories: Sequence[str] = ()
    group: str | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    sheet: str | None = None
    header: bool | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        lists = self.columns, self.ignore, self.keep, self.categories
        if any(isinstance(each, str) for each in lists):
            raise TypeError("columns, ignore, keep and categories are lists of column names.")
        if self.decimal not in (None, *get_args(DecimalMark)):
            raise ValueError(f"decimal is '.' or ',', not {self.decimal!r}.")
        if self.dates not in (None, *get_args(DateOrder)):
            orders = ", ".join(map(repr, get_args(DateOrder)))
            raise ValueError(f"dates is one of {orders}, not {self.dates!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"There is no encoding named {self.encoding!r}. Give one such as cp1250."
            ) from None

    @property
    def named(self) -> list[str]:
        """Every column that an option lists."""
        return [*self.columns, *self.ignore, *self.keep, *self.categories]

    def reads(self, name: str) -> bool:
        """Whether the column is wanted at all."""
        wanted = not self.columns or self.chose(name)
        return self.is_group(name) or (wanted and not _among(name, self.ignore))

    def chose(self, name: str) -> bool:
        """Whether the user asked for the column by name, so that it is used as it is."""
        return _among(name, self.columns) or self.keeps(name)

    def keeps(self, name: str) -> bool:
        """Whether every value of the column may be shown and stored, however rare."""
        return _among(name, self.keep)

    def is_category(self, name: str) -> bool:
        """Whether the column is to be read as text, whatever it looks like."""
        return self.is_group(name) or _among(name, self.categories)

    def is_group(self, name: str) -> bool:
        """Whether the column says which rows belong together."""
        return self.group is not None and name_key(name) == name_key(self.group)


def name_key(name: str) -> str:
    """Names match whatever their case, and whether spaces or underscores part their words."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).replace("_", " ").split()).casefold()


def _among(name: str, names: Sequence[str]) -> bool:
    return name_key(name) in map(name_key, names)
