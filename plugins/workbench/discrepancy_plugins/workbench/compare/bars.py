"""A column's two distributions as the bars of a chart."""

import itertools
import math

import numpy as np
from jaxtyping import Float

from ..schema.coded import HIDDEN, Coded
from ..schema.fields import DAY
from .results import Bar
from .rounding import round_moments, round_numbers, round_steps
from .words import plain_number

Shares = Float[np.ndarray, "2 levels"]

_MOST_VALUES, _MOST_BARS = 20, 32
_CATEGORIES_SHOWN = 12
_SLIGHT = (
    0.02  # of the longest bar; among many, a shorter one is shown only if it halved or doubled
)
# The outer bars take in the first share of the rows, so that an outlier cannot flatten the rest.
# They take in up to the second, where those rows lie further out than the bulk is wide.
_TAIL, _BULK = 0.005, 0.05
# Bars grow by factors if three quarters of the rows lie in this part of the range.
_SKEW, _MOST_FACTOR, _FEWEST_FACTORS = 10, 1e7, 6
_PRIVATE_DIGITS = 2


def bars(column: Coded, shares: Float[np.ndarray, "2 codes"]) -> tuple[Bar, ...]:
    """`shares` are those of each code in A and in B."""
    present = shares[:, 1:]
    if not column.ordered:
        found = _of_labels(column, present)
    elif len(column.levels) <= _MOST_VALUES:
        found = list(map(Bar, labels(column, column.levels), *present.tolist()))
    else:
        found = _of_ranges(column, present)
    if shares[:, 0].any():
        found.append(Bar("(empty)", *shares[:, 0].tolist()))
    return tuple(found)


def labels(column: Coded, values: Float[np.ndarray, " count"], *, exact: bool = False) -> list[str]:
    """Values in as few digits as keep them apart, or `exact`. Private ones stay vague."""
    days_apart = not exact and np.abs(np.diff(values)).min(initial=DAY) >= DAY
    if column.field.kind == "date" and days_apart:
        return [column.spell(each)[: len("2000-01-01")] for each in values]
    if column.field.kind != "number":
        return [column.spell(each) for each in values]
    for digits in [_PRIVATE_DIGITS] if column.field.private else range(15 if exact else 4, 17):
        rounded = [plain_number(float(f"{each:.{digits}g}")) for each in values]
        if column.field.private or len(set(rounded)) == len(set(values)):
            return rounded
    return list(map(str, values))


def _of_labels(column: Coded, present: Shares) -> list[Bar]:
    """Those that changed most and the commonest. The rest, and hidden ones, share a bar."""
    interest = np.abs(present[0] - present[1]) + present.sum(axis=0) / 10
    chosen = np.sort(np.argsort(-interest, stable=True)[:_CATEGORIES_SHOWN])
    larger, smaller = present.max(axis=0), present.min(axis=0)
    is_slight = (larger < _SLIGHT * larger.max(initial=0)) & (larger < 2 * smaller)
    chosen = chosen[~is_slight[chosen] | (len(column.levels) <= _CATEGORIES_SHOWN)]
    shown = [place for place in chosen if column.shown(place + 1) != HIDDEN]
    found = [Bar(str(column.shown(place + 1)), *present[:, place].tolist()) for place in shown]
    if others := len(column.levels) - len(shown):
        rest = np.delete(present, shown, axis=1).sum(axis=1)
        found.append(Bar(f"({others:,} others)", *rest.tolist()))
    return found


def _of_ranges(column: Coded, present: Shares) -> list[Bar]:
    edges = _edges(column, present.sum(axis=0).cumsum())
    if len(edges) < 2:
        return [Bar("(any value)", *present.sum(axis=1).tolist())]
    ends = labels(column, np.array(edges))
    inner = (f"{a} to {b}" for a, b in itertools.pairwise(ends))
    names = [f"below {ends[0]}", *inner, f"from {ends[-1]}"]
    spans = itertools.pairwise([2 * edges[0] - edges[1], *edges, 2 * edges[-1] - edges[-2]])
    parts = np.split(present, column.levels.searchsorted(edges), axis=1)
    return list(
        map(Bar, names, *np.transpose([each.sum(axis=1) for each in parts]).tolist(), spans)
    )


def _edges(column: Coded, cumulative: Float[np.ndarray, " levels"]) -> list[float]:
    """Round values between the bars: evenly spaced, or by factors where most rows are small."""
    levels, field = column.levels, column.field
    shares = np.array([_TAIL, _BULK, 0.75, 1 - _BULK, 1 - _TAIL])
    low, lower, quartile, upper, high = levels[
        cumulative.searchsorted(cumulative[-1] * shares)
    ].tolist()
    if low == high:
        low, high = levels[[0, -1]].tolist()
    if field.kind == "number" and low >= 0 and quartile < high / _SKEW:
        positive = int(levels.searchsorted(0, "right"))
        among = cumulative[positive:] - (cumulative[positive - 1] if positive else 0)
        least = levels[positive + among.searchsorted(_BULK * among[-1])]
        steps = round_steps(max(float(least), high / _MOST_FACTOR))
        edges = list(itertools.takewhile(lambda each: each <= high, steps))
        if len(edges) >= _FEWEST_FACTORS:
            return edges
    if lower < upper:
        low, high = max(low, 2 * lower - upper), min(high, 2 * upper - lower)
    if field.kind == "number":
        # Whole numbers keep whole bars, and a private column's edges say no more than its labels.
        least = float(field.spelling.integer)
        if field.private:
            least = 10.0 ** (math.floor(math.log10(max(-low, high))) + 1 - _PRIVATE_DIGITS)
        edges = round_numbers(low, high, _MOST_BARS, least_step=least)
    else:
        by_day = field.kind == "date" and not field.spelling.clock
        edges = round_moments(low, high, _MOST_BARS, least_step=DAY * by_day)
    return [each for each in edges if each > levels[0]]
