"""The protocols by which a method brings its own algorithm for a verb that measures or tests.

Each receives checked samples, with every example flattened to a vector. `Learner`, in
`learner.py`, is the protocol for `fit`.

A method whose algorithms honour their samples' groups, and on paired rows their weights, says so
with the attribute `uses_groups = True`. The verbs protect any other from rows that depend on each
other: they thin the rows to independent ones, or widen its interval by a jackknife over groups.

A method that conditions may also have `residuals(x, y, given, *, key)`, which returns two arrays:
what the conditions leave unexplained of x and of y. The verbs then look for a series in those.
"""

from typing import Protocol, runtime_checkable

from jaxtyping import PRNGKeyArray

from .._data.results import Estimate, TestResult
from .._data.sample import Sample


@runtime_checkable
class Estimator(Protocol):
    """A method or discrepancy with its own algorithm for `estimate`."""

    def estimate(self, x: Sample, y: Sample, *, key: PRNGKeyArray) -> Estimate:
        """Measure the discrepancy.

        Args:
            x: A sample of P, perhaps with weights and groups.
            y: A sample of Q, with the same columns.
            key: The only source of randomness.

        Returns:
            The value, with its interval, kind and unit.
        """
        ...


@runtime_checkable
class Tester(Protocol):
    """A method or discrepancy with its own algorithm for `two_sample_test`."""

    def test(self, x: Sample, y: Sample, *, permutations: int, key: PRNGKeyArray) -> TestResult:
        """Test whether P = Q.

        Args:
            x: A sample of P, perhaps with groups, which `Units` respects. It has no weights.
            y: A sample of Q, with the same columns.
            permutations: How many relabellings to compare the observed statistic with.
            key: The only source of randomness.

        Returns:
            The statistic, its p-value and an effect size.
        """
        ...


@runtime_checkable
class InformationEstimator(Protocol):
    """A method with its own algorithm for `mutual_information`.

    Unless it is an `IndependenceTester` too, `independence_test` repeats it on each shuffle.
    """

    def mutual_information(self, x: Sample, y: Sample, *, key: PRNGKeyArray) -> Estimate:
        """Measure I(X; Y).

        Args:
            x: A sample of X, which is not constant.
            y: The same of Y, paired with x row by row.
            key: The only source of randomness.

        Returns:
            The information in nats.
        """
        ...


@runtime_checkable
class IndependenceTester(Protocol):
    """A method with its own algorithm for `independence_test`."""

    def independence_test(
        self, x: Sample, y: Sample, *, permutations: int, key: PRNGKeyArray
    ) -> TestResult:
        """Test whether X and Y are independent.

        Args:
            x: A sample of X, which is not constant.
            y: The same of Y, paired with x row by row.
            permutations: How many shuffles of y to compare the observed statistic with.
            key: The only source of randomness.

        Returns:
            The statistic, its p-value and an effect size.
        """
        ...


@runtime_checkable
class ConditionalEstimator(Protocol):
    """An `InformationEstimator` that also takes `given=`. Any other method refuses that."""

    def conditional_information(
        self, x: Sample, y: Sample, given: Sample, *, key: PRNGKeyArray
    ) -> Estimate:
        """Measure I(X; Y | Z).

        Args:
            x: A sample of X, which is not constant.
            y: The same of Y, paired with x row by row.
            given: The conditions Z of each row. They may be constant.
            key: The only source of randomness.

        Returns:
            The information in nats.
        """
        ...


@runtime_checkable
class ConditionalTester(Protocol):
    """A method of `independence_test` that also takes `given=`. Any other refuses that."""

    def conditional_test(
        self, x: Sample, y: Sample, given: Sample, *, permutations: int, key: PRNGKeyArray
    ) -> TestResult:
        """Test whether X and Y are independent given Z.

        Args:
            x: A sample of X, which is not constant.
            y: The same of Y, paired with x row by row.
            given: The conditions Z of each row. They may be constant.
            permutations: How many resampled statistics to compare the observed one with.
            key: The only source of randomness.

        Returns:
            The statistic, its p-value and an effect size.
        """
        ...
