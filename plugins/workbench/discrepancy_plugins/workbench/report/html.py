"""A comparison as one HTML page."""

import os

from discrepancy_core import extend

from ..compare.results import Verdict
from .text import cell, headline, p_value

_MOST_CHARTS = 60


def save_report(result: Verdict, path: str | os.PathLike[str], names: tuple[str, str]) -> None:
    """Write the page, whole or not at all. `names` are what it calls the tables."""
    # Imported late: most comparisons write no page.
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(str(__package__), "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"cell": cell, "p_value": p_value}
    answer, sentences = headline(result)
    page = pages.get_template("report.html").render(
        result=result, answer=answer, sentences=sentences, names=names, most_charts=_MOST_CHARTS
    )
    with extend.atomic_write(path) as file:
        file.write(page.encode(errors="backslashreplace"))
