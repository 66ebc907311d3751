"""A signal's alarm in words."""

from typing import get_args

import numpy as np

from ..compare.results import FindingKind
from ..compare.words import measured, quoted
from .alarms import THIN, Alarms
from .results import Reason, ReasonKind
from .signals import Signal

#: Signs of broken data. Of a column's several, the first is the best account of the others.
FINDINGS: tuple[ReasonKind, ...] = (
    *("missing", "half-empty", "duplicates"),
    *(each for each in get_args(FindingKind) if each not in ("wild", "fractions")),
    *("stuck", "frozen", "wild", "fractions"),
)
# A commonest value in fewer rows than this share is a new spike, and no stuck sensor.
_STUCK = 90


def reason(signal: Signal, alarms: Alarms, period: int, place: int, rows: int) -> Reason:
    """Why the signal at `place` alarms in a period of so many rows."""
    value, expected, low, high = (
        signal.shown(each[period, place, None])[0]
        for each in (alarms.values, alarms.expected, alarms.low, alarms.high)
    )
    kind, values = _kind(signal, value, expected), signal.examples(period)
    digits = _digits(value, expected, low, high)
    unit = signal.unit if signal.unit[:1] in ("", "%") else f" {signal.unit}"
    limit = f"at most {_number(high, digits)}" if value > expected else f"at least {_number(low, digits)}"
    summary = f"{signal.measure} {_number(value, digits)}{unit}, where {limit}{unit[:1].strip()} is ordinary"
    if signal.kind == "rows":
        summary = f"{rows or 'no':,} rows" if rows else "no rows"
        summary += f", where about {expected * (rows / value if rows else 1):,.0f} were expected"
    elif kind == "vanished":
        summary = "missing from the new table"
    elif kind == "wild":
        side = "above" if "highest" in signal.measure else "below"
        summary = f"a value far {side} the others"
    if values:
        spell = quoted if kind in ("text", "unseen") else measured
        summary += f" ({', '.join(map(spell, values))})"
    return Reason(signal.columns, kind, float(alarms.scores[period, place]), values, summary)


def _kind(signal: Signal, value: float, expected: float) -> ReasonKind:
    match signal.kind:
        case "rows" if value <= THIN * expected:
            return "half-empty" if value else "missing"
        case "emptied" | "text" if value < expected:
            return "share"
        case "text" if value > 50:
            return "type"
        case "stuck" if value < _STUCK:
            return "placeholder"
    return signal.kind


def _digits(value: float, *others: float) -> int:
    """As many significant digits as tell the value from the others, and at least three."""
    for digits in range(3, 12):
        if all(f"{value:.{digits}g}" != f"{each:.{digits}g}" for each in others if each != value):
            return digits
    return 12


def _number(value: float, digits: int) -> str:
    whole = 10 ** (digits - 1) <= abs(value) < 1e15
    return f"{value:,.0f}" if whole else f"{np.float64(value) + 0:,.{digits}g}"
