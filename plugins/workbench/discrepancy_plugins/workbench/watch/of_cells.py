"""Signals of whole rows, and of any column's cells whatever they hold."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from ..compare.integrity.structure import showable
from ..compare.matching import is_mostly_stray
from ..schema.fields import Column
from .signals import Signal, share
from .timeline import Timeline

# The least noise of a count is this share of Poisson's, within these bounds. So neither a day that
# daylight saving shortens by 4% alarms, nor two readings lost of 24; one of one does.
_SHARE_OF_POISSON, _LEAST_NOISE_OF_ROWS = 0.4, (0.025, 0.08)
# Where more of the past's rows than this repeat earlier ones, repeats are how the table is.
_MOST_REPEATS = 0.05
# Rows of fewer columns than this coincide by chance.
_FEWEST_COLUMNS = 3


def row_counts(timeline: Timeline) -> Signal:
    """How many rows each period has, or would have if its table covered it whole."""
    values = np.log1p(timeline.counts / timeline.covered)
    sizes = np.ones(len(values))
    usual = timeline.past_rows / np.count_nonzero(timeline.counts[: timeline.past])
    least = np.clip(_SHARE_OF_POISSON / np.sqrt(usual), *_LEAST_NOISE_OF_ROWS)
    return Signal((), "rows", "rows", "rows", values, sizes, 1, least, _rows)


def _rows(values: np.ndarray) -> np.ndarray:
    return np.expm1(values.clip(0, 50))


def duplicates(timeline: Timeline, columns: Sequence[tuple[Column, Column]]) -> Iterator[Signal]:
    """Rows that were loaded twice: with the same time, or again under a later one."""
    if not columns:
        return
    sides = (
        pl.DataFrame({str(place): each.values for place, each in enumerate(side)}).hash_rows()
        for side in zip(*columns, strict=True)
    )
    hashes = timeline.arranged(*sides)
    timed = pl.DataFrame({"row": hashes, "time": timeline.seconds}).hash_rows()
    twice = timeline.sums(_repeats(timed, timeline))
    yield share((), "duplicates", "duplicated rows", twice, timeline.counts, side=1)
    copies = timeline.sums(_repeats(hashes, timeline)) - twice
    if (
        len(columns) >= _FEWEST_COLUMNS
        and copies[: timeline.past].sum() < _MOST_REPEATS * timeline.past_rows
    ):
        yield share((), "duplicates", "copies of earlier rows", copies, timeline.counts, side=1)


def of_cells(timeline: Timeline, past: Column, new: Column | None) -> Iterator[Signal]:
    """A column's empty cells, its cells of another type, and repeats of an identifier."""
    names, counts = (past.field.name,), timeline.counts
    if new is None:
        empty = timeline.sums(~past.filled.to_numpy().take(timeline.rows, mode="clip"))
        empty[timeline.past :] = counts[timeline.past :]
        yield share(names, "vanished", "empty cells", empty, counts)
        return
    if past.values.has_nulls() or new.values.has_nulls():
        filled = timeline.sums(timeline.arranged(past.filled, new.filled).to_numpy())
        yield share(names, "emptied", "empty cells", counts - filled, counts)
    if past.strays is not None or new.strays is not None:
        strays = timeline.arranged(_strays(past), _strays(new))
        yield share(
            names,
            "text",
            "cells of another type",
            timeline.sums(strays.is_not_null().to_numpy()),
            counts,
            side=0 if is_mostly_stray(past) else 1,
            examples=lambda at: (
                () if past.field.private else showable(strays[timeline.rows_of(at)])
            ),
        )
    if past.field.kind == "identifier":
        ids = timeline.arranged(past.values, new.values)
        repeats = timeline.sums(_repeats(ids, timeline) & ids.is_not_null().to_numpy())
        if np.median(repeats[: timeline.past] - _MOST_REPEATS * counts[: timeline.past]) <= 0:
            yield share(names, "repeated", "repeated identifiers", repeats, counts, side=1)


def _strays(column: Column) -> pl.Series:
    if column.strays is None:
        return pl.Series(dtype=pl.String).clear(len(column.values))
    return column.strays


def _repeats(values: pl.Series, timeline: Timeline) -> np.ndarray:
    """Which rows repeat an earlier one of their own table. A new file may number its rows anew."""
    sides = values[: timeline.past_rows], values[timeline.past_rows :]
    return ~np.concatenate([side.is_first_distinct().to_numpy() for side in sides])
