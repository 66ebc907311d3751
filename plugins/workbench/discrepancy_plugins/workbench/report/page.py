"""A template as one HTML file."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from discrepancy_core import extend


def save_page(
    template: str,
    path: str | os.PathLike[str],
    filters: Mapping[str, Callable[..., Any]],
    **values: Any,
) -> None:
    """Fill one of this package's templates, escaping every value. Write it whole or not at all."""
    # Imported late: most commands write no page.
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(str(__package__), "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= filters
    page = pages.get_template(template).render(**values)
    with extend.atomic_write(path) as file:
        file.write(page.encode(errors="backslashreplace"))
