"""Results in plain words, for a terminal."""

from collections.abc import Mapping

from ._compare import Comparison

LEVEL = 0.05


def printable(text: str) -> str:
    """Control characters spelled out, so that a user's text cannot drive the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def aligned(rows: list[tuple[str, ...]]) -> str:
    rows = [tuple(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def left_out(set_aside: Mapping[str, str]) -> list[str]:
    return [printable(f"Left out {name}: {reason}.") for name, reason in set_aside.items()]


def report(result: Comparison) -> str:
    evidence = f"p = {result.p_value:.2g}; {result.rows[0]:,} and {result.rows[1]:,} rows"
    if result.p_value > LEVEL:
        lines = [f"No difference found ({evidence})."]
    else:
        lines = [f"The tables differ ({evidence})."]
        if result.effect_size:
            lines.append(f"The difference is about {result.effect_size:.2g} standard deviations.")
        if result.columns[0].p_value > LEVEL:
            lines.append("No column changed clearly on its own; how they go together may have.")
    table = [
        (each.name, f"{each.p_value:.2g}", "changed" if each.p_value <= LEVEL else "")
        for each in result.columns
    ]
    notes = ["", *left_out(result.set_aside)] if result.set_aside else []
    return "\n".join([*lines, "", aligned([("column", "p-value", ""), *table]), *notes])
