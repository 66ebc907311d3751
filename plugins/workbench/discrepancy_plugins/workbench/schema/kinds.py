"""The one kind that a column has in all the tables that are read together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .drafts import Draft
from .fields import DAY, YEAR, Kind, Reading, Spelling

# Ways to count time in a number: seconds a unit, the count at 1970, and the words for it.
_COUNTS_OF_TIME = (
    (DAY, 25_569, "a spreadsheet's day numbers"),
    (1, 0, "seconds since 1970"),
    (1e-3, 0, "milliseconds since 1970"),
)
_NEAR_IN_TIME = 10 * YEAR


def agree(drafts: Sequence[Draft]) -> list[Draft]:
    """The tables' drafts of one column, all read as one kind.

    Where the tables disagree, cells that do not fit become strays, and a comparison reports those.
    """
    drafts = _with_counts_as_dates(drafts)
    kind = _common_kind(drafts)
    return [draft.read_as(kind) for draft in drafts]


def _common_kind(drafts: Sequence[Draft]) -> Kind:
    kinds: list[Kind] = [draft.kind for draft in drafts if draft.kind != "empty"]
    if len(set(kinds)) < 2:
        return kinds[0] if kinds else "empty"
    numbers = next((draft for draft in drafts if draft.kind == "number"), None)
    if numbers is not None and "code" in kinds:
        return "code" if numbers.is_whole else "number"
    if numbers is not None and "boolean" in kinds:
        return "boolean" if numbers.values.drop_nulls().is_in([0.0, 1.0]).all() else "number"
    ordered: list[Kind] = [kind for kind in kinds if kind in ("number", "date", "time")]
    return ordered[0] if ordered else "category"


def _with_counts_as_dates(drafts: Sequence[Draft]) -> Sequence[Draft]:
    """Numbers are dates, if as such they lie near the other table's."""
    by_kind = {draft.kind: draft for draft in drafts}
    if by_kind.keys() != {"number", "date"} or not by_kind["number"].values.count():
        return drafts
    numbers = by_kind["number"]
    middle = np.nanmedian(by_kind["date"].values.to_numpy())
    for unit, start, words in _COUNTS_OF_TIME:
        seconds = ((numbers.values - start) * unit).round(3 if unit < DAY else 0)
        # Any small number is a moment near the start of its count.
        telling = abs(middle + start * unit) > 2 * _NEAR_IN_TIME
        if telling and abs(np.nanmedian(seconds.to_numpy()) - middle) < _NEAR_IN_TIME:
            spelling = Spelling(clock=bool((seconds % DAY != 0).any()))
            reading = Reading(seconds, spelling, note=f"read {words} as dates")
            dates = replace(numbers, kind="date", readings={"": reading})
            return [dates if draft is numbers else draft for draft in drafts]
    return drafts
