"""A comparison as one HTML page."""

import os

import jinja2

from discrepancy_core import extend

from ._display import cell, verdict
from ._results import Comparison

_MOST_CHARTS = 60


def save_report(result: Comparison, path: str | os.PathLike[str], names: tuple[str, str]) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("discrepancy_plugins.workbench", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["cell"] = cell
    answer, sentences = verdict(result)
    page = pages.get_template("report.html").render(
        result=result, answer=answer, sentences=sentences, names=names, most_charts=_MOST_CHARTS
    )
    with extend.atomic_write(path) as file:
        file.write(page.encode(errors="backslashreplace"))
