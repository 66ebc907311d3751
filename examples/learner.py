"""A generator with an algorithm of its own: a mixture of Gaussians, by expectation-maximisation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend

LEAST_VARIANCE = 1e-6  # in scaled units; it keeps a component from shrinking onto one row
LEAST_GAIN = 1e-7  # nats a row; a step that gains less ends the run


class State(NamedTuple):
    shares: Float[np.ndarray, " components"]
    means: Float[np.ndarray, "components columns"]
    variances: Float[np.ndarray, "components columns"]
    last_losses: Float[np.ndarray, " 2"]


@dataclass(frozen=True)
class Mixture(extend.Model):
    shares: Float[np.ndarray, " components"]
    means: Float[np.ndarray, "components columns"]
    deviations: Float[np.ndarray, "components columns"]

    def sample(
        self, n: int, *, key: PRNGKeyArray, labels: Int[np.ndarray, " n"] | None = None
    ) -> Float[np.ndarray, "n columns"]:
        rng = extend.host_rng(key)
        chosen = rng.choice(len(self.shares), n, p=self.shares)
        return rng.normal(self.means[chosen], self.deviations[chosen])

    def arrays(self) -> Mapping[str, np.ndarray]:
        return vars(self)


class ExpectationMaximisation(extend.Training[State]):
    def __init__(self, task: extend.Task, components: int, key: PRNGKeyArray) -> None:
        self.most_steps = task.steps or 500
        self.mass = task.sample.mass
        self.scaling = dc.Scaling.standard(task.sample.values, self.mass)
        self.rows = self.scaling.forward(task.sample.values)
        self.seeds = extend.host_rng(key).choice(self.rows, components, replace=False, p=self.mass)

    @property
    def steps(self) -> int:
        return self.most_steps

    def init(self) -> State:
        shares = np.full(len(self.seeds), 1 / len(self.seeds))
        return State(shares, self.seeds, np.ones_like(self.seeds), np.full(2, np.nan))

    def advance(
        self, state: State, steps: range
    ) -> tuple[State, Mapping[str, Float[np.ndarray, " 1"]]]:
        """One step a call. A compiled method would take all of `steps` in one loop."""
        squares = (self.rows[:, None] - state.means) ** 2 / state.variances
        joint = np.log(state.shares) - (squares + np.log(2 * np.pi * state.variances)).sum(2) / 2
        likelihoods = np.logaddexp.reduce(joint, axis=1)
        loss = -self.mass @ likelihoods

        weights = self.mass * np.exp(joint.T - likelihoods)
        shares = weights.sum(axis=1)
        means = weights @ self.rows / shares[:, None]
        variances = weights @ self.rows**2 / shares[:, None] - means**2 + LEAST_VARIANCE
        last_losses = np.array([state.last_losses[1], loss])
        return State(shares, means, variances, last_losses), {"nll": np.array([loss])}

    def has_converged(self, state: State) -> bool:
        before, after = state.last_losses
        return before - after < LEAST_GAIN

    def model(self, state: State) -> Mixture:
        deviations = np.sqrt(state.variances) * self.scaling.spread
        return Mixture(state.shares, self.scaling.inverse(state.means), deviations)


@dataclass(frozen=True)
class GaussianMixture:
    """A mixture of Gaussians with diagonal covariances, by maximum likelihood."""

    components: int = 2
    options = ("weights",)

    def start(self, task: extend.Task, *, key: PRNGKeyArray) -> ExpectationMaximisation:
        return ExpectationMaximisation(task, self.components, key)

    def restore(self, arrays: Mapping[str, np.ndarray], description: Mapping[str, Any]) -> Mixture:
        return Mixture(**arrays)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"gaussian-mixture": GaussianMixture}


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    fit = dc.fit(rng.normal(rng.choice([-3.0, 5.0], 2000)), GaussianMixture(), progress=True)
    print(fit, fit.generator.means.ravel(), fit.sample(3).ravel())
