"""What the verbs ask of a discrepancy's family."""

import abc
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Array, Float

from ..._data.results import Kind, Score
from ..._data.sample import Sample
from ..._data.scaling import Scaling, Values, critic_scaling
from ..protocols import Constraint, Critic
from ..recipe import Recipe

TWO_SAMPLE_VERBS = ("estimate", "two_sample_test", "fit")
INFORMATION_VERBS = ("mutual_information", "independence_test")


class Calibration(NamedTuple):
    """How a trained critic's outputs are read.

    Attributes:
        cap: Outputs are clipped to ±`cap` before the discrepancy sees them.
        factor: The discrepancy's value is multiplied by this.
    """

    cap: float = math.inf
    factor: float = 1.0


class Validation(Protocol):
    """A trained critic on its validation rows. Nothing is computed until a family asks for it."""

    @property
    def scaling(self) -> Scaling:
        """The scaling of the critic's inputs."""
        ...

    def outputs(self) -> tuple[Sample, Sample]:
        """The critic's outputs on P and on Q."""
        ...

    def score(self, p: Sample, q: Sample) -> Score:
        """The discrepancy between any two samples of outputs."""
        ...

    def lipschitz_constant(self) -> float:
        """The critic's, on scaled inputs: proven if it is certified, and otherwise observed."""
        ...


class Family(abc.ABC):
    """A kind of discrepancy. It owns all that the verbs do differently for that kind.

    The defaults suit a critic that gives one score an example, and whose scores need no
    correction. A subclass overrides what differs.
    """

    @property
    @abc.abstractmethod
    def description(self) -> str:
        """What an error message calls such a discrepancy, as in "a bound on a density ratio"."""

    @property
    def verbs(self) -> tuple[str, ...]:
        """The verbs that such a discrepancy serves. The others refuse it."""
        return TWO_SAMPLE_VERBS

    @property
    def needs_critic(self) -> bool:
        """Whether it has nothing to read without a critic."""
        return True

    @property
    def slope_in_data_units(self) -> bool:
        """Whether `estimate` undoes the scaling, to limit a critic's slope in the data's units."""
        return False

    def output_size(self, recipe: Recipe) -> int:
        """How many outputs the default critic has under `recipe`."""
        return 1

    def read(self, outputs: Float[Array, "rows ..."], name: str) -> Float[Array, "rows ..."]:
        """A critic's raw `outputs` in the shape that the discrepancy called `name` reads."""
        if outputs.size != len(outputs):
            raise ValueError(
                f"{name} needs one score an example, but the critic gives shape "
                f"{outputs.shape[1:]}. Make its last layer scalar."
            )
        return outputs.reshape(len(outputs))

    def check_trainable(self, constraints: Sequence[Constraint], name: str) -> None:
        """Raise `ValueError` if, under `constraints`, `name` has no best default critic."""
        return

    def closed_form_critics(
        self, p: Float[np.ndarray, "n *example"], q: Float[np.ndarray, "m *example"]
    ) -> list[Critic]:
        """Simple critics of the scaled rows `p` and `q`, to compete with a certified network."""
        return []

    def scaling(self, values: Values) -> Scaling:
        """The scaling of the critic's inputs, from the pooled training rows `values`."""
        return critic_scaling(values)

    def inputs(self, scaling: Scaling, values: Values) -> Float[np.ndarray, "..."]:
        """The examples `values` as the critic sees them under `scaling`."""
        return scaling.compress_tails(values)

    def validation_rows(self, rows_a_call: int) -> int:
        """How many rows a side decide early stopping, if the critic reads `rows_a_call` at once."""
        return 2 * rows_a_call

    def calibrate(self, validation: Validation) -> Calibration:
        """How to read a trained critic, judged from its `validation` rows."""
        return Calibration()

    def with_unseen(self, p: Sample, q: Sample) -> tuple[Sample, Sample] | None:
        """The outputs `p` and `q` with any rows added that their variance must allow for."""
        return None

    def is_saturated(self, outputs: Callable[[], Sequence[Sample]]) -> bool:
        """Whether the truth may be far above the value. `outputs()` gives held-out P and Q."""
        return False

    def is_near_ceiling(
        self, value: float, rows: tuple[float, float], read: Callable[[Sample, Sample], float]
    ) -> bool:
        """Whether a result is saturated because so few rows could hardly show more.

        Args:
            value: The result.
            rows: The effective numbers of rows of P and of Q.
            read: Gives the discrepancy between any two samples of outputs.
        """
        return False

    def kind(self, declared: Kind, *, certified: bool) -> Kind:
        """The kind of a value: the `declared` one, unless a `certified` critic says more."""
        return declared

    def unit(self, declared: str) -> str:
        """The unit of a value that was read through a critic, given the `declared` one."""
        return declared
