"""The values that people and programs write where they have none."""

import numpy as np
from jaxtyping import Bool

from ..schema.coded import Coded
from ..schema.fields import DAY

_NINES = [10.0**digits - 1 for digits in range(2, 13)] + [99.9, 99.99, 999.9, 999.99, 9999.9]
_LIMITS = [2.0**bits - less for bits in (15, 16, 31, 32, 63) for less in (0, 1)]
_NUMBERS = np.array([0, -1, -9, *_NINES, *_LIMITS, *(-each for each in _NINES + _LIMITS)])
_DAYS = np.array(
    [
        *("0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01"),
        *("2099-12-31", "2999-12-31", "9999-01-01", "9999-12-31"),
    ],
    "datetime64[s]",
).astype(float)


def are_placeholders(column: Coded) -> Bool[np.ndarray, " levels"]:
    """Which levels are customary placeholders, such as -999 or the last day of 9999."""
    found = np.zeros(len(column.levels), bool)
    if column.field.kind == "date":
        # The last microsecond of 9999 rounds to the first of the year after.
        starts, ends = _DAYS, _DAYS + DAY + (_DAYS[-1] == _DAYS) - 1e-3
    else:
        starts, ends = _NUMBERS, _NUMBERS
    firsts = column.levels.searchsorted(starts)
    for first, last in zip(firsts, column.levels.searchsorted(ends, "right"), strict=True):
        found[first:last] = True
    return found
