"""One value that suddenly fills many of B's rows, such as -999, or a mean put in for gaps."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

import discrepancy_core as dc

from ...schema.coded import HIDDEN, Coded
from ..exact import all_in_b, excess_in_b
from ..placeholders import are_placeholders
from ..relabelling import Relabelling
from ..words import measured, percent
from .checks import BLATANT, SUSPICIOUS, Check, Sign

_COMMONEST = 3
_FEWEST_ROWS = 3
# A placeholder is this many times as common in B as in A, or as any value beside it.
_RATIO, _LOCAL_RATIO = 10, 3
_MANY_VALUES = 20
# In mean absolute deviations.
_NEAR_MEAN, _AT_MEAN = 0.15, 0.03


def placeholders(column: Coded, relabelling: Relabelling) -> Iterator[Check]:
    """Check an ordered column's customary placeholders, its ends and its commonest values."""
    totals = column.totals
    customary = are_placeholders(column)
    could_be_mean = _could_be_mean(column)
    ends = 0, len(totals) - 1
    candidates = [*np.flatnonzero(customary), *_commonest(totals, 0), *could_be_mean, *ends]
    for place in sorted(set(map(int, candidates))):
        if totals[place] < _FEWEST_ROWS:
            continue
        claim = 0.0
        if customary[place] and place in ends:
            claim = SUSPICIOUS if 0 <= column.levels[place] < 100 else BLATANT
        sign = None
        imputed = place in could_be_mean and _is_imputed(column, place)
        if imputed or _stands_in(column, place, customary):
            # A customary placeholder points to nobody, even in a private column.
            value = (
                column.spell(column.levels[place]) if customary[place] else column.shown(place + 1)
            )
            units = relabelling.faults if claim == BLATANT else relabelling.units
            sign = _sign(column, place, value, units)
        yield Check(sign, float(all_in_b(int(totals[place]), column.sizes)), claim)


def _commonest(totals: Int[np.ndarray, " levels"], start: int) -> Int[np.ndarray, " few"]:
    """The places of the commonest of these levels, of which the first has the place `start`."""
    repeated = np.flatnonzero(totals >= _FEWEST_ROWS)
    return start + repeated[np.argsort(-totals[repeated], stable=True)[:_COMMONEST]]


def _could_be_mean(column: Coded) -> list[int]:
    """The places of levels near the pooled mean that are common, or lie between whole numbers."""
    shares = column.totals / column.totals.sum()
    mean = shares @ column.levels
    reach = _NEAR_MEAN * (shares @ np.abs(column.levels - mean))
    start, end = column.levels.searchsorted([mean - reach, mean + reach]).tolist()
    totals = column.totals[start:end]
    fractional = column.levels[start:end] % 1 != 0
    return [*_commonest(totals, start).tolist(), *_commonest(totals * fractional, start).tolist()]


def _is_imputed(column: Coded, place: int) -> bool:
    """Whether a level is new, and is what B's other values average."""
    counts_a, counts_b = column.counts[:, 1:]
    shares = counts_b / counts_b.sum()
    mean = shares @ column.levels
    is_mean = abs(column.levels[place] - mean) < _AT_MEAN * (shares @ np.abs(column.levels - mean))
    return bool(is_mean) and shares[place] > _RATIO * counts_a[place] / counts_a.sum()


def _stands_in(column: Coded, place: int, customary: Bool[np.ndarray, " levels"]) -> bool:
    """Whether a level stands in for values that B lacks, and is not where B's have moved to."""
    counts_a, counts_b = column.counts[:, 1:]
    share_a, share_b = column.counts[:, place + 1] / column.counts[:, 1:].sum(axis=1)
    if share_b == 1:
        return int(np.count_nonzero(counts_a)) >= _MANY_VALUES
    if share_b <= _RATIO * share_a:
        return False
    held_by_a = np.flatnonzero(counts_a)
    first, last = held_by_a[[0, -1]]
    if not first <= place <= last:
        outside = slice(0, first) if place < first else slice(last + 1, None)
        if customary[place]:
            return 2 * counts_b[outside][customary[outside]].sum() > counts_b[outside].sum()
        levels = column.levels
        gap = max(levels[first] - levels[place], levels[place] - levels[last])
        range_a = levels[last] - levels[first]
        step = range_a / max(len(held_by_a) - 1, 1)
        alone = counts_b[place] > 0.8 * counts_b[outside].sum() and share_b < 0.5
        if alone and counts_a.max() / counts_a.sum() < 0.9 and gap > max(range_a / 4, 1.5 * step):
            return True
    beside = np.delete(counts_b[max(place - 3, 0) : place + 4], min(place, 3)).max(initial=0)
    if counts_b[place] < _LOCAL_RATIO * beside:
        return False
    # Any value will do where A has no such spike of its own, which a shift would carry along.
    return bool(customary[place]) or share_b > _LOCAL_RATIO * counts_a.max() / counts_a.sum()


def _sign(column: Coded, place: int, value: Any, units: "dc.Units") -> Sign:
    marked = column.codes == place + 1
    in_a, in_b = np.split(marked, column.sizes[:1])
    values = () if value == HIDDEN else (value,)
    name = "one value" if value == HIDDEN else measured(value)
    against = f"{percent(in_a.mean())} of A's" if in_a.any() else "none of A's"
    summary = f"{percent(in_b.mean())} of B's rows hold {name}, against {against}"
    return Sign("placeholder", excess_in_b(marked, units), in_b, values, summary)
