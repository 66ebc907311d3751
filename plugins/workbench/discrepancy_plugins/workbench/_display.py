"""Results in plain words, for a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._results import Comparison, TypicalRow

_MOST_LINES, _MOST_NAMED = 30, 4


def printable(text: str) -> str:
    """Control characters spelled out, so that a user's text cannot drive the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def aligned(rows: Sequence[tuple[str, ...]]) -> str:
    rows = [tuple(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def left_out(set_aside: Mapping[str, str]) -> list[str]:
    return [printable(f"Left out {name}: {reason}.") for name, reason in set_aside.items()]


def cell(value: Any) -> str:
    return (
        "(empty)" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
    )


def verdict(result: Comparison) -> tuple[str, list[str]]:
    """The answer, and the sentences that follow it."""
    evidence = f"p = {result.p_value:.2g}; {result.rows[0]:,} and {result.rows[1]:,} rows"
    if not result.differ:
        return f"No difference found ({evidence}).", []
    sentences = []
    if result.changed:
        sentences.append(f"Changed: {_listed([each.name for each in result.changed])}.")
    if result.relationships:
        pairs = [" with ".join(names) for names in result.relationships]
        sentences.append(f"Changed in how they go together: {_listed(pairs)}.")
    size = result.effect_size
    word = (
        "large" if size >= 0.8 else "medium" if size >= 0.5 else "small" if size >= 0.1 else "tiny"
    )
    return f"The tables differ ({evidence}).", [
        *(sentences or ["The change is spread over several columns; none stands out alone."]),
        f"The strongest change is {word}: {size:.2g} standard deviations.",
    ]


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)


def in_words(result: Comparison) -> str:
    answer, sentences = verdict(result)
    found = [
        *((each.name, each) for each in result.changed),
        *((" with ".join(each.names), each) for each in result.relationship_results),
    ]
    lines = [(name, f"{it.p_value:.2g}", f"{it.strength:.2f}", it.summary) for name, it in found]
    lines += [
        (it.name, f"{it.p_value:.2g}", "", "") for it in result.columns[len(result.changed) :]
    ]
    parts = [
        "\n".join(map(printable, [answer, *sentences])),
        aligned([("column", "p-value", "strength", "from A to B"), *lines[:_MOST_LINES]])
        + f"\nand {len(lines) - _MOST_LINES:,} more; --json lists all" * (len(lines) > _MOST_LINES),
        _typical(result.typical_rows),
        "\n".join(left_out(result.set_aside)),
    ]
    return "\n\n".join(filter(None, parts))


def _typical(sides: tuple[tuple[TypicalRow, ...], ...]) -> str:
    lines = [
        (f"{side}, row {each.row:,}", *(cell(value)[:40] for value in each.values.values()))
        for side, rows in zip("AB", sides, strict=True)
        for each in rows
    ]
    return aligned([("most typical of", *sides[0][0].values), *lines]) if lines else ""
