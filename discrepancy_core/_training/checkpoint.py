"""A folder from which a run resumes."""

import functools
import hashlib
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from jaxtyping import PRNGKeyArray

from .._backend.devices import off_mesh, one_device
from .._backend.hosts import from_first_host, host_place
from .._data.files import leftovers, read_file, write_file
from .._data.trees import describe, differences, fill, named_arrays
from .history import History
from .optimisers import Fingerprinted
from .run import Position
from .sources import Source
from .trainer import Trainer


class Checkpoint:
    """One file, replaced atomically, that holds a run's state and what it was started with.

    Only the first host touches it, so the others need not see its folder.
    """

    def __init__(self, folder: Path, settings: Callable[[], Mapping[str, Any]]) -> None:
        self._path, self._settings = folder / "checkpoint.safetensors", functools.cache(settings)

    def resume(self, start: Position) -> Position:
        """The saved position, or `start` if there is none."""
        if not (saved := from_first_host(self._read)):
            return start
        arrays = safetensors.numpy.load(saved)
        state = fill(start.state, arrays, "state")
        return Position(int(state.step), state, (History.from_arrays(arrays),))

    def save(self, position: Position) -> None:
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
            changed = differences(read_file(self._path, "checkpoint")[1]["settings"], settings)
            if changed:
                raise ValueError(
                    f"{self._path} belongs to a run with other data or settings: "
                    f"{'; '.join(changed[:3])}. It is untouched. Give the same ones to resume, or "
                    "another folder to start afresh."
                )
        for partial in leftovers(self._path):
            partial.unlink()
        return self._path.read_bytes() if self._path.exists() else b""


def settings_of(
    trainer: Trainer, source: Source, own: dict[str, Any], key: PRNGKeyArray
) -> dict[str, Any]:
    """What a checkpoint must share with the call that resumes it."""
    settings = {
        "data": digest(source.contents()),
        "classes": repr(source.classes),
        "batch_size": source.batch_size,
        "average": trainer.average,
        "key": digest([np.asarray(jax.random.key_data(key))]),
        "method's arrays": digest(named_arrays(trainer.objective, "").values()),
    } | describe(trainer.objective, "method")
    for name in ("generator", "critic"):
        network, optimiser = own.get(name), getattr(trainer, f"{name}_optimiser")
        settings |= describe(network, name)
        settings[f"{name}'s first weights"] = digest(named_arrays(network, name).values())
        settings[f"{name}_optimiser"] = "default" if optimiser is None else "given"
        if isinstance(optimiser, Fingerprinted):
            # Programs can be compared only between equal versions.
            under = f"jax {jax.__version__}, optax {version('optax')}"
            settings[f"{name}_optimiser ({under})"] = optimiser.digest[:16]
    return settings


def digest(arrays: Iterable[np.ndarray]) -> str:
    """A short hash of these values, whatever their dtype."""
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(np.ascontiguousarray(array, np.float64).data)
    return hashed.hexdigest()[:16]
