"""Which columns identify rows or people, and which only might.

An identifier says nothing about the rows' distribution, so it is set aside. A private column might
be one or might be a category or a quantity: it is used, but its values are never shown or stored.
"""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl
from jaxtyping import Float

from .personal import (
    has_personal_form,
    is_full_name,
    is_phrase,
    is_single_name,
    mentions_person,
    passes_luhn,
)

Sensitivity = Literal["public", "private", "identifier", "text"]

# What a column's name says, once it is in lower case with a space between its words.
_KEY = re.compile(r"\b(id|key|uuid|guid)$|\b(user|cust|customer|order|session|device)id$")
_COUNTER = re.compile(r"^(index|idx|row|level 0|#)$|\b(no|nr|num|number)$")
_CONTACT = re.compile(
    r"\b(e ?mail|(tele)?phone|telefon|tel|mobile|fax|ssn|iban|passport|address|street|card|"
    r"(sur|fore)name|nachname|vorname|(first|last|full|given|family|middle|user|nick) ?name|login)"
    r"( (no|nr|num|number|line \d|\d))?$"
)
_PERSON = re.compile(
    r"^name$|\b(customer|client|user|patient|employee|member|student|person|author|owner|buyer|"
    r"contact|passenger|driver|agent|manager|doctor|recipient|sender|kunde|invoice|order|ticket)"
    r"( name)?$"
)
_THING = re.compile(
    r"product|item|sku|categor|type|kind|class|group|model|brand|title|job|occupation|role|"
    r"depart|city|town|county|countr|state|region|district|borough|hood|locat|station|school|"
    r"team|compan|industr|species|status|reason|code|zip|version|colou?r|race|ethnic|month"
)
TIME_NAME = re.compile(r"(?i)time|date|epoch|(\b|_)(ts|at)$|created|updated")

_MANY = 50  # distinct values, past which a column named as a key is no category
_SEVERAL = 20  # distinct values, past which a list of people is likelier than a list of kinds
_FEW = 5
_LONG_RUN = 200
_VALUES_SAMPLED = 2000
_LONG_TEXT = 60  # characters
_SHORTEST_PHONE = 9  # digits, once a number has lost its leading zero
_SHORTEST_KEY, _LONGEST_KEY = 5, 20  # digits


def sensitivity_of_labels(name: str, sides: Sequence[pl.Series], *, declared: bool) -> Sensitivity:
    """For a column of text or codes.

    Args:
        name: The column's.
        sides: The filled cells of each table that has any.
        declared: Whether the user said that it holds categories.
    """
    distinct = [side.unique(maintain_order=True) for side in sides]
    verdicts = {_by_form(_words(name), each, declared=declared) for each in distinct}
    if verdicts <= {"identifier", "text"}:
        return min(verdicts)
    repeats = [len(side) / len(each) for side, each in zip(sides, distinct, strict=True)]
    mostly_distinct = any(
        len(side) >= _SEVERAL and times < 1.25 for side, times in zip(sides, repeats, strict=True)
    )
    # A larger table repeats an identifier more often, but nothing like a category.
    if mostly_distinct and max(repeats) < 3:
        return "text" if _share(distinct[0].str.contains(" ")) > 0.5 else "identifier"
    if (
        _KEY.search(_words(name))
        and min(map(len, distinct)) > _FEW
        and max(map(len, distinct)) > _MANY
    ):
        return "identifier"
    return "public" if verdicts == {"public"} else "private"


def sensitivity_of_numbers(name: str, sides: Sequence[pl.Series]) -> Sensitivity:
    """For a column of whole numbers. The first table is the reference, unless it is too short."""
    verdicts = [_by_digits(_words(name), side) for side in sides]
    if "identifier" in verdicts:
        first = sides[0]
        if verdicts[0] == "identifier" or first.n_unique() == len(first):
            return "identifier"
    return "public" if set(verdicts) == {"public"} else "private"


def is_about_things(name: str) -> bool:
    """Whether a column's name says that it holds products, places or other kinds of thing."""
    return bool(_THING.search(_words(name)))


def _words(name: str) -> str:
    parted = re.sub(r"([a-z])([A-Z])", r"\1 \2", name)
    return " ".join(re.findall(r"[^\W_]+|#", parted)).lower()


def _share(flags: pl.Series) -> float:
    return float(flags.sum()) / len(flags)


def _by_form(name: str, distinct: pl.Series, *, declared: bool) -> Sensitivity:
    count = len(distinct)
    values = distinct.gather_every(count // _VALUES_SAMPLED + 1)
    about_things = is_about_things(name)
    if _share(has_personal_form(values)) >= (0.2 if count > _SEVERAL and not about_things else 0.5):
        return "identifier"
    if _share(values.str.contains(r"^\+?\d+$")) >= 0.9:
        digits = values.str.strip_prefix("+")
        if _are_personal_numbers(name, digits, count):
            return "private" if declared else "identifier"
        long_enough = _share(digits.str.len_chars() > _SHORTEST_KEY + 1) >= 0.9
        return "private" if long_enough and count > _SEVERAL and not about_things else "public"
    if count > _SEVERAL and _share(values.str.len_chars() > _LONG_TEXT) > 0.5:
        return "text"
    if _CONTACT.search(name) and count > _FEW:
        return "identifier" if count > _SEVERAL else "private"
    full_names = _share(is_full_name(values) | mentions_person(values))
    if full_names >= (0.7 if about_things else 0.5):
        return "identifier" if count > _SEVERAL and not about_things else "private"
    if count >= _FEW and _share(is_single_name(values)) >= (0.85 if about_things else 0.6):
        return "private"
    if about_things:
        return "public"
    has_names = name.endswith("name") and count > 1
    if (_PERSON.search(name) or _CONTACT.search(name)) and (has_names or count > 2 * _FEW):
        return "identifier" if count > _MANY and name != "name" else "private"
    capitalised = is_phrase(values) & values.str.contains(r"^\p{Lu}.*[ ,]\p{Lu}")
    house_numbers = values.str.contains(r"^\d+\w? \p{L}+ \p{L}|^\p{L}{4,}( \p{L}+)+ \d+\w?(,|$)")
    keys = values.str.contains(r"^\S*(\d\D*){5}$|^\S*\d[[:alpha:]]+\d\S*$") & ~values.str.contains(
        " "
    )
    unknown_people = max(map(_share, (capitalised, house_numbers, keys))) >= 0.9
    return "private" if count > 2 * _FEW and unknown_people else "public"


def _are_personal_numbers(name: str, digits: pl.Series, count: int) -> bool:
    """Whether strings of digits are phone, card or account numbers. There are `count` in all."""
    lengths = digits.str.len_chars()
    if _CONTACT.search(name) and _share(lengths >= 7) >= 0.9:
        return True
    cards = pl.Series([passes_luhn(each) for each in digits.head(100)])
    if _share(cards) >= 0.9:
        return True
    phones = _share(lengths.is_between(_SHORTEST_PHONE, 12)) >= 0.9
    return count > (_FEW if phones else _SEVERAL) and _share(lengths >= _SHORTEST_PHONE) >= 0.9


def _by_digits(name: str, present: pl.Series) -> Sensitivity:
    distinct = present.unique().to_numpy()
    count = len(distinct)
    # Measured whole numbers that lie this densely would repeat dozens of times.
    dense = count >= _LONG_RUN and count**2 > _MANY * np.ptp(distinct) and "year" not in name
    if count == len(present) and (dense or _KEY.search(name) or _COUNTER.search(name)):
        return "identifier"
    if _KEY.search(name) and count > _MANY:
        return "identifier"

    # Quantities vary in their length or are round; numbers that were handed out are neither.
    low, high = np.quantile(distinct, [0.05, 0.95]).clip(1)
    shortest, longest = len(str(int(low))), len(str(int(high)))
    repeats = 2 * count <= len(present)
    if shortest < _SHORTEST_KEY or longest > _LONGEST_KEY or np.mean(distinct % 10 == 0) > 0.5:
        return "public"
    if counts_from_1970(distinct) and TIME_NAME.search(name):
        return "public"
    sample = np.sort(distinct)[:: count // _VALUES_SAMPLED + 1]
    personal = _are_personal_numbers(name, pl.Series([str(int(each)) for each in sample]), count)
    uniform = shortest == longest
    in_sequence = high < 1.1 * low and not counts_from_1970(distinct)
    if personal and (repeats or in_sequence or _CONTACT.search(name)):
        return "identifier"
    if uniform and count > _MANY and (_COUNTER.search(name) or _PERSON.search(name)):
        return "identifier"
    return (
        "private"
        if (personal and longest - shortest < 4) or (uniform and repeats and count > _FEW)
        else "public"
    )


def counts_from_1970(values: Float[np.ndarray, " values"]) -> bool:
    """Whether numbers could be the seconds, milliseconds or microseconds of 2001 to 2039."""
    low, high = np.quantile(values, [0.05, 0.95])
    return any(low / unit >= 1e9 and high / unit <= 2.2e9 for unit in (1, 1e3, 1e6))
