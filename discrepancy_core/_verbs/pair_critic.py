"""Training a critic of pairs on some rows, to score it on others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar

from .._backend.streams import host_rng
from .._data.batch import Batch, padded
from .._data.reading import pieces
from .._data.sample import Sample
from .._data.scaling import working_dtype
from .._networks.pairs import pair_critic
from .._pieces.information import Information, PairCritic
from .._pieces.modules import trace_floats
from .._training.early_stopping import Sides, schedule_for, train_until_stalled
from .networks import critic_scaling

Indices = Int[np.ndarray, "*rows"]
Inputs = tuple[Float[np.ndarray, "rows ..."], Float[np.ndarray, "rows ..."]]

_BATCH, STOPPING_ROWS = 128, 2048
_JOINT_NEGATIVES = 8  # a row, in training
_CERTAIN = 30.0  # a log ratio


class Score(NamedTuple):
    value: float
    variance: float
    ceiling: float  # what a perfect critic would score
    beaten: float  # the share of mismatched pairs that outscore a typical joint one


@dataclass(frozen=True)
class PairJudge:
    """A trained critic of pairs, with the rows that it reads."""

    method: Information
    inputs: Inputs
    critic: Any = None
    steps: int = 0
    cap: float = np.inf  # on its scores

    @property
    def rows_a_call(self) -> int:
        """Every row of a call is paired with every other."""
        return 2048 if self.method.multiplies(self.critic) else 128

    def blocks(self, rows: Indices, most: int) -> Iterator[tuple[int, Sides]]:
        """Even blocks of these rows, each with its length, padded to one of a few sizes."""
        parts = np.array_split(rows, -(-len(rows) // most))
        size = min(most, max(128, 1 << (len(parts[0]) - 1).bit_length()))
        for part in parts:
            x, y = (padded(each[part], np.ones(len(part)), size) for each in self.inputs)
            yield len(part), (x, y)

    def score(self, rows: Indices, key: PRNGKeyArray) -> Score:
        sizes, blocks = zip(*self.blocks(rows, self.rows_a_call), strict=True)
        cap = jax.device_put(self.cap)
        found = np.array([_score(self.method, self.critic, each, cap, key) for each in blocks])
        if not np.isfinite(found).all():
            raise FloatingPointError("The critic gives NaN or infinity on these rows.")
        mean = Score(*np.average(found, axis=0, weights=sizes).tolist())
        return mean._replace(variance=mean.variance / len(blocks))


def train_pair_judge(
    method: Information,
    critic: PairCritic | None,
    inputs: Inputs,
    training: Indices,
    stopping: Indices,
    key: PRNGKeyArray,
) -> PairJudge:
    critic_key, key = jax.random.split(key)
    judge = PairJudge(trace_floats(method), inputs)
    x, y = (each.shape[1:] for each in inputs)
    critic = pair_critic(x, y, method.critic == "joint", critic_key) if critic is None else critic
    learner, schedule = judge.method, schedule_for(critic)
    if not method.multiplies(critic):
        learner = Information(learner.objective, negatives=method.negatives or _JOINT_NEGATIVES)
    # A batch holds no row twice, so that no row meets itself as a mismatch.
    size = _BATCH if len(training) >= 8 * _BATCH else 32 if len(training) >= 32 else 4
    if size < _BATCH:
        schedule = schedule._replace(steps_a_check=16, patience=20)

    def batches(count: int) -> Iterator[Sides]:
        rng, waiting = host_rng(key), np.empty((0, size), int)
        while True:
            while len(waiting) < count:
                epoch = rng.permutation(training)[: len(training) // size * size]
                waiting = np.concatenate([waiting, epoch.reshape(-1, size)])
            x, y = jax.device_put([each.take(waiting[:count], axis=0) for each in inputs])
            waiting = waiting[count:]
            yield Batch(x), Batch(y)

    _, held_out = next(judge.blocks(stopping[:STOPPING_ROWS], STOPPING_ROWS))
    best = train_until_stalled(
        learner, critic, batches, jax.tree.map(_dealt, held_out), schedule, key
    )
    judge = replace(judge, critic=best.critic, steps=best.steps)
    _, sides = next(judge.blocks(stopping[:512], min(512, judge.rows_a_call)))
    return replace(judge, cap=float(_best_cap(judge.method, judge.critic, sides, key)))


def _dealt(rows: Float[Array, "rows ..."]) -> Float[np.ndarray, "batches batch ..."]:
    """Into batches in turn, so that each gets its share of any padding."""
    return np.asarray(rows).reshape(_BATCH, -1, *rows.shape[1:]).swapaxes(0, 1)


def scaled(x: Sample, y: Sample, rows: Indices) -> Inputs:
    """Both variables as a critic sees them, on the scale of these rows."""

    def each(sample: Sample) -> Float[np.ndarray, "rows ..."]:
        scaling = critic_scaling(sample.values[rows[:2048]])
        parts = [scaling.tamed(piece).astype(working_dtype()) for _, piece in pieces(sample.values)]
        return np.concatenate(parts)

    return each(x), each(y)


def _capped(method: Information, p: Batch, q: Batch, cap: Scalar, key: PRNGKeyArray) -> Scalar:
    p, q = (each.holding(jnp.minimum(each.values, cap)) for each in (p, q))
    return method.objective.discrepancy.value(p, q, key=key)


@eqx.filter_jit
def _best_cap(method: Information, critic: PairCritic, sides: Sides, key: PRNGKeyArray) -> Scalar:
    """One extreme score can ruin a bound that exponentiates it, so cap them where that is free."""
    p, q = method.outputs(*sides, critic=critic, key=key)
    caps = jnp.append(jnp.quantile(p.values, jnp.array([0.9, 0.99, 1.0])), jnp.inf)
    values = jnp.stack([_capped(method, p, q, cap, key) for cap in caps])
    return caps[jnp.argmax(values > values.max() - 1e-4)]


@eqx.filter_jit
def _score(
    method: Information, critic: PairCritic, sides: Sides, cap: Scalar, key: PRNGKeyArray
) -> Float[Array, " 4"]:
    def value(weights: Float[Array, " rows"]) -> tuple[Scalar, Sides]:
        x, y = (Batch(each.values, weights) for each in sides)
        p, q = method.outputs(x, y, critic=critic, key=key)
        return _capped(method, p, q, cap, key), (p, q)

    real = sides[0].weights
    assert real is not None
    # The derivative by a row's weight is its influence, as a joint pair and as a mismatch.
    (found, (p, q)), influences = jax.value_and_grad(value, has_aux=True)(real)
    rows = real.sum()
    variance = ((real * influences) ** 2).sum() * rows / (rows - 1)
    perfect = (
        each.holding(jnp.full_like(each.values, score))
        for each, score in ((p, _CERTAIN), (q, -_CERTAIN))
    )
    ceiling = method.objective.discrepancy.value(*perfect, key=key)
    rivals, mass = q.values.reshape(len(p), -1), q.mass.reshape(len(p), -1)
    above = jnp.where(rivals >= p.values[:, None], mass, 0)
    beaten = jnp.nanmedian(above.sum(axis=1) / p.mass)
    return jnp.stack([found, variance, ceiling, beaten])
