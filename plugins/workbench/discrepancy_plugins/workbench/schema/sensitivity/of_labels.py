"""The sensitivity of a column of text or codes."""

from collections.abc import Sequence

import polars as pl

from . import FEW, MANY, NEARLY_ALL, SEVERAL, VALUES_SAMPLED, Sensitivity
from .hints import Hints
from .of_numbers import are_personal_numbers
from .personal import (
    has_personal_form,
    is_full_name,
    is_phrase,
    is_single_name,
    is_user_name,
    mentions_person,
    share,
)

_LONG_TEXT = 60  # characters
_LONGEST_POSTCODE = 6  # digits
# Rows for each distinct value: at most this in some table, and below the second in all. A larger
# table repeats an identifier more often, but nothing like a category.
_HARDLY_REPEATED, _SELDOM_REPEATED = 1.25, 3


def sensitivity_of_labels(name: str, sides: Sequence[pl.Series], *, declared: bool) -> Sensitivity:
    """By the values' form, by how seldom they repeat, and by the column's name.

    Args:
        name: The column's.
        sides: The filled cells of each table that has any.
        declared: Whether the user said that it holds categories.
    """
    hints = Hints.of(name)
    distinct = [side.unique(maintain_order=True) for side in sides]
    verdicts = {_by_form(hints, each, declared=declared) for each in distinct}
    if verdicts <= {"identifier", "text"}:
        return "identifier" if "identifier" in verdicts else "text"

    counts = list(map(len, distinct))
    repeats = [len(side) / count for side, count in zip(sides, counts, strict=True)]
    mostly_distinct = any(
        len(side) >= SEVERAL and times < _HARDLY_REPEATED
        for side, times in zip(sides, repeats, strict=True)
    )
    if mostly_distinct and max(repeats) < _SELDOM_REPEATED:
        return "text" if share(distinct[0].str.contains(" ")) > 0.5 else "identifier"
    if hints.key and min(counts) > FEW and max(counts) > MANY:
        return "identifier"
    return "public" if verdicts == {"public"} else "private"


def _by_form(hints: Hints, distinct: pl.Series, *, declared: bool) -> Sensitivity:
    count = len(distinct)
    values = distinct.gather_every(count // VALUES_SAMPLED + 1)
    enough = 0.2 if count > SEVERAL and not hints.thing else 0.5
    if share(has_personal_form(values)) >= enough:
        return "identifier"
    if share(values.str.contains(r"^\+?\d+$")) >= NEARLY_ALL:
        return _of_codes(hints, values.str.strip_prefix("+"), count, declared=declared)
    if count > SEVERAL and share(values.str.len_chars() > _LONG_TEXT) > 0.5:
        return "text"
    # Such as "caseid". With no digits it might be "liquid".
    if (
        hints.words.endswith("id")
        and count > MANY
        and share(values.str.contains(r"\d")) >= NEARLY_ALL
    ):
        return "identifier"
    if hints.contact and count > FEW:
        return "identifier" if count > SEVERAL else "private"
    return _of_things(values, count) if hints.thing else _of_words(hints, values, count)


def _of_codes(hints: Hints, digits: pl.Series, count: int, *, declared: bool) -> Sensitivity:
    if are_personal_numbers(hints, digits, count):
        return "private" if declared else "identifier"
    long = share(digits.str.len_chars() > _LONGEST_POSTCODE) >= NEARLY_ALL
    return "private" if long and count > SEVERAL and not hints.thing else "public"


def _of_things(values: pl.Series, count: int) -> Sensitivity:
    """Towns and schools are named after people, so it takes more names to overrule the header."""
    full_names = count > 2 and _share_of_full_names(values) >= 0.7
    single_names = count >= FEW and share(is_single_name(values)) >= 0.85
    return "private" if full_names or single_names else "public"


def _of_words(hints: Hints, values: pl.Series, count: int) -> Sensitivity:
    full_names = _share_of_full_names(values)
    if full_names >= 0.5:
        return "identifier" if count > SEVERAL else "private"
    if count >= FEW and share(is_single_name(values)) >= 0.6:
        return "private"
    enough_values = count > (1 if hints.words.endswith("name") else 2 * FEW)
    if (hints.person or hints.contact) and enough_values:
        # A bare "name" may as well be that of a product.
        return "identifier" if count > MANY and hints.words != "name" else "private"
    if count > 2 * FEW and (full_names >= 0.25 or _may_be_people(values)):
        return "private"
    return "public"


def _share_of_full_names(values: pl.Series) -> float:
    return share(is_full_name(values) | mentions_person(values))


def _may_be_people(values: pl.Series) -> bool:
    """Whether many distinct values could be names that no list has, addresses, plates or keys."""
    capitalised = is_phrase(values) & values.str.contains(r"^\p{Lu}.*[ ,]\p{Lu}")
    has_letter = values.str.contains(r"\p{L}")
    long_keys = has_letter & values.str.contains(r"^\S*(\d[^\d\s]*){5}$")
    if (
        max(share(capitalised), share(long_keys)) >= NEARLY_ALL
        or share(is_user_name(values)) >= 0.5
    ):
        return True
    # Numbered labels, such as "zone 12", are a few stems with many numbers. Addresses are not.
    mixed = values.filter(has_letter & values.str.contains(r"\d"))
    stems = mixed.str.replace_all(r"\d", "").n_unique()
    return 2 * len(mixed) > len(values) > SEVERAL and stems > max(len(mixed) / 8, 2 * FEW)
