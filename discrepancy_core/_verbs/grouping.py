"""From a verb's `groups=`, or from what the rows show, to the samples that a method is given."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

import numpy as np
from jaxtyping import PRNGKeyArray

from .._backend.checks import CHECKED_WHEN_READ
from .._backend.streams import host_rng
from .._data.dependence import (
    FEWEST_TO_TRAIN,
    Dependence,
    find_dependence,
    find_paired_dependence,
)
from .._data.frames import in_row_order
from .._data.groups import check_two_groups, read_groups
from .._data.reading import Data, DataPair, read_beside, read_pair, read_paired, read_weights
from .._data.results import Estimate, TestResult, with_note
from .._data.sample import Sample
from .._pieces.algorithms import Tester
from .._pieces.discrepancy import Discrepancy
from .._pieces.objective import Objective
from .conditions import Conditioned, has_no_columns
from .shuffles import independent_pairs, one_a_group, take_numbered

Labels: TypeAlias = Annotated[Data | Literal["independent"], CHECKED_WHEN_READ]
"""A hashable label for each row; or `"independent"`, where every row stands alone."""

LabelPair: TypeAlias = Annotated[DataPair | Literal["independent"], CHECKED_WHEN_READ]
"""A label for each row of x and one for each row of y; or `"independent"`."""

_Result = TypeVar("_Result", Estimate, TestResult)

_FEWEST_WITHOUT_TRAINING = 2  # blocks of the smaller sample
_ENOUGH_TO_HOLD_OUT = 10  # groups of a sample, of which a held-out half can reach p = 0.05
_MOST_COPIED = 1 << 26  # values; a larger sample keeps its gaps, rather than be copied
# Rows of a series this many memories apart are nearly independent; if so many remain.
_SPACING, _FEWEST_SPACED = 2, 24
_STREAM = 7
_SHORT = "The series is short beside its memory, so the result may be less sure than it looks."


def says_independent(groups: Any) -> bool:
    """Whether the caller vouches for the rows."""
    return isinstance(groups, str) and groups == "independent"


def read_grouped_pair(
    x: Data, y: Data, weights: DataPair | None, groups: LabelPair | None
) -> tuple[Sample, Sample]:
    """Two samples of one kind of example, with any weights and groups."""
    if isinstance(groups, str) and not says_independent(groups):
        raise TypeError(f"groups is {groups!r:.40}. Give a pair of labellings, or 'independent'.")
    return read_pair(x, y, weights, None if isinstance(groups, str) else groups)


def read_grouped_pairs(
    x: Data, y: Data, given: Data | None, weights: Data | None, groups: Labels | None
) -> tuple[Sample, Sample, int]:
    """Two paired variables with the same weights and groups, less the rows of weight zero.

    Any conditions become the last columns of y, and the third result counts them.
    """
    p, q = read_paired(x, y)
    # The rows are in the order of x's index, or of y's if x has none.
    frame, frame_name = (x, "x") if hasattr(x, "iloc") else (y, "y")
    conditions = 0
    if given is not None and not has_no_columns(given):
        z = Sample(read_beside(given, "given", frame, frame_name, len(p))).flat().values
        q, conditions = Sample(np.hstack([q.flat().values, z])), z.shape[1]
    if groups is not None and not says_independent(groups):
        p = replace(
            p, groups=read_groups(in_row_order(groups, "groups", frame, frame_name), len(p))
        )
    if weights is not None:
        in_order: Any = in_row_order(weights, "weights", frame, frame_name)
        p = replace(p, weights=read_weights(in_order, len(p), "weights"))
        check_two_groups(p.groups, p.mass, "weights")
        if not p.mass.all():
            rows = np.flatnonzero(p.mass)
            p, q = take_numbered(p, rows), q.take(rows)
    return p, replace(p, values=q.values), conditions


def ignores_groups(method: Any, protocol: type) -> bool:
    """Whether a method has its own algorithm by this protocol, and has not said `uses_groups`."""
    own = method
    # Through a critic, only a test hands anything to the discrepancy's own algorithm.
    if isinstance(method, Objective) and (protocol is Tester or not method.needs_critic):
        own = method.discrepancy
    return isinstance(own, protocol) and not getattr(own, "uses_groups", False)


def fewest_groups(method: Any) -> int:
    """The blocks that a method needs of each sample. One that may train needs the most."""
    trains = method.needs_critic if isinstance(method, Objective) else None
    if trains is None:
        trains = getattr(method, "trains", not isinstance(method, Discrepancy))
    return FEWEST_TO_TRAIN if trains else _FEWEST_WITHOUT_TRAINING


@dataclass(frozen=True)
class Grouped:
    """Two samples with their groups, and what a result must say of those.

    Attributes:
        x: A sample.
        y: The other.
        found: What the rows showed, if the groups come from that.
        remedy: What was done about it, if its groups were not used.
        remarks: Sentences on what else was done about the groups.
    """

    x: Sample
    y: Sample
    found: Dependence | None = None
    remedy: str = ""
    remarks: tuple[str, ...] = ()

    @classmethod
    def of_two(cls, x: Sample, y: Sample, groups: Any, fewest: int) -> Self:
        """Two samples, in the groups that their rows show unless the caller gave `groups`."""
        found = find_dependence(x.values, y.values, fewest=fewest) if groups is None else None
        if found is None:
            return cls(x, y)
        return cls(replace(x, groups=found.groups[0]), replace(y, groups=found.groups[1]), found)

    @classmethod
    def of_pairs(cls, x: Sample, y: Sample, groups: Any, method: Any, key: PRNGKeyArray) -> Self:
        """The same for paired rows."""
        found = find_paired_dependence(x.values, y.values) if groups is None else None
        if found is not None and found.kind != "copies" and isinstance(method, Conditioned):
            # Rows that are sorted by a condition, or given their own past, only look serial.
            found = find_paired_dependence(*method.residuals(x, y, key))
        if found is None:
            return cls(x, y)
        return cls(replace(x, groups=found.groups[0]), replace(y, groups=found.groups[0]), found)

    def without_gaps(self) -> Self:
        """Less the rows between blocks, through which neighbouring blocks would depend."""
        if self.found is None or all(each.all() for each in self.found.kept):
            return self
        if self.x.values.size + self.y.values.size > _MOST_COPIED:
            return self
        x = self.x.take(np.flatnonzero(self.found.kept[0]))
        y = self.y.take(np.flatnonzero(self.found.kept[-1]))
        share = 1 - (len(x) + len(y)) / (len(self.x) + len(self.y))
        remark = f"{math.ceil(100 * share)}% of the rows were left out, as gaps between the blocks."
        return replace(self, x=x, y=y, remarks=(*self.remarks, remark))

    def spaced(self) -> Self:
        """A series as rows far enough apart to be independent, in place of its blocks."""
        if self.found is None or self.found.kind != "series" or self.found.has_copies:
            return self
        most = min(len(self.x), len(self.y)) // _FEWEST_SPACED
        step = max(min(math.ceil(_SPACING * self.found.memory), most), 1)
        x, y = (
            replace(each, groups=None).take(np.arange(0, len(each), step))
            for each in (self.x, self.y)
        )
        return replace(self, x=x, y=y, remedy=f"only one row in {step:,} was read")

    def thinned(self, key: PRNGKeyArray, *, paired: bool) -> Self:
        """Plain, independent rows, for a method that knows nothing of groups."""
        if self.x.groups is None and self.x.weights is None:
            return self
        rows = self.spaced()
        x, y = rows.x, rows.y
        if paired:
            x, y = independent_pairs(x, y, key)
        elif x.groups is not None:
            rng = host_rng(key, _STREAM)
            x, y = (Sample(each.values[one_a_group(each, rng)]) for each in (x, y))
        remark = (
            "The method does not say that it uses groups or weights, so it read only "
            f"{len(x):,} of x's {len(self.x):,} rows, which are independent and weigh alike."
        )
        return replace(rows, x=x, y=y, remarks=(*self.remarks, remark))

    def noted(self, result: _Result, *, trains: bool = False) -> _Result:
        """`result`, saying what was done. `trains` is for a test that may hold groups out."""
        sentences = list(self.remarks)
        facts = {}
        if self.found is not None:
            facts = {"dependence": self.found.facts}
            remedy = self.remedy or f"they were taken in {self.found.remedy}"
            sentences.insert(0, f"{self.found.cause}, so {remedy}.")
            if self.found.is_short:
                sentences.append(_SHORT)
        if trains and self.x.groups is not None and self.y.groups is not None:
            fewest = min(len(np.unique(each)) for each in (self.x.groups, self.y.groups))
            if fewest < _ENOUGH_TO_HOLD_OUT and getattr(result, "p_value", 0) > 0.05:
                sentences.append("So few may keep a method that trains on half from reaching 0.05.")
        return with_note(result, " ".join(sentences), **facts) if sentences else result
