"""A comparison in plain words."""

from typing import Any

from ..compare.results import TypicalRow, Verdict
from ..schema.notes import listed
from .terminal import aligned, left_out, lines

_MOST_LINES = 30
_MOST_NAMED = 4
_LONGEST_CELL = 40
# Cohen's words for a size in standard deviations, each from its least.
_SIZES = {"large": 0.8, "medium": 0.5, "small": 0.1, "tiny": 0.0}


def in_words(result: Verdict) -> str:
    """The answer, the findings, the columns, typical rows, and what was left out or changed."""
    answer, sentences = headline(result)
    parts = [
        lines([answer, *sentences]),
        _findings(result),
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
    groups = {
        "Looks broken": broken,
        "Changed": [each.name for each in result.changed if each.name not in broken],
        "Changed in how they go together": [" with ".join(each) for each in result.relationships],
    }
    sentences = [
        f"{label}: {listed(names, _MOST_NAMED)}." for label, names in groups.items() if names
    ]
    sentences = sentences or ["The change is spread over several columns; none stands out alone."]
    # A finding is grave however few rows it touches, so a size beside it alone would mislead.
    if len(sentences) > bool(broken):
        size = result.effect_size
        word = next(word for word, least in _SIZES.items() if size >= least)
        sentences.append(
            f"The strongest change is {word}: {float(f'{size:.2g}'):g} standard deviations."
        )
    return f"The tables differ ({evidence}).", sentences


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
