"""Checks that every method should pass. They need no test framework, but suit pytest:

    @pytest.mark.parametrize(("name", "check"), cases("my-distribution"))
    def test_contract(name, check):
        check(name)

Each takes a name or a method, and raises `AssertionError` with what went wrong.
"""

from collections.abc import Callable
from typing import Any

from .._registry import methods, resolve, verbs
from ._losses import check_transformations, check_wrong_shape_raises
from ._models import check_fit_keeps_units, check_fit_repeats_and_reloads
from ._two_samples import (
    check_bad_input_raises,
    check_degenerate_samples,
    check_equal_distributions,
    check_finds_a_difference,
    check_key_repeats,
    check_units_and_types,
)

__all__ = [
    "cases",
    "check_bad_input_raises",
    "check_degenerate_samples",
    "check_equal_distributions",
    "check_finds_a_difference",
    "check_fit_keeps_units",
    "check_fit_repeats_and_reloads",
    "check_key_repeats",
    "check_transformations",
    "check_units_and_types",
    "check_wrong_shape_raises",
    "checks_for",
]


def checks_for(method: Any) -> list[Callable[[Any], None]]:
    """The checks that apply to the verbs that this method supports."""
    checks = [
        check_bad_input_raises,
        check_key_repeats,
        check_equal_distributions,
        check_finds_a_difference,
        check_degenerate_samples,
        check_units_and_types,
    ]
    if "fit" in verbs(resolve(method)):
        checks += [
            check_wrong_shape_raises,
            check_transformations,
            check_fit_repeats_and_reloads,
            check_fit_keeps_units,
        ]
    return checks


def cases(distribution: str) -> list[tuple[str, Callable[[Any], None]]]:
    """Every method that an installed distribution registers, with every check that applies."""
    names = [name for name, info in methods().items() if info.distribution == distribution]
    if not names:
        raise ValueError(
            f"{distribution} registers no method. Install it, and check its entry point."
        )
    return [(name, check) for name in names for check in checks_for(name)]
