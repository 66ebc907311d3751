"""A folder from which a run resumes."""

import functools
import hashlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import numpy as np
import safetensors.numpy
from jaxtyping import PRNGKeyArray, PyTree

from .._backend.devices import off_mesh, one_device
from .._backend.hosts import from_first_host, host_place
from .._data.files import leftovers, read_file, write_file
from .._data.trees import describe, differences, fill, named_arrays
from .dataset import Dataset
from .history import History
from .run import Position

_DIFFERENCES_SHOWN = 3


class Checkpoint:
    """One file, replaced atomically, that holds a run's state and what it was started with.

    Only the first host touches it, so the others need not see its folder.
    """

    def __init__(
        self, folder: Path, settings: Callable[[], Mapping[str, Any]], start: Position
    ) -> None:
        self._path = folder / "checkpoint.safetensors"
        self._settings = functools.cache(settings)
        self._start = start

    def resume(self) -> Position:
        """The saved position, or the start if there is none."""
        if not (saved := from_first_host(self._read)):
            return self._start
        arrays = safetensors.numpy.load(saved)
        history = History.from_arrays(arrays)
        return Position(len(history), fill(self._start.state, arrays, "state"), (history,))

    def save(self, position: Position) -> None:
        """Replace the file with this position."""
        if _outline(position.state) != _outline(self._start.state):
            raise TypeError(
                "A checkpoint holds only the values of the state's arrays, but this run changed "
                "a shape or a Python number. Keep all that changes in arrays of fixed shape."
            )
        if host_place() == 0:
            with one_device():
                arrays = named_arrays(off_mesh(position.state), "state") | position.history.arrays()
            write_file(self._path, "checkpoint", arrays, {"settings": self._settings()})

    def _read(self) -> bytes:
        # Now, rather than at the first write, long into the run.
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with one_device():
            settings = self._settings()
        if self._path.exists():
            _, header = read_file(self._path, "checkpoint")
            if changed := differences(header["settings"], settings):
                raise ValueError(
                    f"{self._path} belongs to a run with other data or settings: "
                    f"{'; '.join(changed[:_DIFFERENCES_SHOWN])}. It is untouched. Give the same "
                    "ones to resume, or another folder to start afresh."
                )
        for partial in leftovers(self._path):
            partial.unlink()
        return self._path.read_bytes() if self._path.exists() else b""


def _outline(state: PyTree) -> list[Any]:
    """What resuming takes from the first state and not from the file."""
    leaves = [each for each in jax.tree.leaves(state) if eqx.is_array_like(each)]
    return [each.shape if eqx.is_array(each) else repr(each) for each in leaves]


def common_settings(method: Any, dataset: Dataset, key: PRNGKeyArray) -> dict[str, Any]:
    """What any checkpoint must share with the call that resumes it. Files hold these names."""
    return describe(method, "method") | {
        "method's arrays": digest(named_arrays(method, "").values()),
        "data": digest(dataset.contents()),
        "classes": repr(dataset.classes),
        "key": digest([np.asarray(jax.random.key_data(key))]),
    }


def digest(arrays: Iterable[np.ndarray]) -> str:
    """A short hash of these values, whatever their dtype."""
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(np.ascontiguousarray(array, np.float64).data)
    return hashed.hexdigest()[:16]
