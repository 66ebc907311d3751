"""The four pieces, and the protocols through which a method brings its own algorithm."""

import abc
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import equinox as eqx
from jaxtyping import Array, Float, PRNGKeyArray, PyTree, Scalar

from .._data.batch import Batch
from .._data.results import Estimate, Kind, TestResult
from .._data.sample import Sample

Activation = Callable[[Float[Array, "*shape"]], Float[Array, "*shape"]]
Slopes = Callable[[Batch], Float[Array, " rows"]]


@runtime_checkable
class Generator(Protocol):
    """Draws samples that gradients pass through.

    A conditional generator also takes `labels=`, one-hot rows. One with stateful layers also
    takes `state=` and then returns `(samples, state)`, as equinox's own layers do.
    """

    def sample(self, n: int, *, key: PRNGKeyArray) -> Float[Array, "n *example"]: ...


@runtime_checkable
class Critic(Protocol):
    """Maps one example to a raw score or to features.

    It is given `key=`, `label=` (one-hot) and `state=` if it names them. A conditional critic
    that does not name `label` finds it appended to the example.
    """

    def __call__(self, example: Float[Array, "*example"], /) -> Float[Array, "*output"]: ...


class Discrepancy(eqx.Module):
    """Turns a critic's outputs on P and on Q into a number. Only `value` is required.

    `fit` traces float fields, so that a new setting compiles nothing. Mark a float that Python
    code branches on with `eqx.field(static=True)`.
    """

    @abc.abstractmethod
    def value(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        """The discrepancy. Respect the batches' weights: intervals and padding rely on them."""

    def critic_loss(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        """What the critic minimises."""
        return -self.value(p, q, key=key)

    def first_memory(self) -> PyTree:
        """What the critic's loss carries from one update to the next, such as an average."""
        return None

    def remembering_loss(
        self, memory: PyTree, p: Batch, q: Batch, *, key: PRNGKeyArray
    ) -> tuple[Scalar, PyTree]:
        """The critic's loss in the light of `memory`, and the memory afterwards."""
        return self.critic_loss(p, q, key=key), memory

    def generator_loss(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        """What the generator of Q minimises."""
        return self.value(p, q, key=key)

    def activated(self, activation: Activation) -> "Discrepancy":
        """This discrepancy, for outputs that have already passed through `activation`."""
        return self

    @property
    def kind(self) -> Kind:
        """What `value` is, on rows that the critic has not seen."""
        return "estimate"

    @property
    def unit(self) -> str:
        return ""

    @property
    def reads_features(self) -> bool:
        """Whether it reads a vector a row, and so needs no critic, or one score a row."""
        return False

    @property
    def shift_invariant(self) -> bool:
        """Whether moving both batches alike leaves `value` as it is."""
        return False

    @property
    def measures_length(self) -> bool:
        """Whether `value` grows with the critic's slope, and is a distance at slope one."""
        return False

    @property
    def splits(self) -> bool:
        """Whether its work can be spread over a mesh. Plain JAX code can."""
        return True

    @property
    def measures_kl(self) -> bool:
        """Whether it measures KL(P‖Q): mutual information, for joint against mismatched pairs."""
        return False


class Constraint(eqx.Module):
    """Keeps a critic in its class. Override the ways that apply; the rest do nothing."""

    @property
    def certifies(self) -> bool:
        """Whether it guarantees a slope of at most one, whatever the weights."""
        return False

    def init(self, critic: Critic, batch: Batch, *, key: PRNGKeyArray) -> PyTree:
        """The constraint's state. Raise `ValueError` for a critic that it cannot hold."""
        return None

    def reparameterise(self, critic: Critic, state: PyTree) -> Critic:
        """The critic that is evaluated, as a differentiable function of the one trained."""
        return critic

    def penalty(self, slopes: Slopes, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar | None:
        """A term for the critic's loss. `slopes` gives the critic's gradient norm at any rows."""
        return None

    def project(self, critic: Critic) -> Critic:
        """The nearest allowed critic, taken after each update."""
        return critic

    def advance(self, critic: Critic, state: PyTree) -> PyTree:
        """The state after an update."""
        return state


@runtime_checkable
class Estimator(Protocol):
    """A method or discrepancy with its own algorithm for `estimate`."""

    def estimate(self, x: Sample, y: Sample, *, key: PRNGKeyArray) -> Estimate: ...


@runtime_checkable
class Tester(Protocol):
    """A method or discrepancy with its own algorithm for `two_sample_test`."""

    def test(self, x: Sample, y: Sample, *, permutations: int, key: PRNGKeyArray) -> TestResult: ...


@runtime_checkable
class InformationEstimator(Protocol):
    """A method with its own algorithm for `mutual_information`. Rows are paired; both vary."""

    def mutual_information(self, x: Sample, y: Sample, *, key: PRNGKeyArray) -> Estimate: ...


@runtime_checkable
class IndependenceTester(Protocol):
    """A method with its own algorithm for `independence_test`."""

    def independence_test(
        self, x: Sample, y: Sample, *, permutations: int, key: PRNGKeyArray
    ) -> TestResult: ...


class Optimiser(Protocol):
    """An optax optimiser, or anything with the same two functions."""

    @property
    def init(self) -> Callable[..., Any]: ...

    @property
    def update(self) -> Callable[..., Any]: ...
