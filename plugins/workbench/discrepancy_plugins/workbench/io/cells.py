"""A table as a reader hands it on, and how large it may be."""

from dataclasses import dataclass

import polars as pl

MOST_BYTES = 2 << 30
MOST_COLUMNS = 5000
MOST_CELLS = 300_000_000


@dataclass(frozen=True)
class Cells:
    """Columns of cells, as text or in the types that the source gave them.

    Attributes:
        names: The header as written. A name may be blank, or occur twice.
        columns: The cells under each name.
        notes: What the reader skipped or assumed, a phrase each.
        separator: That of a delimited file. A semicolon hints at decimal commas.
        omits_empty_columns: Whether a column with no value leaves no trace, as in JSON lines.
    """

    names: list[str]
    columns: list[pl.Series]
    notes: tuple[str, ...] = ()
    separator: str = ","
    omits_empty_columns: bool = False


def check_size(name: str, rows: int, columns: int) -> None:
    """Refuse a table past the limits, before it is read."""
    if columns > MOST_COLUMNS:
        raise ValueError(f"{name} has {columns:,} columns; the limit is {MOST_COLUMNS:,}.")
    if rows * columns > MOST_CELLS:
        raise ValueError(
            f"{name} has {rows * columns:,} cells; the limit is {MOST_CELLS:,}. Give a random "
            "sample of its rows."
        )


def check_bytes(name: str, size: int) -> None:
    """Refuse a file past the limit, as it lies on disk or once unpacked."""
    if size > MOST_BYTES:
        raise ValueError(f"{name} is over the limit of 2 GiB. Give a random sample of its rows.")


def numbered_name(place: int) -> str:
    """What a column with no name is called. `place` counts from 0."""
    return f"column {place + 1}"


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
