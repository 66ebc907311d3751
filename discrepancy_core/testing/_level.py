"""Checks that a test's p-values are valid."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._verbs.independence_test import independence_test
from .._verbs.registry import MethodLike, resolve, verbs
from .._verbs.two_sample_test import two_sample_test
from ._common import Rows, expect

_FALSE_ALARM = 5e-3  # of this check itself


def _skewed(rng: np.random.Generator) -> tuple[Rows, Rows]:
    x, y = rng.exponential(size=(2, 80, 2)).round(1)
    return x, y


def check_level(
    method: MethodLike,
    repeats: int = 30,
    draw: Callable[[np.random.Generator], Any] = _skewed,
    level: float = 0.1,
) -> None:
    """Where there is nothing to find, p ≤ `level` comes no more often than it allows.

    Args:
        method: A name or a method. Each test that it serves is checked.
        repeats: Samples to test. The default finds a gross fault quickly; about 1,000 tell a
            level of 0.1 from 0.14.
        draw: Gives two independent samples of one distribution; by default skewed, with ties.
        level: The level to check.
    """
    able = verbs(resolve(method))
    for test in (each for each in (two_sample_test, independence_test) if each.__name__ in able):
        rng = np.random.default_rng(0)
        pairs = enumerate(draw(rng) for _ in range(repeats))
        count = sum(
            test(x, y, method, permutations=99, key=n).p_value <= level for n, (x, y) in pairs
        )
        expect(
            _at_least(count, repeats, level) > _FALSE_ALARM,
            f"{test.__name__} gave p ≤ {level} in {count} of {repeats} trials on noise.",
        )


def _at_least(count: int, trials: int, probability: float) -> float:
    """The binomial tail."""
    return sum(
        math.exp(
            math.log(math.comb(trials, k))
            + k * math.log(probability)
            + (trials - k) * math.log1p(-probability)
        )
        for k in range(count, trials + 1)
    )
