"""The shell around any run: progress, reports, checkpoints, and every way that it can end."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from .._backend.devices import one_device
from .._backend.hosts import from_each_host, host_place
from .._backend.notices import warn
from .._pieces.learner import Training
from .checkpoint import Checkpoint
from .fitted import Fit, Status
from .learned_model import LearnedModel
from .networks_model import NetworksModel
from .run import NonFiniteError, Run

_USUAL_REPORT_EVERY = 100  # steps
_USUAL_REPORTS = 50  # a longer run reports less often, so that measuring stays cheap


class DivergedError(FloatingPointError):
    """Training gave a loss or a weight that is not finite.

    Attributes:
        fit: The model from the step before.
    """

    def __init__(self, message: str, fit: Fit | None = None) -> None:
        super().__init__(message)
        self.fit = fit


@dataclass(frozen=True)
class Plan:
    """A run that is ready to start.

    Attributes:
        training: The game, or a learner's own algorithm.
        model: From a state of `training` to the model that a `Fit` holds.
        classes: Each label with its share of the data.
        settings: Gives what a checkpoint must share with this run. It may read all the data.
    """

    training: Training[Any]
    model: Callable[[Any], NetworksModel | LearnedModel]
    classes: Mapping[Any, float]
    settings: Callable[[], Mapping[str, Any]]


@dataclass(frozen=True)
class Supervision:
    """The arguments of `fit` that watch over a run and do not change what it learns."""

    checkpoint: str | os.PathLike[str] | None
    checkpoint_every: int
    callback: Callable[[Fit], Any] | None
    report_every: int | None
    progress: bool | None


def run_training(plan: Plan, supervision: Supervision) -> Fit:
    """Train from the start or from a checkpoint, until the run ends in one way or another."""
    loop = _Loop(plan, supervision)
    try:
        status = loop.train()
    except KeyboardInterrupt:
        status = "interrupted"
        warn(f"Interrupted after {loop.step} of {plan.training.steps} steps.")
    except NonFiniteError as error:
        raise DivergedError(
            f"Training stopped at step {loop.step + 1}: the {error} became NaN or infinite. This "
            "error's .fit is the model from the step before. Try a lower learning rate, or a "
            "constraint on any critic.",
            loop.snapshot("diverged"),
        ) from None
    finally:
        loop.save()
    return loop.snapshot(status)


class _Loop:
    def __init__(self, plan: Plan, supervision: Supervision) -> None:
        self._plan = plan
        self._supervision = supervision
        self._run = Run(plan.training)
        self._checkpoint = None
        if supervision.checkpoint is not None:
            folder = Path(supervision.checkpoint)
            self._checkpoint = Checkpoint(folder, plan.settings, self._run.position)
            self._run.position = self._checkpoint.resume()
        self._saved = self._run.position
        longer_by = max(1, plan.training.steps // (_USUAL_REPORT_EVERY * _USUAL_REPORTS))
        self._report_every = supervision.report_every or _USUAL_REPORT_EVERY * longer_by

    @property
    def step(self) -> int:
        return self._run.position.step

    def train(self) -> Status:
        with self._progress_bar() as bar:
            while not self._run.is_finished:
                before = self.step
                self._run.advance(self._next_pause())
                bar.update(self.step - before)
                reports = self.step % self._report_every == 0 or self._run.is_finished
                if reports and self._report(bar):
                    return "stopped"
                if self.step % self._supervision.checkpoint_every == 0:
                    self.save()
        return "finished"

    def save(self) -> None:
        """Write the checkpoint, if there is one and it is behind."""
        position = self._run.position
        if self._checkpoint is not None and position is not self._saved:
            self._saved = position
            self._checkpoint.save(position)

    def snapshot(self, status: Status) -> Fit:
        at = self._run.position
        return Fit(self._plan.model(at.state), at.history, status, self._plan.classes)

    def _next_pause(self) -> int:
        """The next step at which there is something to do besides training."""
        periods = [self._report_every]
        if self._checkpoint is not None:
            periods.append(self._supervision.checkpoint_every)
        pauses = [(self.step // period + 1) * period for period in periods]
        return min(self._plan.training.steps, *pauses)

    def _report(self, bar: tqdm) -> bool:
        """Measure the model and show it to the callback. Returns whether that asks to stop."""
        if (held_out := self._run.measure()) is not None:
            bar.set_postfix(held_out=held_out, refresh=False)
        if self._supervision.callback is None:
            return False
        so_far = self.snapshot("running")
        with one_device():
            # Not just any true value: a callback may end in a call that returns one.
            stops = self._supervision.callback(so_far) in (True, np.True_)
        return bool(from_each_host(np.array(stops)).any())

    def _progress_bar(self) -> tqdm:
        wanted = self._supervision.progress if host_place() == 0 else False
        # With `None`, tqdm shows the bar only on a terminal.
        disable = None if wanted is None else not wanted
        total = self._plan.training.steps
        return tqdm(total=total, initial=self.step, unit="step", disable=disable)
