"""What `estimate`, `two_sample_test` and `exact` return."""

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any, Literal, Self, TypeVar

Kind = Literal["exact", "estimate", "lower-bound"]
_AMOUNTS = ("baseline", "ceiling", "training_score")  # diagnostics in the value's own unit


class Exact(float):
    """A value computed from known distributions. It is a `float` that says so.

    Attributes:
        kind: Always `"exact"`.
    """

    kind: Kind = "exact"

    @property
    def value(self) -> float:
        """The number as a plain `float`, under the name that an `Estimate` gives it."""
        return float(self)


@dataclass(frozen=True)
class Estimate:
    """A discrepancy measured from samples.

    Attributes:
        value: The number. Unbiased estimates and bounds can fall below zero.
        interval: A 95% interval for the quantity asked for. Where the rows cannot limit that from
            above, the upper end is infinite. A lower bound or a saturated value always has such
            an end: a finite interval given for one moves to `diagnostics["score_interval"]`.
        kind: `"lower-bound"` where the expected value cannot exceed the truth.
        unit: `"nats"`, `"bits"`, `"data units"`, `"data units squared"`, or empty for none.
        diagnostics: How the number came about; the keys depend on the method. A sentence under
            `"note"` is printed with the result.
    """

    value: float
    interval: tuple[float, float]
    kind: Kind
    unit: str
    diagnostics: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        # Here, so that it holds for every method, and again after `dataclasses.replace`.
        if self.kind == "lower-bound" or self.saturated:
            for name, opened in _open_above(self).items():
                object.__setattr__(self, name, opened)

    def __float__(self) -> float:
        return self.value

    @property
    def saturated(self) -> bool:
        """Whether the value is near the most that the method can read from these rows."""
        return bool(self.diagnostics.get("saturated"))

    def in_bits(self) -> Self:
        """Convert from nats to bits, by dividing by log 2.

        Returns:
            The same result, with its interval and the diagnostics that are in nats converted too.

        Raises:
            ValueError: The unit is not nats.
        """
        if self.unit != "nats":
            raise ValueError(f"Only nats convert to bits, not {self.unit or 'a pure number'}.")
        bit = math.log(2)
        low, high = self.interval
        diagnostics = {
            name: each / bit if name in _AMOUNTS else each
            for name, each in self.diagnostics.items()
        }
        if "score_interval" in diagnostics:
            diagnostics["score_interval"] = tuple(
                end / bit for end in diagnostics["score_interval"]
            )
        return replace(
            self,
            value=self.value / bit,
            interval=(low / bit, high / bit),
            unit="bits",
            diagnostics=diagnostics,
        )

    def __str__(self) -> str:
        low, high = self.interval
        limits = f"95% interval {low:.4g} to {high:.4g}"
        if high == math.inf:
            limits = f"at least {low:.4g} with 95% confidence, no upper limit"
        return _printed(f"{self._amount} ({self._full_kind}; {limits})", self.diagnostics)

    def _repr_html_(self) -> str:
        low, high = self.interval
        limits = f"{low:.4g} to {high:.4g}"
        if high == math.inf:
            limits = f"at least {low:.4g}, no upper limit"
        figures = {"value": self._amount, "95% interval": limits, "kind": self._full_kind}
        return _as_html(figures, self.diagnostics)

    @property
    def _amount(self) -> str:
        return f"{self.value:.4g} {self.unit}".strip()

    @property
    def _full_kind(self) -> str:
        return f"{self.kind}, saturated" if self.saturated else self.kind


def open_above(result: Estimate) -> Estimate:
    """`result` with an infinite upper end, and its interval kept as that of the score."""
    return replace(result, **_open_above(result))


def _open_above(result: Estimate) -> dict[str, Any]:
    """The fields that change when the upper end becomes infinite."""
    low, high = result.interval
    if high == math.inf:
        return {}
    # An interval that is already there is the critic's own; a later one was derived from it.
    diagnostics = {"score_interval": (low, high), **result.diagnostics}
    return {"interval": (low, math.inf), "diagnostics": diagnostics}


def _printed(text: str, diagnostics: Mapping[str, Any]) -> str:
    note = diagnostics.get("note")
    return f"{text}. {note}" if note else text


def _as_html(figures: Mapping[str, str], diagnostics: Mapping[str, Any]) -> str:
    """A table and the note, for a notebook. It brings no style, and so takes the notebook's."""
    names = "".join(f"<th>{html.escape(each)}</th>" for each in figures)
    values = "".join(f"<td>{html.escape(each)}</td>" for each in figures.values())
    table = f"<table><thead><tr>{names}</tr></thead><tbody><tr>{values}</tr></tbody></table>"
    note = diagnostics.get("note")
    return f"{table}<p>{html.escape(str(note))}</p>" if note else table


@dataclass(frozen=True)
class TestResult:
    """The outcome of a permutation test of "no difference", or of "no dependence".

    Attributes:
        statistic: The discrepancy on the samples as given.
        p_value: (1 + permuted statistics at least as large) / (1 + permutations).
        effect_size: How far apart the samples' means lie in the features that the test reads,
            in standard deviations and with chance taken off. Unlike the p-value it does not
            sharpen with more rows: 0.2 is small and 0.8 large. A test of independence gives a
            correlation, as a rule that of two normal variables of the same mutual information.
        diagnostics: How the number came about; the keys depend on the method. A sentence under
            `"note"` is printed with the result.
    """

    __test__ = False  # pytest would collect it by its name

    statistic: float
    p_value: float
    effect_size: float
    diagnostics: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of_dependence(cls, nats: float, p_value: float) -> Self:
        """The result of a test of independence whose statistic is mutual information.

        Args:
            nats: The mutual information I.
            p_value: The test's p-value.

        Returns:
            A result whose effect size is √(1 - e^(-2I)), Linfoot's informational correlation.
        """
        return cls(nats, p_value, math.sqrt(-math.expm1(-2 * max(nats, 0))))

    def __str__(self) -> str:
        sizes = f"statistic {self.statistic:.4g}, effect size {self.effect_size:.2g}"
        return _printed(f"p = {self.p_value:.3g} ({sizes})", self.diagnostics)

    def _repr_html_(self) -> str:
        figures = {
            "p-value": f"{self.p_value:.3g}",
            "statistic": f"{self.statistic:.4g}",
            "effect size": f"{self.effect_size:.2g}",
        }
        return _as_html(figures, self.diagnostics)


_Result = TypeVar("_Result", Estimate, TestResult)


def with_note(result: _Result, sentence: str, **diagnostics: Any) -> _Result:
    """`result` with one more sentence in its note, and with any further `diagnostics`."""
    note = f"{result.diagnostics.get('note') or ''} {sentence}".strip()
    return replace(result, diagnostics={**result.diagnostics, **diagnostics, "note": note})


@dataclass(frozen=True)
class Score:
    """A value on some rows, with the variance of its sampling noise."""

    value: float
    variance: float

    @classmethod
    def pooled(cls, scores: Sequence["Score"], weights: Sequence[float] | None = None) -> "Score":
        """The weighted mean of scores on disjoint rows, with its variance.

        Args:
            scores: Scores that are independent, or nearly so.
            weights: The weight of each one's rows. By default they weigh alike.

        Returns:
            The score of all the rows together.
        """
        weights = weights or [1.0] * len(scores)
        shares = [float(each) / math.fsum(weights) for each in weights]
        parts = list(zip(shares, scores, strict=True))
        value = math.fsum(share * each.value for share, each in parts)
        return Score(value, math.fsum(share**2 * each.variance for share, each in parts))

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% normal interval."""
        return normal_interval(self.value, self.variance**0.5)


def normal_interval(value: float, error: float) -> tuple[float, float]:
    """The 95% interval of an estimate that is normally distributed: value ± 1.96 · error.

    Args:
        value: The estimate.
        error: Its standard error.

    Returns:
        The lower and the upper end.
    """
    half_width = NormalDist().inv_cdf(0.975) * error
    return float(value - half_width), float(value + half_width)
