"""The one loop that trains a critic until held-out rows say to stop."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
import optax
from jaxtyping import Array, Int, PRNGKeyArray, Scalar

from .._backend.devices import replicated
from .._data.batch import Batch
from .._networks.gated import Gated
from .._pieces.information import Information
from .._pieces.modules import layers, split_parameters, trace_floats
from .._pieces.objective import Objective
from .optimisers import Adam
from .updates import CriticState, avoids_loops, start_critic, train_critic

Sides = tuple[Batch, Batch]


class Schedule(NamedTuple):
    """How a critic is trained."""

    rates: tuple[float, ...] = (3e-3, 1e-3, 3e-4)
    steps_a_check: int = 20
    most_checks: int = 300
    patience: int = 8  # checks without progress at the first rate; it grows with the run
    average: float = 0.0  # the decay, from call to call, of the weights that are checked
    progress: float = 0.0  # the least fall of the loss that counts, beside a thousandth of it


def schedule_for(critic: Any) -> Schedule:
    """`Gated` networks bear a high rate, and averaging their weights removes its noise."""
    if layers(critic, Gated) and not layers(critic, eqx.nn.Conv):
        return Schedule((1e-2,), 32, 150, patience=10, average=0.6, progress=1e-3)
    return Schedule()


class Trained(NamedTuple):
    critic: Any
    loss: float  # on the rows that stopped it
    steps: int


def train_until_stalled(
    objective: Objective | Information,
    critic: Any,
    batches: Callable[[int], Iterator[Sides]],
    stopping: Sides,
    schedule: Schedule,
    key: PRNGKeyArray,
) -> Trained:
    """Go on until the loss on `stopping` stalls, then again from the best point at lower rates.

    `stopping` is a stack of batches, and `batches(count)` gives endless stacks of `count`.
    """
    first = jax.tree.map(lambda each: np.asarray(each)[0], stopping)
    a_call = 1 if avoids_loops(critic, first[0].values.shape[1:]) else schedule.steps_a_check
    stacks = enumerate(batches(a_call))
    examples = first if isinstance(objective, Information) else first[0]
    best = eqx.filter_jit(start_critic)(objective, _adam(1.0), critic, examples, key)
    least, checks = float(_loss(objective, best, stopping, key)), 0
    for stage, rate in enumerate(schedule.rates):
        state, mean, stalled, optimiser = best, best, 0, _adam(rate)
        last = checks + schedule.most_checks // (1 + 3 * stage)
        while stalled < (4 if stage else schedule.patience + checks // 4) and checks < last:
            for number, sides in islice(stacks, schedule.steps_a_check // a_call):
                # Early on the average is short, so that it forgets the random start.
                decay = min(schedule.average, number / (number + 4))
                decay, number = jax.device_put((decay, number))
                state, mean = _learn(objective, optimiser, state, mean, decay, sides, key, number)
            loss, checks = float(_loss(objective, mean, stopping, key)), checks + 1
            stalled = 0 if loss < least - max(schedule.progress, 1e-3 * abs(loss)) else stalled + 1
            if loss < least:
                best, least = mean, loss
    if not np.isfinite(least):
        raise FloatingPointError("The critic's loss is NaN or infinite from the first steps on.")
    return Trained(eqx.nn.inference_mode(best.network), least, checks * schedule.steps_a_check)


def _adam(rate: float) -> Adam:
    return trace_floats(Adam(rate, (0.9, 0.99)))


@eqx.filter_jit
def _learn(
    objective: Objective | Information,
    optimiser: Adam,
    state: CriticState,
    mean: CriticState,
    decay: Scalar,
    sides: Sides,
    key: PRNGKeyArray,
    number: Int[Array, ""],
) -> tuple[CriticState, CriticState]:
    key, scale = jax.random.fold_in(key, number), objective.recipe.penalty_decay
    state, _ = train_critic(objective, optimiser, state, *sides, key, scale)
    new, old = (split_parameters(each.network)[0] for each in (state, mean))
    average = optax.tree.cast_like(optax.incremental_update(new, old, 1 - decay), new)
    mean = CriticState(eqx.combine(average, state.network), state.optimiser, state.objective)
    return replicated((state, mean))


@eqx.filter_jit
def _loss(
    objective: Objective | Information, state: CriticState, stack: Sides, key: PRNGKeyArray
) -> Scalar:
    critic, scale = eqx.nn.inference_mode(state.network), objective.recipe.penalty_decay

    def loss(sides: Sides) -> Scalar:
        found = objective.critic_loss(critic, state.objective, *sides, key=key, penalty_scale=scale)
        return found[0]

    count = len(stack[0])
    return jax.lax.scan(lambda _, sides: (None, loss(sides)), None, stack, unroll=count == 1)[
        1
    ].mean()
