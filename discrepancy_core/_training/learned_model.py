"""The model that a plugin's `Learner` trains, with the name by which its file is opened."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Float, PRNGKeyArray

from .._data.labels import Codes
from .._data.scaling import Scaling
from .._pieces.learner import Learner, Model

_PREFIX = "model."


@dataclass(frozen=True)
class Origin:
    """Which learner made a model. These are only names: no file makes `load` import anything.

    Attributes:
        method: Its name in the registry; or its class's name, if no plugin offers it.
        distribution: The plugin that offers it, if one does.
    """

    method: str
    distribution: str | None


@dataclass(frozen=True)
class LearnedModel(Model):
    """A learner's own model, held to the data's shape and type.

    Attributes:
        generator: What `Training.model` or `Learner.restore` gave.
        origin: Which learner that was.
        example: The shape of one example.
        dtype: What samples come in.
    """

    generator: Model
    origin: Origin
    example: tuple[int, ...]
    dtype: np.dtype

    @property
    def critic(self) -> None:
        """A learner has none."""
        return None

    @property
    def scaling(self) -> Scaling:
        """A learner works in the data's own units."""
        return Scaling.identity(self.example)

    def sample(
        self, n: int, *, key: PRNGKeyArray, labels: Codes | None = None
    ) -> Float[np.ndarray, "n *example"]:
        samples = np.asarray(self.generator.sample(n, key=key, labels=labels), self.dtype)
        if samples.shape != (n, *self.example):
            raise ValueError(
                f"{type(self.generator).__name__}.sample gave shape {samples.shape}, but {n} "
                f"examples of the data have shape {(n, *self.example)}."
            )
        return samples

    def arrays(self) -> dict[str, np.ndarray]:
        return {_PREFIX + name: np.asarray(each) for name, each in self.generator.arrays().items()}

    def description(self) -> dict[str, Any]:
        return {
            "learner": asdict(self.origin),
            "model": dict(self.generator.description()),
            "example": self.example,
            "dtype": self.dtype.name,
        }

    @classmethod
    def restore(
        cls, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any], learner: Learner
    ) -> Self:
        """The model in a file, rebuilt by `learner`."""
        own = {
            name.removeprefix(_PREFIX): each
            for name, each in arrays.items()
            if name.startswith(_PREFIX)
        }
        return cls(
            learner.restore(own, header["model"]),
            Origin(**header["learner"]),
            tuple(header["example"]),
            np.dtype(header["dtype"]),
        )
