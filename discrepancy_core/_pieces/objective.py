"""One discrepancy and its constraints, as pure functions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, PyTree, Scalar, ScalarLike, Shaped

from .._backend.checks import checked
from .._backend.keys import Seed, as_key
from .._data.batch import Batch
from .._data.results import Kind
from .constraints.activation import DomainActivation
from .discrepancy import Discrepancy
from .families.base import Family
from .modules import apply, flat_with_labels, gradient_norms, state_of, with_state
from .protocols import Constraint, Critic
from .recipe import Recipe

Rows = Batch | Shaped[Array, "_ ..."] | Shaped[np.ndarray, "_ ..."] | list[Any]
"""What the pure functions take: an array with one example a row, or a `Batch`."""

_CENTRE_ROWS = 64  # enough for a median that lies amid the data


class ObjectiveState(eqx.Module):
    """What an objective carries from one update of the critic to the next.

    Attributes:
        constraints: Each constraint's state, such as the vectors of a power iteration.
        statistics: The critic's running statistics, if it has stateful layers.
        memory: The discrepancy's state, such as MINE's moving average.
    """

    constraints: tuple[PyTree, ...]
    statistics: eqx.nn.State | None
    memory: PyTree = None


class Objective(eqx.Module):
    """A discrepancy D with the constraints on its critic: sup over allowed h of D(h(P), h(Q)).

    Every method is pure, so it works under `jit`, `grad` and `vmap`. Samples are arrays with one
    example a row, or a `Batch` to give weights or labels.

    Args:
        discrepancy: Turns the critic's outputs into a number.
        constraints: They keep the critic in its class, and apply in this order.
        recipe: The settings that `fit` uses where its caller gives none.

    Examples:
        >>> import discrepancy_core as dc
        >>> objective = dc.Objective(dc.IPM(), constraints=(dc.GradientPenalty(),))
        >>> float(objective.value([3.0, 5.0], [1.0, 2.0], critic=lambda x: x[0]))
        2.5
    """

    discrepancy: Discrepancy
    constraints: tuple[Constraint, ...]
    recipe: Recipe

    @checked
    def __init__(
        self,
        discrepancy: Discrepancy,
        constraints: Sequence[Constraint] = (),
        *,
        recipe: Recipe | None = None,
    ) -> None:
        activations = [each for each in constraints if isinstance(each, DomainActivation)]
        if len(activations) > 1:
            raise ValueError("An objective takes one DomainActivation. Compose the two functions.")
        self.discrepancy = discrepancy.activated(activations[0]) if activations else discrepancy
        self.constraints = tuple(constraints)
        self.recipe = Recipe() if recipe is None else recipe

    @property
    def family(self) -> Family:
        """The discrepancy's family."""
        return self.discrepancy.family

    @property
    def needs_critic(self) -> bool:
        """Whether there is a critic to train. A distance between the rows themselves has none."""
        return bool(self.constraints) or self.family.needs_critic

    @property
    def certified(self) -> bool:
        """Whether the critic is 1-Lipschitz by construction."""
        activated = any(isinstance(each, DomainActivation) for each in self.constraints)
        return any(each.certifies for each in self.constraints) and not activated

    @property
    def kind(self) -> Kind:
        """What `value` is, on rows that the critic has not seen."""
        return self.family.kind(self.discrepancy.kind, certified=self.certified)

    @checked
    def value(
        self,
        p: Rows,
        q: Rows,
        *,
        critic: Critic | None = None,
        state: ObjectiveState | None = None,
        key: Seed = 0,
    ) -> Scalar:
        """The discrepancy under one critic, which is held to its constraints.

        Args:
            p: Examples of P.
            q: Examples of Q.
            critic: Any module or function of one example; none where none is needed.
            state: From `init` or `step`. Without it the constraints start afresh.
            key: For dropout, random projections and the like.

        Returns:
            A scalar, without any penalty. On rows that trained the critic it overshoots.
        """
        run_key, own_key = jax.random.split(as_key(key))
        outputs = self.outputs(p, q, critic=critic, state=state, key=run_key)
        return self.discrepancy.value(*outputs, key=own_key)

    @checked
    def init(self, critic: Critic, examples: Rows, *, key: Seed = 0) -> tuple[Any, ObjectiveState]:
        """Start training a critic.

        Args:
            critic: Any module of one example.
            examples: A few rows, for their shape.
            key: For the constraints' random starts.

        Returns:
            The critic, projected into its class, and the first state.
        """
        batch = as_batch(examples)
        critic = self._project(critic)
        states = tuple(each.init(critic, batch, key=as_key(key)) for each in self.constraints)
        return critic, ObjectiveState(states, state_of(critic), self.discrepancy.first_memory())

    @checked
    def critic_loss(
        self,
        critic: Critic,
        state: ObjectiveState,
        p: Rows,
        q: Rows,
        *,
        key: Seed,
        penalty_scale: ScalarLike = 1.0,
    ) -> tuple[Scalar, tuple[ObjectiveState, dict[str, Scalar]]]:
        """What the critic minimises: the discrepancy's loss plus the constraints' penalties.

        Args:
            critic: From `init` or `step`.
            state: From the same call.
            p: Examples of P.
            q: Examples of Q.
            key: A new one for each update.
            penalty_scale: A factor on every penalty.

        Returns:
            `loss, (state, terms)`, as `grad` takes it with `has_aux=True`. `terms` holds the
            `"critic"` and any `"penalty"` part of the loss.
        """
        p, q = _as_batches(p, q)
        run_key, loss_key, gradient_key, *keys = jax.random.split(
            as_key(key), 3 + len(self.constraints)
        )
        critic = self._reparameterise(critic, state)
        on_p, on_q, statistics = self._together(critic, p, q, run_key)
        loss, memory = self.discrepancy.remembering_loss(state.memory, on_p, on_q, key=loss_key)
        terms = {"critic": loss}
        for constraint, own in zip(self.constraints, keys, strict=True):
            penalty = constraint.penalty(
                partial(gradient_norms, critic, key=gradient_key), p, q, key=own
            )
            if penalty is not None:
                terms["penalty"] = terms.get("penalty", 0) + penalty * penalty_scale
        loss = terms["critic"] + terms.get("penalty", 0)
        return loss, (ObjectiveState(state.constraints, statistics, memory), terms)

    @checked
    def generator_loss(
        self, critic: Critic | None, state: ObjectiveState | None, p: Rows, q: Rows, *, key: Seed
    ) -> Scalar:
        """What the generator of Q minimises: a surrogate, which need not equal `value`.

        Args:
            critic: From `init` or `step`; `None` where none is needed.
            state: From the same call, or `None`.
            p: Real examples.
            q: Generated examples, which the gradient passes through.
            key: A new one for each update.

        Returns:
            A scalar.
        """
        run_key, own_key = jax.random.split(as_key(key))
        outputs = self.outputs(p, q, critic=critic, state=state, key=run_key)
        return self.discrepancy.generator_loss(*outputs, key=own_key)

    def step(self, critic: Critic, state: ObjectiveState) -> tuple[Any, ObjectiveState]:
        """Finish an update of the critic. Without this call, some constraints would do nothing.

        Args:
            critic: The critic as the optimiser left it.
            state: The state that `critic_loss` returned.

        Returns:
            The projected critic, holding its new running statistics, and the advanced state.
        """
        critic = with_state(self._project(critic), state.statistics)
        pairs = zip(self.constraints, state.constraints, strict=True)
        states = tuple(constraint.advance(critic, own) for constraint, own in pairs)
        return critic, ObjectiveState(states, state.statistics, state.memory)

    def constrained(self, critic: Critic, examples: Rows, *, key: Seed = 0) -> Any:
        """A critic for use on its own, with the constraints built into its weights.

        Args:
            critic: A trained critic.
            examples: A few rows, for their shape.
            key: For the constraints' random starts.

        Returns:
            A module of the same structure, which gives raw outputs.
        """
        return self._reparameterise(*self.init(critic, examples, key=key))

    def outputs(
        self,
        p: Rows,
        q: Rows,
        *,
        critic: Critic | None = None,
        state: ObjectiveState | None = None,
        key: Seed = 0,
    ) -> tuple[Batch, Batch]:
        """What the discrepancy reads. The arguments are those of `value`.

        Returns:
            The constrained critic's outputs on P and on Q; without a critic, the flattened rows.
        """
        if critic is None and self.needs_critic:
            raise TypeError("This objective needs critic=. dc.estimate trains one for you.")
        if critic is None and self.discrepancy.shift_invariant:
            p, q = _without_offset(p, q)
        p, q = _as_batches(p, q)
        p_key, q_key = jax.random.split(as_key(key))
        if critic is not None:
            start, carried = self.init(critic, p, key=key) if state is None else (critic, state)
            critic = self._reparameterise(start, carried)
            if carried.statistics is not None:
                return self._together(critic, p, q, p_key)[:2]
        # Apart, so that the compiler drops the pass over P where a loss does not read it.
        return self.score(critic, p, key=p_key), self.score(critic, q, key=q_key)

    def score(self, critic: Critic | None, batch: Batch, *, key: PRNGKeyArray) -> Batch:
        """What the discrepancy reads of one batch.

        Args:
            critic: A critic from `constrained`, or `None` for the rows themselves.
            batch: Examples.
            key: For dropout.

        Returns:
            The outputs after any `DomainActivation`, with the batch's weights and labels.
        """
        if critic is None:
            return batch.holding(flat_with_labels(batch))
        outputs, _ = apply(critic, batch, state_of(critic), key=key)
        return batch.holding(self._activate(outputs))

    def _project(self, critic: Critic) -> Critic:
        for constraint in self.constraints:
            critic = constraint.project(critic)
        return critic

    def _reparameterise(self, critic: Critic, state: ObjectiveState) -> Critic:
        for constraint, own in zip(self.constraints, state.constraints, strict=True):
            critic = constraint.reparameterise(critic, own)
        return critic

    def _activate(self, outputs: Float[Array, "rows ..."]) -> Float[Array, "rows ..."]:
        outputs = self.family.read(outputs, type(self.discrepancy).__name__)
        for constraint in self.constraints:
            if isinstance(constraint, DomainActivation):
                return constraint(outputs)
        return outputs

    def _together(
        self, critic: Critic, p: Batch, q: Batch, key: PRNGKeyArray
    ) -> tuple[Batch, Batch, eqx.nn.State | None]:
        # One pass is faster, and BatchNorm on each side alone would erase their difference.
        both = jax.tree.map(
            lambda a, b: jnp.concatenate([a, b]),
            Batch(p.values, labels=p.labels),
            Batch(q.values, labels=q.labels),
        )
        outputs, statistics = apply(critic, both, state_of(critic), key=key)
        outputs = self._activate(outputs)
        return p.holding(outputs[: len(p)]), q.holding(outputs[len(p) :]), statistics


def _without_offset(p: Rows, q: Rows) -> tuple[Rows, Rows]:
    """Float64 rows with a large offset would lose their differences in float32."""
    p, q = (np.asarray(each) if isinstance(each, list) else each for each in (p, q))
    if (
        isinstance(p, np.ndarray)
        and isinstance(q, np.ndarray)
        and len(p)
        and p.shape[1:] == q.shape[1:]
    ):
        centre = np.median(p[:_CENTRE_ROWS].astype(np.float64), axis=0)
        return p - centre, q - centre
    return p, q


def as_batch(rows: Rows) -> Batch:
    """Any rows as a batch of floats, in which shape (n,) has become (n, 1)."""
    batch = rows if isinstance(rows, Batch) else Batch(rows)  # pyright: ignore[reportArgumentType]
    values, weights, labels = (
        None if each is None else _as_floats(each)
        for each in (batch.values, batch.weights, batch.labels)
    )
    assert values is not None
    if len(values) == 0:
        raise ValueError("A sample is empty. Give an array with one example a row.")
    return Batch(values[:, None] if values.ndim == 1 else values, weights, labels)


def _as_floats(values: Any) -> Float[Array, "..."]:
    values = values if isinstance(values, jax.Array) else np.asarray(values)
    floating = jnp.issubdtype(values.dtype, jnp.floating)
    return jnp.asarray(values if floating else values.astype(float))


def _as_batches(p: Rows, q: Rows) -> tuple[Batch, Batch]:
    p, q = as_batch(p), as_batch(q)
    _same_examples(p.values, q.values, p.weights, q.weights, p.labels, q.labels)
    return p, q


@checked
def _same_examples(
    p: Float[Array, "n *example"],
    q: Float[Array, "m *example"],
    p_weights: Float[Array, " n"] | None,
    q_weights: Float[Array, " m"] | None,
    p_labels: Float[Array, "n classes"] | None,
    q_labels: Float[Array, "m classes"] | None,
) -> None:
    """The annotations do the work: they refuse shapes that do not agree."""
    if (p_labels is None) != (q_labels is None):
        raise ValueError("Only one of p and q has labels. Give them to both or to neither.")
