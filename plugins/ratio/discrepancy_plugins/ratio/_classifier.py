"""The density ratio as a method for the core's verbs."""

from dataclasses import dataclass, replace
from typing import ClassVar

import jax
from jaxtyping import PRNGKeyArray, Scalar
from scipy.special import expit

import discrepancy_core as dc

from ._blocks import FOLDS, blocks_of, fewest_groups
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
    uses_groups: ClassVar[bool] = True

    def estimate(self, x: dc.Sample, y: dc.Sample, *, key: PRNGKeyArray) -> dc.Estimate:
        return DensityRatio.fit(x, y, None, key).divergence(self.divergence)

    def test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        """Learn on half of the rows, and permute the other half's predicted probabilities."""
        split_key, fit_key, test_key = jax.random.split(key, 3)
        training, scoring = dc.split(x, y, (0.5, 0.5), split_key)
        if x.groups is not None and fewest_groups(*map(blocks_of, training)) < FOLDS:
            # Folds that cut groups may choose a worse model, but cannot spoil the p-value.
            training = [replace(each, groups=None) for each in training]
        data = prepare(training[0], training[1], None, fit_key)
        link = Link.fit(*data.subsample, data.learners, fit_key)
        x_scores, y_scores = (expit(link.mean(each.values)) for each in scoring)
        groups = "independent" if x.groups is None else [each.groups for each in scoring]
        result = dc.two_sample_test(
            x_scores, y_scores, _ScoreGap(), permutations=permutations, key=test_key, groups=groups
        )
        return replace(result, diagnostics={"model": link.kind})
