"""Checks that every method should pass. They need no test framework, but suit pytest:

    @pytest.mark.parametrize(("name", "check"), cases("my-distribution"))
    def test_contract(name, check):
        check(name)

A check takes a `method`, as a name or an object, or else one piece. It returns nothing, and
raises `AssertionError` with what went wrong.
"""

from collections.abc import Callable

from .._pieces.algorithms import IndependenceTester, Tester
from .._pieces.information import Information
from .._pieces.learner import Learner
from .._pieces.objective import Objective
from .._verbs.registry import MethodLike, methods, resolve, verbs
from ._information import (
    check_bad_pairs_raise,
    check_extremes_of_information,
    check_finds_dependence,
    check_reads_known_information,
    check_trains_an_encoder,
)
from ._level import check_level
from ._losses import check_transformations, check_wrong_shape_raises
from ._models import check_fit_keeps_units, check_fit_repeats_and_reloads, check_fit_resumes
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
    "check_fit_resumes",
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

Check = Callable[[MethodLike], None]


def check_own_discrepancy(method: MethodLike) -> None:
    """The discrepancy inside an objective passes `check_discrepancy`."""
    objective = resolve(method, "fit")
    assert isinstance(objective, Objective)
    check_discrepancy(objective.discrepancy)


def checks_for(method: MethodLike) -> list[Check]:
    """The checks that apply to a method.

    Args:
        method: A name or a method.

    Returns:
        The checks of each verb that it serves, to be called with it.
    """
    found = resolve(method)
    able = verbs(found)
    checks: list[Check] = []
    if "estimate" in able or "two_sample_test" in able:
        checks += [
            check_bad_input_raises,
            check_key_repeats,
            check_equal_distributions,
            check_finds_a_difference,
            check_degenerate_samples,
            check_units_and_types,
        ]
    is_game = isinstance(found, Objective) and "fit" in able
    if is_game:
        checks += [check_own_discrepancy, check_wrong_shape_raises, check_transformations]
    if "fit" in able:
        checks += [check_fit_repeats_and_reloads, check_fit_keeps_units]
    # The game's checkpoints are the core's own work, and so is its bound on pairs.
    if isinstance(found, Learner):
        checks.append(check_fit_resumes)
    if "mutual_information" in able and not is_game:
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


def cases(distribution: str) -> list[tuple[str, Check]]:
    """Every method that a plugin registers, with every check that applies to it.

    Args:
        distribution: The plugin's name, as pip knows it. It must be installed.

    Returns:
        Pairs of a method's name and a check, for `pytest.mark.parametrize`.
    """
    names = [name for name, info in methods().items() if info.distribution == distribution]
    if not names:
        raise ValueError(
            f"{distribution} registers no method. Install it, and check its entry point."
        )
    return [(name, check) for name in names for check in checks_for(name)]
