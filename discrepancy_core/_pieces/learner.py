"""The protocol by which a method brings its own algorithm for `fit`.

A `Learner` starts a `Training`, whose state gives a `Model`. The core's own game is a `Training`
too, so one loop gives both their progress bar, callbacks, checkpoints and Ctrl-C.
"""

import abc
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar, runtime_checkable

import numpy as np
from jaxtyping import Float, PRNGKeyArray, Shaped

from .._data.labels import Codes
from .._data.sample import Sample

State = TypeVar("State")
Losses = Mapping[str, Float[np.ndarray, " steps"]]


@dataclass(frozen=True)
class Task:
    """What `fit` was asked to learn.

    Attributes:
        sample: All of the data, in its own units, with any weights. Some weights may be zero.
        labels: Each row's class, numbered from 0, if the model is to be conditional.
        classes: How many classes there are; 0 without labels.
        steps: The length of the run, or `None` for the learner's own choice.
        batch_size: Rows in each update, or `None` for the learner's own choice.
    """

    sample: Sample
    labels: Codes | None = None
    classes: int = 0
    steps: int | None = None
    batch_size: int | None = None


class Model(abc.ABC):
    """A trained model: it draws samples, and says what its file must hold."""

    @abc.abstractmethod
    def sample(
        self, n: int, *, key: PRNGKeyArray, labels: Codes | None = None
    ) -> Shaped[np.ndarray, "n *example"]:
        """Draw new examples.

        Args:
            n: How many. It may be zero.
            key: The only source of randomness.
            labels: The class of each, numbered from 0, if the model was fitted with labels.

        Returns:
            One example a row, in the data's own shape and units.
        """

    @abc.abstractmethod
    def arrays(self) -> Mapping[str, np.ndarray]:
        """The arrays of numbers that `Learner.restore` needs, by name."""

    def description(self) -> Mapping[str, Any]:
        """All else that `Learner.restore` needs, as values that JSON can hold."""
        return {}


class Training(abc.ABC, Generic[State]):
    """One run on one data set, as pure functions of a state.

    The object holds what never changes, such as the encoded data. The state holds all that does:
    a pytree of NumPy or JAX arrays, whose shapes stay the same. A checkpoint saves just the state.
    """

    @property
    @abc.abstractmethod
    def steps(self) -> int:
        """The most steps that the run may take."""

    @abc.abstractmethod
    def init(self) -> State:
        """The state before the first step."""

    @abc.abstractmethod
    def advance(self, state: State, steps: range) -> tuple[State, Losses]:
        """Take the next steps, without changing `state` in place.

        Derive each step's randomness from its number. The result then does not depend on how the
        run is cut into calls, and a resumed run equals an unbroken one.

        Args:
            state: The state after `steps.start` steps.
            steps: The numbers of the steps wanted. Taking only the first few is allowed.

        Returns:
            The new state, and one or more losses by name, each with a value for every step
            taken. A loss that is not finite ends the run with a `DivergedError`.
        """

    @abc.abstractmethod
    def model(self, state: State) -> Model:
        """The model that `state` stands for."""

    def held_out(self, state: State) -> float | None:
        """How well `state` does on rows kept from training, the lower the better; or `None`."""
        return None

    def has_converged(self, state: State) -> bool:
        """Early stopping: whether the run is finished at `state`, short of its last step.

        `advance` should return at the step where this becomes true.
        """
        return False


@runtime_checkable
class Learner(Protocol):
    """A method with its own algorithm for `fit`, such as maximum likelihood.

    An attribute `options` may list which of `fit`'s arguments `"weights"`, `"labels"` and
    `"batch_size"` it honours. `fit` refuses the others, and those that belong to the game.
    """

    def start(self, task: Task, *, key: PRNGKeyArray) -> Training[Any]:
        """Prepare a run.

        Args:
            task: The checked data and the caller's settings.
            key: The only source of randomness.

        Returns:
            The run, before its first step.
        """
        ...

    def restore(self, arrays: Mapping[str, np.ndarray], description: Mapping[str, Any]) -> Model:
        """Rebuild a saved model. `load` calls this on a learner that has its default settings.

        Args:
            arrays: What `Model.arrays` gave.
            description: What `Model.description` gave, after a round trip through JSON.

        Returns:
            A model that draws the same samples as the one saved.
        """
        ...
