"""Maximum likelihood for an ensemble of networks a column, each with its own early stopping.

The networks share no weights. So one that has soon learned its column, or that could only learn
it by heart, stops early and leaves the fixed budget of work to those that still gain.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from discrepancy_core import extend

from ._critic import Critic
from ._members import Member, Progress, Sizes, ensemble_of
from ._model import AutoregressiveModel
from ._structure import Structure
from ._threads import in_threads

# The updates that all networks may take together, counted at a batch of 256 and a width of 64.
_BUDGET = 200_000
# An ensemble is as large as leaves each member about this many rounds.
_USUAL_ROUNDS = 50
_ENSEMBLES = (8, 4, 2, 1)
_MOST_STEPS = 400

# The critic needs this many real rows, and reads at most that many. It sees more drawn ones.
_FEWEST_JUDGED, _MOST_JUDGED = 1000, 25_000
_DRAWN_A_REAL_ROW = 4
# More trees than one for this many rows fit the noise of Shoppers, and Default gained up to 300.
_ROWS_A_TREE, _MOST_TREES, _MOST_TREES_A_STEP = 50, 300, 20
# The share of rows that it keeps, from a narrow table to a wide one, whose rows cost more to draw.
# Keeping 0.65 for 0.8 lowered the detection AUC of Default by 0.03.
_KEPT, _NARROW_AND_WIDE = (0.6, 0.75), (12, 24)


class State(NamedTuple):
    """Every network's progress, and the critic, which is neutral until the last step."""

    networks: tuple[Progress, ...]
    critic: Critic


class Settings(NamedTuple):
    """The caller's choices. With `None`, the members are left to the data's size."""

    width: int
    members: int | None


class MaximumLikelihood(extend.Training[State]):
    """A step is one round: some updates and a validation, for each network that is still active."""

    def __init__(
        self, structure: Structure, task: extend.Task, settings: Settings, key: PRNGKeyArray
    ) -> None:
        self._conditionals = tuple(structure.conditionals)
        self._example = task.sample.values.shape[1:]
        self._asked_steps = task.steps
        sizes = Sizes.of(structure, settings.width, task.batch_size)
        self._most_rounds = _BUDGET / sizes.cost
        affordable = self._most_rounds / _USUAL_ROUNDS / len(self._conditionals)
        self._ensemble = settings.members or next(n for n in _ENSEMBLES if n <= max(affordable, 1))
        self._seed = int(extend.host_rng(key, 1).integers(2**63))
        self._judged = structure.table[:, :_MOST_JUDGED]
        judged = self._judged.shape[1]
        trees = min(judged // _ROWS_A_TREE, _MOST_TREES, _MOST_TREES_A_STEP * self.steps)
        self._trees = trees if judged >= _FEWEST_JUDGED else 0
        by_column = in_threads(
            lambda each: ensemble_of(each, structure, sizes, self._ensemble, self._seed),
            self._conditionals,
        )
        self._members = [member for own in by_column for member in own]

    @property
    def steps(self) -> int:
        return self._asked_steps or _MOST_STEPS

    def init(self) -> State:
        critic = Critic.neutral(self._trees, self._judged.shape[1])
        return State(tuple(in_threads(Member.start, self._members)), critic)

    def advance(
        self, state: State, steps: range
    ) -> tuple[State, Mapping[str, Float[np.ndarray, " 1"]]]:
        jobs = zip(self._members, state.networks, strict=True)
        state = State(tuple(in_threads(lambda job: Member.take_round(*job), jobs)), state.critic)
        if self._trees and (steps.start + 1 == self.steps or self.has_converged(state)):
            state = state._replace(critic=self._fit_critic(self.model(state)))
        loss = sum(each.training_loss for each in state.networks) / self._ensemble
        return state, {"nll": np.array([loss])}

    def held_out(self, state: State) -> float:
        return float(sum(each.best_loss for each in state.networks)) / self._ensemble

    def has_converged(self, state: State) -> bool:
        rounds = sum(each.rounds for each in state.networks)
        spent = self._asked_steps is None and rounds >= self._most_rounds
        return bool(spent or not any(each.is_active for each in state.networks))

    def model(self, state: State) -> AutoregressiveModel:
        networks = list(map(Member.network, self._members, state.networks))
        ensembles = (
            jax.tree.map(lambda *each: np.stack(each), *networks[first : first + self._ensemble])
            for first in range(0, len(networks), self._ensemble)
        )
        return AutoregressiveModel(
            self._conditionals, tuple(ensembles), state.critic, self._example
        )

    def _fit_critic(self, model: AutoregressiveModel) -> Critic:
        drawn = model.table(_DRAWN_A_REAL_ROW * self._judged.shape[1], self._seed, {})
        rng = np.random.default_rng(self._seed)
        kept = float(np.interp(len(drawn), _NARROW_AND_WIDE, _KEPT))
        return Critic.fit(model.bins_of(self._judged), model.bins_of(drawn), self._trees, kept, rng)
