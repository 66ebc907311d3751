"""Choosing between the caller's critic and the default one."""

from jaxtyping import PRNGKeyArray

from .._networks.defaults import Blueprint
from .._objective import Objective
from .._protocols import Critic


def blueprint_for(objective: Objective, example: tuple[int, ...], classes: int = 0) -> Blueprint:
    outputs = objective.recipe.features if objective.discrepancy.reads_features else 1
    return Blueprint(example, classes, objective.recipe.width, outputs, objective.certified)


def critic_for(
    objective: Objective, given: Critic | None, blueprint: Blueprint, key: PRNGKeyArray
) -> Critic | None:
    if given is not None or not objective.needs_critic:
        return given
    if objective.discrepancy.measures_length and not objective.constraints:
        raise ValueError(
            f"{type(objective.discrepancy).__name__} with no constraint is unbounded: the critic "
            "would only grow. Add GradientPenalty, SpectralNorm or WeightClipping."
        )
    return blueprint.critic(key)
