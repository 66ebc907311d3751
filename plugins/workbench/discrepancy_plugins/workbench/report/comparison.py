"""A verdict that can show itself."""

import os
from dataclasses import dataclass

from ..compare.results import Verdict
from .html import save_report
from .text import in_words


@dataclass(frozen=True)
class Comparison(Verdict):
    """What `compare` returns. Print it to read it in words; `Verdict` lists the attributes."""

    def __str__(self) -> str:
        return in_words(self)

    def save_report(self, path: str | os.PathLike[str], names: tuple[str, str] = ("", "")) -> None:
        """Write one HTML page that needs no other file. `names` are what it calls the tables."""
        save_report(self, path, names)
