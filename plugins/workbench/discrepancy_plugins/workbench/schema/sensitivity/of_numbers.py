"""The sensitivity of a column of whole numbers."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from jaxtyping import Float

from . import FEW, MANY, NEARLY_ALL, SEVERAL, VALUES_SAMPLED, Sensitivity
from .hints import Hints
from .personal import passes_luhn, share

_LONG_RUN = 200
# In digits. A phone number may have lost its leading zero, and a local one has no area code.
_SHORTEST_LOCAL_PHONE, _SHORTEST_PHONE, _LONGEST_PHONE = 7, 9, 12
_SHORTEST_KEY, _LONGEST_KEY = 5, 20
_CARDS_CHECKED = 100


def sensitivity_of_numbers(name: str, sides: Sequence[pl.Series]) -> Sensitivity:
    """`sides` are the filled cells of each table. The first decides, unless it is too short to."""
    verdicts = [_of_one_table(Hints.of(name), side) for side in sides]
    never_repeats = "identifier" in verdicts and sides[0].n_unique() == len(sides[0])
    if verdicts[0] == "identifier" or never_repeats:
        return "identifier"
    return "public" if set(verdicts) == {"public"} else "private"


def are_personal_numbers(hints: Hints, digits: pl.Series, count: int) -> bool:
    """Whether strings of digits are phone, card or account numbers. There are `count` in all."""
    lengths = digits.str.len_chars()
    if hints.contact and share(lengths >= _SHORTEST_LOCAL_PHONE) >= NEARLY_ALL:
        return True
    if share(pl.Series(map(passes_luhn, digits.head(_CARDS_CHECKED)))) >= NEARLY_ALL:
        return True
    phones = share(lengths.is_between(_SHORTEST_PHONE, _LONGEST_PHONE)) >= NEARLY_ALL
    return count > (FEW if phones else SEVERAL) and share(lengths >= _SHORTEST_PHONE) >= NEARLY_ALL


def are_timestamps(values: Float[np.ndarray, " values"]) -> bool:
    """Whether numbers could be the seconds, milliseconds or microseconds of 2001 to 2039."""
    low, high = np.quantile(values, [0.05, 0.95])
    return any(low / unit >= 1e9 and high / unit <= 2.2e9 for unit in (1, 1e3, 1e6))


def _of_one_table(hints: Hints, present: pl.Series) -> Sensitivity:
    distinct = present.unique().to_numpy()
    count = len(distinct)
    # Measured whole numbers that lie this densely would repeat dozens of times.
    dense = count >= _LONG_RUN and count**2 > MANY * np.ptp(distinct) and "year" not in hints.words
    if count == len(present) and (dense or hints.key or hints.counter):
        return "identifier"
    if hints.key and count > MANY:
        return "identifier"
    if hints.time and are_timestamps(distinct):
        return "public"
    return _by_digits(hints, distinct, repeats=2 * count <= len(present))


def _by_digits(
    hints: Hints, distinct: Float[np.ndarray, " values"], *, repeats: bool
) -> Sensitivity:
    """Quantities vary in their length or are round; numbers that were handed out are neither."""
    count = len(distinct)
    low, high = np.quantile(distinct, [0.05, 0.95]).clip(1)
    shortest, longest = len(str(int(low))), len(str(int(high)))
    if shortest < _SHORTEST_KEY or longest > _LONGEST_KEY or np.mean(distinct % 10 == 0) > 0.5:
        return "public"
    sample = np.sort(distinct)[:: count // VALUES_SAMPLED + 1]
    personal = are_personal_numbers(hints, pl.Series([str(int(each)) for each in sample]), count)
    one_length = shortest == longest
    one_format = longest - shortest <= 1 or shortest > _LONGEST_PHONE
    in_sequence = high < 1.1 * low and not are_timestamps(distinct)
    if personal and (hints.contact or in_sequence or (repeats and one_format)):
        return "identifier"
    if one_length and count > MANY and (hints.counter or hints.person):
        return "identifier"
    if (personal and one_format) or (one_length and repeats and count > FEW):
        return "private"
    return "public"
