"""High information, as a difference of two log densities: E[log q(y | x) - log q(y)].

A critic cannot show much more than the logarithm of the rows that it compares, and this has no such
ceiling. It is no bound: it errs low by what q(y | x) misses and high by what q(y) misses. So q(y)
gets every help, and what it may still miss widens the interval downward.

References:
    McAllester and Stratos (2020), https://arxiv.org/abs/1811.04251
"""

import math
from dataclasses import dataclass, replace

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy.spatial import KDTree
from scipy.special import logsumexp

import discrepancy_core as dc
from discrepancy_core import extend

from .._folds import Fold, pooled
from .._pair import Pair, Rows
from .._reading import FEWER_ROWS, Reading
from .network import ConditionalDensity, Points, Terms, Warp
from .scores import smooth_scores
from .training import Values, in_batches, log_density, train_density

RowTerms = Float[np.ndarray, " rows"]

# The cost grows with the square of the columns that are predicted, and the accuracy falls.
_MOST_PREDICTED_COLUMNS = 10
_MOST_GIVEN_COLUMNS = 32
_LEAST_ROWS = 500
_LEAST_GROUPS = 21

# A seventh of the rows test a model. Small samples take more folds, up to three.
_PARTS = 7
_MOST_FOLDS = 3
_ENOUGH_TEST_ROWS = 1400
_MOST_TEST_ROWS = 4096
_VALIDATION_SHARE = 0.06
_MOST_VALIDATION_ROWS = 1024

_STEPS_A_ROW = 0.5
_LEAST_STEPS = 300
_MOST_STEPS = 4000
_MARGINAL_SHARE = 0.25  # of those steps

# q(y) is also read as the mean of q(y | x) over other rows: the nearest in y, and some of the rest.
_NEAREST = 64
_OTHERS = 64
_BLEND_SHARES = (1e-6, 0.03, 0.1, 0.3, 0.6, 0.9, 0.99)
# The share of q(y) in the conditional density, so that one wild row costs at most seven nats.
_DOUBT = 1e-3
_STREAM = 8


def density_reading(pair: Pair, key: PRNGKeyArray) -> Reading | None:
    """The estimate, or `None` where the columns are too many or the rows too few."""
    pair = pair if pair.x.columns >= pair.y.columns else pair.swapped()
    if pair.y.columns > _MOST_PREDICTED_COLUMNS or pair.x.columns > _MOST_GIVEN_COLUMNS:
        return None
    if len(pair) < _LEAST_ROWS or (pair.groups is not None and pair.groups.max() < _LEAST_GROUPS):
        return None
    rng = extend.host_rng(key, _STREAM)
    folds = _folds(pair, rng, key)
    fewer = replace(folds[0], training=pair.share_of(folds[0].training, FEWER_ROWS, rng))

    # TF32 products, which recent GPUs default to, are coarser than the noise that is left.
    with jax.default_matmul_precision("highest"):
        # Either side may be the easier to predict. The learning curve's first point tells which.
        ways = [pair, pair.swapped()] if pair.x.columns == pair.y.columns else [pair]
        tasks = [_Task.of(way, rng) for way in ways]
        pilots = [task.read(fewer, rng) for task in tasks]
        task, pilot = max(zip(tasks, pilots, strict=True), key=lambda each: each[1].score.value)
        results = [task.read(fold, rng) for fold in folds]

    score = pooled(pair, folds, [each.score for each in results])
    return Reading(
        value=score.value,
        error=math.sqrt(score.variance),
        ceiling=math.inf,
        gain=results[0].score.value - pilot.score.value,
        gap=float(np.mean([each.gap for each in results])),
        excess=float(np.mean([each.excess for each in results])),
    )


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


@dataclass(frozen=True)
class _Result:
    """One fold's score, with the `gap` and the `excess` of a `Reading`."""

    score: extend.Score
    gap: float
    excess: float


@dataclass(frozen=True)
class _Task:
    """The scores of the side that is given, and of the side that is predicted."""

    x: Values
    y: dc.Sample

    @classmethod
    def of(cls, pair: Pair, rng: np.random.Generator) -> "_Task":
        # Spreading the ties of x would only add noise.
        x = np.where(pair.x.levels * 2 > len(pair), smooth_scores(pair.x, rng), pair.x.scores)
        return cls(x, pair.sample(smooth_scores(pair.y, rng)))

    def read(self, fold: Fold, rng: np.random.Generator) -> _Result:
        steps = int(np.clip(_STEPS_A_ROW * len(fold.training), _LEAST_STEPS, _MOST_STEPS))
        model = train_density(self.x, self.y, fold, steps, rng)
        x = in_batches(_warped, model.x_warp, self.x)
        y = in_batches(_warped, model.y_warp, self.y.values)

        # Both densities are of the warped y, so its Jacobian cancels.
        spreads = np.maximum(y[fold.training].std(axis=0), np.finfo(np.float32).tiny)
        standardised = replace(self.y, values=(y - y[fold.training].mean(axis=0)) / spreads)
        nothing = np.zeros_like(x)
        marginal_steps = max(round(_MARGINAL_SHARE * steps), _LEAST_STEPS)
        marginal = train_density(nothing, standardised, fold, marginal_steps, rng)

        def log_densities(rows: Rows) -> tuple[RowTerms, RowTerms]:
            alone = in_batches(log_density, marginal, nothing[rows], standardised.values[rows])
            return in_batches(_of_warped, model, x[rows], y[rows]), alone - np.log(spreads).sum()

        test = self.y.take(fold.test)
        given, alone = log_densities(fold.test)
        averaged = _mean_conditional(model, x, y, fold, self.y.take(fold.training).mass, rng)
        blends = [
            np.logaddexp(math.log1p(-share) + alone, math.log(share) + averaged)
            for share in _BLEND_SHARES
        ]
        blend = max(blends, key=lambda each: test.mass @ each)
        score = extend.mean_score(_log_ratios(given, blend), test)

        learned = fold.training[:_MOST_TEST_ROWS]
        on_learned = self.y.take(learned).mass @ _log_ratios(*log_densities(learned))
        gap = on_learned - test.mass @ _log_ratios(given, alone)
        # Where the blend is much better than the network alone, q(y) is hard, and may miss more.
        return _Result(score, float(gap), float(test.mass @ (blend - alone)))


def _log_ratios(given: RowTerms, alone: RowTerms) -> RowTerms:
    return np.logaddexp(math.log1p(-_DOUBT) + given - alone, math.log(_DOUBT))


def _mean_conditional(
    model: ConditionalDensity,
    x: Values,
    y: Values,
    fold: Fold,
    mass: RowTerms,
    rng: np.random.Generator,
) -> RowTerms:
    """For each test row, log Σ massᵢ q(y | xᵢ) over the training rows, by stratified sampling.

    It follows clusters and thin curves in y that a network sees only when it is given x.
    """
    nearest_count = min(_NEAREST, len(fold.training))
    nearest = np.asarray(KDTree(y[fold.training]).query(y[fold.test], nearest_count)[1])
    others = rng.choice(len(mass), (len(fold.test), _OTHERS), p=mass)
    is_counted = (others[:, :, None] == nearest[:, None]).any(axis=2)
    weights = np.hstack([mass[nearest], ~is_counted / _OTHERS])
    partners = fold.training[np.hstack([nearest, others])]
    own = np.repeat(fold.test, partners.shape[1])
    terms = in_batches(_of_warped, model, x[partners.ravel()], y[own]).reshape(partners.shape)
    return np.asarray(logsumexp(terms, axis=1, b=weights))


@eqx.filter_jit
def _warped(warp: Warp, points: Points) -> Points:
    return warp(points)


@eqx.filter_jit
def _of_warped(model: ConditionalDensity, x: Points, y: Points) -> Terms:
    return model.of_warped(x, y)
