"""Choosing between the caller's critic and the default one, and the scale of its inputs."""

import numpy as np
from jaxtyping import PRNGKeyArray, Shaped

from .._data.sample import Sample
from .._data.scaling import Scaling
from .._networks.defaults import Blueprint
from .._networks.images import is_image
from .._pieces.objective import Objective
from .._pieces.protocols import Critic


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


def critic_scaling(rows: Shaped[np.ndarray, "rows ..."], *, lengths: bool = False) -> Scaling:
    """Each column on its own; or, for images and where `lengths` must hold, all alike."""
    if lengths or is_image(rows.shape[1:]):
        return Scaling.standard(rows, Sample(rows).mass).common()
    return Scaling.robust(rows)
