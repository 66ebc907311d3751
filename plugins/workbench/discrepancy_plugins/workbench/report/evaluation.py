"""An assessment that can show itself."""

import os
from dataclasses import dataclass

from ..evaluation.results import Assessment
from .evaluation_html import save_report
from .evaluation_text import in_words


@dataclass(frozen=True)
class Evaluation(Assessment):
    """What `evaluate` returns. Print it to read it in words; `Assessment` lists the attributes."""

    def __str__(self) -> str:
        return in_words(self)

    def save_report(self, path: str | os.PathLike[str], names: tuple[str, str] = ("", "")) -> None:
        """Write one HTML page that needs no other file. `names` are what it calls the tables."""
        save_report(self, path, names)
