"""Training a critic on some rows of two samples, to score it on others."""

from dataclasses import dataclass, replace
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar, Shaped

from .._batch import Batch, padded
from .._constraints.penalty import between
from .._modules import slopes, trace_floats, with_fixed_statistics
from .._networks.images import is_image
from .._objective import Objective
from .._permutations import Units
from .._protocols import Critic
from .._random import host_rng
from .._samples import Sample
from .._scaling import Scaling, working_dtype
from .._training.optimisers import Adam
from .._training.player import CriticState, start_critic, train_critic
from .._training.sources import row_sampler
from .networks import blueprint_for, critic_for

_RATES = (3e-3, 1e-3, 3e-4)
_STEPS_A_CHECK, _MOST_CHECKS = 20, 300
_TAIL = 5.0

Indices = Int[np.ndarray, " rows"]


@dataclass(frozen=True)
class Part:
    """Some rows of a sample, read only when needed."""

    sample: Sample
    rows: Indices

    def __len__(self) -> int:
        return len(self.rows)

    def first(self, count: int) -> Sample:
        return self.sample.take(self.rows[:count])


Pair = tuple[Part, Part]


def split(x: Sample, y: Sample, shares: tuple[float, ...], key: PRNGKeyArray) -> list[Pair]:
    """Random parts of both samples, each with at least two rows a side."""

    def deal(count: int) -> Indices:
        """A part for each of `count` things. Rows given in both samples get the same part."""
        least = 2 * (count >= 2 * len(shares))
        edges = np.cumsum(least + np.array(shares) * (count - least * len(shares))).round()
        return np.searchsorted(edges, host_rng(key).permutation(count), side="right")

    units = Units.of(x, y)
    of_unit = np.concatenate([deal(units.in_x), deal(units.in_y), *[deal(units.pairs)] * 2])
    sides = []
    for sample, own in zip((x, y), np.split(units.of_row, [len(x)]), strict=True):
        if np.bincount(of_unit[np.flatnonzero(np.bincount(own))], minlength=len(shares)).min() < 2:
            raise ValueError(
                f"Too few {'rows' if x.groups is None else 'groups'} for a critic, which needs 2 "
                "a side each to train, stop and be scored. Use a method without a critic."
            )
        rows = host_rng(key, 1).permutation(len(sample))
        parts = of_unit[own[rows]]
        sides.append([Part(sample, rows[parts == part]) for part in range(len(shares))])
    return list(zip(*sides, strict=True))


@dataclass(frozen=True)
class Judge:
    """A trained critic, with the scaling of its inputs."""

    objective: Objective
    scaling: Scaling
    critic: Any = None
    steps: int = 0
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
            found.append(np.asarray(_score(self.objective, self.critic, inputs)))
        values = np.concatenate(found)[: len(rows)]
        if not np.isfinite(values).all():
            raise FloatingPointError("The critic gives NaN or infinity on these rows.")
        numbered = replace(part.sample, values=np.arange(len(part.sample)))
        return replace(numbered.take(rows), values=values)


def train_judge(
    objective: Objective, critic: Critic | None, training: Pair, stopping: Pair, key: PRNGKeyArray
) -> Judge:
    """Train until the loss on `stopping` stalls, then from the best point at lower rates."""
    critic_key, key = jax.random.split(key)
    blueprint = blueprint_for(objective, training[0].sample.values.shape[1:])
    critic = critic_for(objective, critic, blueprint, critic_key)
    assert critic is not None
    judge = Judge(trace_floats(objective), _scaling(objective, training))
    size = judge.rows_a_call * (1 if objective.discrepancy.reads_features else 2)
    samples = [part.first(size) for part in stopping]
    p, q = (padded(judge.inputs(each.values), each.mass, size) for each in samples)
    rng, shape = host_rng(key), (_STEPS_A_CHECK, judge.rows_a_call // 8)
    samplers = [
        row_sampler(
            len(part), None if part.sample.weights is None else part.sample.weights[part.rows]
        )
        for part in training
    ]

    def batches() -> list[Batch]:
        rows = [
            part.rows[each(rng, shape[0] * shape[1])]
            for part, each in zip(training, samplers, strict=True)
        ]
        values = [
            part.sample.values[each.reshape(shape)]
            for part, each in zip(training, rows, strict=True)
        ]
        return [Batch(jax.device_put(judge.inputs(each))) for each in values]

    best = eqx.filter_jit(start_critic)(judge.objective, _adam(_RATES[0]), critic, p, key)
    least, checks = np.inf, 0
    for stage, rate in enumerate(_RATES):
        state, stalled, optimiser = best, 0, _adam(rate)
        while stalled < (4 if stage else 8 + checks // 4) and checks < _MOST_CHECKS * (
            1 + stage / 4
        ):
            state, loss = _round(
                judge.objective, optimiser, state, batches(), (p, q), key, np.int32(checks)
            )
            loss, checks = float(loss), checks + 1
            stalled = 0 if loss < least - 1e-3 * abs(loss) else stalled + 1
            if loss < least:
                best, least = state, loss
    if not np.isfinite(least):
        raise FloatingPointError("The critic's loss is NaN or infinite from the first steps on.")
    critic, slope = _finish(judge.objective, best, p, q, key)
    judge = replace(judge, critic=critic, steps=checks * _STEPS_A_CHECK)
    if objective.discrepancy.measures_length:
        # No constraint here holds the slope at exactly one, so divide by the slope seen.
        return replace(judge, length=float(judge.scaling.spread.flat[0] / slope))
    return judge


def _adam(rate: float) -> Adam:
    return trace_floats(Adam(rate, (0.9, 0.99)))


def _scaling(objective: Objective, training: Pair) -> Scaling:
    pooled = np.concatenate([part.first(2048).values for part in training])
    if objective.discrepancy.measures_length or is_image(pooled.shape[1:]):
        return Scaling.standard(pooled, Sample(pooled).mass).common()
    return Scaling.robust(pooled)


@eqx.filter_jit
def _round(
    objective: Objective,
    optimiser: Adam,
    state: CriticState,
    training: list[Batch],
    stopping: tuple[Batch, Batch],
    key: PRNGKeyArray,
    number: Int[Array, ""],
) -> tuple[CriticState, Scalar]:
    scale = objective.recipe.penalty_decay
    p, q = training
    state, _ = train_critic(
        objective, optimiser, state, p, q, jax.random.fold_in(key, number), scale
    )
    loss, _ = objective.critic_loss(
        eqx.nn.inference_mode(state.network),
        state.objective,
        *stopping,
        key=key,
        penalty_scale=scale,
    )
    return state, loss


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
