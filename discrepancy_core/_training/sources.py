"""Where `fit` gets its batches. Each is fixed by the key and the step, so a run can resume."""

import abc
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray, Shaped

from .._backend.devices import off_mesh, one_device
from .._backend.streams import host_rng
from .._data.reading import pieces, read_values, read_weights
from .._data.sample import Sample

HELD_OUT_ROWS = 512
_FEWEST_TO_HOLD_OUT = 100

Indices = Int[np.ndarray, " rows"]
Drawn = tuple[Shaped[np.ndarray, "rows *example"], Indices | None]


class Source(abc.ABC):
    """Data in its own units, with each row's class as an index into `classes`."""

    sample: Sample  # all of the data if `complete`, and otherwise some of it
    codes: Indices | None
    classes: tuple[Any, ...]
    held_out: Indices  # rows of `sample` that no batch holds
    batch_size: int
    complete: bool

    @abc.abstractmethod
    def draw(self, steps: range, batches: int, places: Indices) -> Drawn:
        """The rows at these `places` of so many batches for each of these steps, end to end."""

    def shares(self) -> dict[Any, float]:
        """Each class with its share of the data."""
        if self.codes is None:
            return {}
        totals = np.bincount(self.codes, self.sample.mass, len(self.classes))
        return dict(zip(self.classes, totals.tolist(), strict=True))

    def contents(self) -> Iterator[Shaped[np.ndarray, "..."]]:
        """The arrays that tell this source from another."""
        yield from (piece for _, piece in pieces(self.sample.values))
        yield from (each for each in (self.sample.weights, self.codes) if each is not None)


class Rows(Source):
    """An array or a memory map, sampled with replacement."""

    def __init__(
        self, data: Any, weights: Any, labels: Any, batch_size: int, key: PRNGKeyArray
    ) -> None:
        values = read_values(data, "data")
        mass = None if weights is None else read_weights(weights, len(values), "weights")
        self.sample, self.batch_size, self.complete = Sample(values, mass), batch_size, True
        self.classes, self.codes = (), None
        if labels is not None:
            self.classes = read_classes(labels)
            self.codes = encode(labels, self.classes, len(values))
        self._key, self.held_out = key, self._hold_out(host_rng(key))
        self._training = np.delete(np.arange(len(values)), self.held_out)
        self._sampler = row_sampler(
            len(self._training), None if mass is None else mass[self._training]
        )

    def _hold_out(self, rng: np.random.Generator) -> Indices:
        mass = self.sample.mass
        # Training cannot spare a row that is much of the data, or of its class.
        totals = 1.0 if self.codes is None else np.bincount(self.codes, mass)[self.codes]
        spare = np.flatnonzero((mass > 0) & (mass * 20 <= totals))
        count = min(HELD_OUT_ROWS, len(spare) // 10) if len(spare) >= _FEWEST_TO_HOLD_OUT else 0
        return rng.choice(spare, count, replace=False)

    def draw(self, steps: range, batches: int, places: Indices) -> Drawn:
        rng = host_rng(self._key, 1, steps.start)
        drawn = self._sampler(rng, len(steps) * batches * self.batch_size)
        # In order within a batch, so that each host keeps to its own stretch of a file.
        rows = self._training[np.sort(drawn.reshape(-1, self.batch_size))[:, places].ravel()]
        return self.sample.values.take(rows, 0), None if self.codes is None else self.codes[rows]


class Stream(Source):
    """A function from step and key to a batch, or to a batch and its labels."""

    def __init__(
        self, function: Callable[..., Any], classes: Any, steps: int, key: PRNGKeyArray
    ) -> None:
        self._function, self.complete = function, False
        self.classes = () if classes is None else read_classes(classes)
        self._key, preview_key = jax.random.split(key)
        self._shape = self._call(0, preview_key)[0].shape
        self.batch_size = self._shape[0]
        # From all over the run, in case the data changes along it.
        previews = np.linspace(
            0, steps - 1, max(2, 4 * HELD_OUT_ROWS // self.batch_size), dtype=int
        )
        values, self.codes = self._join(previews.tolist(), _keys(preview_key, len(previews)))
        self.sample = Sample(values)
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
        return np.concatenate(values), np.concatenate(codes) if self.classes else None

    def _call(self, step: int, key: PRNGKeyArray) -> Drawn:
        with one_device():
            batch, name = self._function(step, off_mesh(key)), f"the batch of step {step}"
        if isinstance(batch, tuple) != bool(self.classes):
            raise TypeError(
                "A data function gives one array; or, with labels= listing the classes, a pair "
                "(batch, labels)."
            )
        if not self.classes:
            return read_values(batch, name), None
        values = read_values(batch[0], name)
        return values, encode(batch[1], self.classes, len(values))


def _keys(key: PRNGKeyArray, count: int) -> list[PRNGKeyArray]:
    # One at a time, so that a new count compiles nothing.
    return [jax.random.fold_in(key, index) for index in range(count)]


def row_sampler(
    rows: int, mass: Float[np.ndarray, " rows"] | None
) -> Callable[[np.random.Generator, int], Int[np.ndarray, " drawn"]]:
    """Draws row numbers with replacement. `Generator.choice` would sum the mass on every call."""
    if mass is None:
        return lambda rng, count: rng.integers(rows, size=count)
    edges = np.cumsum(mass)
    return lambda rng, count: np.searchsorted(edges, rng.random(count) * edges[-1], side="right")


def read_classes(labels: Any) -> tuple[Any, ...]:
    """The distinct labels, sorted, as values that JSON can hold."""
    classes = set(np.asarray(labels).ravel().tolist())
    if any(each != each or not isinstance(each, str | int | float) for each in classes):
        raise ValueError("labels must be numbers or text, with none missing.")
    if len(classes) > 1000:
        raise ValueError(f"labels has {len(classes)} classes; the limit is 1,000. Group them.")
    return tuple(sorted(classes, key=lambda each: (isinstance(each, str), each)))


def encode(labels: Any, classes: tuple[Any, ...], rows: int) -> Indices:
    """Each label's place in `classes`."""
    labels = np.asarray(labels)
    if labels.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"labels has shape {labels.shape}; give one for each of {rows} rows.")
    places = {label: place for place, label in enumerate(classes)}
    try:
        return np.array([places[label] for label in labels.ravel().tolist()], int)
    except KeyError as error:
        raise ValueError(f"The label {error} is not among the classes {classes}.") from None


def one_hot(
    codes: Indices | None, classes: int, dtype: np.dtype
) -> Float[np.ndarray, "..."] | None:
    return None if codes is None else np.eye(classes, dtype=dtype)[codes]
