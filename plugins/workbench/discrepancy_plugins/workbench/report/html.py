"""A comparison as one HTML page."""

import os
from functools import partial
from typing import Any

from ..compare.results import Bar, Mix, Verdict
from ..compare.words import percent
from ..schema.notes import listed
from .charts import Rows
from .figures import distribution, paired_bars, profile_chart
from .leads import leads
from .page import embedded_page, save_page
from .terminal import left_out
from .text import cell, p_value, sentence, size_word, strongest

_SIDES = "A", "B"
_MOST_LEADS = 6
# Of each section's charts, so many are in view and so many are drawn.
_MOST_OPEN, _MOST_DRAWN = 6, 600
# A notebook holds every output that was ever shown.
_MOST_EMBEDDED = 24


def save_report(result: Verdict, path: str | os.PathLike[str], names: tuple[str, str]) -> None:
    """Write the page, whole or not at all. `names` are what it calls the tables."""
    save_page("report.html", path, _FILTERS, **_values(result, names, _MOST_DRAWN))


def embedded_report(result: Verdict) -> str:
    """The page's content, for a notebook."""
    return embedded_page("report.html", _FILTERS, **_values(result, ("", ""), _MOST_EMBEDDED))


def _values(result: Verdict, names: tuple[str, str], most_drawn: int) -> dict[str, Any]:
    return {
        "result": result,
        "names": names,
        "strongest": strongest(result),
        "leads": leads(result),
        "notes": [*result.notes, *left_out(result.set_aside)],
        "most_leads": _MOST_LEADS,
        "most_open": _MOST_OPEN,
        "most_drawn": most_drawn,
    }


def _share_chart(mix: Mix) -> Rows:
    before, after = mix.share
    bars = [Bar(mix.where, before, after), Bar("other rows", 1 - before, 1 - after)]
    return paired_bars(bars, _SIDES, f"The share of the rows with {mix.where}")


_FILTERS = {
    "cell": cell,
    "p_value": p_value,
    "percent": percent,
    "listed": listed,
    "sentence": sentence,
    "size_word": size_word,
    "thousands": "{:,}".format,
    "distribution": partial(distribution, names=_SIDES),
    "profile_chart": partial(profile_chart, names=_SIDES),
    "share_chart": _share_chart,
}
