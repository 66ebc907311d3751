"""The cells of categories and codes, in the form in which they are matched."""

from collections.abc import Sequence

import polars as pl

from .drafts import Draft
from .fields import Reading, Spelling, category_keys, where

_CAPITAL_CODE = "^[A-Z]{2,5}$"


def read_labels(drafts: Sequence[Draft]) -> list[Reading]:
    """Each table's labels for one column."""
    keeps_na = _na_is_a_code(drafts)
    labels = [_with_na(draft) if keeps_na else draft.text for draft in drafts]
    notes: list[str | None] = [None] * len(drafts)
    if drafts[0].kind == "code":
        labels = [each.str.replace(r"^(-?\d+)\.0+$", "$1") for each in labels]
        labels, notes = _with_lost_zeros(labels)
    if folded := _folded_spellings(labels):
        notes[-1] = f"matched {folded:,} of its spellings whatever their case or accents' form"
    return [
        Reading(each, Spelling(integer=draft.cells.dtype.is_integer()), note=note)
        for draft, each, note in zip(drafts, labels, notes, strict=True)
    ]


def _with_na(draft: Draft) -> pl.Series:
    return draft.text.fill_null(where(draft.written == "NA", draft.written))


def _na_is_a_code(drafts: Sequence[Draft]) -> bool:
    """Among codes such as `ZA` or `EMEA`, `NA` is Namibia or North America.

    It is a gap all the same if another table has empty cells in its place.
    """
    has_na = [bool((draft.written == "NA").any()) for draft in drafts]
    if not any(has_na):
        return False
    if any(draft.text.has_nulls() and not own for draft, own in zip(drafts, has_na, strict=True)):
        return False
    others = pl.concat([draft.text.drop_nulls().unique() for draft in drafts])
    return len(others) > 0 and bool(others.str.contains(_CAPITAL_CODE).all())


def _with_lost_zeros(labels: list[pl.Series]) -> tuple[list[pl.Series], list[str | None]]:
    """A spreadsheet or a data frame turns the code 00501 into 501. Match the two."""
    padded = [bool(each.str.contains(r"^0\d").any()) for each in labels]
    widths = {
        width
        for each, own in zip(labels, padded, strict=True)
        if own
        for width in each.drop_nulls().str.len_chars().unique()
    }
    restored, notes = [], []
    for each, own in zip(labels, padded, strict=True):
        lost = len(widths) == 1 and not own and (each.str.len_chars() < min(widths)).any()
        restored.append(each.str.zfill(min(widths)) if lost else each)
        notes.append("put back the leading zeros that the other table has" if lost else None)
    return restored, notes


def _folded_spellings(labels: list[pl.Series]) -> int:
    distinct = pl.concat([each.unique() for each in labels]).unique()
    return len(distinct) - category_keys(distinct).n_unique()
