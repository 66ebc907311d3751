"""Maximum likelihood for every column's network, each with early stopping of its own.

The networks share no weights. So a column that is soon learned, or that would only be learned by
heart, stops early and leaves the fixed budget of work to those that still gain.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray

from discrepancy_core import extend

from ._baseline import fit_baseline
from ._conditionals import COMPONENTS, FIRST_SPIKE, FIRST_TOKEN, Conditional, Observed
from ._model import AutoregressiveModel
from ._network import Baseline, Network, Weights
from ._structure import Structure
from ._threads import in_threads
from ._updates import Batch, Optimised, Rates, start_optimising, take_updates, validation_loss

# The updates that all columns may take together, at the full batch and a width of 64.
_BUDGET = 130_000
_MOST_STEPS = 400
_LEARNING_RATE = 6e-3
_WEIGHT_DECAY = 0.1
_DROPOUT = 0.0
# The moving average of the weights reaches back about this many rounds.
_ROUNDS_AVERAGED = 2
# A round gains if it lowers the validation loss by this many nats. After `_PATIENCE` rounds that
# do not, the learning rate halves, and after `_MOST_HALVINGS` of those the column stops.
_LEAST_GAIN = 5e-4
_PATIENCE = 3
_MOST_HALVINGS = 3
_MOST_VALIDATION_ROWS = 4096
_SMALL_TABLE = 2000
_MASKS = 4096


class Progress(NamedTuple):
    """How far one column has come."""

    optimised: Optimised
    best: Weights
    best_loss: Float[np.ndarray, ""]
    training_loss: Float[np.ndarray, ""]
    rounds: Int[np.ndarray, ""]
    stalled: Int[np.ndarray, ""]
    halvings: Int[np.ndarray, ""]

    @property
    def is_active(self) -> bool:
        return bool(self.halvings < _MOST_HALVINGS)


State = tuple[Progress, ...]


class _Problem(NamedTuple):
    """One column's rows. The first are for validation."""

    inputs: Int[np.ndarray, " inputs"]
    observed: Observed
    counted: np.ndarray
    baseline: Baseline


class MaximumLikelihood(extend.Training[State]):
    """A step is one round: some updates and a validation, for each column that is still active."""

    def __init__(
        self, structure: Structure, task: extend.Task, width: int, key: PRNGKeyArray
    ) -> None:
        self._conditionals = structure.conditionals
        self._example = task.sample.values.shape[1:]
        self._asked_steps = task.steps
        self._width = width
        self._seed = int(extend.host_rng(key, 1).integers(2**63))
        rows = structure.table.shape[1]
        small = rows < _SMALL_TABLE
        self._validation_rows = min(max(rows // (6 if small else 10), 1), _MOST_VALIDATION_ROWS)
        self._training_rows = rows - self._validation_rows
        self._batch_size = task.batch_size or (64 if small else 256)
        self._updates = 16 if small else 32 if rows < 10_000 else 64

        # All networks are padded to one shape, and so share one compiled program.
        self._inputs = _padded(max(len(each.inputs) for each in self._conditionals), 32)
        spikes = max(len(each.margin.spikes) for each in self._conditionals)
        self._outcomes = FIRST_TOKEN + FIRST_SPIKE + _padded(spikes, 32)
        self._features = np.vstack([structure.features, np.zeros((1, rows), np.float32)])
        self._problems = in_threads(lambda each: self._problem(each, structure), self._conditionals)
        uniform = self._rng().random((_MASKS + 2 * width, self._batch_size), np.float32)
        self._masks = jax.device_put((uniform >= _DROPOUT) / np.float32(1 - _DROPOUT))

    @property
    def steps(self) -> int:
        return self._asked_steps or _MOST_STEPS

    def init(self) -> State:
        return tuple(in_threads(self._start, range(len(self._problems))))

    def advance(
        self, state: State, steps: range
    ) -> tuple[State, Mapping[str, Float[np.ndarray, " 1"]]]:
        state = tuple(in_threads(lambda each: self._round(*each), enumerate(state)))
        return state, {"nll": np.array([sum(each.training_loss for each in state)])}

    def held_out(self, state: State) -> float:
        return float(sum(each.best_loss for each in state))

    def has_converged(self, state: State) -> bool:
        cost = self._updates * self._batch_size / 256 * (0.5 + 0.5 * (self._width / 64) ** 1.5)
        spent = self._asked_steps is None and sum(each.rounds for each in state) * cost >= _BUDGET
        started = self._asked_steps is None or any(each.rounds for each in state)
        return bool(spent or (started and not any(each.is_active for each in state)))

    def model(self, state: State) -> AutoregressiveModel:
        networks = (
            Network(problem.baseline, jax.device_get(progress.best))
            for problem, progress in zip(self._problems, state, strict=True)
        )
        return AutoregressiveModel(tuple(self._conditionals), tuple(networks), self._example)

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *stream])

    def _problem(self, conditional: Conditional, structure: Structure) -> _Problem:
        observed = conditional.observe(structure.table)
        possible = np.pad(conditional.possible(), (0, self._outcomes - conditional.outcomes))
        # A value that too few rows hold to be stored may be beyond every outcome's reach.
        counted = possible[FIRST_TOKEN + observed.tokens.astype(int)]
        counted |= observed.tied.any(axis=0) | observed.widths.any(axis=0)
        if conditional.lookup is not None:
            left_open = counted & ~conditional.lookup.look_up(structure.table)[1]
            counted = left_open if left_open.any() else counted
        inputs = np.full(self._inputs, -1)
        inputs[: len(conditional.inputs)] = conditional.inputs
        baseline = fit_baseline(self._features[inputs], observed, counted, possible)
        return _Problem(inputs, observed, counted, baseline)

    def _start(self, place: int) -> Progress:
        rng = self._rng(place, 0)
        conditional = self._conditionals[place]
        width = self._width
        outputs = 2 * COMPONENTS + self._outcomes
        weights = Weights(
            first=rng.normal(size=(width, self._inputs)) / np.sqrt(len(conditional.inputs) + 4),
            first_bias=np.zeros((width, 1)),
            second=rng.normal(size=(width, width)) / np.sqrt(width),
            second_bias=np.zeros((width, 1)),
            last=np.zeros((outputs, width)),
            last_bias=np.zeros((outputs, 1)),
        )
        weights = Weights(*(each.astype(np.float32) for each in weights))
        loss = self._validate(place, weights)
        settled = conditional.lookup is not None and conditional.lookup.known.all()
        zero = np.array(0)
        halvings = np.array(_MOST_HALVINGS if settled else 0)
        return Progress(start_optimising(weights), weights, loss, loss, zero, zero, halvings)

    def _round(self, place: int, at: Progress) -> Progress:
        if not at.is_active:
            return at
        rng = self._rng(place, 1 + int(at.rounds))
        # The rows are in random order, so a batch is a stretch of them, which is quick to copy.
        batches = -(-self._training_rows // self._batch_size)
        order = np.resize(rng.permutation(batches), self._updates)
        starts = (rng.integers(self._training_rows) + order * self._batch_size) % self._training_rows
        rates = Rates(
            learning=_LEARNING_RATE / 2 ** int(at.halvings),
            weight_decay=_WEIGHT_DECAY,
            averaging=1 / (self._updates * min(_ROUNDS_AVERAGED, (1 + int(at.rounds)) / 4)),
        )
        optimised, training_loss = jax.device_get(
            take_updates(
                at.optimised,
                self._problems[place].baseline,
                self._batches(place, starts),
                rates,
                self._masks,
                rng.integers(_MASKS, size=self._updates),
            )
        )
        loss = self._validate(place, optimised.average)
        stalled = 0 if loss < at.best_loss - _LEAST_GAIN else at.stalled + 1
        return Progress(
            optimised=optimised,
            best=optimised.average if loss < at.best_loss else at.best,
            best_loss=np.asarray(np.fmin(loss, at.best_loss)),
            training_loss=training_loss,
            rounds=np.asarray(at.rounds + 1),
            stalled=np.asarray(stalled % _PATIENCE),
            halvings=np.asarray(at.halvings + stalled // _PATIENCE),
        )

    def _batches(self, place: int, starts: Int[np.ndarray, " updates"]) -> Batch:
        problem = self._problems[place]
        rows = (starts[:, None] + np.arange(self._batch_size)) % self._training_rows
        rows += self._validation_rows
        inputs = np.empty((len(rows), self._inputs, self._batch_size), np.float32)
        for batch, own in zip(inputs, rows, strict=True):
            if own[-1] - own[0] == len(own) - 1:
                batch[:] = self._features[problem.inputs, own[0] : own[-1] + 1]
            else:
                batch[:] = self._features[problem.inputs[:, None], own]
        observed = (np.moveaxis(each.take(rows, axis=-1), -2, 0) for each in problem.observed)
        return Batch(inputs, Observed(*observed), problem.counted[rows])

    def _validate(self, place: int, weights: Weights) -> Float[np.ndarray, ""]:
        problem = self._problems[place]
        rows = slice(self._validation_rows)
        observed = Observed(*(each[..., rows] for each in problem.observed))
        batch = Batch(self._features[problem.inputs, rows], observed, problem.counted[rows])
        padding = -self._validation_rows % 512
        batch = jax.tree.map(lambda x: np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, padding)]), batch)
        return np.asarray(validation_loss(weights, problem.baseline, batch))


def _padded(size: int, multiple: int) -> int:
    return max(-(-size // multiple), 1) * multiple
