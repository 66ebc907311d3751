"""Training a critic of pairs on some rows, and reading it on others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from ..._backend.precision import working_dtype
from ..._backend.streams import host_rng
from ..._backend.tracing import trace_floats
from ..._data.batch import Batch, padded
from ..._data.chunks import chunks
from ..._data.results import Score
from ..._data.sample import Sample, Subset, Subsets
from ..._data.scaling import SCALING_ROWS, critic_scaling
from ..._networks.pairs import pair_critic
from ..._pieces.information import Information
from ..._pieces.pairs import PairCritic
from ..._training.early_stopping import Sides, schedule_for, train_with_early_stopping

MOST_VALIDATION_ROWS = 2048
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

    def score(self, rows: Subsets, key: PRNGKeyArray) -> PairScore:
        """The bound on these paired rows: its mean over blocks of them."""
        sizes, sides = zip(*blocks(rows, self.rows_a_call), strict=True)
        cap = jax.device_put(self.cap)
        found = np.array([_score(self.method, self.network, each, cap, key) for each in sides])
        if not np.isfinite(found).all():
            raise FloatingPointError("The critic gives NaN or infinity on these rows.")
        value, variance, ceiling, rivals = np.average(found, axis=0, weights=sizes).tolist()
        return PairScore(value, variance / len(sides), ceiling, rivals)


def scaled(rows: Subset) -> Sample:
    """The whole of a variable as a critic sees it, on the scale of these rows."""
    scaling = critic_scaling(rows.first(SCALING_ROWS).read().values)
    parts = [
        scaling.compress_tails(chunk).astype(working_dtype())
        for _, chunk in chunks(rows.sample.values)
    ]
    return Sample(np.concatenate(parts))


def blocks(rows: Subsets, most: int) -> Iterator[tuple[int, Sides]]:
    """Even blocks of at most so many pairs, each with its length, padded to a power of two."""
    order = rows[0].rows
    parts = np.array_split(order, math.ceil(len(order) / most))
    size = min(most, max(_BATCH, 1 << (len(parts[0]) - 1).bit_length()))
    for part in parts:
        x, y = (padded(each.sample.values[part], np.ones(len(part)), size) for each in rows)
        yield len(part), (x, y)


def train_pair_critic(
    method: Information,
    given: PairCritic | None,
    training: Subsets,
    validation: Subsets,
    key: PRNGKeyArray,
) -> TrainedPairCritic:
    """Train the `given` critic or else the default one, and choose the cap on its scores."""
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
    return _SMALL_BATCH if rows >= _SMALL_BATCH else _TINY_BATCH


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
        yield Batch(x), Batch(y)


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
    method: Information, critic: PairCritic, sides: Sides, cap: Scalar, key: PRNGKeyArray
) -> Float[Array, " 4"]:
    """The fields of a `PairScore` for one block."""
    family = method.family
    bound = partial(method.objective.discrepancy.value, key=key)

    def value(weights: Float[Array, " rows"]) -> tuple[Scalar, Sides]:
        x, y = (Batch(each.values, weights) for each in sides)
        p, q = method.outputs(x, y, critic=critic, key=key)
        return family.capped(bound, p, q, cap), (p, q)

    is_real = sides[0].weights
    assert is_real is not None
    # The derivative by a row's weight is its influence, as a joint pair and as a mismatch.
    (found, (p, q)), influences = jax.value_and_grad(value, has_aux=True)(is_real)
    rows = is_real.sum()
    variance = ((is_real * influences) ** 2).sum() * rows / (rows - 1)
    return jnp.stack([found, variance, family.ceiling(bound, p, q), family.rivals(p, q)])
