"""Checks that every method should pass. They need no test framework, but suit pytest:

    @pytest.mark.parametrize(("name", "check"), cases("my-distribution"))
    def test_contract(name, check):
        check(name)

Each takes a name, a method or a piece, and raises `AssertionError` with what went wrong.
"""

from collections.abc import Callable
from typing import Any

from .._pieces.information import Information
from .._pieces.objective import Objective
from .._pieces.protocols import IndependenceTester, Tester
from .._verbs.registry import methods, resolve, verbs
from ._information import (
    check_bad_pairs_raise,
    check_extremes_of_information,
    check_finds_dependence,
    check_reads_known_information,
    check_trains_an_encoder,
)
from ._level import check_level
from ._losses import check_transformations, check_wrong_shape_raises
from ._models import check_fit_keeps_units, check_fit_repeats_and_reloads
from ._pieces import check_constraint, check_critic, check_discrepancy, check_generator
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
    "check_bad_pairs_raise",
    "check_constraint",
    "check_critic",
    "check_degenerate_samples",
    "check_discrepancy",
    "check_equal_distributions",
    "check_extremes_of_information",
    "check_finds_a_difference",
    "check_finds_dependence",
    "check_fit_keeps_units",
    "check_fit_repeats_and_reloads",
    "check_generator",
    "check_key_repeats",
    "check_level",
    "check_own_discrepancy",
    "check_reads_known_information",
    "check_trains_an_encoder",
    "check_transformations",
    "check_units_and_types",
    "check_wrong_shape_raises",
    "checks_for",
]


def check_own_discrepancy(method: Any) -> None:
    """The discrepancy inside an objective passes `check_discrepancy`."""
    objective = resolve(method, "fit")
    assert isinstance(objective, Objective)
    check_discrepancy(objective.discrepancy)


def checks_for(method: Any) -> list[Callable[[Any], None]]:
    """The checks that apply to the verbs that this method supports."""
    found, checks = resolve(method), []
    able = verbs(found)
    if "estimate" in able or "two_sample_test" in able:
        checks += [
            check_bad_input_raises,
            check_key_repeats,
            check_equal_distributions,
            check_finds_a_difference,
            check_degenerate_samples,
            check_units_and_types,
        ]
    if isinstance(found, Objective):
        checks += [
            check_own_discrepancy,
            check_wrong_shape_raises,
            check_transformations,
            check_fit_repeats_and_reloads,
            check_fit_keeps_units,
        ]
    elif "mutual_information" in able:
        checks += [
            check_bad_pairs_raise,
            check_reads_known_information,
            check_extremes_of_information,
            check_finds_dependence,
        ]
    if isinstance(found, Information):
        checks.append(check_trains_an_encoder)
    # The core's own permutations are exact, so only a test of the method's own needs this.
    if isinstance(getattr(found, "discrepancy", found), Tester | IndependenceTester):
        checks.append(check_level)
    return checks


def cases(distribution: str) -> list[tuple[str, Callable[[Any], None]]]:
    """Every method that an installed distribution registers, with every check that applies."""
    names = [name for name, info in methods().items() if info.distribution == distribution]
    if not names:
        raise ValueError(
            f"{distribution} registers no method. Install it, and check its entry point."
        )
    return [(name, check) for name in names for check in checks_for(name)]
