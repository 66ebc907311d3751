"""An objective turned on joint against mismatched pairs, as pure functions."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar, ScalarLike

from .._backend.checks import checked, whole
from .._backend.devices import replicated, split_rows
from .._backend.keys import Seed, as_key
from .._data.batch import Batch
from .objective import Objective, ObjectiveState, Rows, as_batch
from .pairs import Separable, embed, join, off_joined, on_joined, others
from .protocols import Discrepancy
from .recipe import Recipe

_Found = TypeVar("_Found")
_SCORES_A_BLOCK, _JOINED_A_BLOCK = 1 << 22, 1 << 16

PairCritic = Callable[..., Any]


class Information(eqx.Module):
    """Mutual information, as a discrepancy between joint and mismatched pairs.

    The discrepancy reads the joint pairs as P. As Q it reads the mismatched pairs of each row of
    x in turn, so `q.values.reshape(len(p), -1)` has a row for each row of P.

    A critic is a `Separable`, a module of `(x, y)`, or a module of the two joined in one vector.
    With no critic, x and y are your own embeddings and a score is their dot product.

    >>> import discrepancy_core as dc
    >>> signs = [1.0, -1.0]
    >>> float(dc.Information(dc.DonskerVaradhan()).value(signs, signs))
    2.0

    Attributes:
        objective: The discrepancy, and any constraints on the critic.
        critic: Which critic the verbs train where the caller gives none.
        negatives: The most mismatched pairs for each row; by default all in the batch.
    """

    objective: Objective
    critic: Literal["separable", "joint"] = eqx.field(static=True)
    negatives: int | None = eqx.field(static=True)

    @checked
    def __init__(
        self,
        objective: Objective | Discrepancy,
        *,
        critic: Literal["separable", "joint"] = "separable",
        negatives: int | None = None,
    ) -> None:
        self.objective = objective if isinstance(objective, Objective) else Objective(objective)
        self.critic = critic
        self.negatives = None if negatives is None else whole("negatives", negatives)
        discrepancy = self.objective.discrepancy
        if discrepancy.reads_features or discrepancy.measures_length:
            raise ValueError(
                f"{type(discrepancy).__name__} measures geometry, not information. Give a "
                "discrepancy of log ratios, such as dc.KL()."
            )

    @property
    def recipe(self) -> Recipe:
        return self.objective.recipe

    def multiplies(self, critic: PairCritic | None) -> bool:
        """Whether this critic's scores come from one matrix product."""
        return critic is None or (isinstance(critic, Separable) and not self.objective.constraints)

    @checked
    def value(
        self,
        x: Rows,
        y: Rows,
        *,
        critic: PairCritic | None = None,
        state: ObjectiveState | None = None,
        key: Seed = 0,
    ) -> Scalar:
        """The bound on these paired rows. Maximise it to train an encoder.

        A large batch is read in blocks of rows, each against all of y, and their values averaged.
        """
        pairs = _Pairs(self, critic, x, y, as_key(key))
        return pairs.mean_over_blocks(
            lambda p, q: self.objective.value(p, q, critic=pairs.reader, state=state, key=key)
        )

    def outputs(
        self, x: Rows, y: Rows, *, critic: PairCritic | None = None, key: Seed = 0
    ) -> tuple[Batch, Batch]:
        """The scores of the joint and of the mismatched pairs, all at once."""
        pairs = _Pairs(self, critic, x, y, as_key(key))
        sides = pairs.of(jnp.arange(len(pairs.x)))
        return self.objective.outputs(*sides, critic=pairs.reader, key=key)

    def init(
        self, critic: PairCritic, examples: tuple[Rows, Rows], *, key: Seed = 0
    ) -> tuple[Any, ObjectiveState]:
        """The critic moved into its class, and the first state. `examples` is a pair (x, y)."""
        x, y = map(as_batch, examples)
        critic, state = self.objective.init(
            on_joined(critic, x, y), join(x.values, y.values), key=key
        )
        return off_joined(critic), state

    @checked
    def critic_loss(
        self,
        critic: PairCritic | None,
        state: ObjectiveState,
        x: Rows,
        y: Rows,
        *,
        key: Seed,
        penalty_scale: ScalarLike = 1.0,
    ) -> tuple[Scalar, tuple[ObjectiveState, dict[str, Scalar]]]:
        """The training loss, then the new state and the loss's terms by name."""
        pairs = _Pairs(self, critic, x, y, as_key(key))
        loss, (after, terms) = pairs.mean_over_blocks(
            lambda p, q: self.objective.critic_loss(
                pairs.reader, state, p, q, key=key, penalty_scale=penalty_scale
            )
        )
        statistics = pairs.statistics or after.statistics
        return loss, (ObjectiveState(state.constraints, statistics, after.memory), terms)

    def step(self, critic: PairCritic, state: ObjectiveState) -> tuple[Any, ObjectiveState]:
        """Call after each update of the critic: projects it and advances the state."""
        return self.objective.step(critic, state)


def _itself(score: Float[Array, " 1"]) -> Scalar:
    return score[0]


class _Pairs:
    """The pairs of a batch as an objective's rows: finished scores, or x and y joined."""

    def __init__(
        self, method: Information, critic: PairCritic | None, x: Rows, y: Rows, key: PRNGKeyArray
    ) -> None:
        x, y = as_batch(x), as_batch(y)
        if len(x) != len(y) or len(x) < 2:
            raise ValueError(f"x has {len(x)} rows and y {len(y)}. Give 2 or more, paired.")
        if critic is None and method.objective.constraints:
            raise TypeError("Constraints need a critic to act on. Give critic=.")
        self.key, embed_key = jax.random.split(key)
        self.weights = y.weights if x.weights is None else x.weights
        self.count = min(method.negatives or len(x), len(x) - 1)
        self.multiplies, self.statistics = method.multiplies(critic), None
        if critic is None or (self.multiplies and isinstance(critic, Separable)):
            self.x, self.y, self.statistics = embed(critic, x, y, embed_key)
            self.reader = _itself
        else:
            self.x, self.y, self.reader = x.values, y.values, on_joined(critic, x, y)

    def of(self, anchors: Int[Array, " anchors"], real: Array | None = None) -> tuple[Batch, Batch]:
        """The joint and the mismatched pairs of these rows of x. `real` masks padding."""

        def mismatched(values: Array) -> Array:
            return others(values, anchors, self.count, self.key)

        # Each device takes its share of the rows, against the partners of all devices.
        anchors = split_rows(anchors)
        x, y = split_rows((self.x[anchors], self.y[anchors]))
        if self.multiplies:
            p, q = (x * y).sum(axis=1), mismatched(x @ replicated(self.y).T).ravel()
        else:
            partners = mismatched(jnp.arange(len(self.y))[None]).ravel()
            p, q = join(x, y), join(jnp.repeat(x, self.count, axis=0), self.y[partners])
        if self.weights is None and real is None:
            return Batch(p), Batch(q)
        weights = jnp.ones(len(self.x), p.dtype) if self.weights is None else self.weights
        own = weights[anchors] if real is None else jnp.where(real, weights[anchors], 0)
        return Batch(p, own), Batch(q, (own[:, None] * mismatched(weights[None])).ravel())

    def mean_over_blocks(self, read: Callable[[Batch, Batch], _Found]) -> _Found:
        rows = len(self.x)
        room = _SCORES_A_BLOCK // rows if self.multiplies else _JOINED_A_BLOCK // self.count
        blocks = -(-rows // max(room, 1))
        if blocks == 1:
            return read(*self.of(jnp.arange(rows)))
        # Dealt out in turn, so that each block is like the whole.
        places = jnp.arange(-(-rows // blocks) * blocks).reshape(-1, blocks).T

        @jax.checkpoint  # pyright: ignore[reportPrivateImportUsage]
        def block(places: Int[Array, " anchors"]) -> tuple[_Found, Scalar]:
            p, q = self.of(places % rows, places < rows if rows % blocks else None)
            return read(p, q), jnp.ones(()) if p.weights is None else p.weights.sum()

        found, mass = jax.lax.map(block, places)
        return jax.tree.map(
            lambda each: jnp.tensordot(mass / mass.sum(), each, 1).astype(each.dtype), found
        )
