"""`given=` on paired rows: the conditions ride beside y, so that no step can part them from it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Float, PRNGKeyArray

from .._data.reading import Data
from .._data.results import Estimate, TestResult
from .._data.sample import Sample
from .._pieces.algorithms import ConditionalEstimator, ConditionalTester
from .registry import MethodLike, resolve

Residuals = Float[np.ndarray, "rows _columns"]

_PROTOCOLS = {"mutual_information": ConditionalEstimator, "independence_test": ConditionalTester}


def no_information() -> Estimate:
    """What a constant tells. Each result is new, since its caller may write in its diagnostics."""
    return Estimate(0.0, (0.0, 0.0), "estimate", "nats", {"saturated": False})


def no_dependence() -> TestResult:
    """The test of a constant, likewise."""
    return TestResult(statistic=0.0, p_value=1.0, effect_size=0.0)


def has_no_columns(given: Data) -> bool:
    """Whether these conditions are the empty set, with which a search over such sets begins."""
    return getattr(given, "shape", ())[1:] == (0,)


@dataclass(frozen=True)
class Conditioned:
    """A method that conditions, in the form of one that does not: its y ends with the conditions.

    Attributes:
        method: A `ConditionalEstimator` or a `ConditionalTester`.
        conditions: How many of the last columns of y they are.
    """

    method: Any
    conditions: int

    trains = False  # so no note says that held-out groups are too few

    @classmethod
    def of(cls, method: MethodLike, verb: str, conditions: int) -> MethodLike:
        """What `verb` should run: the method itself if there are no conditions."""
        if conditions == 0:
            return method
        found = resolve(method, verb)
        if not isinstance(found, _PROTOCOLS[verb]):
            raise ValueError(
                f"{method!r:.60} cannot condition, so it takes no given=. Use a method that can: "
                f"the information plugin's 'mi', or any {_PROTOCOLS[verb].__name__}."
            )
        return cls(found, conditions)

    @property
    def uses_groups(self) -> bool:
        return getattr(self.method, "uses_groups", False)

    @property
    def splits(self) -> bool:
        return getattr(self.method, "splits", False)

    def mutual_information(self, x: Sample, y: Sample, *, key: PRNGKeyArray) -> Estimate:
        y, given = self._parted(y)
        if y.is_constant:
            return no_information()
        return self.method.conditional_information(x, y, given, key=key)

    def independence_test(
        self, x: Sample, y: Sample, *, permutations: int, key: PRNGKeyArray
    ) -> TestResult:
        y, given = self._parted(y)
        if y.is_constant:
            return no_dependence()
        return self.method.conditional_test(x, y, given, permutations=permutations, key=key)

    def residuals(self, x: Sample, y: Sample, key: PRNGKeyArray) -> tuple[Residuals, Residuals]:
        """What the conditions leave of x and of y; all of both, if the method cannot tell."""
        y, given = self._parted(y)
        if not hasattr(self.method, "residuals") or x.is_constant or y.is_constant:
            return x.values, y.values
        return self.method.residuals(x.flat(), y, given, key=key)

    def _parted(self, joined: Sample) -> tuple[Sample, Sample]:
        y, given = np.hsplit(joined.values, [-self.conditions])
        return replace(joined, values=y), replace(joined, values=given)
