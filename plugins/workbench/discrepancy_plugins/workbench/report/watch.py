"""A history that can show itself."""

import os
from dataclasses import asdict, dataclass
from typing import Any

from ..watch.results import History
from .page import embedded_page, save_page
from .watch_html import page_values
from .watch_text import in_words


@dataclass(frozen=True, repr=False)
class Watch(History):
    """What `watch` returns. Print it to read it in words; `History` lists the attributes."""

    def __str__(self) -> str:
        return in_words(self)

    def __repr__(self) -> str:
        return f"Watch({len(self.alarms):,} of {len(self.periods):,} {self.every}s alarm)"

    def _repr_html_(self) -> str:
        return embedded_page("watch.html", {}, **page_values(self, ("", "")))

    def save_report(self, path: str | os.PathLike[str], names: tuple[str, str] = ("", "")) -> None:
        """Write one HTML page that needs no other file. `names` are what it calls the tables."""
        save_page("watch.html", path, {}, **page_values(self, names))

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints: no tracks, and of the past only its ends and its length."""
        return {
            "periods": [asdict(each) for each in self.periods],
            "alarms": len(self.alarms),
            "columns": self.columns,
            "every": self.every,
            "level": self.level,
            "threshold": self.threshold,
            "past": {"first": self.past[0], "last": self.past[-1], "periods": len(self.past)},
            "set_aside": dict(self.set_aside),
            "notes": self.notes,
        }
