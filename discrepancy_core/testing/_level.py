"""Checks that a test's p-values are valid."""

import math
from typing import Any

import numpy as np

from .._registry import resolve, verbs
from .._verbs.independence import independence_test
from .._verbs.two_sample import two_sample_test
from ._common import expect

_FALSE_ALARM = 1e-3  # of this check itself, at each level


def check_level(method: Any, repeats: int = 30) -> None:
    """Where there is nothing to find, p ≤ α comes no more often than α allows.

    The default finds a gross fault quickly. About 1,000 repeats tell 0.05 from 0.08.
    """
    able = verbs(resolve(method))
    for test, rows in ((two_sample_test, (60, 90)), (independence_test, (60, 60))):
        if test.__name__ not in able:
            continue
        rng, found = np.random.default_rng(0), []
        for key in range(repeats):
            # Skewed, with ties, and in unequal numbers.
            x, y = (rng.exponential(size=(n, 2)).round(1) for n in rows)
            found.append(test(x, y, method, permutations=99, key=key).p_value)
        for level in (0.05, 0.25):
            count = int(np.sum(np.array(found) <= level))
            expect(
                _at_least(count, repeats, level) > _FALSE_ALARM,
                f"{test.__name__} gave p ≤ {level} in {count} of {repeats} trials on noise.",
            )


def _at_least(count: int, trials: int, chance: float) -> float:
    """The binomial tail."""
    return sum(
        math.exp(
            math.log(math.comb(trials, k))
            + k * math.log(chance)
            + (trials - k) * math.log1p(-chance)
        )
        for k in range(count, trials + 1)
    )
