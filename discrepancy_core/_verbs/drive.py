"""The shell around a run: reports, checkpoints, and every way that it can end."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import numpy as np
from tqdm import tqdm

from .._backend.devices import off_mesh, one_device
from .._backend.hosts import from_each_host
from .._data.batch import Batch
from .._pieces.modules import draw, with_fixed_statistics
from .._pieces.objective import Objective
from .._pieces.protocols import Critic
from .._training.checkpoint import Checkpoint
from .._training.fitted import Fit, Status
from .._training.run import NonFiniteError, Run
from .._training.trainer import TrainState


class DivergedError(FloatingPointError):
    """Training gave a number that is not finite. `fit` is the model from the step before."""

    def __init__(self, message: str, fit: Fit | None = None) -> None:
        super().__init__(message)
        self.fit = fit


def drive(
    run: Run,
    snapshot: Callable[[Status], Fit],
    bar: tqdm,
    report_every: int,
    callback: Callable[[Fit], Any] | None,
    store: Checkpoint | None,
    checkpoint_every: int,
) -> Fit:
    status: Status = "finished"
    saved, steps = run.position, run.steps
    try:
        while (before := run.position.step) < steps and status == "finished":
            pauses = (report_every, checkpoint_every) if store else (report_every,)
            run.advance(min(steps, *(before + every - before % every for every in pauses)))
            step = run.position.step
            bar.update(step - before)
            if step > before and (step % report_every == 0 or step == steps):
                if (held_out := run.measure()) is not None:
                    bar.set_postfix(held_out=held_out, refresh=False)
                if callback is not None and _asks_to_stop(callback, snapshot("running")):
                    status = "stopped"
            if store and step > before and step % checkpoint_every == 0:
                store.save(saved := run.position)
    except KeyboardInterrupt:
        status = "interrupted"
        warnings.warn(f"Interrupted after {run.position.step} of {steps} steps.", stacklevel=4)
    except NonFiniteError as error:
        raise DivergedError(
            f"Training stopped at step {run.position.step + 1}: the {error} became NaN or "
            "infinite. This error's .fit is the model from the step before. Try a lower learning "
            "rate, or a constraint on the critic.",
            snapshot("diverged"),
        ) from None
    finally:
        if store and saved is not run.position:
            store.save(run.position)
    return snapshot(status)


def _asks_to_stop(callback: Callable[[Fit], Any], fit: Fit) -> bool:
    with one_device():
        # Not just any true value: a callback may end in a call that returns one.
        stops = callback(fit) in (True, np.True_)
    return bool(from_each_host(np.array(stops)).any())


def model_of(blank: Fit, objective: Objective, run: Run, status: Status) -> Fit:
    at = run.position
    with one_device():
        objective, state = off_mesh((objective, at.state))
        critic = _final_critic(objective, state, blank.blueprint.classes)
    generator = state.averaged_generator
    return replace(blank, generator=generator, critic=critic, history=at.history, status=status)


@eqx.filter_jit
def _final_critic(objective: Objective, state: TrainState, classes: int) -> Critic | None:
    if state.critic is None:
        return None
    labels = jax.numpy.eye(2, classes) if classes else None
    examples: Batch = draw(state.generator, 2, labels, key=state.key)[0]
    return with_fixed_statistics(objective.constrained(state.critic.network, examples))
