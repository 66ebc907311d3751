"""Training a critic on some rows of two samples, to score it on others."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar, Shaped

from .._backend.devices import replicated
from .._backend.keys import Seed, as_key
from .._backend.streams import host_rng
from .._data.batch import Batch, padded
from .._data.sample import Sample
from .._data.scaling import Scaling, working_dtype
from .._networks.defaults import simple_critics
from .._networks.images import is_image
from .._pieces.constraints.penalty import between
from .._pieces.influence import best_cap
from .._pieces.lipschitz import slope_bound
from .._pieces.modules import slopes, trace_floats
from .._pieces.objective import Objective
from .._pieces.protocols import Critic
from .._training.early_stopping import Trained, schedule_for, train_until_stalled
from .._training.sources import row_sampler
from .networks import blueprint_for, critic_for, critic_scaling
from .splits import Pair, Part

SOME_ROWS = 8192  # for choices and diagnostics, which need not read every row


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
        keeps_lengths = self.objective.discrepancy.measures_length
        scale = self.scaling.forward if keeps_lengths else self.scaling.tamed
        return scale(values).astype(working_dtype())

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
    p, q = _stopping_batches(judge, stopping)
    trained = [_train(judge, each, training, p, q, key) for each in candidates]
    best = min(trained, key=lambda each: each.loss)
    critic, slope = _finish(judge.objective, best.critic, p, q, key)
    judge = replace(judge, critic=critic, steps=best.steps)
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


def train_critic(
    objective: Objective,
    critic: Critic,
    training: tuple[Sample, Sample],
    stopping: tuple[Sample, Sample],
    *,
    key: Seed = 0,
) -> Callable[[Shaped[np.ndarray, "rows ..."]], Float[np.ndarray, "rows ..."]]:
    """Train a critic by the loop that the verbs use, until its loss on `stopping` stalls.

    The rows should be on a unit scale and in random order. Returns a function from rows to the
    critic's outputs.
    """
    judge = Judge(trace_floats(objective), Scaling.identity(training[0].values.shape[1:]))
    p, q = _stopping_batches(judge, (Part.whole(stopping[0]), Part.whole(stopping[1])))
    parts = Part.whole(training[0]), Part.whole(training[1])
    best = _train(judge, critic, parts, p, q, as_key(key)).critic
    judge = replace(judge, critic=_finish(judge.objective, best, p, q, as_key(key))[0])
    return lambda rows: judge.outputs(Part.whole(Sample(rows))).values


def _stopping_batches(judge: Judge, stopping: Pair) -> tuple[Batch, Batch]:
    # Features cost a kernel entry for each pair of rows.
    size = 256 if judge.objective.discrepancy.reads_features else 2 * judge.rows_a_call
    samples = (part.first(size) for part in stopping)
    p, q = (padded(judge.inputs(each.values), each.mass, size) for each in samples)
    return p, q


def _train(
    judge: Judge, critic: Any, training: Pair, p: Batch, q: Batch, key: PRNGKeyArray
) -> Trained:
    def batches(count: int) -> Iterator[tuple[Batch, Batch]]:
        x, y = (_batches(judge, part, count, host_rng(key, n)) for n, part in enumerate(training))
        return zip(x, y, strict=True)

    stopping = jax.tree.map(lambda each: each[None], (p, q))
    return train_until_stalled(
        judge.objective, critic, batches, stopping, schedule_for(critic), key
    )


def _batches(judge: Judge, part: Part, count: int, rng: np.random.Generator) -> Iterator[Batch]:
    """Endless stacks of `count` batches, drawn by weight."""
    weights, size = part.sample.weights, judge.rows_a_call // 8
    sampler = row_sampler(len(part), None if weights is None else weights[part.rows])
    while True:
        rows = part.rows[sampler(rng, count * size)].reshape(count, size)
        yield Batch(jax.device_put(judge.inputs(part.sample.values[rows])))


def _scaling(objective: Objective, training: Pair) -> Scaling:
    pooled = np.concatenate([part.first(2048).values for part in training])
    return critic_scaling(pooled, lengths=objective.discrepancy.measures_length)


@eqx.filter_jit
def _finish(
    objective: Objective, critic: Critic, p: Batch, q: Batch, key: PRNGKeyArray
) -> tuple[Critic, Scalar]:
    critic = objective.constrained(critic, p)
    if not objective.discrepancy.measures_length:
        return critic, jax.numpy.ones(())
    return critic, jax.numpy.quantile(slopes(critic, between(p, q, key=key), key=key), 0.9)


@eqx.filter_jit
def _score(
    objective: Objective, critic: Critic, inputs: Float[Array, "rows ..."]
) -> Float[Array, "rows ..."]:
    return replicated(objective.score(critic, Batch(inputs), key=jax.random.key(0)).values)
