"""A critic with nothing to learn is a map to features, on which a method runs as on any rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import numpy as np

from ..._backend.precision import working_dtype
from ..._data.results import Estimate
from ..._data.sample import Sample, Subset
from ..._pieces.modules import split_parameters
from ..._pieces.objective import Objective
from ..._pieces.protocols import Critic
from .sample_critic import critic_outputs


def is_fixed(critic: Critic) -> bool:
    """Whether it has no parameters, as a plain function has none."""
    parameters, _ = split_parameters(critic)
    return not jax.tree.leaves(parameters)


def on_features(
    objective: Objective,
    critic: Critic,
    algorithm: Callable[..., Any],
    x: Sample,
    y: Sample,
    **settings: Any,
) -> Any:
    """Run `algorithm` on the features of every row. Nothing is trained, so none is held out."""
    critic = eqx.nn.inference_mode(critic)
    p, q = (_features(objective, critic, each) for each in (x, y))
    if _are_same(p, x) and _are_same(q, y):
        # The identity keeps the data's unit.
        return algorithm(x, y, **settings)
    result = algorithm(p, q, **settings)
    if isinstance(result, Estimate):
        return replace(result, unit=objective.family.unit(result.unit))
    return result


def _features(objective: Objective, critic: Critic, sample: Sample) -> Sample:
    """Of the rows in their own units, and in float64 so that a large offset loses no digits."""
    rows = Subset.whole(sample)
    try:
        with jax.enable_x64(True):
            return critic_outputs(objective, critic, rows, lambda each: each.astype(np.float64))
    except TypeError:
        # Some layers, such as convolutions, take only the precision of their weights.
        return critic_outputs(objective, critic, rows, lambda each: each.astype(working_dtype()))


def _are_same(features: Sample, sample: Sample) -> bool:
    return np.array_equal(features.values, sample.flat().values)
