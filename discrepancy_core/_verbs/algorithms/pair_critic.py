"""Training a critic of pairs on some rows, and reading it on others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar

from ..._backend.precision import working_dtype
from ..._backend.streams import host_rng
from ..._backend.tracing import trace_floats
from ..._data.batch import Batch, padded
from ..._data.chunks import chunks
from ..._data.groups import clustered_variance
from ..._data.results import Score
from ..._data.sample import Sample, Subset, Subsets
from ..._data.scaling import SCALING_ROWS, critic_scaling
from ..._networks.pairs import pair_critic
from ..._pieces.families.contrastive import ContrastiveBound
from ..._pieces.information import Information
from ..._pieces.pairs import PairCritic, negatives_of
from ..._training.early_stopping import Sides, schedule_for, train_with_early_stopping
from ..splits import MOST_VALIDATION_ROWS

_CAP_ROWS = 512  # validation rows that choose the cap
# Every row of a call is paired with every other, by one matrix product or by a network.
_MULTIPLIED_ROWS = 2048
_JOINED_ROWS = 128
_JOINED_NEGATIVES = 8  # for each row in training, where each pair costs a pass of the network
# Batches shrink with the sample, which then gets shorter checks and more of them.
_BATCH = 128
_SMALL_BATCH = 32
_TINY_BATCH = 4
_FEWEST_BATCHES = 8  # of the full size, in an epoch
_SMALL_STEPS_A_CHECK = 16
_SMALL_PATIENCE = 20
# The weight of a mismatch within one group. It is not zero, since a block may hold no other.
_WITHIN_GROUP = 1e-9


@dataclass(frozen=True)
class PairScore(Score):
    """A bound on some pairs, with the signs of saturation that `ContrastiveBound` defines."""

    ceiling: float
    rivals: float


@dataclass(frozen=True)
class TrainedPairCritic:
    """A critic of pairs after training. It reads samples that have been `scaled`.

    Attributes:
        method: What it was trained for.
        network: The critic.
        steps: The updates that its training took.
        cap: The most that a pair may score.
    """

    method: Information
    network: Any
    steps: int
    cap: float

    @property
    def rows_a_call(self) -> int:
        """How many rows are scored against each other."""
        return _rows_a_call(self.method, self.network)

    def score(self, rows: Subsets, key: PRNGKeyArray, most: int | None = None) -> PairScore:
        """The bound on these paired rows: its weighted mean over blocks of them.

        Args:
            rows: The same rows of x and of y, in random order.
            key: For dropout, and for the choice of negatives.
            most: The most rows in a block; by default `rows_a_call`. Smaller blocks cost less,
                and have a lower ceiling.

        Returns:
            The score, with a variance that is clustered by any groups.
        """
        sample, chosen = rows[0].sample, rows[0].rows
        mass = sample.mass[chosen] / sample.mass[chosen].sum()
        cap = jax.device_put(self.cap)
        readings, shares, influences = [], [], []
        start = 0
        for size, sides in blocks(rows, most or self.rows_a_call):
            block = slice(start, start + size)
            start += size
            groups = self._groups_to_mask(sample, chosen[block], len(sides[0]))
            found, by_weight = _score(self.method, self.network, sides, groups, cap, key)
            readings.append(np.asarray(found, np.float64))
            shares.append(mass[block].sum())
            influences.append(size * np.asarray(by_weight, np.float64)[:size])
        if not np.isfinite(readings).all():
            raise FloatingPointError("The critic gives NaN or infinity on these rows.")
        value, ceiling, rivals = np.average(readings, axis=0, weights=shares).tolist()
        groups = None if sample.groups is None else sample.groups[chosen]
        variance = clustered_variance(np.concatenate(influences), mass, groups)
        return PairScore(value, variance, ceiling, rivals)

    def _groups_to_mask(
        self, sample: Sample, rows: Int[np.ndarray, " rows"], size: int
    ) -> Int[Array, " size"] | None:
        """Two rows of one group are no draw from P_X ⊗ P_Y, so a bound on a ratio must skip them.

        A contrastive bound counts the joint pair among its candidates, and must count that pair's
        group too: without it, it would no longer be a lower bound.
        """
        if sample.groups is None or isinstance(self.method.objective.family, ContrastiveBound):
            return None
        return jnp.asarray(np.resize(sample.groups[rows], size), jnp.int32)


def scaled(rows: Subset) -> Sample:
    """The whole of a variable as a critic of pairs sees it.

    Args:
        rows: The rows that set the scale, in random order.

    Returns:
        Every row of their sample, scaled and with its tails compressed, with weights and groups.
    """
    scaling = critic_scaling(rows.first(SCALING_ROWS).read().values)
    parts = [
        scaling.compress_tails(chunk).astype(working_dtype())
        for _, chunk in chunks(rows.sample.values)
    ]
    return replace(rows.sample, values=np.concatenate(parts))


def blocks(rows: Subsets, most: int) -> Iterator[tuple[int, Sides]]:
    """Even blocks of at most so many pairs, each with its length, padded to a power of two."""
    order = rows[0].rows
    parts = np.array_split(order, math.ceil(len(order) / most))
    size = min(most, max(_BATCH, 1 << (len(parts[0]) - 1).bit_length()))
    for part in parts:
        weights = _relative_weights(rows[0].sample, part)
        x, y = (padded(each.sample.values[part], weights, size) for each in rows)
        yield len(part), (x, y)


def _relative_weights(
    sample: Sample, rows: Int[np.ndarray, "*batches rows"]
) -> Float[np.ndarray, "*batches rows"]:
    """Weights whose mean is one in each batch."""
    if sample.weights is None:
        return np.ones(rows.shape)
    return sample.weights[rows] / sample.weights[rows].mean(axis=-1, keepdims=True)


def train_pair_critic(
    method: Information,
    given: PairCritic | None,
    training: Subsets,
    validation: Subsets,
    key: PRNGKeyArray,
) -> TrainedPairCritic:
    """Train a critic of pairs with early stopping, and choose the cap on its scores.

    Args:
        method: The bound to maximise.
        given: A critic, or `None` for the default one.
        training: The same rows of x and of y, both `scaled`. Their weights are used.
        validation: Other rows of both, in random order.
        key: It fixes the critic's start and the batches.

    Returns:
        The critic that did best on the validation rows.
    """
    critic_key, key = jax.random.split(key)
    method = trace_floats(method)
    critic = given
    if critic is None:
        x, y = (each.sample.values.shape[1:] for each in training)
        critic = pair_critic(x, y, method.critic == "joint", critic_key)

    in_training = method
    if not method.multiplies(critic):
        in_training = Information(method.objective, negatives=method.negatives or _JOINED_NEGATIVES)
    size = _batch_size(len(training[0]))
    schedule = schedule_for(critic)
    if size < _BATCH:
        schedule = schedule._replace(steps_a_check=_SMALL_STEPS_A_CHECK, patience=_SMALL_PATIENCE)

    batches = partial(_epochs, training, size, key)
    stack = jax.tree.map(_dealt, _first_block(validation, MOST_VALIDATION_ROWS))
    best = train_with_early_stopping(in_training, critic, batches, stack, schedule, key)

    cap_rows = tuple(each.first(_CAP_ROWS) for each in validation)
    _, sides = next(blocks(cap_rows, min(_CAP_ROWS, _rows_a_call(method, critic))))
    cap = float(_best_cap(method, best.critic, sides, key))
    return TrainedPairCritic(method, best.critic, best.steps, cap)


def _rows_a_call(method: Information, critic: PairCritic) -> int:
    return _MULTIPLIED_ROWS if method.multiplies(critic) else _JOINED_ROWS


def _batch_size(rows: int) -> int:
    if rows >= _FEWEST_BATCHES * _BATCH:
        return _BATCH
    return _SMALL_BATCH if rows >= _SMALL_BATCH else min(rows, _TINY_BATCH)


def _epochs(training: Subsets, size: int, key: PRNGKeyArray, count: int) -> Iterator[Sides]:
    """Endless stacks of `count` batches, drawn without replacement.

    A batch that held a row twice would show the critic a joint pair as a mismatch.
    """
    rng = host_rng(key)
    rows = training[0].rows
    waiting = np.empty((0, size), int)
    while True:
        while len(waiting) < count:
            epoch = rng.permutation(rows)[: len(rows) // size * size]
            waiting = np.concatenate([waiting, epoch.reshape(-1, size)])
        chosen, waiting = waiting[:count], waiting[count:]
        x, y = jax.device_put([each.sample.values.take(chosen, axis=0) for each in training])
        weights = None
        if training[0].sample.weights is not None:
            weights = jnp.asarray(_relative_weights(training[0].sample, chosen), x.dtype)
        yield Batch(x, weights), Batch(y, weights)


def _first_block(rows: Subsets, most: int) -> Sides:
    _, sides = next(blocks(tuple(each.first(most) for each in rows), most))
    return sides


def _dealt(rows: Float[Array, "rows ..."]) -> Float[np.ndarray, "batches batch ..."]:
    """Into batches in turn, so that each gets its share of any padding."""
    return np.asarray(rows).reshape(_BATCH, -1, *rows.shape[1:]).swapaxes(0, 1)


@eqx.filter_jit
def _best_cap(method: Information, critic: PairCritic, sides: Sides, key: PRNGKeyArray) -> Scalar:
    bound = partial(method.objective.discrepancy.value, key=key)
    return method.family.best_cap(bound, *method.outputs(*sides, critic=critic, key=key))


@eqx.filter_jit
def _score(
    method: Information,
    critic: PairCritic,
    sides: Sides,
    groups: Int[Array, " rows"] | None,
    cap: Scalar,
    key: PRNGKeyArray,
) -> tuple[Float[Array, " 3"], Float[Array, " rows"]]:
    """One block's value, ceiling and rivals, and the value's derivative by each row's weight."""
    family = method.family
    bound = partial(method.objective.discrepancy.value, key=key)
    if groups is not None:
        method = Information(method.objective)

    def value(weights: Float[Array, " rows"]) -> tuple[Scalar, Sides]:
        x, y = (Batch(each.values, weights) for each in sides)
        p, q = method.outputs(x, y, critic=critic, key=key)
        if groups is not None:
            partners = negatives_of(groups[None], jnp.arange(len(x)), len(x) - 1, key)
            mask = jnp.where(partners == groups[:, None], _WITHIN_GROUP, 1)
            q = Batch(q.values, q.mass * mask.ravel())
        return family.capped(bound, p, q, cap), (p, q)

    # The derivative by a row's weight is its influence, as a joint pair and as a mismatch.
    (found, (p, q)), influences = jax.value_and_grad(value, has_aux=True)(sides[0].weights)
    return jnp.stack([found, family.ceiling(bound, p, q), family.rivals(p, q)]), influences
