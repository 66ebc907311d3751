"""A column's two distributions as the bars of a chart."""

import itertools

import numpy as np
from jaxtyping import Float

from ..schema.coded import HIDDEN, Coded
from ..schema.fields import DAY
from .results import Bar

Shares = Float[np.ndarray, "2 levels"]
Heights = list[tuple[str, Float[np.ndarray, " 2"]]]

_BARS = 20
_CATEGORIES_SHOWN = 12
# The outer bars take in this share of the rows, so that an outlier cannot flatten the rest.
_TAIL = 0.005
_PRIVATE_DIGITS = 2


def bars(column: Coded, shares: Float[np.ndarray, "2 codes"]) -> tuple[Bar, ...]:
    """`shares` are those of each code in A and in B."""
    present = shares[:, 1:]
    if not column.ordered:
        heights = _of_labels(column, present)
    elif len(column.levels) <= _BARS:
        heights = list(zip(labels(column, column.levels), present.T, strict=True))
    else:
        heights = _of_ranges(column, present)
    if shares[:, 0].any():
        heights.append(("(empty)", shares[:, 0]))
    return tuple(Bar(label, float(a), float(b)) for label, (a, b) in heights)


def labels(column: Coded, values: Float[np.ndarray, " count"], *, exact: bool = False) -> list[str]:
    """Values in words, with as few digits as keep them apart unless `exact`. Private ones stay vague."""
    days_apart = not exact and np.abs(np.diff(values)).min(initial=DAY) >= DAY
    if column.field.kind == "date" and days_apart:
        return [column.spell(each)[: len("2000-01-01")] for each in values]
    if column.field.kind != "number":
        return [column.spell(each) for each in values]
    for digits in [_PRIVATE_DIGITS] if column.field.private else range(15 if exact else 4, 17):
        rounded = [_number(float(f"{each:.{digits}g}")) for each in values]
        if column.field.private or len(set(rounded)) == len(set(values)):
            return rounded
    return list(map(str, values))


def _number(value: float) -> str:
    """Digits are grouped from five up, so that a year looks like one."""
    return f"{value:,.15g}" if abs(value) >= 10_000 else f"{value:.15g}"


def _of_labels(column: Coded, present: Shares) -> Heights:
    """Those that changed most and the commonest. The rest, and hidden ones, share a bar."""
    interest = np.abs(present[0] - present[1]) + present.sum(axis=0) / 10
    chosen = np.sort(np.argsort(-interest, stable=True)[:_CATEGORIES_SHOWN])
    shown = [place for place in chosen if column.shown(place + 1) != HIDDEN]
    heights = [(str(column.shown(place + 1)), present[:, place]) for place in shown]
    if others := len(column.levels) - len(shown):
        heights.append((f"({others:,} others)", np.delete(present, shown, axis=1).sum(axis=1)))
    return heights


def _of_ranges(column: Coded, present: Shares) -> Heights:
    total = present.sum(axis=0).cumsum()
    low, high = column.levels[total.searchsorted(total[-1] * np.array([_TAIL, 1 - _TAIL]))]
    if low == high:
        low, high = column.levels[[0, -1]]
    edges = np.linspace(low, high, _BARS + 1)[1:-1]
    ends = labels(column, edges)
    inner = (f"{a} to {b}" for a, b in itertools.pairwise(ends))
    names = [f"below {ends[0]}", *inner, f"from {ends[-1]}"]
    parts = np.split(present, column.levels.searchsorted(edges), axis=1)
    return [(name, part.sum(axis=1)) for name, part in zip(names, parts, strict=True)]
