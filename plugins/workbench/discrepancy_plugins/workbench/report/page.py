"""A template as one HTML file, or as part of a notebook."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from discrepancy_core import extend

Filters = Mapping[str, Callable[..., Any]]


def save_page(template: str, path: str | os.PathLike[str], filters: Filters, **values: Any) -> None:
    """Fill one of this package's templates, escaping every value. Write it whole or not at all."""
    page = _filled(template, filters, embedded=False, **values)
    with extend.atomic_write(path) as file:
        file.write(page)


def embedded_page(template: str, filters: Filters, **values: Any) -> str:
    """The same for `_repr_html_`: one element, whose style reaches nothing outside it."""
    return _filled(template, filters, embedded=True, **values).decode()


def _filled(template: str, filters: Filters, **values: Any) -> bytes:
    # Imported late: most commands write no page.
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(str(__package__), "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= filters
    return pages.get_template(template).render(**values).encode(errors="backslashreplace")
