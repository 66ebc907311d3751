"""The one loop that trains a critic with early stopping."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
import optax
from jaxtyping import Array, Int, PRNGKeyArray, Scalar

from .._backend.devices import replicated
from .._backend.tracing import trace_floats
from .._data.batch import Batch
from .._networks.gated import Gated
from .._pieces.information import Information
from .._pieces.modules import layers, split_parameters
from .._pieces.objective import Objective
from .optimisers import Adam
from .updates import CriticState, avoids_loops, start_critic, update_critic

Sides = tuple[Batch, Batch]  # of P and Q, or of paired x and y

_BETAS = (0.9, 0.99)  # with momentum, unlike in the game, since the target holds still
_RELATIVE_PROGRESS = 1e-3  # a fall of less than this share of the loss is no progress
_CHECKS_A_PATIENCE = 4  # a long run earns one more check of patience for so many that it has had
_LATER_PATIENCE = 4  # at the lower rates, which only polish
_AVERAGE_DELAY = 4  # early on the average is short, so that it forgets the random start


class Schedule(NamedTuple):
    """How a critic is trained.

    Attributes:
        rates: Adam's learning rate in each stage.
        steps_a_check: Updates between two readings of the validation loss.
        most_checks: The longest that the first stage may be. Later stages are shorter.
        patience: Checks without progress that end the first stage. It grows with the run.
        average: The decay rate, from call to call, of the moving average that is validated.
        progress: The least fall of the validation loss that counts.
    """

    rates: tuple[float, ...] = (3e-3, 1e-3, 3e-4)
    steps_a_check: int = 20
    most_checks: int = 300
    patience: int = 8
    average: float = 0.0
    progress: float = 0.0

    def checks_in(self, stage: int) -> int:
        """The most checks in a stage: all of `most_checks`, then a quarter, then a seventh."""
        return self.most_checks // (1 + 3 * stage)

    def patience_in(self, stage: int, checks: int) -> int:
        """How many checks without progress end a stage, once the run has had `checks`."""
        return _LATER_PATIENCE if stage else self.patience + checks // _CHECKS_A_PATIENCE


# `Gated` networks bear a high rate, and averaging their weights removes its noise.
_FOR_GATED = Schedule(
    rates=(1e-2,), steps_a_check=32, most_checks=150, patience=10, average=0.6, progress=1e-3
)


def schedule_for(critic: Any) -> Schedule:
    """The schedule that suits this network."""
    is_gated = layers(critic, Gated) and not layers(critic, eqx.nn.Conv)
    return _FOR_GATED if is_gated else Schedule()


class Stopped(NamedTuple):
    """The critic that did best on the validation rows, its loss there, and the run's length."""

    critic: Any
    loss: float
    steps: int


def train_with_early_stopping(
    objective: Objective | Information,
    critic: Any,
    batches: Callable[[int], Iterator[Sides]],
    validation: Sides,
    schedule: Schedule,
    key: PRNGKeyArray,
) -> Stopped:
    """Train until the validation loss stops falling, then from the best point at each lower rate.

    `validation` is a stack of batches, and `batches(count)` gives endless stacks of `count`.
    """
    first = jax.tree.map(lambda each: np.asarray(each)[0], validation)
    one_at_a_time = avoids_loops(critic, first[0].values.shape[1:])
    steps_a_call = 1 if one_at_a_time else schedule.steps_a_check
    calls = enumerate(batches(steps_a_call))
    examples = first if isinstance(objective, Information) else first[0]

    best = eqx.filter_jit(start_critic)(objective, _adam(1.0), critic, examples, key)
    best_loss = float(_validation_loss(objective, best, validation, key))
    checks = 0
    for stage, rate in enumerate(schedule.rates):
        optimiser = _adam(rate)
        state = average = best
        last_check = checks + schedule.checks_in(stage)
        since_progress = 0
        while since_progress < schedule.patience_in(stage, checks) and checks < last_check:
            for call, stack in islice(calls, schedule.steps_a_check // steps_a_call):
                decay = min(schedule.average, call / (call + _AVERAGE_DELAY))
                decay, call = jax.device_put((decay, call))
                state, average = _update(
                    objective, optimiser, state, average, decay, stack, key, call
                )
            loss = float(_validation_loss(objective, average, validation, key))
            checks += 1
            margin = max(schedule.progress, _RELATIVE_PROGRESS * abs(loss))
            since_progress = 0 if loss < best_loss - margin else since_progress + 1
            if loss < best_loss:
                best, best_loss = average, loss
    if not np.isfinite(best_loss):
        raise FloatingPointError("The critic's loss is NaN or infinite from the first steps on.")
    return Stopped(eqx.nn.inference_mode(best.network), best_loss, checks * schedule.steps_a_check)


def _adam(rate: float) -> Adam:
    return trace_floats(Adam(rate, _BETAS))


@eqx.filter_jit
def _update(
    objective: Objective | Information,
    optimiser: Adam,
    state: CriticState,
    average: CriticState,
    decay: Scalar,
    stack: Sides,
    key: PRNGKeyArray,
    call: Int[Array, ""],
) -> tuple[CriticState, CriticState]:
    """The critic after a stack of batches, and its moving average."""
    key = jax.random.fold_in(key, call)
    penalty_scale = objective.recipe.penalty_decay
    state, _ = update_critic(objective, optimiser, state, *stack, key, penalty_scale)
    new, _ = split_parameters(state.network)
    old, _ = split_parameters(average.network)
    parameters = optax.tree.cast_like(optax.incremental_update(new, old, 1 - decay), new)
    average = CriticState(eqx.combine(parameters, state.network), state.optimiser, state.objective)
    return replicated((state, average))


@eqx.filter_jit
def _validation_loss(
    objective: Objective | Information, state: CriticState, stack: Sides, key: PRNGKeyArray
) -> Scalar:
    critic = eqx.nn.inference_mode(state.network)
    penalty_scale = objective.recipe.penalty_decay

    def on_batch(_: None, sides: Sides) -> tuple[None, Scalar]:
        loss, _extras = objective.critic_loss(
            critic, state.objective, *sides, key=key, penalty_scale=penalty_scale
        )
        return None, loss

    _, losses = jax.lax.scan(on_batch, None, stack, unroll=len(stack[0]) == 1)
    return losses.mean()
