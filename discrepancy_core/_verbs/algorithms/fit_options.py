"""The arguments of `fit` that decide what is learned."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, TypeAlias

from jaxtyping import PRNGKeyArray

from ..._backend.checks import CHECKED_WHEN_READ
from ..._data.reading import Data
from ..._pieces.protocols import Critic, Generator, Optimiser

BatchFunction: TypeAlias = Annotated[Callable[[int, PRNGKeyArray], Any], CHECKED_WHEN_READ]
"""From a step and a key to a batch, or to a batch and its labels."""


@dataclass(frozen=True)
class FitOptions:
    """Each is described in `fit`, and has the same default there."""

    steps: int | None = None
    batch_size: int | None = None
    weights: Data | None = None
    labels: Data | None = None
    generator: Generator | None = None
    critic: Critic | None = None
    critic_steps: int | None = None
    generator_optimiser: Optimiser | None = None
    critic_optimiser: Optimiser | None = None
    scale: bool = True
    average: float = 0.999
    precision: Literal["float32", "bfloat16"] = "float32"

    def given(self) -> list[str]:
        """The names of those that the caller has changed."""

        def is_default(value: Any, default: Any) -> bool:
            # An array has no plain answer to `==`.
            return value is None if default is None else value == default

        return [
            each.name
            for each in fields(self)
            if not is_default(getattr(self, each.name), each.default)
        ]
