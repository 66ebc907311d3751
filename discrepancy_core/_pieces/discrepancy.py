"""The piece that turns a critic's outputs into a number."""

import abc

import equinox as eqx
from jaxtyping import PRNGKeyArray, PyTree, Scalar

from .._data.batch import Batch
from .._data.results import Kind
from .families.base import Family
from .families.features import FeatureDistance
from .families.ratio import RatioBound
from .protocols import Activation


class Discrepancy(eqx.Module):
    """Turns a critic's outputs on P and on Q into a number. Only `value` is required.

    `fit` traces float fields, so that a new setting compiles nothing. Mark a float that Python
    code branches on with `eqx.field(static=True)`.
    """

    @abc.abstractmethod
    def value(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        """The discrepancy. Respect the batches' weights: intervals and padding rely on them.

        Args:
            p: The critic's outputs on P: a score a row, or a vector a row if it `reads_features`.
            q: The same on Q.
            key: For any randomness of its own, such as projections.

        Returns:
            A scalar that grows as P and Q part.
        """

    def critic_loss(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        """What the critic minimises, by default minus `value`. The arguments are `value`'s."""
        return -self.value(p, q, key=key)

    def generator_loss(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        """What the generator of Q minimises, by default `value`. The arguments are `value`'s."""
        return self.value(p, q, key=key)

    def first_memory(self) -> PyTree:
        """The first state of a loss that carries one between updates, such as a moving average."""
        return None

    def remembering_loss(
        self, memory: PyTree, p: Batch, q: Batch, *, key: PRNGKeyArray
    ) -> tuple[Scalar, PyTree]:
        """The critic's loss, for a discrepancy that carries state between updates.

        Args:
            memory: `first_memory()`, or what the last update returned.
            p: The critic's outputs on P.
            q: The same on Q.
            key: For any randomness of its own.

        Returns:
            The loss, by default `critic_loss`, and the state for the next update.
        """
        return self.critic_loss(p, q, key=key), memory

    def activated(self, activation: Activation) -> "Discrepancy":
        """This discrepancy, for outputs that have already passed through an activation.

        Args:
            activation: The function of an objective's `DomainActivation`.

        Returns:
            What the objective uses in this one's place; by default itself.
        """
        return self

    @property
    def family(self) -> Family:
        """What kind of discrepancy it is, which decides its verbs, scaling and saturation.

        By default a `FeatureDistance` if it `reads_features`, and otherwise a `RatioBound`.
        """
        return FeatureDistance() if self.reads_features else RatioBound()

    @property
    def reads_features(self) -> bool:
        """Whether it reads a vector a row, and not one score. It chooses the default `family`."""
        return False

    @property
    def kind(self) -> Kind:
        """What `value` is, on rows that the critic has not seen."""
        return "estimate"

    @property
    def unit(self) -> str:
        """The unit of `value`, as in `Estimate`. It is empty for a pure number."""
        return ""

    @property
    def shift_invariant(self) -> bool:
        """Whether moving both batches alike leaves `value` as it is."""
        return False

    @property
    def splits(self) -> bool:
        """Whether its work can be spread over a mesh. Plain JAX code can."""
        return True
