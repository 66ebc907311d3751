"""Round numbers and round moments, at which bins are cut and axes are marked."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ..schema.fields import DAY, HOUR, YEAR

_MINUTE = 60
_CLOCK_STEPS = (
    *(1, 2, 5, 10, 15, 30),
    *(each * _MINUTE for each in (1, 2, 5, 10, 15, 30)),
    *(each * HOUR for each in (1, 2, 3, 6, 12)),
    *(each * DAY for each in (1, 2, 7, 14)),
)
_MONTH_STEPS = (1, 2, 3, 6)
_FIRST_MONDAY = 4 * DAY  # of 1970
# Keeps a value that is round but for its last bit.
_SLACK = 1e-9


def round_steps(least: float) -> Iterator[float]:
    """1, 2 and 5 times the powers of ten, from `least` upwards."""
    for power in range(math.floor(math.log10(max(least, 1e-300))), 309):
        for digit in (1, 2, 5):
            if least * (1 - _SLACK) <= (step := float(f"{digit}e{power}")) < math.inf:
                yield step


def multiples(step: float, low: float, high: float) -> list[float]:
    """Those of `step` from `low` to `high`, free of rounding errors such as 0.30000000000000004."""
    counts = range(math.ceil(low / step - _SLACK), math.floor(high / step + _SLACK) + 1)
    return sorted({float(f"{count * step:.15g}") for count in counts})


def round_numbers(low: float, high: float, most: int, *, least_step: float = 0) -> list[float]:
    """At most `most` evenly spaced round numbers from `low` to `high`."""
    steps = round_steps(max(high / most - low / most, least_step))
    found = (multiples(step, low, high) for step in steps)
    return next((each for each in found if len(each) <= most), [])


def round_moments(low: float, high: float, most: int, *, least_step: float = 0) -> list[float]:
    """The same for seconds since 1970: whole minutes, hours or days, Mondays, months or years."""
    least = max((high - low) / most, least_step)
    by_clock = (_by_clock(step, low, high) for step in _CLOCK_STEPS if step >= least)
    years = (12 * int(each) for each in round_steps(max(least / YEAR, 1)))
    months = itertools.chain((each for each in _MONTH_STEPS if each * YEAR / 12 >= least), years)
    found = itertools.chain(by_clock, (_by_calendar(step, low, high) for step in months))
    return next(each for each in found if len(each) <= most)


def _by_clock(step: float, low: float, high: float) -> list[float]:
    start = _FIRST_MONDAY if step >= 7 * DAY else 0
    return [start + each for each in multiples(step, low - start, high - start)]


def _by_calendar(months: int, low: float, high: float) -> list[float]:
    """The starts of every so many months, counted from January of the year 0."""
    before_1970 = 12 * 1970
    first, last = np.array([low, high]).astype("datetime64[s]").astype("datetime64[M]").astype(int)
    counts = np.array(multiples(months, first + before_1970, last + before_1970), int) - before_1970
    starts = counts.astype("datetime64[M]").astype("datetime64[s]").astype(float)
    return starts[starts >= low].tolist()


def roundest(low: float, high: float, *, moment: bool = False) -> float:
    """The roundest number, or moment, above `low` and up to `high`."""
    few = round_moments if moment else round_numbers
    for most in (1, 2, 3, 6):
        if found := [each for each in few(low, high, most) if low < each <= high]:
            return min(found, key=significant_digits)
    return high


def significant_digits(value: float) -> float:
    """How far from round a value is. A last digit other than 5, or a lone 1, counts half more."""
    digits = f"{abs(value):.14e}".split("e")[0].replace(".", "").rstrip("0")
    return len(digits) + (digits not in ("", "1") and not digits.endswith("5")) / 2
