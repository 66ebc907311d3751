"""What an evaluation of a synthetic table finds. Every interval is at 95%."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..compare.results import Bar, ColumnResult, RelationshipResult

ProblemKind = Literal[
    "copying",
    "identifiers",
    "schema",
    "detection",
    "recall",
    "precision",
    "columns",
    "relationships",
    "usefulness",
]
Interval = tuple[float, float]

#: The p-value up to which one check counts as significant. A sound table meets about ten checks.
LEVEL = 0.005


@dataclass(frozen=True)
class Detection:
    """How well boosted trees tell real rows from synthetic ones.

    Attributes:
        auc: The chance that a synthetic row looks more synthetic than a real one. 0.5 is perfect.
        interval: For the AUC that such trees reach on new rows.
        rows: How many were used from each table.
        held_out: Whether the real rows were held-out ones.
        summary: The result in one line.
        telling: The columns that the trees rely on, each with the AUC lost when it is shuffled.
    """

    auc: float
    interval: Interval
    rows: int
    held_out: bool
    summary: str
    telling: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Score:
    """A share of the synthetic table's, beside what as many real rows get in its place.

    Attributes:
        synthetic: Its own.
        real: That of the real rows.
        interval: For the first less the second.
    """

    synthetic: float
    real: float
    interval: Interval


@dataclass(frozen=True)
class Support:
    """Whether the synthetic rows lie where real ones do, and wherever they do.

    Attributes:
        precision: The share of synthetic rows that lie near a real row.
        recall: The share of real rows that have a synthetic row nearby.
        rows: How many were used from each table.
    """

    precision: Score
    recall: Score
    rows: int


@dataclass(frozen=True)
class Metric:
    """How three models predict the same real rows.

    Attributes:
        name: `"AUC"`, `"accuracy"`, `"R²"` or `"mean absolute error"`.
        synthetic: The score of the model trained on synthetic rows.
        real: That of the model trained on real rows.
        baseline: That of always giving the commonest class, or the mean.
    """

    name: str
    synthetic: float
    real: float
    baseline: float


@dataclass(frozen=True)
class Usefulness:
    """How well a model trained on synthetic rows predicts a column of real ones.

    Attributes:
        target: The column's name.
        metrics: AUC and accuracy for classes; R² and the mean absolute error for quantities.
        interval: For the synthetic score less the real one, by the first metric.
        retained: The synthetic model's gain over the baseline as a share of the real model's, by
            the first metric. `None` if real rows do not predict the target either.
        rows: How many `"synthetic"` and `"real"` rows trained the models, and the `"test"` rows.
        summary: The result in words.
    """

    target: str
    metrics: tuple[Metric, ...]
    interval: Interval
    retained: float | None
    rows: Mapping[str, int]
    summary: str


@dataclass(frozen=True)
class Nearer:
    """The share of synthetic rows whose nearest real row is a training row.

    Attributes:
        share: With the two tables given equal weight, whatever their sizes. 0.5 is perfect, and 1
            is a copy.
        interval: For that share.
        observed: The share with the tables as they are.
        expected: What chance gives for that: the training rows' share of all real rows.
    """

    share: float
    interval: Interval
    observed: float
    expected: float


@dataclass(frozen=True)
class Matches:
    """Synthetic rows that equal a training row, or all but equal one.

    Attributes:
        share: Of the synthetic rows.
        expected: The share of real rows that match another training row in the same way.
        copied: Whether there are more than chance explains.
    """

    share: float
    expected: float
    copied: bool


@dataclass(frozen=True)
class Copying:
    """Whether the synthetic table gives away the rows that its generator was trained on.

    Attributes:
        copies: Whether any of `nearer`, `exact` and `near` shows that it does.
        nearer: `None` without a holdout that is a random part of the real rows.
        exact: Rows that equal a training row in every column compared.
        near: Other rows that are `closeness` times nearer to one than to the next real row.
        closeness: The factor at which near copies stand out most, or 10 if they do not.
        identifiers: Each column of identifiers or free text that repeats real values, with the
            share of its filled cells that do.
        rows: How many synthetic rows had their nearest real row looked for.
        summary: The result in words.
        bars: How close real (`a`) and synthetic (`b`) rows come to a real row, for a chart.
    """

    copies: bool
    nearer: Nearer | None
    exact: Matches
    near: Matches
    closeness: float
    identifiers: Mapping[str, float]
    rows: int
    summary: str
    bars: tuple[Bar, ...] = field(repr=False)


@dataclass(frozen=True)
class Problem:
    """A fault that is both beyond chance and large enough to matter."""

    kind: ProblemKind
    summary: str


@dataclass(frozen=True)
class Assessment:
    """What `evaluate` found.

    Attributes:
        verdict: The answer in one sentence.
        passed: Whether no problem was found.
        problems: The gravest first.
        detection: How well a classifier tells the tables apart.
        copying: Whether training rows are given away.
        support: Precision and recall.
        usefulness: For the target, if one was named.
        columns: Each column from real (`a`) to synthetic (`b`), the most wrong first.
        relationships: The pairs of columns whose dependence is wrong, the most wrong first.
        rows: How many the `"real"`, `"synthetic"` and `"holdout"` tables have.
        set_aside: The columns not compared, each with the reason.
        notes: What was sampled, assumed or changed in reading, and what could not be told.
    """

    verdict: str
    passed: bool
    problems: tuple[Problem, ...]
    detection: Detection
    copying: Copying
    support: Support
    usefulness: Usefulness | None
    columns: tuple[ColumnResult, ...]
    relationships: tuple[RelationshipResult, ...]
    rows: Mapping[str, int]
    set_aside: Mapping[str, str]
    notes: tuple[str, ...] = field(compare=False)

    @property
    def wrong_columns(self) -> tuple[ColumnResult, ...]:
        """The columns whose own difference is significant."""
        return tuple(each for each in self.columns if each.p_value <= LEVEL)
