"""A comparison as one HTML page."""

import os

from ..compare.results import Verdict
from .page import save_page
from .text import cell, headline, p_value

_MOST_CHARTS = 60


def save_report(result: Verdict, path: str | os.PathLike[str], names: tuple[str, str]) -> None:
    """Write the page, whole or not at all. `names` are what it calls the tables."""
    answer, sentences = headline(result)
    save_page(
        "report.html",
        path,
        {"cell": cell, "p_value": p_value},
        result=result,
        answer=answer,
        sentences=sentences,
        names=names,
        most_charts=_MOST_CHARTS,
    )
