"""Drives the trainer: feeds it blocks of batches and records what happens."""

import math
import time
from dataclasses import dataclass, replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree, Scalar

from .._backend.devices import from_own_places, own_places, replicated
from .._backend.hosts import host_count
from .._data.batch import Batch, padded
from .._data.distances import distances, squared_mmd
from .._data.scaling import Scaling, working_dtype
from .._pieces.modules import draw, flat_with_labels
from .history import History
from .sources import HELD_OUT_ROWS, Source, one_hot
from .trainer import Trainer, TrainState
from .updates import convolves

_BLOCK_STEPS, _BLOCK_VALUES = 100, 1 << 23
_SECONDS_A_CALL = 0.5  # the longest that Ctrl-C and the progress bar wait
_TERMS = ("critic", "penalty", "generator")
# In the order in which a step computes them, so that the first is the cause.
_FAULTS = {
    "critic": "critic's loss",
    "penalty": "penalty",
    "critic weights": "critic's weights",
    "generator": "generator's loss",
    "generator weights": "generator's weights",
}


@dataclass(frozen=True)
class Position:
    """A point of a run. It is replaced whole, so an interrupt never finds it half updated."""

    step: int
    state: TrainState
    parts: tuple[History, ...]

    @property
    def history(self) -> History:
        return History.join(self.parts)


class NonFiniteError(Exception):
    """The step after the run's position gives a term that is not finite."""


class Run:
    """A training run that can be advanced to any step, with the same bits however it gets there."""

    def __init__(
        self, trainer: Trainer, state: TrainState, source: Source, scaling: Scaling, batches: int
    ) -> None:
        self._trainer, self._source, self._scaling = trainer, source, scaling
        self.steps, self._stride = int(np.asarray(trainer.steps)), 1
        self._shape = (batches, source.batch_size)
        self._places = np.array(own_places(source.batch_size)) % source.batch_size
        values = math.prod(self._shape) * (scaling.centre.size + len(source.classes))
        self._block_steps = min(_BLOCK_STEPS, max(1, _BLOCK_VALUES // values))
        # The length of a block seeds its rows, so it is the same on every kind of device.
        if convolves(state, scaling.centre.shape):
            self._block_steps = 1
        self._block: tuple[int, Batch] | None = None
        self._held_out = self._held_out_batch()
        self.position = Position(0, state, (History(),))

    def advance(self, limit: int) -> None:
        """Take some steps in one compiled call, not past step `limit`."""
        at = self.position
        first = at.step - at.step % self._block_steps
        stop = min(limit, first + self._block_steps, at.step + self._stride)
        block = self._block_from(first)
        began = time.perf_counter()
        state, losses, finite = _take_steps(
            self._trainer,
            at.state,
            block,
            self._shape[1],
            np.array([at.step, stop], np.int32) - first,
        )
        losses, finite = jax.device_get((losses, finite))
        losses = {name: each[at.step - first : stop - first] for name, each in losses.items()}
        finite |= {name: np.isfinite(each).all() for name, each in losses.items()}
        faults = [words for name, words in _FAULTS.items() if not finite.get(name, True)]
        if faults and stop == at.step + 1:
            raise NonFiniteError(faults[0])
        if faults:
            # Going through these steps again is cheaper than guarding every one.
            self._stride = (stop - at.step) // 2
            return
        seconds_a_step = (time.perf_counter() - began) / (stop - at.step)
        # Hosts must make the same calls, so they cannot go by their own clocks.
        alone = host_count() == 1
        self._stride = max(1, int(_SECONDS_A_CALL / seconds_a_step)) if alone else _BLOCK_STEPS
        self.position = Position(stop, state, (*at.parts, History(losses)))

    def measure(self) -> float | None:
        """Record the held-out discrepancy at this position."""
        if self._held_out is None:
            return None
        at = self.position
        value = float(_energy(at.state, self._held_out, self._trainer.varying))
        record = History({}, np.array([value]), np.array([at.step]))
        self.position = replace(at, parts=(*at.parts, record))
        return value

    def _block_from(self, first: int) -> Batch:
        if self._block is None or self._block[0] != first:
            steps = range(first, min(first + self._block_steps, self.steps))
            values, codes = self._source.draw(steps, self._shape[0], self._places)
            rows = self._scaling.forward(values).astype(working_dtype()), self._one_hot(codes)
            values, labels = jax.tree.map(self._stack, rows)
            self._block = first, Batch(values, labels=labels)
        return self._block[1]

    def _stack(
        self, rows: Float[np.ndarray, "rows ..."]
    ) -> Float[Array, "steps batches batch ..."]:
        shape = self._block_steps, self._shape[0], len(self._places), *rows.shape[1:]
        return from_own_places(np.resize(rows, shape), axis=2)

    def _one_hot(self, codes: Int[np.ndarray, " rows"] | None) -> Float[np.ndarray, "..."] | None:
        return one_hot(codes, len(self._source.classes), working_dtype())

    def _held_out_batch(self) -> Batch | None:
        source, rows = self._source, self._source.held_out
        if len(rows) == 0:
            return None
        sample = source.sample.take(rows)
        batch = padded(self._scaling.forward(sample.values), sample.mass, HELD_OUT_ROWS)
        codes = None if source.codes is None else np.resize(source.codes[rows], HELD_OUT_ROWS)
        return Batch(batch.values, batch.weights, jax.device_put(self._one_hot(codes)))


@eqx.filter_jit
def _take_steps(
    trainer: Trainer,
    state: TrainState,
    block: Batch,
    size: int,
    bounds: Int[Array | np.ndarray, " 2"],
) -> tuple[TrainState, dict[str, Float[Array, " steps"]], dict[str, Bool[Array, ""]]]:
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
