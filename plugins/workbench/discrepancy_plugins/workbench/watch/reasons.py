"""A signal's alarm in words."""

from ..compare.integrity.structure import MATERIAL_RATIO
from ..compare.words import measured, quoted
from .alarms import Alarms
from .faults import THIN
from .results import Reason, ReasonKind
from .signals import Signal

#: Signs of broken data. Of a column's several, the first is the best account of the others.
FINDINGS: tuple[ReasonKind, ...] = (
    *("missing", "half-empty", "duplicates", "vanished", "emptied", "text", "placeholder"),
    *("stuck", "frozen", "type", "unseen", "repeated", "wild", "fractions"),
)
# A column is of another type where this percentage of its cells is.
_RETYPED = 50
# An expected percentage below this is none.
_NONE = 0.01


def reason(signal: Signal, alarms: Alarms, period: int, place: int, rows: int) -> Reason:
    """Why the signal at `place` alarms in a period of so many rows."""
    value, expected, low, high = (
        float(signal.shown(each[period, place, None])[0])
        for each in (alarms.values, alarms.expected, alarms.low, alarms.high)
    )
    kind = _kind(signal, value, expected, high)
    values = signal.examples(period) if kind in FINDINGS else ()
    if signal.kind == "rows":
        # A period that is only partly covered has its value scaled up, and its rows not.
        expected *= rows / value if rows else 1
        summary = f"{f'{rows:,}' if rows else 'none'}, against about {expected:,.0f} expected"
    elif kind == "vanished":
        summary = "missing from the new table"
    elif kind == "stuck":
        summary = "the same value in every row"
    elif signal.kind == "frozen":
        summary = f"the same value for {value + 1:,.0f} {signal.unit}"
    elif kind == "wild":
        summary = f"a value far {'above' if 'highest' in signal.measure else 'below'} the others"
    else:
        words, limit = ("up to", high) if value > expected else ("down to", low)
        seen, ordinary = _told_apart(value, limit)
        sign = "%" * signal.unit.startswith("%")
        unit = signal.unit if sign or not signal.unit else f" {signal.unit}"
        usual = f"{words} {ordinary}{sign} is ordinary"
        if signal.unit == "%" and expected < _NONE:
            usual = "ordinarily none"
        summary = f"{signal.measure} {seen}{unit}; {usual}"
    if values:
        spell = quoted if signal.kind in ("text", "unseen") else measured
        head, semicolon, tail = summary.rpartition(";")
        examples = f" ({', '.join(map(spell, values))})"
        summary = head + examples + semicolon + tail if semicolon else summary + examples
    return Reason(signal.columns, kind, float(alarms.scores[period, place]), values, summary)


def _kind(signal: Signal, value: float, expected: float, high: float) -> ReasonKind:
    """A finding must be material. Short of that, it is a change like any other."""
    material = value > MATERIAL_RATIO * expected
    match signal.kind:
        case "rows" if value <= THIN * expected:
            return "half-empty" if value else "missing"
        case "spike" if value >= 100:
            return "stuck"
        case "spike" if material:
            return "placeholder"
        case "type" if value < _RETYPED:
            return "spike"
        case "frozen" if value < 2 * high:
            return "spike"
        case "wild" if not material:
            return "spread"
        case "text" if value > _RETYPED > expected or value < _RETYPED < expected:
            return "type"
        case "emptied" | "text" | "unseen" if not material and value < 100:
            return "share"
    return signal.kind


def _told_apart(*values: float) -> list[str]:
    """With as many significant digits as make them differ, and at least three."""
    written = []
    for digits in range(3, 13):
        written = [
            f"{each:,.0f}" if 10 ** (digits - 1) <= abs(each) < 1e15 else f"{each + 0:.{digits}g}"
            for each in values
        ]
        if len(set(written)) == len(set(values)):
            break
    return written
