"""Checks of `estimate` and `two_sample_test`."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from .._data.results import Estimate, TestResult
from .._verbs.estimate import estimate
from .._verbs.registry import MethodLike, resolve, verbs
from .._verbs.two_sample_test import two_sample_test
from ._common import expect, normal_pair, refused

# Factors and offsets. They are powers of two, so that the data loses no digit.
_CHANGES_OF_UNITS = ((1.0, 2.0**40), (2.0**83, 0.0), (2.0**-83, 0.0))
_POWER_OF = {"data units": 1, "data units squared": 2}


def _verbs(method: MethodLike) -> list[Callable[..., Estimate | TestResult]]:
    every = {"estimate": estimate, "two_sample_test": partial(two_sample_test, permutations=199)}
    able = verbs(resolve(method))
    return [partial(verb, method=method) for name, verb in every.items() if name in able]


def _number(result: Estimate | TestResult) -> float:
    return result.value if isinstance(result, Estimate) else result.statistic


def _sees_a_difference(result: Estimate | TestResult) -> bool:
    if isinstance(result, TestResult):
        return result.p_value <= 0.01
    return result.interval[0] > 1e-12


def check_bad_input_raises(method: MethodLike) -> None:
    """NaN, infinity, empty samples, single rows and different widths are refused by name."""
    x, y = normal_pair()
    for verb in _verbs(method):
        for bad in (math.nan, math.inf):
            spoilt = y.copy()
            spoilt[7, 1] = bad
            with refused(str(bad), "y .*row 7, column 1"):
                verb(x, spoilt)
        for what, first, naming in (
            ("An empty sample", x[:0], "empty"),
            ("One row", x[:1], "1 row"),
            ("Another width", x[:, :1], "widths"),
        ):
            with refused(what, naming):
                verb(first, y)


def check_key_repeats(method: MethodLike) -> None:
    """The same key gives the same result."""
    for verb in _verbs(method):
        first, second = (verb(*normal_pair(0.3), key=5) for _ in range(2))
        expect(first == second, f"One key gave {first} and then {second}.")


def check_equal_distributions(method: MethodLike) -> None:
    """Two samples of one distribution, and one sample twice, score near zero."""
    x, y = normal_pair()
    for verb in _verbs(method):
        for result in (verb(x, y), verb(x, x)):
            expect(not _sees_a_difference(result), f"Equal distributions gave {result}.")
            if isinstance(result, Estimate):
                far = verb(*normal_pair(1.5))
                expect(
                    abs(result.value) < 0.3 * _number(far), f"{result} is not small beside {far}."
                )


def check_finds_a_difference(method: MethodLike) -> None:
    """A clear shift is found, with sorted rows and with very unequal sizes too."""
    x, y = normal_pair(1.0)
    pairs = [(x, y), (x[x[:, 0].argsort()], y[y[:, 0].argsort()]), normal_pair(1.0, (60, 1500))]
    for verb in _verbs(method):
        for pair in pairs:
            result = verb(*pair)
            found = result.value > 0 if isinstance(result, Estimate) else result.p_value <= 0.01
            expect(found, f"A shift of one standard deviation gave {result}.")


def check_degenerate_samples(method: MethodLike) -> None:
    """One repeated point gives distance 0 and p = 1. Constant columns and ties do no harm."""
    x, y = normal_pair(1.5)
    point = np.full_like(x, 3.7), np.full_like(y, 3.7)
    constant = x * [1, 0] + 0.1, y * [1, 0] + 0.1
    tied = x > 1.5, y > 2.0
    for verb in _verbs(method):
        result = verb(*point)
        same = abs(result.value) < 1e-6 if isinstance(result, Estimate) else result.p_value == 1
        expect(same, f"One repeated point gave {result}.")
        for result in (verb(*constant), verb(*tied)):
            found = result.value > 0 if isinstance(result, Estimate) else result.p_value <= 0.05
            expect(found, f"A constant column or tied rows hid a difference: {result}.")


def check_units_and_types(method: MethodLike) -> None:
    """Offsets and integer types change nothing, and a change of units does what `unit` says.

    A value in `"data units"` scales with the data, one in `"data units squared"` with its square,
    and any other stays as it is. A test has no unit, so its statistic must follow one of those
    three laws at both extremes, and its p-value must stay as it is. A divergence whose critic has
    its slope limited in the data's units follows no such law, and is only moved.
    """
    x, y = (np.round(64 * each) for each in normal_pair(1.0))
    for verb in _verbs(method):
        plain = verb(x, y)
        expect(verb(x.astype(int), y.astype(int)) == plain, "Integers gave another result.")
        powers = {_POWER_OF.get(plain.unit, 0)} if isinstance(plain, Estimate) else {0, 1, 2}
        for factor, offset in _CHANGES_OF_UNITS:
            if factor != 1 and plain.diagnostics.get("slope_units") == "data":
                continue
            moved = verb(x * factor + offset, y * factor + offset)
            ratio = _number(moved) / _number(plain)
            powers = {each for each in powers if math.isclose(ratio, factor**each, rel_tol=0.1)}
            change = f"Times {factor:g} plus {offset:g}, {plain} became {moved}"
            expect(powers, f"{change}. A result must scale as its unit says.")
            if isinstance(plain, TestResult) and isinstance(moved, TestResult):
                expect(abs(moved.p_value - plain.p_value) <= 0.01, f"{change}.")
