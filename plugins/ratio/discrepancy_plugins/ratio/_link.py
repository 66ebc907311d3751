"""The log ratio of two samples that overlap: the simplest model that held-out rows support.

Rows come dealt into groups. Each of five models leaves out some groups, and scores those.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import jax
import numpy as np
from jaxtyping import Bool, Float, Int, PRNGKeyArray
from scipy.special import expit

import discrepancy_core as dc
from discrepancy_core import extend

from ._logistic import Polynomial, Rows, Scores, regress

# The groups are the units of the jackknife, and each fold holds an equal number of them.
GROUPS = 20
FOLDS = 5
_VALIDATION_GROUPS = 2  # a tenth of the rows
# Below this overlap one classifier cannot size the ratio, and a chain of them is tried.
LITTLE_OVERLAP = 0.15
# A more complex model must lower the held-out loss by this many standard errors.
LEAST_ADVANTAGE = 1
# Rows are scored this many at a time, which bounds the memory of their polynomial terms.
_PIECE = 2**14

Model = Callable[[Rows], Scores]
Both = tuple[dc.Sample, dc.Sample]
Train = Callable[[extend.Subsets, extend.Subsets, PRNGKeyArray], Model]
Line = Float[np.ndarray, " 2"]  # a slope and an intercept


def groups_of(sample: dc.Sample) -> Int[np.ndarray, " rows"]:
    assert sample.groups is not None
    return sample.groups


def in_groups(sample: dc.Sample, chosen: Bool[np.ndarray, " groups"]) -> dc.Sample:
    """The rows of the chosen groups."""
    return sample.take(np.flatnonzero(chosen[groups_of(sample)]))


def overlap(p: dc.Sample, q: dc.Sample) -> float:
    """∫ 2pq/(p + q) from log ratios: 1 for equal distributions and 0 for disjoint ones."""
    return float(p.mass @ expit(-p.values) + q.mass @ expit(q.values))


def advantage(new: Both, old: Both) -> float:
    """A paired z-score: by how many standard errors `new` has the lower logistic loss."""
    gain = variance = 0.0
    for sign, after, before in zip((-1, 1), new, old, strict=True):
        gains = np.logaddexp(0, sign * before.values) - np.logaddexp(0, sign * after.values)
        gain += after.mass @ gains
        variance += after.mass**2 @ (gains - after.mass @ gains) ** 2
    return float(gain / (variance**0.5 + 1e-6))


@dataclass(frozen=True)
class Link:
    """One log ratio: a cross-fitted classifier with Platt scaling.

    Attributes:
        kind: `"linear"`, `"quadratic"` or `"network"`.
        models: One for each fold.
        scores: Both samples' held-out scores, before calibration.
        line: The slope and intercept that take a score to a log ratio.
    """

    kind: str
    models: list[Model]
    scores: Both
    line: Line

    @classmethod
    def fit(cls, p: dc.Sample, q: dc.Sample, critic: dc.Critic | None, key: PRNGKeyArray) -> Self:
        best = None
        splits = _splits((p, q))
        for kind, train in _trainers(p, critic, key):
            models = extend.cross_fit(train, splits, [key] * FOLDS).models
            scores = _held_out(models, (p, q), splits)
            line = _calibration(scores)
            # A negative slope can only be noise.
            link = cls(kind, models, scores, line * (line[0] > 0))
            if best is None or advantage(link.calibrated, best.calibrated) > LEAST_ADVANTAGE:
                best = link
        assert best is not None
        return best

    @property
    def calibrated(self) -> Both:
        x, y = (replace(each, values=np.polyval(self.line, each.values)) for each in self.scores)
        return x, y

    def line_without(self, group: int) -> Line:
        """The calibration with one group left out, for the jackknife."""
        x, y = (in_groups(each, np.arange(GROUPS) != group) for each in self.scores)
        return _calibration((x, y))

    def held_out(self, samples: Both) -> Both:
        """Each row's score from the model that left its group out."""
        return _held_out(self.models, samples, _splits(samples))

    def mean(self, rows: Rows) -> Scores:
        """The mean of the folds' scores, for rows that none of them has seen."""
        return np.mean([_in_pieces(model, rows) for model in self.models], axis=0)


def _trainers(
    p: dc.Sample, critic: dc.Critic | None, key: PRNGKeyArray
) -> Iterator[tuple[str, Train]]:
    """Each kind of model with the function that trains one, from the simplest on."""
    if critic is None:
        yield "linear", partial(_train_polynomial, 1)
        yield "quadratic", partial(_train_polynomial, 2)
        critic = dc.Gated(p.values[0].size, 1, key=jax.random.fold_in(key, 1))
    yield "network", partial(_train_network, critic)


def _train_polynomial(
    degree: int, training: extend.Subsets, validation: extend.Subsets, key: PRNGKeyArray
) -> Model:
    """Its loss is convex and has a prior, so it needs no early stopping."""
    return Polynomial.fit(degree, *_read(training))


def _train_network(
    critic: dc.Critic, training: extend.Subsets, validation: extend.Subsets, key: PRNGKeyArray
) -> Model:
    logistic = dc.Objective(dc.JensenShannon())
    return dc.train_critic(logistic, critic, _read(training), _read(validation), key=key)


def _read(rows: extend.Subsets) -> Both:
    p, q = rows
    return p.read(), q.read()


def _splits(samples: Both) -> list[extend.Split]:
    return extend.group_folds(samples, FOLDS, _VALIDATION_GROUPS)


def _held_out(models: list[Model], samples: Both, splits: list[extend.Split]) -> Both:
    p, q = samples
    p_scores, q_scores = extend.out_of_fold(_in_pieces, models, splits)
    return replace(p, values=p_scores), replace(q, values=q_scores)


def _in_pieces(model: Model, rows: Rows) -> Scores:
    return np.concatenate([model(rows[at : at + _PIECE]) for at in range(0, len(rows), _PIECE)])


def _calibration(scores: Both) -> Line:
    """Platt's slope and intercept."""
    p, q = (dc.Sample(each.values[:, None], each.weights) for each in scores)
    return regress(p, q, np.array([1.0, 0.0]))
