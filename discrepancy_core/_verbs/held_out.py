"""Training a critic on some rows of two samples, to score it on others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar, Shaped

from .._batch import Batch, padded
from .._constraints.penalty import between
from .._lipschitz import slope_bound
from .._modules import slopes, trace_floats
from .._networks.defaults import simple_critics
from .._networks.images import is_image
from .._objective import Objective
from .._protocols import Critic
from .._random import host_rng
from .._samples import Sample
from .._scaling import Scaling, working_dtype
from .._training.optimisers import Adam
from .._training.player import CriticState, may_convolve, start_critic, train_critic
from .._training.sources import row_sampler
from .networks import blueprint_for, critic_for
from .scoring import best_cap
from .splitting import Pair, Part

SOME_ROWS = 8192  # for choices and diagnostics, which need not read every row
_RATES = (3e-3, 1e-3, 3e-4)
_STEPS_A_CHECK, _MOST_CHECKS = 20, 300
_TAIL = 5.0


@dataclass(frozen=True)
class Judge:
    """A trained critic, with the scaling of its inputs."""

    objective: Objective
    scaling: Scaling
    critic: Any = None
    steps: int = 0
    slope_bound: float = np.inf  # proven
    cap: float = np.inf  # on the size of its scores
    length: float = 1.0  # from its scores to the data's units, where they are lengths

    @property
    def rows_a_call(self) -> int:
        return 256 if is_image(self.scaling.centre.shape) else 1024

    def inputs(self, values: Shaped[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
        scaled = self.scaling.forward(values)
        if not self.objective.discrepancy.measures_length:
            # Drawing outliers in is a bijection, so it hides no difference.
            inside = scaled.clip(-_TAIL, _TAIL)
            scaled = inside + np.arcsinh(scaled - inside) if (scaled != inside).any() else scaled
        return scaled.astype(working_dtype())

    def outputs(self, part: Part, most: int | None = None) -> Sample:
        """What the discrepancy reads for these rows."""
        rows, size, found = part.rows[:most], self.rows_a_call, []
        for start in range(0, len(rows), size):
            inputs = self.inputs(part.sample.values[np.resize(rows[start : start + size], size)])
            found.append(np.asarray(_score(self.objective, self.critic, jax.device_put(inputs))))
        values = np.concatenate(found)[: len(rows)]
        if not np.isfinite(values).all():
            raise FloatingPointError("The critic gives NaN or infinity on these rows.")
        numbered = replace(part.sample, values=np.arange(len(part.sample)))
        return replace(numbered.take(rows), values=values.clip(-self.cap, self.cap))


def train_judge(
    objective: Objective, critic: Critic | None, training: Pair, stopping: Pair, key: PRNGKeyArray
) -> Judge:
    """Train the caller's critic, or else each default one, and keep the best on `stopping`."""
    critic_key, key = jax.random.split(key)
    judge = Judge(trace_floats(objective), _scaling(objective, training))
    blueprint = blueprint_for(objective, judge.scaling.centre.shape)
    candidates = [critic_for(objective, critic, blueprint, critic_key)]
    if critic is None and objective.certified and objective.discrepancy.measures_length:
        candidates += simple_critics(
            *(judge.inputs(part.first(8 * SOME_ROWS).values) for part in training)
        )
    # Features cost a kernel entry for each pair of rows.
    size = 256 if objective.discrepancy.reads_features else 2 * judge.rows_a_call
    samples = [part.first(size) for part in stopping]
    p, q = (padded(judge.inputs(each.values), each.mass, size) for each in samples)
    trained = [_train(judge, each, training, p, q, key) for each in candidates]
    least, best, steps = min(trained, key=lambda each: each[0])
    if not np.isfinite(least):
        raise FloatingPointError("The critic's loss is NaN or infinite from the first steps on.")
    critic, slope = _finish(judge.objective, best, p, q, key)
    judge = replace(judge, critic=critic, steps=steps)
    if objective.certified:
        slope = slope_bound(critic, p)
        if slope is None:
            raise ValueError("The critic's slope cannot be verified. Use an MLP or a Sequential.")
        judge = replace(judge, slope_bound=slope)
    if objective.discrepancy.measures_length:
        # No constraint holds the slope at exactly one, so divide by the one proven or seen.
        return replace(judge, length=float(judge.scaling.spread.flat[0] / (slope or 1)))
    if objective.discrepancy.reads_features:
        return judge
    x, y = (judge.outputs(part, SOME_ROWS) for part in stopping)
    return replace(judge, cap=best_cap(judge.objective.discrepancy, x, y, key))


def _train(
    judge: Judge, critic: Any, training: Pair, p: Batch, q: Batch, key: PRNGKeyArray
) -> tuple[float, CriticState, int]:
    """Go on until the loss on p and q stalls, then again from the best point at lower rates."""
    objective = judge.objective
    a_call = 1 if may_convolve(critic, p.values.shape[1:]) else _STEPS_A_CHECK
    streams = [_batches(judge, part, a_call, host_rng(key, n)) for n, part in enumerate(training)]
    batches = enumerate(zip(*streams, strict=True))
    best = eqx.filter_jit(start_critic)(objective, _adam(_RATES[0]), critic, p, key)
    least, checks = float(_loss(objective, best, p, q, key)), 0
    for stage, rate in enumerate(_RATES):
        state, stalled, optimiser = best, 0, _adam(rate)
        last = checks + _MOST_CHECKS // (1 + 3 * stage)
        while stalled < (4 if stage else 8 + checks // 4) and checks < last:
            for number, sides in islice(batches, _STEPS_A_CHECK // a_call):
                state = _learn(objective, optimiser, state, sides, key, jax.device_put(number))
            loss, checks = float(_loss(objective, state, p, q, key)), checks + 1
            stalled = 0 if loss < least - 1e-3 * abs(loss) else stalled + 1
            if loss < least:
                best, least = state, loss
    return least, best, checks * _STEPS_A_CHECK


def _batches(judge: Judge, part: Part, count: int, rng: np.random.Generator) -> Iterator[Batch]:
    """Endless stacks of `count` batches, drawn by weight."""
    weights, size = part.sample.weights, judge.rows_a_call // 8
    sampler = row_sampler(len(part), None if weights is None else weights[part.rows])
    while True:
        rows = part.rows[sampler(rng, count * size)].reshape(count, size)
        yield Batch(jax.device_put(judge.inputs(part.sample.values[rows])))


def _adam(rate: float) -> Adam:
    return trace_floats(Adam(rate, (0.9, 0.99)))


def _scaling(objective: Objective, training: Pair) -> Scaling:
    pooled = np.concatenate([part.first(2048).values for part in training])
    if objective.discrepancy.measures_length or is_image(pooled.shape[1:]):
        return Scaling.standard(pooled, Sample(pooled).mass).common()
    return Scaling.robust(pooled)


@eqx.filter_jit
def _learn(
    objective: Objective,
    optimiser: Adam,
    state: CriticState,
    sides: tuple[Batch, Batch],
    key: PRNGKeyArray,
    number: Int[Array, ""],
) -> CriticState:
    key = jax.random.fold_in(key, number)
    return train_critic(objective, optimiser, state, *sides, key, objective.recipe.penalty_decay)[0]


@eqx.filter_jit
def _loss(
    objective: Objective, state: CriticState, p: Batch, q: Batch, key: PRNGKeyArray
) -> Scalar:
    critic, scale = eqx.nn.inference_mode(state.network), objective.recipe.penalty_decay
    return objective.critic_loss(critic, state.objective, p, q, key=key, penalty_scale=scale)[0]


@eqx.filter_jit
def _finish(
    objective: Objective, state: CriticState, p: Batch, q: Batch, key: PRNGKeyArray
) -> tuple[Critic, Scalar]:
    critic = objective.constrained(eqx.nn.inference_mode(state.network), p)
    if not objective.discrepancy.measures_length:
        return critic, jax.numpy.ones(())
    return critic, jax.numpy.quantile(slopes(critic, between(p, q, key=key), key=key), 0.9)


@eqx.filter_jit
def _score(
    objective: Objective, critic: Critic, inputs: Float[Array, "rows ..."]
) -> Float[Array, "rows ..."]:
    return objective.score(critic, Batch(inputs), key=jax.random.key(0)).values
