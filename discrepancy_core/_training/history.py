"""The record of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int


@dataclass(frozen=True)
class History:
    """How training went.

    Attributes:
        losses: The `"critic"`, `"penalty"` and `"generator"` terms at every step, where they
            exist. They show whether the game is stable, not whether the samples are good.
        held_out: The energy distance, in scaled units, between samples and rows that were kept
            from training. It falls towards zero as the samples improve. Empty below 100 rows.
        held_out_steps: The steps at which it was measured.
    """

    losses: Mapping[str, Float[np.ndarray, " steps"]] = field(default_factory=dict)
    held_out: Float[np.ndarray, " reports"] = field(default_factory=lambda: np.zeros(0))
    held_out_steps: Int[np.ndarray, " reports"] = field(default_factory=lambda: np.zeros(0, int))

    def __len__(self) -> int:
        return len(self.losses.get("generator", ()))

    @staticmethod
    def join(parts: Sequence["History"]) -> "History":
        names = {name: None for part in parts for name in part.losses}
        return History(
            {n: np.concatenate([part.losses[n] for part in parts if part.losses]) for n in names},
            np.concatenate([part.held_out for part in parts]),
            np.concatenate([part.held_out_steps for part in parts]),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        """The record by the names under which files hold it."""
        losses = {f"history.losses.{name}": each for name, each in self.losses.items()}
        return losses | {"history.held_out": self.held_out, "history.steps": self.held_out_steps}

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "History":
        prefix = "history.losses."
        losses = {n.removeprefix(prefix): arrays[n] for n in sorted(arrays) if n.startswith(prefix)}
        return History(losses, arrays["history.held_out"], arrays["history.steps"])
