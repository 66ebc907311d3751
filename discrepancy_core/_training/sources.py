"""Where the game gets its batches. The key and the step fix each, so a run can resume."""

import abc
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import Int, PRNGKeyArray, Shaped

from .._backend.devices import off_mesh, one_device
from .._backend.streams import host_rng
from .._data.labels import encode, read_classes
from .._data.reading import read_values
from .._data.sample import Sample, Subset
from .dataset import Dataset

HELD_OUT_ROWS = 512
_FEWEST_TO_HOLD_OUT = 100
_ROWS_TO_SPARE_ONE = 20  # a row that is more than a twentieth of its class is always trained on
_PREVIEW_ROWS = 4 * HELD_OUT_ROWS  # of a data function, to scale by

Indices = Int[np.ndarray, " rows"]
Drawn = tuple[Shaped[np.ndarray, "rows *example"], Indices | None]


class Source(abc.ABC):
    """Batches in the data's own units.

    Attributes:
        dataset: All of the data if `complete`, and otherwise a preview of it.
        held_out: Rows of `dataset` that no batch holds.
        batch_size: Rows in a batch.
        complete: Whether batches come from `dataset` alone.
    """

    dataset: Dataset
    held_out: Indices
    batch_size: int
    complete: bool

    @abc.abstractmethod
    def draw(self, steps: range, batches: int, places: Indices) -> Drawn:
        """The rows at these `places` of so many batches for each of these steps, end to end."""


class Rows(Source):
    """An array or a memory map, sampled with replacement."""

    def __init__(self, dataset: Dataset, batch_size: int, key: PRNGKeyArray) -> None:
        self.dataset = dataset
        self.batch_size = batch_size
        self.complete = True
        self.held_out = _hold_out(dataset, host_rng(key))
        self._key = key
        self._training = np.delete(np.arange(len(dataset.sample)), self.held_out)
        self._sampler = row_sampler(Subset(dataset.sample, self._training))

    def draw(self, steps: range, batches: int, places: Indices) -> Drawn:
        rng = host_rng(self._key, 1, steps.start)
        drawn = self._sampler(rng, len(steps) * batches * self.batch_size)
        # In order within a batch, so that each host keeps to its own stretch of a file.
        rows = self._training[np.sort(drawn.reshape(-1, self.batch_size))[:, places].ravel()]
        codes = self.dataset.codes
        return self.dataset.sample.values.take(rows, 0), None if codes is None else codes[rows]


def _hold_out(dataset: Dataset, rng: np.random.Generator) -> Indices:
    """A tenth of the rows that training can spare: none that is much of the data or its class."""
    mass = dataset.sample.mass
    totals = 1.0 if dataset.codes is None else np.bincount(dataset.codes, mass)[dataset.codes]
    spare = np.flatnonzero((mass > 0) & (mass * _ROWS_TO_SPARE_ONE <= totals))
    count = min(HELD_OUT_ROWS, len(spare) // 10) if len(spare) >= _FEWEST_TO_HOLD_OUT else 0
    return rng.choice(spare, count, replace=False)


class Stream(Source):
    """A function from step and key to a batch, or to a batch and its labels."""

    def __init__(
        self, function: Callable[..., Any], classes: Any, steps: int, key: PRNGKeyArray
    ) -> None:
        self._function = function
        self._classes = () if classes is None else read_classes(classes)
        self._key, preview_key = jax.random.split(key)
        first_batch, _ = self._call(0, preview_key)
        self._shape = first_batch.shape
        self.batch_size = len(first_batch)
        self.complete = False
        # From all over the run, in case the data changes along it.
        count = max(2, _PREVIEW_ROWS // self.batch_size)
        previews = np.linspace(0, steps - 1, count, dtype=int)
        values, codes = self._join(previews.tolist(), _keys(preview_key, count))
        self.dataset = Dataset(Sample(values), self._classes, codes)
        self.held_out = host_rng(key).permutation(len(values))[:HELD_OUT_ROWS]

    def draw(self, steps: range, batches: int, places: Indices) -> Drawn:
        keys = _keys(jax.random.fold_in(self._key, steps.start), len(steps) * batches)
        values, codes = self._join([step for step in steps for _ in range(batches)], keys)
        rows = np.arange(len(values)).reshape(-1, self.batch_size)[:, places].ravel()
        return values[rows], None if codes is None else codes[rows]

    def _join(self, steps: list[int], keys: list[PRNGKeyArray]) -> Drawn:
        values, codes = zip(*map(self._call, steps, keys), strict=True)
        for step, batch in zip(steps, values, strict=True):
            if batch.shape != self._shape:
                raise ValueError(
                    f"The batch of step {step} has shape {batch.shape}, but the first had "
                    f"{self._shape}. Give batches of one shape."
                )
        return np.concatenate(values), np.concatenate(codes) if self._classes else None

    def _call(self, step: int, key: PRNGKeyArray) -> Drawn:
        with one_device():
            batch = self._function(step, off_mesh(key))
        name = f"the batch of step {step}"
        if isinstance(batch, tuple) != bool(self._classes):
            raise TypeError(
                "A data function gives one array; or, with labels= listing the classes, a pair "
                "(batch, labels)."
            )
        if not self._classes:
            return read_values(batch, name), None
        values = read_values(batch[0], name)
        return values, encode(batch[1], self._classes, len(values))


def _keys(key: PRNGKeyArray, count: int) -> list[PRNGKeyArray]:
    # One at a time, so that a new count compiles nothing.
    return [jax.random.fold_in(key, index) for index in range(count)]


def row_sampler(rows: Subset) -> Callable[[np.random.Generator, int], Int[np.ndarray, " drawn"]]:
    """A function that draws so many places in `rows`, by weight and with replacement."""
    if rows.sample.weights is None:
        return lambda rng, count: rng.integers(len(rows), size=count)
    # `Generator.choice` would sum the weights on every call.
    edges = np.cumsum(rows.sample.weights[rows.rows])
    return lambda rng, count: np.searchsorted(edges, rng.random(count) * edges[-1], side="right")
