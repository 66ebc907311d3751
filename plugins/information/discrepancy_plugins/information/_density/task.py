"""The two densities of one fold, and their ratio on its test rows."""

import math
from dataclasses import dataclass, replace
from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial import KDTree
from scipy.special import logsumexp

import discrepancy_core as dc
from discrepancy_core import extend

from .._folds import Fold
from .._pair import Pair, Rows, distinct_rows
from .._ranks import Ranks
from .network import ConditionalDensity, Points, Terms, Warp
from .scores import smooth_scores
from .training import Values, in_batches, log_densities, train_density

RowTerms = Float[np.ndarray, " rows"]

_MOST_LABEL_LEVELS = 32

_STEPS_A_ROW = 0.5
_LEAST_STEPS = 300
_MOST_STEPS = 4000
_COLUMNS_AT_FULL_LENGTH = 5  # more take fewer steps, as each costs more
_MARGINAL_SHARE = 0.25  # of those steps

# q(y) is also read as the mean of q(y | x) over other rows: the nearest in y, and some of the rest.
_NEAREST = 64
_OTHERS = 64
_BLEND_SHARES = (1e-6, 0.03, 0.1, 0.3, 0.6, 0.9, 0.99)
# The share of q(y) in the conditional density, so that one wild row costs at most seven nats.
_DOUBT = 1e-3


@dataclass(frozen=True)
class Result:
    """One fold's score, with the `gap` and the `excess` of a `Reading`."""

    score: extend.Score
    gap: float
    excess: float


@dataclass(frozen=True)
class Task:
    """What x tells about the numbers in y, once the labels in y are known.

    Attributes:
        x: The scores of x, then those of y's labels.
        y: The scores of y's numbers.
        labels: The labels in y of each row, as one whole number.
        is_label: Which columns of `x` hold them.
    """

    x: Values
    y: dc.Sample
    labels: Int[np.ndarray, " rows"]
    is_label: Bool[np.ndarray, " columns"]

    @classmethod
    def of(cls, pair: Pair, rng: np.random.Generator) -> Self:
        # Spreading the ties of x would only add noise.
        x = np.where(pair.x.levels * 2 > len(pair), smooth_scores(pair.x, rng), pair.x.scores)
        columns = label_columns(pair.y)
        labels = distinct_rows(pair.y.select(columns)) if len(columns) else np.zeros(len(x), int)
        given = np.hstack([x, pair.y.scores[:, columns]])
        numbers = pair.y.select(np.delete(np.arange(pair.y.columns), columns))
        is_label = np.arange(given.shape[1]) >= pair.x.columns
        return cls(given, pair.sample(smooth_scores(numbers, rng)), labels, is_label)

    def read(self, fold: Fold, rng: np.random.Generator) -> Result:
        """Train both densities on a fold, and score their ratio on its test rows."""
        most = _MOST_STEPS * min(1, _COLUMNS_AT_FULL_LENGTH / self.y.values.shape[1])
        steps = int(np.clip(_STEPS_A_ROW * len(fold.training), _LEAST_STEPS, most))
        model = train_density(self.x, self.y, fold, steps, rng, may_fold=True)
        x = in_batches(_warped, model.x_warp, self.x)
        y = in_batches(_warped, model.y_warp, self.y.values)

        # Both densities are of the warped y, so its Jacobian cancels and a fold does no harm.
        spreads = np.maximum(y[fold.training].std(axis=0), np.finfo(np.float32).tiny)
        standardised = replace(self.y, values=(y - y[fold.training].mean(axis=0)) / spreads)
        labels = self.x * self.is_label
        marginal_steps = max(round(_MARGINAL_SHARE * steps), _LEAST_STEPS)
        marginal = train_density(labels, standardised, fold, marginal_steps, rng, may_fold=False)

        def both_densities(rows: Rows) -> tuple[RowTerms, RowTerms]:
            alone = log_densities(marginal, labels[rows], standardised.values[rows], may_fold=False)
            return in_batches(_of_warped, model, x[rows], y[rows]), alone - np.log(spreads).sum()

        test = self.y.take(fold.test)
        given, alone = both_densities(fold.test)
        averaged = self._mean_conditional(model, x, y, fold, rng)
        blends = [
            np.logaddexp(math.log1p(-share) + alone, math.log(share) + averaged)
            for share in _BLEND_SHARES
        ]
        blend = max(blends, key=lambda each: test.mass @ each)
        score = extend.mean_score(_log_ratios(given, blend), test)

        learned = fold.training[: 3 * len(fold.test)]
        on_learned = self.y.take(learned).mass @ _log_ratios(*both_densities(learned))
        gap = on_learned - test.mass @ _log_ratios(given, alone)
        # Where the blend is much better than the network alone, q(y) is hard, and may miss more.
        return Result(score, float(gap), float(test.mass @ (blend - alone)))

    def _mean_conditional(
        self, model: ConditionalDensity, x: Values, y: Values, fold: Fold, rng: np.random.Generator
    ) -> RowTerms:
        """For each test row, the log mean of q(y | x) over the training rows of its labels.

        It follows clusters and thin curves in y that a network sees only when it is given x. The
        mean is taken by stratified sampling: all of the nearest rows in y, and some of the rest.
        """
        mass = self.y.take(fold.training).mass
        nearest_count = min(_NEAREST, len(fold.training))
        nearest = np.asarray(KDTree(y[fold.training]).query(y[fold.test], nearest_count)[1])
        others = rng.choice(len(mass), (len(fold.test), _OTHERS), p=mass)
        is_counted = (others[:, :, None] == nearest[:, None]).any(axis=2)
        partners = fold.training[np.hstack([nearest, others])]

        own_labels = self.labels[fold.test, None]
        of_label = np.bincount(self.labels[fold.training], mass, self.labels.max() + 1)
        weights = np.hstack([mass[nearest], ~is_counted / _OTHERS])
        weights *= (self.labels[partners] == own_labels) / np.maximum(of_label, mass.min())[
            own_labels
        ]

        own = np.repeat(fold.test, partners.shape[1])
        terms = in_batches(_of_warped, model, x[partners.ravel()], y[own]).reshape(partners.shape)
        return np.asarray(logsumexp(terms, axis=1, b=weights))


def label_columns(side: Ranks) -> Int[np.ndarray, " chosen"]:
    """The columns whose few values have no density to speak of."""
    return np.flatnonzero(side.levels <= _MOST_LABEL_LEVELS)


def _log_ratios(given: RowTerms, alone: RowTerms) -> RowTerms:
    return np.logaddexp(math.log1p(-_DOUBT) + given - alone, math.log(_DOUBT))


@eqx.filter_jit
def _warped(warp: Warp, points: Points) -> Points:
    return warp(points)


@eqx.filter_jit
def _of_warped(model: ConditionalDensity, x: Points, y: Points) -> Terms:
    return model.of_warped(x, y)
