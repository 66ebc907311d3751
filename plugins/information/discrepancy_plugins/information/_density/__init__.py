"""High information, as a difference of two log densities: E[log q(y | x) - log q(y)].

A critic cannot show much more than the logarithm of the rows that it compares, and this has no such
ceiling. It is no bound: it errs low by what q(y | x) misses and high by what q(y) misses. So q(y)
gets every help, and what it may still miss widens the interval downward.

References:
    McAllester and Stratos (2020), https://arxiv.org/abs/1811.04251
"""

import math
from dataclasses import replace

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from discrepancy_core import extend

from .._critic import Critic, critic_reading
from .._folds import Fold, folds_of, pooled
from .._pair import Pair
from .._reading import FEWER_ROWS, Reading
from .._views import constant
from .local import local_reading
from .task import Task, label_columns

# The cost grows with the square of the columns that are predicted, and the accuracy falls.
_MOST_PREDICTED_COLUMNS = 10
_MOST_GIVEN_COLUMNS = 32
_LEAST_ROWS = 500
_LEAST_GROUPS = 14  # two to test each model

# A seventh of the rows test a model. Small samples take more folds, up to three.
_PARTS = 7
_MOST_FOLDS = 3
_ENOUGH_TEST_ROWS = 1400
_MOST_TEST_ROWS = 4096
_VALIDATION_SHARE = 0.06
_MOST_VALIDATION_ROWS = 1024

# Within so many nats of log N, one column's noise nears the spacing of its rows.
_BEYOND_RANKS = 2
_STREAM = 8


def density_reading(pair: Pair, key: PRNGKeyArray) -> Reading | None:
    """The estimate, or `None` where the columns are too many or the rows too few."""
    if np.array_equal(pair.x.values, pair.y.values):
        # A variable has no density given itself.
        return None
    local = local_reading(pair, key)
    if local and local.value > math.log(len(pair)) - _BEYOND_RANKS:
        return local

    ways = _ways(pair)
    has_few_groups = pair.groups is not None and pair.groups.max() + 1 < _LEAST_GROUPS
    if not ways or len(pair) < _LEAST_ROWS or has_few_groups:
        return None
    rng = extend.host_rng(key, _STREAM)
    folds = _folds(pair, rng, key)
    fewer = replace(folds[0], training=pair.share_of(folds[0].training, FEWER_ROWS, rng))

    of_labels = [_of_labels(way, key) for way in ways]
    # The networks are too small to split over devices. TF32 products, which recent GPUs default
    # to, are coarser than the noise that is left.
    with extend.one_device(), jax.default_matmul_precision("highest"):
        # Either side may be the easier to predict. The learning curve's first point tells which.
        tasks = [Task.of(way, rng) for way in ways]
        pilots = [task.read(fewer, rng) for task in tasks]
        best = np.argmax([a.score.value + b.value for a, b in zip(pilots, of_labels, strict=True)])
        results = [tasks[best].read(fold, rng) for fold in folds]

    score = pooled(pair, folds, [each.score for each in results])
    # The chain rule: I(X; Y) = I(X; Y's labels) + I(X; Y's numbers | Y's labels).
    labels = of_labels[best]
    value = labels.value + score.value
    return Reading(
        value=value,
        error=math.hypot(labels.error, math.sqrt(score.variance)),
        ceiling=math.inf,
        gain=labels.gain + results[0].score.value - pilots[best].score.value,
        gap=labels.gap + float(np.mean([each.gap for each in results])),
        excess=max(float(np.mean([each.excess for each in results])), 0.0),
    )


def _ways(pair: Pair) -> list[Pair]:
    """The pair with the side that has fewer numbers as y; both ways round if they have as many."""

    def numbers(way: Pair) -> int:
        return way.y.columns - len(label_columns(way.y))

    fewest = min(numbers(pair), numbers(pair.swapped()))
    if not 0 < fewest <= _MOST_PREDICTED_COLUMNS:
        return []
    ways = [way for way in (pair, pair.swapped()) if numbers(way) == fewest]
    return [way for way in ways if way.columns - fewest <= _MOST_GIVEN_COLUMNS]


def _of_labels(pair: Pair, key: PRNGKeyArray) -> Reading:
    """What x tells about the labels in y. Their entropy is low enough for a critic."""
    columns = label_columns(pair.y)
    if not len(columns):
        return Reading(0.0, 0.0, math.inf)
    pair = replace(pair, y=pair.y.select(columns))
    folds = folds_of(pair, key)
    return critic_reading(pair, constant(pair), Critic.train(pair, folds[0]), folds)


def _folds(pair: Pair, rng: np.random.Generator, key: PRNGKeyArray) -> list[Fold]:
    groups = np.arange(len(pair)) if pair.groups is None else pair.groups
    count = int(groups.max()) + 1
    dealt = replace(pair.index, groups=rng.permutation(count)[groups])
    splits = extend.group_folds([dealt], _PARTS, max(round(_VALIDATION_SHARE * count), 2))
    wanted = min(math.ceil(_ENOUGH_TEST_ROWS * _PARTS / len(pair)), _MOST_FOLDS)
    folds = [Fold.of(split, key) for split in splits[:wanted]]
    return [
        replace(
            fold,
            validation=fold.validation[:_MOST_VALIDATION_ROWS],
            test=fold.test[:_MOST_TEST_ROWS],
        )
        for fold in folds
    ]
