"""The log ratio of two fitted normal distributions.

Where the model holds, moments need far fewer rows than a logistic regression on products does,
and they size a ratio even between samples that do not overlap.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

import discrepancy_core as dc

from ._blocks import independent_rows
from ._logistic import Scores
from ._views import Table

Vector = Float[np.ndarray, " columns"]
Matrix = Float[np.ndarray, "columns columns"]

_JITTER = 1e-6  # added to the variances, so that constant and copied columns have a density
_MOST_PARENTS = 8  # of a column in the sparse model; eight stand in well for a common factor


class _Moments(NamedTuple):
    mean: Vector
    covariance: Matrix
    rows: float

    @classmethod
    def of(cls, sample: dc.Sample) -> Self:
        mean = sample.mass @ sample.values
        deviations = np.sqrt(sample.mass)[:, None] * (sample.values - mean)
        covariance = deviations.T @ deviations + _JITTER * np.eye(len(mean))
        return cls(mean, covariance, independent_rows(sample))


class _Normal(NamedTuple):
    """A density under which rows @ `whitening` - `offset` has independent unit entries."""

    whitening: Float[np.ndarray, "columns entries"]
    offset: Float[np.ndarray, " entries"]
    log_spreads: float

    def log_density(self, rows: Table) -> Scores:
        """Up to a constant that the two densities of a ratio share."""
        return -np.square(rows @ self.whitening - self.offset).sum(axis=1) / 2 - self.log_spreads

    @classmethod
    def along(
        cls, axes: Float[np.ndarray, "columns entries"], mean: Vector, variances: Vector
    ) -> Self:
        """With this mean, and independent entries of these variances along the axes."""
        whitening = axes / np.sqrt(variances)
        return cls(whitening, mean @ whitening, float(np.log(variances).sum() / 2))


@dataclass(frozen=True)
class NormalRatio:
    """log p/q for normal P and Q."""

    p: _Normal
    q: _Normal

    def __call__(self, rows: Table) -> Scores:
        return self.p.log_density(rows) - self.q.log_density(rows)

    @classmethod
    def shrunk(cls, x: dc.Sample, y: dc.Sample) -> Self:
        """Regularised discriminant analysis, for differences that are spread over many columns.

        The differences of the means and of the covariances are shrunk as James and Stein would,
        but an eigenvalue that stands out from the noise keeps most of its size.
        """
        p, q = _Moments.of(x), _Moments.of(y)
        noise = 1 / p.rows + 1 / q.rows
        pooled = (p.covariance + q.covariance) / 2
        whitening = _shrunk_whitening(pooled, rows=4 / noise)
        gaps, rotation = np.linalg.eigh(whitening.T @ (p.covariance - q.covariance) @ whitening)
        axes = whitening @ rotation
        variances = np.sum(axes * (pooled @ axes), axis=0)

        kept = _shrunk_gaps(gaps, variances, noise, fewest_rows=min(p.rows, q.rows))
        # Where the rows are too few, a variance that is small in them is not small in truth.
        trust = np.divide(kept, gaps, out=np.zeros_like(gaps), where=gaps != 0).clip(0, 1)
        variances += np.maximum(1 - variances, 0) * (1 - trust)

        shift = p.mean - q.mean
        shift *= _signal_share(np.square(shift @ axes).sum(), noise * max(len(gaps) - 2, 0))
        centre = (p.mean + q.mean) / 2
        return cls(
            _Normal.along(axes, centre + shift / 2, variances + kept / 2),
            _Normal.along(axes, centre - shift / 2, variances - kept / 2),
        )

    @classmethod
    def sparse(cls, x: dc.Sample, y: dc.Sample) -> Self:
        """A Gaussian Bayesian network, for differences in a few columns or a few correlations.

        Each column is regressed on a few of those before it. Its regression enters the ratio only
        if it differs between the samples: in its intercept alone, or as a whole.
        """
        p, q = _Moments.of(x), _Moments.of(y)
        rows = p.rows + q.rows
        within = (p.rows * p.covariance + q.rows * q.covariance) / rows
        # The risk inflation criterion: the most that chance gives one of so many columns.
        penalty = 2 * np.log(len(p.mean)) + 2
        parents = _parents(p, q, penalty)

        p_axes, p_variances = _regressions(p.covariance, parents)
        q_axes, q_variances = _regressions(q.covariance, parents)
        axes, variances = _regressions(within, parents)
        shift_evidence = ((p.mean - q.mean) @ axes) ** 2 / variances / (1 / p.rows + 1 / q.rows)
        shape_evidence = p.rows * np.log(variances / p_variances)
        shape_evidence += q.rows * np.log(variances / q_variances)
        reshaped = shape_evidence > penalty + 2 * (1 + np.sum(parents >= 0, axis=1))
        differs = reshaped | (shift_evidence > penalty)

        def density(mean: Vector, own_axes: Matrix, own_variances: Vector) -> _Normal:
            chosen_axes = np.where(reshaped, own_axes, axes)[:, differs]
            chosen_variances = np.where(reshaped, own_variances, variances)[differs]
            return _Normal.along(chosen_axes, mean, chosen_variances)

        return cls(density(p.mean, p_axes, p_variances), density(q.mean, q_axes, q_variances))


def _shrunk_gaps(gaps: Vector, variances: Vector, noise: float, fewest_rows: float) -> Vector:
    """What is not noise in the eigenvalues of the difference of two whitened covariances."""
    chance = noise * (variances.sum() ** 2 + variances @ variances)
    common = gaps.mean() * _signal_share(gaps.mean() ** 2, 2 * noise / len(gaps))
    bulk = common + (gaps - common) * _signal_share(np.square(gaps - common).sum(), chance)

    # A spike is shrunk as a log ratio of variances, since their noise is proportional to them.
    ridge = (len(gaps) / fewest_rows) ** 2 / 2 + _JITTER
    widest = 2 * (variances + ridge)
    log_ratios = 2 * np.arctanh(gaps / widest)
    typical = np.median(log_ratios)
    # Noise alone gives a semicircle of eigenvalues, of squared radius 4·columns·noise.
    excess = np.sqrt(np.maximum((log_ratios - typical) ** 2 - 4 * chance / len(gaps), 0))
    spikes = 2 * variances * np.tanh((typical + np.sign(log_ratios - typical) * excess) / 2)
    kept = np.where((excess > 0) & (np.abs(spikes) > np.abs(bulk)), spikes, bulk)
    # Both samples must keep some variance along every axis.
    limit = 4 * variances**2 / widest
    return kept.clip(-limit, limit)


def _signal_share(observed: float, by_chance: float) -> float:
    """The positive-part James-Stein factor for a sum of squares."""
    return 1 - by_chance / observed if observed > by_chance else 0.0


def _shrunk_whitening(covariance: Matrix, rows: float) -> Matrix:
    """It whitens the covariance, once its correlations are shrunk by the share that is noise."""
    spreads = np.sqrt(np.diag(covariance))
    identity = np.eye(len(spreads))
    correlations = covariance / np.outer(spreads, spreads)
    chance = np.square(1 - correlations**2).sum() / rows
    share = _signal_share(np.square(correlations - identity).sum(), chance)
    variances, axes = np.linalg.eigh(identity + share * (correlations - identity))
    return axes / np.sqrt(np.maximum(variances, _JITTER)) / spreads[:, None]


def _parents(p: _Moments, q: _Moments, penalty: float) -> Int[np.ndarray, "columns parents"]:
    """Forward selection, for all columns at once, among those before each. Unused places are -1."""
    columns = np.arange(len(p.mean))
    parents = np.full((len(columns), _MOST_PARENTS), -1)
    growing = columns[1:]
    for step in range(min(_MOST_PARENTS, int(min(p.rows, q.rows)) // 10)):
        chosen = parents[growing, :step]
        evidence = sum(
            -each.rows * np.log1p(-_squared_partial_correlations(each.covariance, growing, chosen))
            for each in (p, q)
        )
        evidence = np.where(columns < growing[:, None], evidence, 0)
        np.put_along_axis(evidence, chosen, 0, axis=1)
        # A parent costs a coefficient in each sample.
        gains = evidence.max(axis=1) > penalty + 4
        growing = growing[gains]
        parents[growing, step] = evidence.argmax(axis=1)[gains]
    return parents


def _squared_partial_correlations(
    covariance: Matrix,
    targets: Int[np.ndarray, " targets"],
    given: Int[np.ndarray, "targets given"],
) -> Float[np.ndarray, "targets columns"]:
    """Of each target with every column, given that target's own conditions."""
    among_given = covariance[given[:, :, None], given[:, None, :]]
    slopes = np.linalg.inv(among_given) @ covariance[given]
    with_target = covariance[given, targets[:, None]]
    covariances = covariance[targets] - np.einsum("tg,tgc->tc", with_target, slopes)
    variances = np.diag(covariance) - np.sum(covariance[given] * slopes, axis=1)
    variances = np.maximum(variances, _JITTER)
    own = np.take_along_axis(variances, targets[:, None], axis=1)
    return np.minimum(covariances**2 / (variances * own), 1 - _JITTER)


def _regressions(
    covariance: Matrix, parents: Int[np.ndarray, "columns parents"]
) -> tuple[Matrix, Vector]:
    """The map from rows to each column's residual on its parents, and the residuals' variances."""
    axes = np.eye(len(covariance))
    for column in np.flatnonzero(parents[:, 0] >= 0):
        own = parents[column][parents[column] >= 0]
        axes[own, column] = -np.linalg.solve(covariance[np.ix_(own, own)], covariance[own, column])
    return axes, np.maximum(np.sum(axes * covariance, axis=0), _JITTER)
