"""An objective turned on joint against mismatched pairs, as pure functions."""

import math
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
from .discrepancy import Discrepancy
from .families.contrastive import ContrastiveBound
from .families.ratio import RatioBound
from .objective import Objective, ObjectiveState, Rows, as_batch
from .pairs import PairCritic, Separable, embed, join, negatives_of, off_joined, on_joined
from .recipe import Recipe

_Found = TypeVar("_Found")

# Pairs held at once: as one score each, and as a joined row that a network must read.
_SCORES_A_BLOCK = 1 << 22
_JOINED_A_BLOCK = 1 << 16


class Information(eqx.Module):
    """Mutual information as a discrepancy between pairs: I(X; Y) = KL(P_XY ‖ P_X ⊗ P_Y).

    The discrepancy reads the joint pairs as P. As Q it reads the mismatched pairs of each row of
    x in turn, so `q.values.reshape(len(p), -1)` has a row for each row of P.

    A critic is a `Separable`, a module of `(x, y)`, or a module of the two joined in one vector.
    With no critic, x and y are your own embeddings and a score is their dot product. Every method
    is pure, so it works under `jit`, `grad` and `vmap`.

    Args:
        objective: A bound on a density ratio or a contrastive bound, with any constraints.
        critic: Which critic the verbs train where the caller gives none.
        negatives: The most mismatched pairs for each row; by default all in the batch.

    Examples:
        >>> import discrepancy_core as dc
        >>> signs = [1.0, -1.0]
        >>> float(dc.Information(dc.DonskerVaradhan()).value(signs, signs))
        2.0

    References:
        Poole et al. (2019), https://arxiv.org/abs/1905.06922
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
        if not isinstance(discrepancy.family, RatioBound | ContrastiveBound):
            raise ValueError(
                f"{type(discrepancy).__name__} is {discrepancy.family.description}: it measures "
                "geometry, not information. Give a discrepancy of log ratios, such as dc.KL()."
            )

    @property
    def recipe(self) -> Recipe:
        """The objective's recipe."""
        return self.objective.recipe

    @property
    def family(self) -> ContrastiveBound:
        """How its scores are read. On pairs, a bound on a ratio is a contrast too."""
        own = self.objective.family
        return own if isinstance(own, ContrastiveBound) else ContrastiveBound()

    def multiplies(self, critic: PairCritic | None) -> bool:
        """Whether the scores of `critic` come from one matrix product, which makes pairs cheap."""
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

        Args:
            x: Examples or embeddings of X.
            y: The same of Y, paired with x row by row.
            critic: A critic of pairs; by default the dot product.
            state: From `init` or `step`. Without it the constraints start afresh.
            key: For dropout, and for the choice of negatives.

        Returns:
            A scalar, in the discrepancy's unit.
        """
        pairs = _Pairs(self, critic, x, y, as_key(key))
        return pairs.mean_over_blocks(
            lambda p, q: self.objective.value(p, q, critic=pairs.critic, state=state, key=key)
        )

    def outputs(
        self, x: Rows, y: Rows, *, critic: PairCritic | None = None, key: Seed = 0
    ) -> tuple[Batch, Batch]:
        """Every score at once. The arguments are those of `value`.

        Returns:
            The scores of the joint pairs, and those of each row's mismatched pairs in turn.
        """
        pairs = _Pairs(self, critic, x, y, as_key(key))
        sides = pairs.of(jnp.arange(len(pairs.x)))
        return self.objective.outputs(*sides, critic=pairs.critic, key=key)

    def init(
        self, critic: PairCritic, examples: tuple[Rows, Rows], *, key: Seed = 0
    ) -> tuple[Any, ObjectiveState]:
        """Start training a critic.

        Args:
            critic: A critic of pairs.
            examples: A few rows of x and of y, for their shapes.
            key: For the constraints' random starts.

        Returns:
            The critic, projected into its class, and the first state.
        """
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
        """What the critic minimises: the discrepancy's loss plus the constraints' penalties.

        Args:
            critic: From `init` or `step`.
            state: From the same call.
            x: Examples of X.
            y: Examples of Y, paired with x row by row.
            key: A new one for each update.
            penalty_scale: A factor on every penalty.

        Returns:
            `loss, (state, terms)`, as from `Objective.critic_loss`.
        """
        pairs = _Pairs(self, critic, x, y, as_key(key))
        loss, (after, terms) = pairs.mean_over_blocks(
            lambda p, q: self.objective.critic_loss(
                pairs.critic, state, p, q, key=key, penalty_scale=penalty_scale
            )
        )
        statistics = pairs.statistics or after.statistics
        return loss, (ObjectiveState(state.constraints, statistics, after.memory), terms)

    def step(self, critic: PairCritic, state: ObjectiveState) -> tuple[Any, ObjectiveState]:
        """Finish an update of `critic` and advance its `state`, as `Objective.step` does."""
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
        self.negatives = min(method.negatives or len(x), len(x) - 1)
        self.multiplies = method.multiplies(critic)
        self.statistics = None
        if critic is None or (self.multiplies and isinstance(critic, Separable)):
            self.x, self.y, self.statistics = embed(critic, x, y, embed_key)
            self.critic = _itself
        else:
            self.x, self.y = x.values, y.values
            self.critic = on_joined(critic, x, y)

    def of(self, anchors: Int[Array, " anchors"], real: Array | None = None) -> tuple[Batch, Batch]:
        """The joint and the mismatched pairs of these rows of x. `real` masks padding."""

        def mismatched(values: Array) -> Array:
            return negatives_of(values, anchors, self.negatives, self.key)

        # Each device takes its share of the rows, against the partners of all devices.
        anchors = split_rows(anchors)
        x, y = split_rows((self.x[anchors], self.y[anchors]))
        if self.multiplies:
            p = (x * y).sum(axis=1)
            q = mismatched(x @ replicated(self.y).T).ravel()
        else:
            partners = mismatched(jnp.arange(len(self.y))[None]).ravel()
            p = join(x, y)
            q = join(jnp.repeat(x, self.negatives, axis=0), self.y[partners])
        if self.weights is None and real is None:
            return Batch(p), Batch(q)
        weights = jnp.ones(len(self.x), p.dtype) if self.weights is None else self.weights
        own = weights[anchors] if real is None else jnp.where(real, weights[anchors], 0)
        return Batch(p, own), Batch(q, (own[:, None] * mismatched(weights[None])).ravel())

    def mean_over_blocks(self, read: Callable[[Batch, Batch], _Found]) -> _Found:
        """The mean of `read(joint, mismatched)` over blocks of anchors that fit in memory."""
        rows = len(self.x)
        room = _SCORES_A_BLOCK // rows if self.multiplies else _JOINED_A_BLOCK // self.negatives
        blocks = math.ceil(rows / max(room, 1))
        if blocks == 1:
            return read(*self.of(jnp.arange(rows)))
        # Dealt out in turn, so that each block is like the whole.
        places = jnp.arange(math.ceil(rows / blocks) * blocks).reshape(-1, blocks).T

        @jax.checkpoint  # pyright: ignore[reportPrivateImportUsage]
        def block(places: Int[Array, " anchors"]) -> tuple[_Found, Scalar]:
            p, q = self.of(places % rows, places < rows if rows % blocks else None)
            return read(p, q), jnp.ones(()) if p.weights is None else p.weights.sum()

        found, mass = jax.lax.map(block, places)
        return jax.tree.map(
            lambda each: jnp.tensordot(mass / mass.sum(), each, 1).astype(each.dtype), found
        )
