"""Setting up a run of a plugin's own `Learner`."""

import dataclasses
from typing import Any

from jaxtyping import PRNGKeyArray

from ..._backend.devices import off_mesh, one_device
from ..._data.reading import Data
from ..._pieces.learner import Learner, Task
from ..._training.checkpoint import common_settings
from ..._training.dataset import Dataset
from ..._training.learned_model import LearnedModel
from ..._training.loop import Plan
from ..registry import origin_of
from .fit_options import BatchFunction, FitOptions

_OPTIONS_IN_A_TASK = {"weights", "labels", "batch_size"}


def plan_learning(
    learner: Learner, data: Data | BatchFunction, options: FitOptions, *, key: PRNGKeyArray
) -> Plan:
    """Read the data and hand it to the learner, refusing any argument that it would ignore."""
    origin = origin_of(learner)
    honoured = {"steps"} | (_OPTIONS_IN_A_TASK & set(getattr(learner, "options", ())))
    for name in options.given():
        if name not in honoured:
            raise ValueError(f"{origin.method} does not take {name}=. Leave it out.")
    if callable(data):
        raise ValueError(f"{origin.method} learns from rows, not from a function. Give an array.")

    dataset = Dataset.read(data, options.weights, options.labels)
    task = Task(
        dataset.sample, dataset.codes, len(dataset.classes), options.steps, options.batch_size
    )
    training = learner.start(task, key=key)

    def model(state: Any) -> LearnedModel:
        with one_device():
            own = training.model(off_mesh(state))
        return LearnedModel(own, origin, dataset.example, dataset.dtype)

    def settings() -> dict[str, Any]:
        return common_settings(_settings_of(learner), dataset, key) | {
            "method": type(learner).__name__,
            "steps": int(training.steps),
            "batch_size": options.batch_size,
        }

    return Plan(training, model, dataset.shares(), settings)


def _settings_of(learner: Learner) -> dict[str, Any]:
    """A learner's attributes, whatever kind of class it is."""
    if dataclasses.is_dataclass(learner):
        return {each.name: getattr(learner, each.name) for each in dataclasses.fields(learner)}
    return dict(getattr(learner, "__dict__", {}))
