"""Numbers as a summary gives them."""

from typing import Any


def percent(share: float) -> str:
    """To three digits, and never as `1e-05%`."""
    return f"{float(f'{100 * share:.3g}'):.10f}".rstrip("0").rstrip(".") + "%"


def plain_number(value: float) -> str:
    """With all its digits. They are grouped from five up, so that a year looks like one."""
    return f"{value:,.15g}" if abs(value) >= 10_000 else f"{value:.15g}"


def quoted(value: Any) -> str:
    """A value within a sentence."""
    if isinstance(value, float):
        return f"{value:,.{15 if value.is_integer() else 6}g}"
    return f"{value!r:.40}" if isinstance(value, str) else str(value)


def measured(value: Any) -> str:
    """A number, a date or a time within a sentence. Those take no quotes."""
    return value if isinstance(value, str) else quoted(value)
