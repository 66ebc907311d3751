"""Training a critic on some rows of two samples, and reading it on others."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar, Shaped

from ..._backend.devices import replicated
from ..._backend.keys import Seed, as_key
from ..._backend.precision import working_dtype
from ..._backend.streams import host_rng
from ..._backend.tracing import trace_floats
from ..._data.batch import Batch, padded
from ..._data.images import is_image
from ..._data.results import Score
from ..._data.sample import Sample, Subset, Subsets
from ..._data.scaling import SCALING_ROWS, Scaling
from ..._networks.defaults import Blueprint, critic_for
from ..._pieces.constraints.penalty import interpolates
from ..._pieces.families.base import Calibration, Family
from ..._pieces.influence import score_with_variance
from ..._pieces.lipschitz import lipschitz_bound
from ..._pieces.modules import gradient_norms
from ..._pieces.objective import Objective
from ..._pieces.protocols import Critic
from ..._training.early_stopping import Sides, schedule_for, train_with_early_stopping
from ..._training.sources import row_sampler

SOME_ROWS = 8192  # for choices and diagnostics, which need not read every row
_CLOSED_FORM_ROWS = 65_536  # their means are cheap, and gain from many rows
_SATURATION_ROWS = 1024  # enough to see the 1% tails of the scores
_ROWS_A_CALL = 1024
_IMAGES_A_CALL = 256
_BATCHES_A_CALL = 8  # a training batch is this much smaller than a call that only reads
_OBSERVED_QUANTILE = 0.9  # of the gradient norms; their maximum would follow one stray point
# A steeper critic than this, for each spread of a column, gains little and trains badly.
_STEEPEST = 8.0


@dataclass(frozen=True)
class _Inputs:
    """Turns examples into what a critic takes.

    Attributes:
        family: It applies the scaling.
        scaling: To the unit scale.
        stretch: What each scaled column is then multiplied by.
    """

    family: Family
    scaling: Scaling
    stretch: Float[np.ndarray, "*example"] | None = None

    def in_data_units(self) -> "_Inputs":
        """Inputs on which a critic is no steeper in the data's units than it is in these.

        A column gets its own spread back, up to a limit. Past that it stays shrunk, so a critic
        that keeps to a slope on these inputs keeps to it on the data too.
        """
        spread = np.where(self.scaling.spread > 0, self.scaling.spread, 1)
        return replace(self, stretch=np.minimum(spread, _STEEPEST))

    @property
    def rows_a_call(self) -> int:
        return _rows_a_call(self.scaling.centre.shape)

    def __call__(self, values: Shaped[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
        scaled = self.family.inputs(self.scaling, values)
        return (scaled if self.stretch is None else scaled * self.stretch).astype(working_dtype())

    def validation_batch(self, rows: Subset) -> Batch:
        """The first of these rows, as a batch of a fixed size."""
        size = self.family.validation_rows(self.rows_a_call)
        sample = rows.first(size).read()
        return padded(self(sample.values), sample.mass, size)

    def training_batches(
        self, rows: Subset, count: int, rng: np.random.Generator
    ) -> Iterator[Batch]:
        """Endless stacks of `count` batches, drawn by weight."""
        size = self.rows_a_call // _BATCHES_A_CALL
        sampler = row_sampler(rows)
        while True:
            drawn = rows.rows[sampler(rng, count * size)].reshape(count, size)
            yield Batch(jax.device_put(self(rows.sample.values[drawn])))


@dataclass(frozen=True)
class TrainedCritic:
    """A critic after training, with how to feed it and how to read it.

    Attributes:
        objective: What it was trained for.
        inputs: Scales examples for it.
        network: The critic, with its constraints built in.
        steps: The updates that its training took.
        lipschitz_bound: A proven bound on its Lipschitz constant, if it is certified.
        calibration: What its family made of it on the validation rows.
    """

    objective: Objective
    inputs: _Inputs
    network: Any
    steps: int
    lipschitz_bound: float | None = None
    calibration: Calibration = field(default_factory=Calibration)

    def outputs(self, rows: Subset) -> Sample:
        """What the discrepancy reads for these rows, with their weights and groups."""
        found = critic_outputs(self.objective, self.network, rows, self.inputs)
        cap = self.calibration.cap
        return replace(found, values=found.values.clip(-cap, cap))

    def score(self, rows: Subsets, key: PRNGKeyArray) -> Score:
        """The discrepancy between these rows of x and of y, as this critic sees it."""
        p, q = map(self.outputs, rows)
        score = score_with_variance(self.objective.discrepancy, p, q, key)
        if fuller := self.objective.family.with_unseen(p, q):
            cautious = score_with_variance(self.objective.discrepancy, *fuller, key)
            score = Score(score.value, max(score.variance, cautious.variance))
        factor = self.calibration.factor
        return Score(score.value * factor, score.variance * factor**2)

    def is_saturated(self, rows: Subsets) -> bool:
        """Whether it has read about as much from these rows as any critic could."""
        return self.objective.family.is_saturated(
            lambda: [self.outputs(each.first(_SATURATION_ROWS)) for each in rows]
        )


@dataclass(frozen=True)
class _Validation:
    """What a family may ask about a critic, in order to calibrate it."""

    critic: TrainedCritic
    rows: Subsets
    batches: Sides
    key: PRNGKeyArray

    @property
    def scaling(self) -> Scaling:
        return self.critic.inputs.scaling

    def outputs(self) -> tuple[Sample, Sample]:
        p, q = (self.critic.outputs(each.first(SOME_ROWS)) for each in self.rows)
        return p, q

    def score(self, p: Sample, q: Sample) -> Score:
        return score_with_variance(self.critic.objective.discrepancy, p, q, self.key)

    def lipschitz_constant(self) -> float:
        if self.critic.lipschitz_bound is not None:
            return self.critic.lipschitz_bound
        return float(_typical_gradient_norm(self.critic.network, *self.batches, self.key))


def train_sample_critic(
    objective: Objective,
    given: Critic | None,
    training: Subsets,
    validation: Subsets,
    key: PRNGKeyArray,
    *,
    in_data_units: bool = False,
) -> TrainedCritic:
    """Scale the rows, train the `given` critic or else the default ones, and calibrate the best."""
    critic_key, key = jax.random.split(key)
    family = objective.family
    pooled = np.concatenate([each.first(SCALING_ROWS).read().values for each in training])
    inputs = _Inputs(family, family.scaling(pooled))
    if in_data_units:
        inputs = inputs.in_data_units()

    blueprint = Blueprint.of(objective, pooled.shape[1:])
    candidates = [critic_for(objective, given, blueprint, critic_key)]
    if given is None and objective.certified:
        p, q = (inputs(each.first(_CLOSED_FORM_ROWS).read().values) for each in training)
        candidates += family.closed_form_critics(p, q)

    p, q = map(inputs.validation_batch, validation)
    critic = _train_best(objective, candidates, inputs, training, (p, q), key)
    if objective.certified:
        critic = replace(critic, lipschitz_bound=_proven_bound(critic.network, p))
    calibration = family.calibrate(_Validation(critic, validation, (p, q), key))
    return replace(critic, calibration=calibration)


def train_critic(
    objective: Objective,
    critic: Critic,
    training: tuple[Sample, Sample],
    stopping: tuple[Sample, Sample],
    *,
    key: Seed = 0,
) -> Callable[[Shaped[np.ndarray, "rows ..."]], Float[np.ndarray, "rows ..."]]:
    """Train a critic with early stopping, by the loop that the verbs use.

    Args:
        objective: Its `critic_loss` is minimised, by Adam.
        critic: Any module that takes one example.
        training: Rows of P and of Q to learn from, already on a unit scale.
        stopping: Validation rows of P and of Q, in random order. Training stops when the loss on
            them stops falling, and the critic that did best on them is kept.
        key: It fixes the batches.

    Returns:
        A function from rows to the trained critic's outputs.
    """
    inputs = _Inputs(objective.family, Scaling.identity(training[0].values.shape[1:]))
    rows = tuple(map(Subset.whole, training))
    p, q = (inputs.validation_batch(Subset.whole(each)) for each in stopping)
    trained = _train_best(objective, [critic], inputs, rows, (p, q), as_key(key))
    return lambda values: trained.outputs(Subset.whole(Sample(values))).values


def critic_outputs(
    objective: Objective,
    critic: Critic,
    rows: Subset,
    inputs: Callable[[Shaped[np.ndarray, "..."]], Float[np.ndarray, "..."]],
) -> Sample:
    """What `critic` makes of the `inputs` of these rows, with their weights and groups."""
    size = _rows_a_call(rows.sample.values.shape[1:])
    found = []
    for start in range(0, len(rows), size):
        # Filled up with repeats, so that one shape is compiled.
        chosen = np.resize(rows.rows[start : start + size], size)
        examples = jax.device_put(inputs(rows.sample.values[chosen]))
        found.append(np.asarray(_outputs(objective, critic, examples)))
    values = np.concatenate(found)[: len(rows)]
    if not np.isfinite(values).all():
        raise FloatingPointError("The critic gives NaN or infinity on these rows.")
    # Row numbers stand in for the examples, which may be large and are not needed again.
    numbered = replace(rows.sample, values=np.arange(len(rows.sample)))
    return replace(numbered.take(rows.rows), values=values)


def _rows_a_call(example: tuple[int, ...]) -> int:
    return _IMAGES_A_CALL if is_image(example) else _ROWS_A_CALL


def _train_best(
    objective: Objective,
    candidates: list[Any],
    inputs: _Inputs,
    training: Subsets,
    validation: Sides,
    key: PRNGKeyArray,
) -> TrainedCritic:
    """Train each candidate on the same batches, and keep the one of least validation loss."""

    def batches(count: int) -> Iterator[Sides]:
        p = inputs.training_batches(training[0], count, host_rng(key, 0))
        q = inputs.training_batches(training[1], count, host_rng(key, 1))
        return zip(p, q, strict=True)

    objective = trace_floats(objective)
    stack = jax.tree.map(lambda each: each[None], validation)
    runs = [
        train_with_early_stopping(objective, each, batches, stack, schedule_for(each), key)
        for each in candidates
    ]
    best = min(runs, key=lambda run: run.loss)
    network = _constrained(objective, best.critic, validation[0])
    return TrainedCritic(objective, inputs, network, best.steps)


def _proven_bound(network: Critic, examples: Batch) -> float:
    bound = lipschitz_bound(network, examples)
    if bound is None:
        raise ValueError(
            "The critic's Lipschitz constant cannot be verified. Use an MLP or a Sequential."
        )
    return bound


_constrained = eqx.filter_jit(Objective.constrained)


@eqx.filter_jit
def _typical_gradient_norm(critic: Critic, p: Batch, q: Batch, key: PRNGKeyArray) -> Scalar:
    norms = gradient_norms(critic, interpolates(p, q, key=key), key=key)
    return jnp.quantile(norms, _OBSERVED_QUANTILE)


@eqx.filter_jit
def _outputs(
    objective: Objective, critic: Critic, inputs: Float[Array, "rows ..."]
) -> Float[Array, "rows ..."]:
    return replicated(objective.score(critic, Batch(inputs), key=jax.random.key(0)).values)
