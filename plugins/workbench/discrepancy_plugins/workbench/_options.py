"""What a user can say to settle how a table is read."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Options:
    ignore: Sequence[str] = ()
    categories: Sequence[str] = ()
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    sheet: str | None = None
    columns: Sequence[str] = ()
    group: str | None = None

    def __post_init__(self) -> None:
        if any(isinstance(each, str) for each in (self.columns, self.ignore, self.categories)):
            raise TypeError("columns, ignore and categories are lists of column names.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal is '.' or ',', not {self.decimal!r}.")
        if self.dates not in (None, "day-first", "month-first"):
            raise ValueError(f"dates is 'day-first' or 'month-first', not {self.dates!r}.")

    def reads(self, key: str) -> bool:
        wanted = not self.columns or key in name_keys(self.columns)
        return key in self._grouping or (wanted and key not in name_keys(self.ignore))

    def is_category(self, key: str) -> bool:
        return key in self._grouping or key in name_keys(self.categories)

    @property
    def _grouping(self) -> set[str]:
        return set() if self.group is None else {name_key(self.group)}


def name_key(name: str) -> str:
    """Names match whatever their case, and whether spaces or underscores part their words."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).replace("_", " ").split()).casefold()


def name_keys(names: Sequence[str]) -> set[str]:
    return set(map(name_key, names))
