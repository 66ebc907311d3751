"""What a user can say to settle how a table is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Options:
    ignore: Sequence[str] = ()
    categories: Sequence[str] = ()
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.ignore, str) or isinstance(self.categories, str):
            raise TypeError("ignore and categories are lists of column names.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal is '.' or ',', not {self.decimal!r}.")
        if self.dates not in (None, "day-first", "month-first"):
            raise ValueError(f"dates is 'day-first' or 'month-first', not {self.dates!r}.")


def name_key(name: str) -> str:
    """Names match whatever their case, and whether spaces or underscores part their words."""
    return " ".join(name.replace("_", " ").split()).casefold()
