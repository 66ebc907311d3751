"""A limit on a critic's slope is so much a unit of length. This says which unit that is."""

from collections.abc import Callable
from typing import Any

from ..._data.results import with_note
from ..._pieces.constraints.activation import DomainActivation
from ..._pieces.constraints.penalty import GradientPenalty
from ..._pieces.constraints.spectral import SpectralNorm
from ..._pieces.families.ratio import RatioBound
from ..._pieces.objective import Objective

_NOTES = {
    "data": "The critic's slope is limited in the data's own units, so the value depends on them.",
    "scaled": "The critic is constrained on standardised columns, not in the data's own units.",
}


def keeps_data_units(objective: Objective) -> bool:
    """Whether a limit on the slope is part of the quantity that `objective` estimates."""
    limits_slope = any(
        each.certifies or isinstance(each, GradientPenalty | SpectralNorm)
        for each in objective.constraints
    )
    return limits_slope and objective.family.slope_in_data_units


def saying_units(
    objective: Objective, algorithm: Callable[..., Any], *, in_data_units: bool = False
) -> Callable[..., Any]:
    """The same algorithm, whose result names the units in which the constraints hold.

    Only a bound on a ratio needs this. Without constraints it would have no length in it, and so
    its `unit` names none.
    """
    is_free = all(isinstance(each, DomainActivation) for each in objective.constraints)
    if is_free or not isinstance(objective.family, RatioBound):
        return algorithm
    units = "data" if in_data_units else "scaled"

    def noted(*samples: Any, **settings: Any) -> Any:
        return with_note(algorithm(*samples, **settings), _NOTES[units], slope_units=units)

    return noted
