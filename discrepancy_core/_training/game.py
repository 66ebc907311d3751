"""The game as a `Training`: it feeds the trainer blocks of batches, in compiled loops."""

import math
from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree, Scalar

from .._backend.devices import from_own_places, off_mesh, one_device, own_places, replicated
from .._backend.precision import working_dtype
from .._data.batch import Batch, padded
from .._data.distances import distances, squared_mmd
from .._data.labels import one_hot
from .._pieces.learner import Losses, Training
from .._pieces.modules import draw, flat_with_labels, with_fixed_statistics
from .._pieces.objective import Objective
from .._pieces.protocols import Critic
from .networks_model import NetworksModel
from .run import NonFiniteError
from .sources import HELD_OUT_ROWS, Source
from .trainer import Trainer, TrainState
from .updates import convolves

# A block is the batches that go to the devices together: so many steps', or so many values.
_BLOCK_STEPS = 100
_BLOCK_VALUES = 1 << 23
_TERMS = ("critic", "penalty", "generator")
# In the order in which a step computes them, so that the first is the cause.
_FAULTS = {
    "critic": "critic's loss",
    "penalty": "penalty",
    "critic weights": "critic's weights",
    "generator": "generator's loss",
    "generator weights": "generator's weights",
}


class Game(Training[TrainState]):
    """A generator against a critic, or against a discrepancy that needs none.

    Args:
        trainer: The pure steps, with their floats traced.
        first_state: From `trainer.init`.
        untrained: The model before training, which gives the scaling and the shapes.
        source: Where batches come from.
        batches: How many of them a step takes.
    """

    def __init__(
        self,
        trainer: Trainer,
        first_state: TrainState,
        untrained: NetworksModel,
        source: Source,
        batches: int,
    ) -> None:
        self._trainer = trainer
        self._first_state = first_state
        self._untrained = untrained
        self._source = source
        self._batches = batches
        self._steps = int(np.asarray(trainer.steps))
        self._places = np.array(own_places(source.batch_size)) % source.batch_size
        self._block_steps = self._steps_in_a_block()
        self._block: tuple[int, Batch] | None = None
        self._held_out = self._held_out_batch()

    @property
    def steps(self) -> int:
        return self._steps

    def init(self) -> TrainState:
        return self._first_state

    def advance(self, state: TrainState, steps: range) -> tuple[TrainState, Losses]:
        """Take these steps in one compiled call, or as many of them as lie in one block."""
        start = steps.start % self._block_steps
        stop = min(start + len(steps), self._block_steps)
        block = self._block_from(steps.start - start)
        bounds = np.array([start, stop], np.int32)
        state, losses, finite = _take_steps(
            self._trainer, state, block, self._source.batch_size, bounds
        )
        losses, finite = jax.device_get((losses, finite))
        losses = {name: each[start:stop] for name, each in losses.items()}
        finite |= {name: np.isfinite(each).all() for name, each in losses.items()}
        for name, words in _FAULTS.items():
            if not finite.get(name, True):
                raise NonFiniteError(words)
        return state, losses

    def held_out(self, state: TrainState) -> float | None:
        """The energy distance between samples and held-out rows, in scaled units."""
        if self._held_out is None:
            return None
        return float(_energy(state, self._held_out, self._trainer.varying))

    def model(self, state: TrainState) -> NetworksModel:
        with one_device():
            objective, state = off_mesh((self._trainer.objective, state))
            critic = _final_critic(objective, state, self._untrained.blueprint.classes)
        return replace(self._untrained, generator=state.averaged_generator, critic=critic)

    def _steps_in_a_block(self) -> int:
        # The length of a block seeds its rows, so it is the same on every kind of device.
        blueprint = self._untrained.blueprint
        if convolves(self._first_state, blueprint.example):
            return 1
        values_a_row = math.prod(blueprint.example) + blueprint.classes
        values_a_step = self._batches * self._source.batch_size * values_a_row
        return min(_BLOCK_STEPS, max(1, _BLOCK_VALUES // values_a_step))

    def _block_from(self, first: int) -> Batch:
        if self._block is None or self._block[0] != first:
            steps = range(first, min(first + self._block_steps, self.steps))
            values, codes = self._source.draw(steps, self._batches, self._places)
            values = self._untrained.scaling.forward(values).astype(working_dtype())
            labels = one_hot(codes, self._untrained.blueprint.classes)
            values, labels = jax.tree.map(self._stack, (values, labels))
            self._block = first, Batch(values, labels=labels)
        return self._block[1]

    def _stack(
        self, rows: Float[np.ndarray, "rows ..."]
    ) -> Float[Array, "steps batches batch ..."]:
        shape = self._block_steps, self._batches, len(self._places), *rows.shape[1:]
        return from_own_places(np.resize(rows, shape), axis=2)

    def _held_out_batch(self) -> Batch | None:
        dataset = self._source.dataset
        rows = self._source.held_out
        if len(rows) == 0:
            return None
        sample = dataset.sample.take(rows)
        batch = padded(self._untrained.scaling.forward(sample.values), sample.mass, HELD_OUT_ROWS)
        codes = None if dataset.codes is None else np.resize(dataset.codes[rows], HELD_OUT_ROWS)
        labels = jax.device_put(one_hot(codes, len(dataset.classes)))
        return Batch(batch.values, batch.weights, labels)


@eqx.filter_jit
def _take_steps(
    trainer: Trainer,
    state: TrainState,
    block: Batch,
    size: int,
    bounds: Int[Array | np.ndarray, " 2"],
) -> tuple[TrainState, dict[str, Float[Array, " steps"]], dict[str, Bool[Array, ""]]]:
    """The state after the block's steps between `bounds`, their losses, and what is finite."""
    arrays, static = eqx.partition(state, eqx.is_array)
    seen: set[str] = set()

    def body(index: Int[Array, ""], carry: PyTree) -> PyTree:
        arrays, losses = carry
        rows = jax.tree.map(lambda each: each[index, :, :size], block)
        state, terms = trainer.step(eqx.combine(arrays, static), rows.values, rows.labels)
        seen.update(terms)
        row = jnp.array([terms.get(name, 0.0) for name in _TERMS], losses.dtype)
        return replicated(eqx.filter(state, eqx.is_array)), losses.at[index].set(row)

    empty = jnp.zeros((len(block), len(_TERMS)))
    if len(block) == 1:
        arrays, losses = body(bounds[0], (arrays, empty))
    else:
        arrays, losses = jax.lax.fori_loop(bounds[0], bounds[1], body, (arrays, empty))
    finite = {
        "critic weights": _all_finite(arrays.critic),
        "generator weights": _all_finite(arrays.generator),
    }
    named = {name: losses[:, place] for place, name in enumerate(_TERMS) if name in seen}
    return replicated((eqx.combine(arrays, static), named, finite))


def _all_finite(tree: PyTree) -> Bool[Array, ""]:
    leaves = jax.tree.leaves(eqx.filter(tree, eqx.is_inexact_array))
    return jnp.isfinite(jnp.concatenate([jnp.zeros(1), *map(jnp.ravel, leaves)])).all()


@eqx.filter_jit
def _energy(state: TrainState, real: Batch, varying: Bool[Array, "*example"] | None) -> Scalar:
    # The same noise every time, so that the curve shows the generator's changes alone.
    fake, _ = draw(state.averaged_generator, len(real), real.labels, key=state.key)
    fake = fake if varying is None else fake.holding(jnp.where(varying[None], fake.values, 0))
    p, q = (batch.holding(flat_with_labels(batch)) for batch in (real, fake))
    return squared_mmd(lambda x, y: -distances(x, y), p, q)


@eqx.filter_jit
def _final_critic(objective: Objective, state: TrainState, classes: int) -> Critic | None:
    if state.critic is None:
        return None
    labels = jnp.eye(2, classes) if classes else None
    examples, _ = draw(state.generator, 2, labels, key=state.key)
    return with_fixed_statistics(objective.constrained(state.critic.network, examples))
