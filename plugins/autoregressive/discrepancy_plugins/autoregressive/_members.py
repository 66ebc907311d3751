"""One network of a column's ensemble: its rows, its start, and its rounds of training."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from ._baseline import fit_baseline
from ._conditionals import COMPONENTS, FIRST_TOKEN, Conditional, Observed
from ._margins import FIRST_SPIKE, Coarseness
from ._network import Baseline, Network, Weights
from ._structure import Structure
from ._updates import Batch, Optimised, Rates, start_optimising, take_updates, validation_loss

# These rates did best among a few tried on Default, Shoppers and Beijing.
_LEARNING_RATE = 0.015
_WEIGHT_DECAY = 0.1
# The group lasso's threshold, in units of the gradient that an unrelated input has by chance.
# Past the cap, small tables lost more of their real relations than they gained.
_SPARSITY, _MOST_SPARSITY = 1.0, 2.0
# The moving average of the weights reaches back about this many rounds.
_ROUNDS_AVERAGED = 4
# A round gains if it lowers the validation loss by this many nats. After `_PATIENCE` rounds that
# do not, the learning rate halves, and after `_MOST_HALVINGS` of those the network stops.
_LEAST_GAIN = 5e-4
_PATIENCE = 4
_MOST_HALVINGS = 3
# A network replaces its baseline only if it gains this many nats on all validation rows together.
# The best of many rounds gains about that much by chance.
_BY_CHANCE = 2.0
# A network may do this many nats a row better on its training rows than on others. Past that it
# is learning rows by heart: its weights are not taken, and its weight decay grows. In a smooth
# column much of the gap is in the last digits, which bring a row no nearer to a real one.
_MOST_GAP, _MOST_GAP_IF_SMOOTH = 0.15, 0.5
_DECAY_GROWTH = 1.5
_FOLDS = 8
_MOST_VALIDATION_ROWS = 3072
_SMALL_TABLE, _LARGE_TABLE = 2000, 10_000


class Sizes(NamedTuple):
    """The shapes to which all of a table's networks are padded, so that they share a program."""

    inputs: int
    width: int
    outcomes: int
    batch: int
    updates: int

    @classmethod
    def of(cls, structure: Structure, width: int, batch: int | None) -> Self:
        """Those for a table. A round is shorter where few rows are soon learned by heart."""
        rows = structure.table.shape[1]
        spikes = max(len(each.margin.spikes) for each in structure.conditionals)
        return cls(
            inputs=_padded(max(len(each.inputs) for each in structure.conditionals), 32),
            width=width,
            outcomes=FIRST_TOKEN + FIRST_SPIKE + _padded(spikes, 32),
            batch=batch or (64 if rows < _SMALL_TABLE else 256),
            updates=16 if rows < _SMALL_TABLE else 32 if rows < _LARGE_TABLE else 64,
        )

    @property
    def cost(self) -> float:
        """Roughly the work of a round, in updates at a batch of 256 and a width of 64."""
        return (self.updates + 12) * (0.2 + 0.8 * self.batch / 256) * (0.4 + 0.6 * self.width / 64)


class Progress(NamedTuple):
    """How far one network has come.

    Attributes:
        optimised: The weights that are being trained.
        best: The averaged weights with the least validation loss so far.
        best_loss: That loss.
        training_loss: The last round's.
        first_gap: By how much the validation loss exceeded the training loss before any update.
        weight_decay: Its rate, which grows while the network overfits.
        rounds: How many it has taken.
        stalled: The rounds without a gain, since the last gain or halving.
        halvings: How often the learning rate has halved.
    """

    optimised: Optimised
    best: Weights
    best_loss: Float[np.ndarray, ""]
    training_loss: Float[np.ndarray, ""]
    first_gap: Float[np.ndarray, ""]
    weight_decay: Float[np.ndarray, ""]
    rounds: Int[np.ndarray, ""]
    stalled: Int[np.ndarray, ""]
    halvings: Int[np.ndarray, ""]

    @property
    def is_active(self) -> bool:
        return bool(self.halvings < _MOST_HALVINGS)


@dataclass(frozen=True)
class ColumnRows:
    """One column's cells, and the features that its networks read."""

    features: Float[np.ndarray, "features rows"]
    inputs: Int[np.ndarray, " inputs"]
    observed: Observed
    counted: Bool[np.ndarray, " rows"]

    def batches(self, rows: Int[np.ndarray, "batches size"]) -> Batch:
        """Some rows. A batch that is one stretch of them is copied far more quickly."""
        inputs = np.empty((len(rows), len(self.inputs), rows.shape[1]), np.float32)
        for batch, own in zip(inputs, rows, strict=True):
            if (np.diff(own) == 1).all():
                batch[:] = self.features[self.inputs, own[0] : own[-1] + 1]
            else:
                batch[:] = self.features[self.inputs[:, None], own]
        observed = (np.moveaxis(each.take(rows, axis=-1), -2, 0) for each in self.observed)
        return Batch(inputs, Observed(*observed), self.counted[rows])

    def stretch(self, rows: range, size: int) -> Batch:
        """A stretch of rows, padded to `size` with rows that are not counted."""
        some = slice(rows.start, rows.stop)
        observed = Observed(*(each[..., some] for each in self.observed))
        batch = Batch(self.features[self.inputs, some], observed, self.counted[some])
        return jax.tree.map(lambda each: _extended(each, size), batch)


@dataclass(frozen=True)
class Member:
    """What never changes in the training of one network.

    Attributes:
        conditional: Its column.
        rows: That column's rows, in random order.
        validation: The rows that it does not train on. Each member has other ones.
        baseline: What it starts from.
        sizes: Its shape.
        seed: What fixes its random numbers.
    """

    conditional: Conditional
    rows: ColumnRows
    validation: range
    baseline: Baseline
    sizes: Sizes
    seed: tuple[int, ...]

    def start(self) -> Progress:
        """Random hidden layers, and a last layer of zeros, which leaves the baseline as it is."""
        rng = np.random.default_rng([*self.seed, 0])
        width = self.sizes.width
        outputs = 2 * COMPONENTS + self.sizes.outcomes
        fan_in = len(self.conditional.inputs) + 4
        weights = Weights(
            first=rng.normal(size=(width, self.sizes.inputs)) / np.sqrt(fan_in),
            first_bias=np.zeros((width, 1)),
            second=rng.normal(size=(width, width)) / np.sqrt(width),
            second_bias=np.zeros((width, 1)),
            last=np.zeros((outputs, width)),
            last_bias=np.zeros((outputs, 1)),
        )
        weights = Weights(*(each.astype(np.float32) for each in weights))
        loss, gap = self._validate(weights)
        lookup = self.conditional.lookup
        settled = lookup is not None and lookup.known.all()
        zero = np.array(0)
        halvings = np.array(_MOST_HALVINGS if settled else 0)
        return Progress(
            optimised=start_optimising(weights),
            best=weights,
            best_loss=np.asarray(loss - _BY_CHANCE / len(self.validation), np.float32),
            training_loss=loss,
            first_gap=gap,
            weight_decay=np.array(_WEIGHT_DECAY),
            rounds=zero,
            stalled=zero,
            halvings=halvings,
        )

    def take_round(self, at: Progress) -> Progress:
        """Some updates, and then a validation of the averaged weights."""
        if not at.is_active:
            return at
        rounds = int(at.rounds) + 1
        rates = Rates(
            learning=_LEARNING_RATE / 2 ** int(at.halvings),
            weight_decay=float(at.weight_decay),
            sparsity=self._sparsity,
            averaging=1 / (self.sizes.updates * min(_ROUNDS_AVERAGED, rounds / 4)),
        )
        batches = self.rows.batches(
            self._training_rows(np.random.default_rng([*self.seed, rounds]))
        )
        optimised, training_loss = jax.device_get(
            take_updates(at.optimised, self.baseline, batches, rates)
        )
        loss, gap = self._validate(optimised.average)
        # The first gap is mostly the luck of which rows were chosen, and so cancels.
        is_smooth = self.conditional.margin.coarseness is Coarseness.SMOOTH
        most_gap = _MOST_GAP_IF_SMOOTH if is_smooth else _MOST_GAP
        overfits = gap - at.first_gap > most_gap
        loss = np.inf if overfits else loss
        stalled = 0 if loss < at.best_loss - _LEAST_GAIN else at.stalled + 1
        return Progress(
            optimised=optimised,
            best=optimised.average if loss < at.best_loss else at.best,
            best_loss=np.asarray(np.fmin(loss, at.best_loss), np.float32),
            training_loss=training_loss,
            first_gap=at.first_gap,
            weight_decay=np.asarray(at.weight_decay * (_DECAY_GROWTH if overfits else 1)),
            rounds=np.asarray(rounds),
            stalled=np.asarray(stalled % _PATIENCE),
            halvings=np.asarray(at.halvings + stalled // _PATIENCE),
        )

    def network(self, at: Progress) -> Network:
        """The best network so far, without most of its padding."""
        inputs = _padded(len(self.conditional.inputs), 64)
        outcomes = FIRST_TOKEN + FIRST_SPIKE + _padded(len(self.conditional.margin.spikes), 32)
        outputs = 2 * COMPONENTS + outcomes
        baseline, best = self.baseline, at.best
        return Network(
            baseline._replace(
                centre=baseline.centre[:inputs],
                slopes=baseline.slopes[:inputs],
                logits=baseline.logits[:outcomes],
            ),
            best._replace(
                first=best.first[:, :inputs],
                last=best.last[:outputs],
                last_bias=best.last_bias[:outputs],
            ),
        )

    @property
    def _sparsity(self) -> float:
        """Adam divides by a batch's noise, of which all the rows together have √(batch / rows)."""
        by_chance = np.sqrt(self.sizes.width * self.sizes.batch / len(self.rows.counted))
        return float(min(_SPARSITY * by_chance, _MOST_SPARSITY))

    def _training_rows(self, rng: np.random.Generator) -> Int[np.ndarray, "updates batch"]:
        """Stretches of the other rows than the validation rows, as a ring from a random start."""
        total = len(self.rows.counted)
        training = total - len(self.validation)
        stretches = rng.permutation(-(-training // self.sizes.batch))
        starts = (
            rng.integers(training) + np.resize(stretches, self.sizes.updates) * self.sizes.batch
        )
        places = (starts[:, None] + np.arange(self.sizes.batch)) % training
        return (self.validation.stop + places) % total

    def _validate(self, weights: Weights) -> tuple[Float[np.ndarray, ""], Float[np.ndarray, ""]]:
        """The loss on the validation rows, and by how much it exceeds that on training rows."""
        size = len(self.validation)
        first = (
            self.validation.stop if self.validation.start < size else self.validation.start - size
        )
        unseen, seen = (
            np.asarray(
                validation_loss(weights, self.baseline, self.rows.stretch(rows, _padded(size, 256)))
            )
            for rows in (self.validation, range(first, first + size))
        )
        return unseen, np.asarray(unseen - seen)


def ensemble_of(
    conditional: Conditional, structure: Structure, sizes: Sizes, count: int, seed: int
) -> list[Member]:
    """A column's `count` members. If there are several, they train on every row between them."""
    table = structure.table
    observed = conditional.observe(table)
    possible = _extended(conditional.possible(), sizes.outcomes)
    # A value that too few rows hold to be stored may be beyond every outcome's reach.
    counted = possible[FIRST_TOKEN + observed.tokens.astype(int)]
    counted |= observed.tied.any(axis=0) | observed.widths.any(axis=0)
    if conditional.lookup is not None:
        left_open = counted & ~conditional.lookup.look_up(table)[1]
        counted = left_open if left_open.any() else counted
    inputs = conditional.padded_inputs(sizes.inputs)
    rows = ColumnRows(structure.features, inputs, observed, counted)

    total = len(counted)
    held = min(max(total // _FOLDS, 1), _MOST_VALIDATION_ROWS)
    members = []
    for number in range(count):
        first = number % (total // held) * held
        validation = range(first, first + held)
        training = counted.copy()
        training[first : first + held] = False
        baseline = fit_baseline(rows.features, inputs, observed, training, possible)
        own_seed = (seed, conditional.column, number)
        members.append(Member(conditional, rows, validation, baseline, sizes, own_seed))
    return members


def _padded(size: int, multiple: int) -> int:
    return max(-(-size // multiple), 1) * multiple


def _extended(array: np.ndarray, size: int) -> np.ndarray:
    """With zeros after the end of its last axis."""
    zeros = np.zeros((*array.shape[:-1], size - array.shape[-1]), array.dtype)
    return np.concatenate([array, zeros], axis=-1)
