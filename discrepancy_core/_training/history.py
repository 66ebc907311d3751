"""The record of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int


@dataclass(frozen=True)
class History:
    """How training went. Its length is the number of steps taken.

    Attributes:
        losses: Each loss at every step. The game's are `"critic"`, `"penalty"` and `"generator"`,
            where they exist; they show whether it is stable, not whether the samples are good.
        held_out: How well the model did on rows kept from training, the lower the better. For the
            game it is the energy distance in scaled units, and empty below 100 rows.
        held_out_steps: The steps at which that was measured.
    """

    losses: Mapping[str, Float[np.ndarray, " steps"]] = field(default_factory=dict)
    held_out: Float[np.ndarray, " reports"] = field(default_factory=lambda: np.zeros(0))
    held_out_steps: Int[np.ndarray, " reports"] = field(default_factory=lambda: np.zeros(0, int))

    def __len__(self) -> int:
        return max(map(len, self.losses.values()), default=0)

    @staticmethod
    def join(parts: Sequence["History"]) -> "History":
        """The record of consecutive `parts` of one run."""
        names = {name: None for part in parts for name in part.losses}
        stepped = [part.losses for part in parts if part.losses]
        return History(
            {name: np.concatenate([losses[name] for losses in stepped]) for name in names},
            np.concatenate([part.held_out for part in parts]),
            np.concatenate([part.held_out_steps for part in parts]),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        """The record by the names under which files hold it."""
        losses = {f"history.losses.{name}": each for name, each in self.losses.items()}
        return losses | {"history.held_out": self.held_out, "history.steps": self.held_out_steps}

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "History":
        """The record among a file's `arrays`."""
        prefix = "history.losses."
        losses = {n.removeprefix(prefix): arrays[n] for n in sorted(arrays) if n.startswith(prefix)}
        return History(losses, arrays["history.held_out"], arrays["history.steps"])
