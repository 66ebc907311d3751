"""The generator, the critic, and the constraints on a critic."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import equinox as eqx
from jaxtyping import Array, Float, PRNGKeyArray, PyTree, Scalar

from .._data.batch import Batch

Activation = Callable[[Float[Array, "*shape"]], Float[Array, "*shape"]]
GradientNorms = Callable[[Batch], Float[Array, " rows"]]


@runtime_checkable
class Generator(Protocol):
    """Draws samples that gradients pass through.

    A conditional generator also takes `labels=`, one-hot rows. One with stateful layers also
    takes `state=` and then returns `(samples, state)`, as equinox's own layers do.
    """

    def sample(self, n: int, *, key: PRNGKeyArray) -> Float[Array, "n *example"]:
        """Draw from Q.

        Args:
            n: How many examples.
            key: The only source of randomness.

        Returns:
            One example a row, differentiable in the generator's parameters.
        """
        ...


@runtime_checkable
class Critic(Protocol):
    """Maps one example to a raw score or to features.

    It is given `key=`, `label=` (one-hot) and `state=` if it names them. A conditional critic
    that does not name `label` finds it appended to the example.
    """

    def __call__(self, example: Float[Array, "*example"], /) -> Float[Array, "*output"]: ...


class Constraint(eqx.Module):
    """Keeps a critic in its function class: by a reparameterisation, a penalty or a projection.

    Override the ways that apply; the rest do nothing.
    """

    @property
    def certifies(self) -> bool:
        """Whether it guarantees that the critic is 1-Lipschitz, whatever its weights."""
        return False

    def init(self, critic: Critic, batch: Batch, *, key: PRNGKeyArray) -> PyTree:
        """Start on a critic. Raise `ValueError` for one that the constraint cannot hold.

        Args:
            critic: The critic before training.
            batch: Examples, for their shape.
            key: For a random start.

        Returns:
            The constraint's state, such as the vectors of a power iteration.
        """
        return None

    def reparameterise(self, critic: Critic, state: PyTree) -> Critic:
        """The critic that is evaluated, as a differentiable function of the one that is trained.

        Args:
            critic: The critic whose parameters the optimiser moves.
            state: From `init` or `advance`.

        Returns:
            A critic of the same structure.
        """
        return critic

    def penalty(
        self, gradient_norms: GradientNorms, p: Batch, q: Batch, /, *, key: PRNGKeyArray
    ) -> Scalar | None:
        """A term for the critic's loss.

        Args:
            gradient_norms: Gives ‖∇critic‖ at each row of any batch.
            p: Examples of P.
            q: Examples of Q.
            key: For choosing where to penalise.

        Returns:
            The term, or `None` for no penalty.
        """
        return None

    def project(self, critic: Critic) -> Critic:
        """Move a critic into the class. This follows each update.

        Args:
            critic: The critic as the optimiser left it.

        Returns:
            A nearby critic that is allowed, of the same structure.
        """
        return critic

    def advance(self, critic: Critic, state: PyTree) -> PyTree:
        """Bring the constraint's state up to date. This follows each update.

        Args:
            critic: The projected critic.
            state: The state before the update.

        Returns:
            The state after it.
        """
        return state


class Optimiser(Protocol):
    """An optax optimiser, or anything with the same two functions."""

    @property
    def init(self) -> Callable[..., Any]: ...

    @property
    def update(self) -> Callable[..., Any]: ...
