"""A comparison in plain words."""

from typing import Any

from ..compare.results import TypicalRow, Verdict
from ..schema.notes import listed
from .terminal import aligned, left_out, lines

_MOST_LINES = 30
_MOST_NAMED = 4
_LONGEST_CELL = 40
# Each word for a size, from its least.
_SIZES = {"large": 0.8, "medium": 0.5, "small": 0.1, "tiny": 0.0}


def in_words(result: Verdict) -> str:
    """The answer, the findings, the segments, the columns, typical rows, and the notes."""
    answer, sentences = headline(result)
    parts = [
        lines([answer, *sentences]),
        _findings(result),
        lines(sentence(each.summary) for each in (*result.segments, *result.mix)),
        _columns(result),
        _typical(result.typical_rows),
        lines([*left_out(result.set_aside), *result.notes]),
    ]
    return "\n\n".join(filter(None, parts))


def headline(result: Verdict) -> tuple[str, list[str]]:
    """The answer, and the sentences that follow it."""
    evidence = f"p {p_value(result.p_value, '= ')}; {result.rows[0]:,} and {result.rows[1]:,} rows"
    if not result.differ:
        return f"No difference found ({evidence}).", []
    broken = list(dict.fromkeys(each.column for each in result.findings))
    within = (name for each in result.segments for name in each.columns)
    groups = {
        "Looks broken": broken,
        "Changed": [each.name for each in result.changed if each.name not in broken],
        "Changed within a segment": list(dict.fromkeys(within)),
        "Changed in how they go together": [" with ".join(each) for each in result.relationships],
    }
    sentences = [
        f"{label}: {listed(names, _MOST_NAMED)}." for label, names in groups.items() if names
    ]
    sentences = sentences or ["The change is spread over several columns; none stands out alone."]
    return f"The tables differ ({evidence}).", [*sentences, *filter(None, [strongest(result)])]


def strongest(result: Verdict) -> str:
    """A sentence on the size of the strongest change, unless only findings were made.

    A finding is grave however few rows it touches, so a size beside it alone would mislead.
    """
    broken = {each.column for each in result.findings}
    drifted = any(each.name not in broken for each in result.changed)
    if broken and not (drifted or result.relationships or result.segments):
        return ""
    size = result.effect_size
    where = next((f", where {it.where}" for it in result.segments if it.strength == size), "")
    amount = f"{float(f'{size:.2g}'):g} standard deviations"
    return f"The strongest change is {size_word(size)}: {amount}{where}."


def size_word(strength: float) -> str:
    """Cohen's word for a size in standard deviations."""
    return next(word for word, least in _SIZES.items() if round(strength, 2) >= least)


def sentence(summary: str) -> str:
    """With a full stop, and with a capital unless it begins with a column's name."""
    own_words = summary.startswith(("where ", "the "))
    return (summary[0].upper() + summary[1:] if own_words else summary) + "."


def p_value(value: float, equals: str = "") -> str:
    """To two digits. How far it lies below one in a million is of no use to know."""
    return f"{equals}{value:.2g}" if value >= 1e-6 else "< 1e-06"


def cell(value: Any) -> str:
    """One value of a typical row."""
    if value is None:
        return "(empty)"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _findings(result: Verdict) -> str:
    rows = [(each.column, each.kind, each.summary) for each in result.findings]
    return _table(("looks broken", "kind", "finding"), rows)


def _columns(result: Verdict) -> str:
    broken = {each.column for each in result.findings}
    found = [
        *((each.name, each) for each in result.changed),
        *((" with ".join(each.names), each) for each in result.relationship_results),
    ]
    rows = [
        (
            name,
            p_value(it.p_value),
            f"{it.strength:.2f}",
            "see above" if name in broken else it.summary,
        )
        for name, it in found
    ]
    unchanged = result.columns[len(result.changed) :]
    rows += [(each.name, p_value(each.p_value), "", "") for each in unchanged]
    return _table(("column", "p-value", "strength", "from A to B"), rows)


def _table(head: tuple[str, ...], rows: list[Any]) -> str:
    more = len(rows) - _MOST_LINES
    ending = f"\nand {more:,} more; --json lists all" if more > 0 else ""
    return aligned([head, *rows[:_MOST_LINES]]) + ending if rows else ""


def _typical(sides: tuple[tuple[TypicalRow, ...], ...]) -> str:
    rows = [
        (f"{side}, row {each.row:,}", *(cell(it)[:_LONGEST_CELL] for it in each.values.values()))
        for side, own in zip("AB", sides, strict=True)
        for each in own
    ]
    return aligned([("most typical of", *sides[0][0].values), *rows]) if rows else ""
