"""Text that is safe to print."""

from collections.abc import Iterable, Mapping, Sequence


def printable(text: str) -> str:
    """Control characters spelled out, so that a user's text cannot drive the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def lines(texts: Iterable[str]) -> str:
    """Each text on one line."""
    return "\n".join(map(printable, texts))


def aligned(rows: Sequence[tuple[str, ...]]) -> str:
    """Rows of cells as a table."""
    rows = [tuple(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def left_out(set_aside: Mapping[str, str]) -> list[str]:
    """A sentence for each column that was set aside."""
    return [f"Left out {name}: {reason}." for name, reason in set_aside.items()]
