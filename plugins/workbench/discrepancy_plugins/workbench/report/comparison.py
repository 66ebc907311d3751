"""A verdict that can show itself."""

import os
from dataclasses import dataclass

from ..compare.results import Verdict
from .html import embedded_report, save_report
from .text import in_words


@dataclass(frozen=True)
class Comparison(Verdict):
    """What `compare` returns. It prints as words, and shows as a report in a notebook.

    `Verdict` lists the attributes.
    """

    def __str__(self) -> str:
        return in_words(self)

    def _repr_html_(self) -> str:
        return embedded_report(self)

    def save_report(self, path: str | os.PathLike[str], names: tuple[str, str] = ("", "")) -> None:
        """Write one HTML page that needs no other file. `names` are what it calls the tables."""
        save_report(self, path, names)
