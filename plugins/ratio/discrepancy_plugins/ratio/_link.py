"""The log ratio of two samples that overlap: the simplest stack that held-out rows support.

Rows come dealt into blocks. Each of a learner's five models leaves out some, and scores those.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy.special import expit

import discrepancy_core as dc
from discrepancy_core import extend

from ._blocks import FOLDS, Both, block_count, blocks_of, in_blocks
from ._gaussian import NormalRatio
from ._learners import Learner, Model, View
from ._logistic import Rows, Scores, regress

_VALIDATION_SHARE = 0.1  # of the blocks
# Below this overlap one classifier cannot size the ratio, and a chain of them is tried.
LITTLE_OVERLAP = 0.15
# A more complex model must lower the held-out loss by this many standard errors.
LEAST_ADVANTAGE = 1
# Where the samples barely overlap, it takes so many to overrule a model that extrapolates better.
CLEAR_ADVANTAGE = 2
# A costly learner is trained on so many folds, and on the rest only if it shows this advantage.
_TRIAL_FOLDS = 2
_TRIAL_ADVANTAGE = 0.1
# Rows are scored this many at a time, which bounds the memory of their polynomial terms.
_PIECE = 2**14

Line = Float[np.ndarray, " 2"]  # a slope and an intercept


def overlap(p: dc.Sample, q: dc.Sample) -> float:
    """∫ 2pq/(p + q) from log ratios: 1 for equal distributions and 0 for disjoint ones."""
    return float(p.mass @ expit(-p.values) + q.mass @ expit(q.values))


def loss_gain(new: Both, old: Both) -> extend.Score:
    """By how much `new` has the lower logistic loss, with the variance of that between blocks."""
    gain, by_block = 0.0, np.zeros(block_count(new[0]))
    for sign, after, before in zip((-1, 1), new, old, strict=True):
        gains = np.logaddexp(0, sign * before.values) - np.logaddexp(0, sign * after.values)
        gain += after.mass @ gains
        by_block += np.bincount(blocks_of(after), after.mass * (gains - after.mass @ gains))
    variance = by_block @ by_block / (1 - 1 / len(np.unique(blocks_of(new[0]))))
    return extend.Score(float(gain), float(variance))


def advantage(new: Both, old: Both) -> float:
    """A paired z-score: by how many standard errors `new` has the lower logistic loss."""
    gain = loss_gain(new, old)
    # Between separated samples a tiny gain can be steady, so the error is at least one row a side.
    least_error = sum(each.mass @ each.mass for each in new)
    return gain.value / max(gain.variance**0.5, least_error)


@dataclass(frozen=True)
class Member:
    """A learner with its model for each fold, and both samples' held-out scores."""

    learner: Learner
    models: list[Model]
    scores: Both

    @classmethod
    def fit(cls, learner: Learner, viewed: Both, key: PRNGKeyArray, share: float = 1.0) -> Self:
        """From samples in the learner's view. Each model gets this share of its training rows."""
        splits = [replace(s, training=_thinned(s.training, share)) for s in _splits(viewed)]
        models = _trained(learner, splits, key)
        return cls(learner, models, _held_out(models, viewed, np.asarray))

    @classmethod
    def challenge(
        cls, learner: Learner, viewed: Both, rival: Both, key: PRNGKeyArray
    ) -> Self | None:
        """`fit`, but given up if the first folds add nothing to the rival's held-out scores."""
        splits = _splits(viewed)
        models = _trained(learner, splits[:_TRIAL_FOLDS], key)
        # Until the other folds have models, the rows that they would score get these ones'.
        stand_ins = [models[fold % _TRIAL_FOLDS] for fold in range(FOLDS)]
        tested = np.arange(block_count(rival[0])) % FOLDS < _TRIAL_FOLDS
        old, new = (
            cls(learner, [], (in_blocks(p, tested), in_blocks(q, tested)))
            for p, q in (rival, _held_out(stand_ins, viewed, np.asarray))
        )
        together, alone = Link.stack([old, new]), Link.stack([old])
        if advantage(together.calibrated, alone.calibrated) < _TRIAL_ADVANTAGE:
            return None
        models += _trained(learner, splits[_TRIAL_FOLDS:], key)
        return cls(learner, models, _held_out(models, viewed, np.asarray))


@dataclass(frozen=True)
class Link:
    """One log ratio: a weighted sum of cross-fitted classifiers, with Platt scaling.

    Attributes:
        members: The classifiers, the leading one first.
        weights: What each one's score is multiplied by. They are positive and sum to one.
        scores: Both samples' held-out weighted scores, before calibration.
        line: The slope and intercept that take a score to a log ratio.
    """

    members: list[Member]
    weights: Float[np.ndarray, " members"]
    scores: Both
    line: Line

    @classmethod
    def fit(cls, p: dc.Sample, q: dc.Sample, learners: list[Learner], key: PRNGKeyArray) -> Self:
        viewed = cache(lambda view: in_view((p, q), view))
        members = [Member.fit(each, viewed(each.view), key) for each in learners if not each.costly]
        for learner in (each for each in learners if each.costly):
            rows = viewed(learner.view)
            if not members:
                members.append(Member.fit(learner, rows, key))
            elif found := Member.challenge(learner, rows, cls._selected(members).scores, key):
                members.append(found)
        best = cls._selected(members)
        if overlap(*best.calibrated) > LITTLE_OVERLAP:
            return best
        # The few rows that overlap can refute a ratio of densities, but cannot calibrate it.
        densities = [each for each in members if isinstance(each.models[0], NormalRatio)]
        if not densities:
            return best
        leader = max(densities, key=lambda each: loss_gain(each.scores, best.calibrated).value)
        if advantage(best.calibrated, leader.scores) > CLEAR_ADVANTAGE:
            return best
        return cls([leader], np.ones(1), leader.scores, np.array([1.0, 0.0]))

    @classmethod
    def _selected(cls, members: list[Member]) -> Self:
        """The simplest member that no later one beats, and any others that add to it."""
        singles = [cls.stack([each]) for each in members]
        best = singles[0]
        for single in singles[1:]:
            if advantage(single.calibrated, best.calibrated) > LEAST_ADVANTAGE:
                best = single
        others = [each for each in members if each is not best.members[0]]
        while others:
            stacks = [cls.stack([*best.members, each]) for each in others]
            gains = [loss_gain(each.calibrated, best.calibrated).value for each in stacks]
            at = int(np.argmax(gains))
            if advantage(stacks[at].calibrated, best.calibrated) <= LEAST_ADVANTAGE:
                break
            best = stacks[at]
            del others[at]
        return best

    @classmethod
    def stack(cls, members: list[Member]) -> Self:
        """Logistic regression on the members' held-out scores, without any of negative weight."""
        p, q = side_by_side([each.scores for each in members])
        fitted = regress(p, q, np.append(np.full(len(members), 1 / len(members)), 0))
        slopes, intercept = fitted[:-1], fitted[-1]
        # A negative slope can only be noise.
        if slopes.min() <= 0 and len(members) == 1:
            return cls(members, np.ones(1), members[0].scores, np.zeros(2))
        if slopes.min() <= 0:
            return cls.stack([each for at, each in enumerate(members) if at != slopes.argmin()])
        weights = slopes / slopes.sum()
        x, y = (replace(each, values=each.values @ weights) for each in (p, q))
        return cls(members, weights, (x, y), np.array([slopes.sum(), intercept]))

    @property
    def kind(self) -> str:
        return self.members[0].learner.kind

    @property
    def calibrated(self) -> Both:
        x, y = (replace(each, values=np.polyval(self.line, each.values)) for each in self.scores)
        return x, y

    def line_without(self, block: int) -> Line:
        """The calibration with one block left out, for the jackknife."""
        p, q = (in_blocks(each, np.arange(block_count(each)) != block) for each in self.scores)
        return regress(p, q, np.array([1.0, 0.0]))

    def held_out(self, samples: Both) -> Both:
        """Each row's score from the models that left its block out."""
        by_member = [_held_out(each.models, samples, each.learner.view) for each in self.members]
        x, y = (replace(s, values=s.values @ self.weights) for s in side_by_side(by_member))
        return x, y

    def mean(self, rows: Rows) -> Scores:
        """The mean of the folds' scores, for rows that none of them has seen."""
        by_member = [_mean_score(each.models, each.learner.view, rows) for each in self.members]
        return self.weights @ by_member

    def through(self, view: View) -> Self:
        """For a link that was fitted on rows in this view, the same on rows as they come."""
        members = [replace(m, learner=replace(m.learner, view=view)) for m in self.members]
        return replace(self, members=members)


def in_view(samples: Both, view: View) -> Both:
    p, q = (replace(each, values=view(each.values)) for each in samples)
    return p, q


def side_by_side(scores: list[Both]) -> Both:
    """Several scores of the same rows, as columns."""
    p, q = (
        replace(side[0], values=np.column_stack([each.values for each in side]))
        for side in zip(*scores, strict=True)
    )
    return p, q


def _splits(samples: Both) -> list[extend.Split]:
    validation = math.ceil(_VALIDATION_SHARE * block_count(samples[0]))
    return extend.group_folds(samples, FOLDS, validation)


def _trained(learner: Learner, splits: list[extend.Split], key: PRNGKeyArray) -> list[Model]:
    return extend.cross_fit(learner.train, splits, [key] * len(splits)).models


def _thinned(training: extend.Subsets, share: float) -> extend.Subsets:
    """The rows of this share of the blocks."""
    blocks = [blocks_of(each.sample)[each.rows] for each in training]
    numbers = np.unique(blocks[0])
    kept = numbers[: math.ceil(share * len(numbers))]
    pairs = zip(training, blocks, strict=True)
    return tuple(replace(each, rows=each.rows[np.isin(own, kept)]) for each, own in pairs)


def _held_out(models: list[Model], samples: Both, view: View) -> Both:
    p, q = samples
    p_scores, q_scores = extend.out_of_fold(
        lambda model, rows: _mean_score([model], view, rows), models, _splits(samples)
    )
    return replace(p, values=p_scores), replace(q, values=q_scores)


def _mean_score(models: list[Model], view: View, rows: Rows) -> Scores:
    pieces = (view(rows[at : at + _PIECE]) for at in range(0, len(rows), _PIECE))
    return np.concatenate([np.mean([model(each) for model in models], axis=0) for each in pieces])
