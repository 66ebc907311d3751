"""The columns and relationships that are most wrong, by the tests that `compare` uses."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..compare.binned import Binned
from ..compare.effects import describe
from ..compare.exact import fisher_tail
from ..compare.grouping import Grouping
from ..compare.joint import Joint
from ..compare.margins import compare_margins
from ..compare.relabelling import Relabelling, Relabellings
from ..compare.relationships import relationships
from ..compare.results import ColumnResult, RelationshipResult
from ..compare.words import percent
from ..schema.coded import Coded
from .results import LEVEL
from .tables import Rows, Tables

_MOST_ROWS, _MOST_CELLS = 100_000, 5_000_000
_BINS = 256  # a bin's number is one byte
# Unseen pairs of values are mentioned from this share of the rows, and this many times chance.
_LEAST_UNSEEN, _UNSEEN_EXCESS = 0.01, 3


@dataclass(frozen=True)
class Fidelity:
    """Columns and pairs, the most wrong first, and the most rows read from one table."""

    columns: tuple[ColumnResult, ...]
    relationships: tuple[RelationshipResult, ...]
    rows: int


class _Guarded(Coded):
    """A value is rare by the real rows that hold it, however often a generator repeats it."""

    @cached_property
    def _real(self) -> Coded:
        return Coded(self.field, self.levels, self.codes[: self.sizes[0]], self.sizes[:1])

    def shown(self, code: int) -> Any:
        return self._real.shown(code)


def measure_fidelity(tables: Tables, rng: np.random.Generator) -> Fidelity:
    """Test each column, and each pair of them, from the real table to the synthetic one."""
    most = min(_MOST_ROWS, _MOST_CELLS // len(tables.columns))
    real, synthetic = tables.real[:most], tables.synthetic[:most]
    binned = [Binned(_both(column, real, synthetic)) for column in tables.columns]
    relabelling = Relabelling.of((len(real), len(synthetic)), Grouping(), rng)
    relabellings = Relabellings(relabelling, relabelling)
    p_values = compare_margins(binned, relabellings, LEVEL, rng).p_values.tolist()
    columns = [
        _with_fractions(describe(each, p_value, LEVEL), each.column, len(binned))
        for each, p_value in zip(binned, p_values, strict=True)
    ]
    pairs = _wrong_pairs(binned, columns, Joint.of(binned, relabelling, rng))
    columns.sort(key=lambda each: (-each.strength, each.p_value))
    return Fidelity(tuple(columns), pairs, max(len(real), len(synthetic)))


def _both(column: Coded, real: Rows, synthetic: Rows) -> Coded:
    """The column on these rows alone, without the levels that none of them holds."""
    codes = column.codes[np.concatenate([real, synthetic])]
    held = np.bincount(codes, minlength=len(column.levels) + 1)[1:] > 0
    renumbered = np.append(0, held.cumsum()).astype(np.int32)[codes]
    return _Guarded(column.field, column.levels[held], renumbered, (len(real), len(synthetic)))


def _with_fractions(result: ColumnResult, column: Coded, tests: int) -> ColumnResult:
    """Fractions in a column of whole numbers give a row away, however little they move it."""
    if column.field.kind != "number" or not column.field.spelling.integer:
        return result
    fractions = int(column.counts[1, 1:] @ (column.levels % 1 != 0))
    p_value = tests * fisher_tail((0, fractions), (column.sizes[0], column.sizes[1]))
    if p_value > LEVEL:
        return result
    share = fractions / column.sizes[1]
    words = f"fractions 0% to {percent(share)}"
    cohens_h = float(2 * np.arcsin(np.sqrt(share)))
    return replace(
        result,
        p_value=min(result.p_value, p_value),
        strength=max(result.strength, cohens_h),
        summary=f"{words}; {result.summary}" if result.p_value <= LEVEL else words,
    )


def _wrong_pairs(
    binned: list[Binned], results: list[ColumnResult], joint: Joint
) -> tuple[RelationshipResult, ...]:
    """`compare` names few pairs of a changed column, but a generator changes all of them a little.

    So a pair is named if it is more wrong than its two columns together, or if its rank
    correlation moved. The second also serves a table too wide for the test of pairs.
    """
    columns = [each.column for each in binned]
    tested = [] if joint.is_wide else joint.pairs(LEVEL, [])
    beyond_echo = [
        pair
        for pair in tested
        if pair.p_value <= LEVEL
        and pair.strength > sum(results[place].strength for place in pair.columns)
    ]
    changed = {n for n, each in enumerate(results) if joint.is_wide or each.p_value <= LEVEL}
    found = [
        *relationships(columns, joint, [], changed, LEVEL),
        *relationships(columns, joint, beyond_echo, set(), LEVEL),
    ]
    by_names = {each.names: each for each in found}
    by_name = {each.column.name: each for each in binned}
    return tuple(
        _with_unseen_pairs(each, *(by_name[name] for name in each.names))
        for each in sorted(by_names.values(), key=lambda each: -each.strength)
    )


def _with_unseen_pairs(
    result: RelationshipResult, first: Binned, second: Binned
) -> RelationshipResult:
    """Say so if the synthetic rows break a rule, as where one column determines the other."""
    bins = [each.bins[each.column.codes].astype(int) for each in (first, second)]
    real, synthetic = np.split(bins[0] * _BINS + bins[1], first.column.sizes[:1])
    counts = np.bincount(real, minlength=_BINS**2)
    # Good and Turing's estimate for new real rows.
    unseen, expected = np.mean(counts[synthetic] == 0), np.mean(counts[real] == 1)
    if unseen < max(_LEAST_UNSEEN, _UNSEEN_EXCESS * expected):
        return result
    words = f"{percent(unseen)} of synthetic rows pair values that no real row pairs"
    has_figures = result.summary.startswith("rank correlation")
    return replace(result, summary=f"{result.summary}; {words}" if has_figures else words)
