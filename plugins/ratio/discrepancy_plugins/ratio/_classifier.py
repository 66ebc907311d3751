"""The density ratio as a method for the core's verbs."""

from dataclasses import dataclass, replace

import jax
from jaxtyping import PRNGKeyArray, Scalar
from scipy.special import expit

import discrepancy_core as dc

from ._link import Link
from ._ratio import DensityRatio, prepare


class _ScoreGap(dc.Discrepancy):
    """The difference of the mean scores, which are given and so need no critic."""

    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return p.mean(p.values[:, 0]) - q.mean(q.values[:, 0])

    @property
    def reads_features(self) -> bool:
        return True


@dataclass(frozen=True)
class Classifier:
    """The method that `classifier` builds."""

    divergence: dc.AbstractFDivergence

    def estimate(self, x: dc.Sample, y: dc.Sample, *, key: PRNGKeyArray) -> dc.Estimate:
        return DensityRatio.fit(x, y, None, key).divergence(self.divergence)

    def test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        """Learn on half of the rows, and permute the other half's predicted probabilities."""
        split_key, fit_key, test_key = jax.random.split(key, 3)
        training, scoring = dc.split(x, y, (0.5, 0.5), split_key)
        data = prepare(*training, fit_key)
        link = Link.fit(*data.subsample, None, fit_key)
        x_scores, y_scores = (
            expit(link.mean(data.scaling.compress_tails(each.values))) for each in scoring
        )
        groups = None if x.groups is None else [each.groups for each in scoring]
        result = dc.two_sample_test(
            x_scores, y_scores, _ScoreGap(), permutations=permutations, key=test_key, groups=groups
        )
        return replace(result, diagnostics={"model": link.kind})
