"""A folder from which a run resumes."""

import hashlib
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from .._storage.files import leftovers, read_file, write_file
from .._storage.trees import describe, differences, fill, named_arrays
from .history import History
from .optimisers import Fingerprinted
from .run import Position
from .sources import Source
from .trainer import Trainer


class Checkpoint:
    """One file, replaced atomically, that holds a run's state and what it was started with."""

    def __init__(self, folder: Path, settings: Mapping[str, Any]) -> None:
        # Now, rather than at the first write, long into the run.
        folder.mkdir(parents=True, exist_ok=True)
        self._path, self._settings = folder / "checkpoint.safetensors", settings

    def resume(self, start: Position) -> Position:
        """The saved position, or `start` if there is none."""
        if self._path.exists():
            arrays, header = read_file(self._path, "checkpoint")
            changed = differences(header["settings"], self._settings)
            if changed:
                raise ValueError(
                    f"{self._path} belongs to a run with other data or settings: "
                    f"{'; '.join(changed[:3])}. It is untouched. Give the same ones to resume, or "
                    "another folder to start afresh."
                )
            state = fill(start.state, arrays, "state")
            start = Position(int(state.step), state, (History.from_arrays(arrays),))
        for partial in leftovers(self._path):
            partial.unlink()
        return start

    def save(self, position: Position) -> None:
        arrays = named_arrays(position.state, "state") | position.history.arrays()
        write_file(self._path, "checkpoint", arrays, {"settings": self._settings})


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
