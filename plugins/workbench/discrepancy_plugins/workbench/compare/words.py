"""Numbers as a summary gives them."""

from typing import Any


def percent(share: float) -> str:
    """To three digits, and never as `1e-05%`."""
    return f"{float(f'{100 * share:.3g}'):.10f}".rstrip("0").rstrip(".") + "%"


def quoted(value: Any) -> str:
    """A value within a sentence."""
    if isinstance(value, float):
        return f"{value:,.{15 if value.is_integer() else 6}g}"
    return f"{value!r:.40}" if isinstance(value, str) else str(value)


def measured(value: Any) -> str:
    """A number, a date or a time within a sentence. Those take no quotes."""
    return value if isinstance(value, str) else quoted(value)
