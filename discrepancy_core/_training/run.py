"""Taking any `Training` forward in short calls, and keeping the record."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._backend.hosts import host_count
from .._pieces.learner import Losses, Training
from .history import History

_SECONDS_A_CALL = 0.5  # the longest that Ctrl-C and the progress bar wait
_STEPS_A_CALL_ON_HOSTS = 100  # hosts must make the same calls, so they cannot go by their clocks


@dataclass(frozen=True)
class Position:
    """A point of a run. It is replaced whole, so an interrupt never finds it half updated."""

    step: int
    state: Any
    records: tuple[History, ...]

    @property
    def history(self) -> History:
        return History.join(self.records)


class NonFiniteError(Exception):
    """A step gave a number that is not finite. The message says which."""


class Run:
    """A `Training` at some position."""

    def __init__(self, training: Training[Any]) -> None:
        self.training = training
        self.position = Position(0, training.init(), (History(),))
        self._steps_a_call = 1

    @property
    def is_finished(self) -> bool:
        """Whether it has taken its last step, or has converged."""
        at = self.position
        return at.step >= self.training.steps or self.training.has_converged(at.state)

    def advance(self, limit: int) -> None:
        """Take at least one step, and none past step `limit`.

        Raises:
            NonFiniteError: The very next step fails. The position is still the one before it.
        """
        at = self.position
        steps = range(at.step, min(limit, at.step + self._steps_a_call))
        while True:
            began = time.perf_counter()
            try:
                state, losses = self.training.advance(at.state, steps)
                record = _checked_record(losses, steps)
                break
            except NonFiniteError:
                if len(steps) == 1:
                    raise
                # Finding the step by bisection is cheaper than guarding every one.
                steps = steps[: len(steps) // 2]
        self._set_pace((time.perf_counter() - began) / len(record))
        self.position = Position(at.step + len(record), state, (*at.records, record))

    def measure(self) -> float | None:
        """Record how well the model does on held-out rows at this position."""
        at = self.position
        value = self.training.held_out(at.state)
        if value is not None:
            record = History({}, np.array([value], float), np.array([at.step]))
            self.position = replace(at, records=(*at.records, record))
        return value

    def _set_pace(self, seconds_a_step: float) -> None:
        if host_count() > 1:
            self._steps_a_call = _STEPS_A_CALL_ON_HOSTS
        else:
            self._steps_a_call = max(1, int(_SECONDS_A_CALL / max(seconds_a_step, 1e-9)))


def _checked_record(losses: Losses, steps: range) -> History:
    arrays = {name: np.asarray(each) for name, each in losses.items()}
    shapes = {each.shape for each in arrays.values()}
    taken = max((each.size for each in arrays.values()), default=0)
    if shapes != {(taken,)} or not 1 <= taken <= len(steps):
        raise ValueError(
            f"Training.advance was asked for {len(steps)} steps, and gave losses of shapes "
            f"{sorted(shapes)}. Give at least one loss, with one value for each step taken."
        )
    for name, values in arrays.items():
        if not np.isfinite(values).all():
            raise NonFiniteError(f"loss {name!r}")
    return History(arrays)
