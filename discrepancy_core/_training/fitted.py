"""What `fit` and `load` return."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from jaxtyping import Float, PRNGKeyArray

from .._backend.checks import checked, whole
from .._backend.keys import Seed, as_key
from .._backend.streams import host_rng
from .._data.files import write_file
from .._data.labels import Codes, encode
from .._data.scaling import Scaling
from .history import History
from .learned_model import LearnedModel
from .networks_model import NetworksModel

Status = Literal["running", "finished", "stopped", "interrupted", "diverged"]


@dataclass(frozen=True, repr=False)
class Fit:
    """A trained generator, with the record of its training.

    Attributes:
        history: The losses, and how well it did on held-out rows.
        status: How the run ended: `"finished"`, `"stopped"` by a callback, `"interrupted"` by
            Ctrl-C, or `"diverged"`. A callback sees `"running"`.
        classes: The labels of a conditional model, with the share of the data in each.
        metadata: The JSON that `save` was given.
        open_with: For a model of encoded data, such as a table, the name of the function that
            opens its file and decodes its samples. `sample` then refuses, and names it.
    """

    _model: NetworksModel | LearnedModel
    history: History
    status: Status
    classes: Mapping[Any, float]
    metadata: Mapping[str, Any] = field(default_factory=dict)
    open_with: str | None = None

    @property
    def generator(self) -> Any:
        """The game's averaged generator, which works in scaled units; or a learner's `Model`."""
        return self._model.generator

    @property
    def critic(self) -> Any:
        """The critic with its constraints built in, or `None`. It gives raw outputs."""
        return self._model.critic

    @property
    def scaling(self) -> Scaling:
        """The map between the data's units and the networks'. For a learner it is the identity."""
        return self._model.scaling

    @property
    def steps(self) -> int:
        """The updates that the generator has had."""
        return len(self.history)

    def __repr__(self) -> str:
        return f"Fit({self.status} after {self.steps} steps, examples {self.scaling.centre.shape})"

    def sample(self, n: int, *, key: Seed = 0, labels: Any = None) -> Float[np.ndarray, "n ..."]:
        """Draw new examples.

        Args:
            n: How many.
            key: A JAX key or an integer.
            labels: For a conditional model, one class or one for each row. Without it, classes
                come as often as they did in the data.

        Returns:
            One example a row, in the data's units: float32 if the data was, and otherwise float64.
        """
        if self.open_with is not None:
            raise ValueError(
                "This model learned its data in an encoded form, which dc.load does not decode. "
                f"Open the file with {self.open_with}."
            )
        n = whole("n", n, 0)
        key = as_key(key)
        return self._model.sample(n, key=key, labels=self._codes(n, labels, key))

    def _codes(self, n: int, labels: Any, key: PRNGKeyArray) -> Codes | None:
        if not self.classes:
            if labels is not None:
                raise ValueError("This model is not conditional. Fit it with labels= first.")
            return None
        if labels is None:
            return host_rng(key).choice(len(self.classes), n, p=list(self.classes.values()))
        return encode([labels] * n if np.ndim(labels) == 0 else labels, tuple(self.classes), n)

    @checked
    def save(
        self, path: str | os.PathLike[str], *, metadata: Mapping[str, Any] | None = None
    ) -> None:
        """Write the model to one safetensors file, atomically. `load` reads it.

        Args:
            path: The file to write.
            metadata: Any JSON to keep with the model, in place of the `metadata` that it has.
        """
        header = self._model.description() | {
            "status": self.status,
            "classes": list(self.classes.items()),
            "metadata": dict(self.metadata if metadata is None else metadata),
            "open_with": self.open_with,
        }
        write_file(Path(path), "model", self._model.arrays() | self.history.arrays(), header)


def restored_fit(
    model: NetworksModel | LearnedModel, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]
) -> Fit:
    """`model` with the rest of what `Fit.save` wrote."""
    return Fit(
        model,
        History.from_arrays(arrays),
        header["status"],
        dict(header["classes"]),
        header["metadata"],
        header["open_with"],
    )
