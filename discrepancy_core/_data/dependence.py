"""Finding rows that are not independent, and the groups in which they must move.

It needs only NumPy, and reads a bounded part of a large sample unless rows repeat.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from jaxtyping import Bool, Int

from .copies import Table, copies_in, read_rows
from .courses import Courses
from .groups import renumbered
from .series import FALSE_ALARM, FEWEST_STRANDS, Features, Series

Indices = Int[np.ndarray, " rows"]

#: The groups of each sample that let a critic train, stop and be scored.
FEWEST_TO_TRAIN = 6

# A look at a sample reads about this many values, within these limits on its rows and columns.
_VALUES_A_LOOK = 1 << 17
_FEWEST_ROWS, _ENOUGH_ROWS, _MOST_ROWS = 40, 256, 16_384
_MOST_COLUMNS = 1024
# Paired variables must both be serial, so weaker evidence of each is as strong.
_PAIRED_FALSE_ALARM = 0.015

# Blocks of this many memories understate a variance by about 3%. Shorter ones get a gap between
# them that does as much. They are shortened for the sake of having so many, as far as so many
# memories: first for power, and then so that a critic has blocks enough to be tested on.
_MEMORIES_A_BLOCK = 30
_SHORTENINGS = ((32, 10), (14, 5))
_MOST_BLOCKS = 256  # of the smaller sample; more add no power, and longer ones are safer
_FEWEST_ARRANGEMENTS = 900  # of the blocks between two samples, as 6 and 6 have
_FEWEST_KEPT = 64  # rows of a sample, below which no gaps are cut
_STRANDS_Z_SCORE = 4  # of the correlation between neighbouring strands, which rules them out
_SHORT_BLOCK = 3  # memories, below which even gaps do not make blocks independent

# Series that run alike are compared block by block, if they are as long within this share.
_SAME_LENGTH = 0.1
_FEWEST_PAIRS = 10
_BLUR = 2  # times √rows: the longest cycle that a random split puts out of step


@dataclass(frozen=True)
class Dependence:
    """How rows depend on each other, and the groups that are nearly independent.

    Attributes:
        kind: `"series"` for neighbours, `"strands"` for rows a fixed number apart, as in a panel
            sorted by time, and `"copies"` for rows that are repeated.
        groups: For each sample, the group of each row. Two series that run alike, as two years do,
            share theirs: a block of one is paired with the block of the other at its place.
        kept: For each sample, which rows lie outside the gaps between blocks.
        columns: The columns found to be serial. Paired x and y are numbered on from each other.
        length: The rows of a block with its gap, or from one row of a strand to the next.
        memory: The rows over which a series forgets: its mean lag of autocorrelation.
        has_copies: Whether any row is a copy. A series may have some too.
        jump_together: Whether paired series take their large steps at the same rows. Shuffled
            blocks would not, and so would show less chance dependence than the rows as given.
    """

    kind: Literal["series", "strands", "copies"]
    groups: tuple[Indices, ...]
    kept: tuple[Bool[np.ndarray, " rows"], ...]
    columns: tuple[int, ...] = ()
    length: int = 0
    memory: float = 0.0
    has_copies: bool = False
    jump_together: bool = False

    @property
    def counts(self) -> tuple[int, ...]:
        """How many groups each sample has."""
        return tuple(int(each.max() - each.min()) + 1 for each in self.groups)

    @property
    def is_paired(self) -> bool:
        """Whether two samples share their blocks."""
        return len(self.groups) == 2 and bool(self.groups[1].min() == 0)

    @property
    def is_short(self) -> bool:
        """Whether the series are too short beside their memory for blocks to be independent."""
        return self.kind == "series" and self.length < _SHORT_BLOCK * self.memory

    @property
    def cause(self) -> str:
        """What was found, as the start of a sentence."""
        return {
            "series": "Neighbouring rows depend on each other",
            "strands": f"Rows {self.length:,} apart depend on each other",
            "copies": "Rows are repeated more often than ties explain",
        }[self.kind]

    @property
    def remedy(self) -> str:
        """The groups, in words."""
        counts = " and ".join(f"{each:,}" for each in self.counts)
        if self.is_paired:
            return f"{self.counts[0]:,} pairs of blocks of about {self.length:,} rows"
        return {
            "series": f"{counts} blocks of about {self.length:,} rows",
            "strands": f"{counts} interleaved series",
            "copies": f"{counts} groups of equal rows",
        }[self.kind]

    @property
    def facts(self) -> dict[str, Any]:
        """All but the rows' groups, as JSON can hold it."""
        return {
            "kind": self.kind,
            "groups": self.counts,
            "paired": self.is_paired,
            "columns": self.columns,
            "length": self.length,
            "memory": round(self.memory, 1),
        }


def find_dependence(
    x: Table,
    y: Table,
    *,
    fewest: int = FEWEST_TO_TRAIN,
    originals: Sequence[Indices | None] | None = None,
) -> Dependence | None:
    """Look for series and for copied rows in two samples, as `two_sample_test` does.

    Args:
        x: An array, a row an example; or anything with a `shape` that an array of rows indexes.
        y: The same, with the same columns.
        fewest: The blocks that each sample must have.
        originals: For each sample, the first row of every row's group, if groups are known. Rows
            then follow their first, and no copies are sought.

    Returns:
        What was found, or `None` if the rows may be taken as independent.

    Examples:
        >>> import numpy as np
        >>> from discrepancy_core import extend
        >>> x, y = np.random.default_rng(0).normal(size=(2, 100, 1))
        >>> extend.find_dependence(x.repeat(3, axis=0), y).counts
        (100, 100)
        >>> extend.find_dependence(np.sort(x, axis=0), y) is None
        True
    """
    originals = originals or copies_in([x], [y])
    samples = [_Distinct.of(*each) for each in zip((x, y), originals, strict=True)]
    looks = [_looks(each) for each in samples]
    serial = [
        [(look, look.serial(beside=other)) for look in own]
        for own, other in zip(looks, looks[::-1], strict=True)
    ]
    if all(looks):
        first, second = looks[0][0], looks[1][0]
        together = first.series.local(partner=second.series)
        serial.append([(first, together), (second, together)])
    found = [each for own in serial for each in own if each[1].any()]
    if not (found and all(looks)):
        return _dependence(samples, found, fewest)

    features = np.any([features for _, features in found], axis=0)
    courses = Courses(*(own[-1].series.scores[features] for own in looks))
    may_be_one = not _share_a_cycle(looks[0][0], looks[1][0]) and courses.may_be_one()
    plain = _dependence(samples, [], fewest)
    if may_be_one and courses.are_close():
        return plain
    blocks = _dependence(samples, found, fewest)
    sizes = [len(each.rows) for each in samples]
    pairs = None
    if blocks and blocks.kind == "series" and min(sizes) >= (1 - _SAME_LENGTH) * max(sizes):
        # Pairs are valid either way, and cost a random split little power.
        pairs = _paired(blocks, samples, courses, looks[0][-1].stride)
    return pairs or (plain if may_be_one else blocks)


def find_paired_dependence(x: Table, y: Table) -> Dependence | None:
    """Look for series and for copied rows in paired rows, as `mutual_information` does.

    Single rows may be shuffled unless both variables are serial.

    Args:
        x: An array, a row an example; or anything with a `shape` that an array of rows indexes.
        y: The same, paired with x row by row. Its width may differ.

    Returns:
        What was found, with one labelling of the rows; or `None` if they are independent.
    """
    (originals,) = copies_in([x, y])
    samples = [_Distinct.of(each, originals) for each in (x, y)]
    widths = [math.prod(each.shape[1:]) for each in (x, y)]
    sides = _looks(samples[0], 0, widths[1]), _looks(samples[1], widths[0], widths[0])
    found = [[(look, look.serial(_PAIRED_FALSE_ALARM)) for look in own] for own in sides]
    found = [[each for each in own if each[1].any()] for own in found]
    result = _dependence(samples[:1], found[0] + found[1] if all(found) else [], FEWEST_TO_TRAIN)
    # A common cycle makes steps large together too, but blocks of whole cycles keep that.
    if result is None or result.kind != "series" or _common_cycle(sides[0][0], sides[1][0]) > 1:
        return result
    return replace(result, jump_together=sides[0][0].series.jumps_with(sides[1][0].series))


@dataclass(frozen=True)
class _Distinct:
    """A sample without its copies: the `rows` that are left, and each row's place among them."""

    table: Table
    rows: Indices
    places: Indices

    @classmethod
    def of(cls, table: Table, originals: Indices | None) -> "_Distinct":
        every = np.arange(table.shape[0])
        if originals is None:
            return cls(table, every, every)
        return cls(table, np.flatnonzero(originals == every), renumbered(originals))


@dataclass(frozen=True)
class _Look:
    """The evidence in every `stride`-th row of some `columns`."""

    series: Series
    stride: int
    columns: Indices

    def serial(self, false_alarm: float = FALSE_ALARM, beside: Sequence["_Look"] = ()) -> Features:
        """The features that are serial, given the looks at any other sample."""
        seasonal = self.series.seasons > 0
        if beside:
            # Strides alias a season, and differently in each sample.
            seasonal = self.series.seasonal_beside(beside[0].series) & (self.stride == 1)
        return self.series.local(false_alarm) | seasonal


def _looks(sample: _Distinct, first_column: int = 0, other_width: int = 0) -> list[_Look]:
    """All rows; or a stretch for short memories, and then rows from all over for long ones.

    Paired variables are read at the same rows, so each is told the other's width.
    """
    rows, width = sample.rows, math.prod(sample.table.shape[1:])
    if len(rows) < _FEWEST_ROWS:
        return []
    columns = np.arange(0, width, math.ceil(width / _MOST_COLUMNS))
    most = int(np.clip(_VALUES_A_LOOK // max(width, other_width), _ENOUGH_ROWS, _MOST_ROWS))

    def look(some: Indices, stride: int) -> _Look:
        values = read_rows(sample.table, some)[:, columns]
        return _Look(Series.of(values), stride, first_column + columns)

    stride = math.ceil(len(rows) / most)
    if stride == 1:
        return [look(rows, 1)]
    return [look(rows[(len(rows) - most) // 2 :][:most], 1), look(rows[::stride], stride)]


def _dependence(
    samples: list[_Distinct], found: list[tuple[_Look, Features]], fewest: int
) -> Dependence | None:
    """The groups for these samples, given the features found to be serial in some looks."""
    sizes = [len(each.rows) for each in samples]
    has_copies = any(len(each.rows) < len(each.places) for each in samples)

    def result(kind: Any, groups: list[Indices], kept: Any = None, **facts: Any) -> Dependence:
        starts = np.cumsum([0, *(each.max() + 1 for each in groups)])
        kept = kept or [np.ones(size, bool) for size in sizes]
        return Dependence(
            kind,
            tuple(starts[n] + groups[n][each.places] for n, each in enumerate(samples)),
            tuple(kept[n][each.places] for n, each in enumerate(samples)),
            has_copies=has_copies,
            **facts,
        )

    if not found or min(sizes) < 2 * fewest:
        return result("copies", list(map(np.arange, sizes))) if has_copies else None

    serial = [np.tile(look.columns, 2)[features] for look, features in found]
    columns = tuple(np.unique(np.concatenate(serial)).tolist())
    close = [(look.series, features) for look, features in found if look.stride == 1]
    seasons = [lag for series, features in close for lag in series.seasons[features] if lag]
    cycles = seasons or [lag for it, features in close if (lag := it.cycle(features)) > 1]
    cycle = int(np.bincount(cycles).argmax()) if cycles else 1
    are_many = bool(seasons) and FEWEST_STRANDS <= cycle <= min(sizes)
    if are_many and all(_has_strands(*each, cycle) for each in close):
        strands = [np.arange(size) % cycle for size in sizes]
        return result("strands", strands, columns=columns, length=cycle)

    memory = max(look.stride * look.series.memory(features) for look, features in found)
    length = _block_length(max(memory, 1), sizes, fewest)
    # Blocks of whole cycles keep the season of each row, wherever they go.
    is_seasonal = 1 < cycle <= length or 1 < cycle <= min(sizes) // FEWEST_TO_TRAIN
    if is_seasonal:
        length = max(length // cycle, 1) * cycle
    gap = _gap(memory, length, min(sizes))
    blocks, kept = [], []
    for size in sizes:
        rows, count = np.arange(size), size // length
        block = np.minimum(rows // length, count - 1) if is_seasonal else rows * count // size
        blocks.append(block)
        kept.append(_outside_gaps(block, length, gap))
    return result("series", blocks, kept, columns=columns, length=length, memory=memory)


def _share_a_cycle(x: _Look, y: _Look) -> bool:
    """Whether both have one short cycle, which a random split would have blurred."""
    if x.series.seasonal_beside(y.series).any() or y.series.seasonal_beside(x.series).any():
        return True
    blur = _BLUR * math.sqrt(min(len(each.series.labels) for each in (x, y)))
    return 1 < _common_cycle(x, y) <= blur


def _common_cycle(x: _Look, y: _Look) -> int:
    """The length of a cycle that both have, or 1."""
    first, second = (each.series.cycle(each.serial(_PAIRED_FALSE_ALARM)) for each in (x, y))
    return first if abs(first - second) <= 1 else 1


def _paired(
    blocks: Dependence, samples: list[_Distinct], courses: Courses, stride: int
) -> Dependence | None:
    """Blocks that are paired by their place, if that takes a common course out of the way."""
    if blocks.has_copies or not courses.are_alike():
        return None
    difference = Series.of(courses.difference())
    memory = max(stride * difference.memory(difference.local()), stride)
    sizes = [len(each.rows) for each in samples]
    length = _block_length(memory, [min(sizes)], _FEWEST_PAIRS)
    if memory >= blocks.memory or length < _SHORT_BLOCK * memory:
        return None
    count, gap = min(sizes) // length, _gap(memory, length, min(sizes))
    groups = tuple(np.arange(size) * count // size for size in sizes)
    kept = tuple(_outside_gaps(each, length, gap) for each in groups)
    return replace(blocks, groups=groups, kept=kept, length=length, memory=memory)


def _outside_gaps(blocks: Indices, length: int, gap: int) -> Bool[np.ndarray, " rows"]:
    if gap == 0:
        return np.ones(len(blocks), bool)
    return np.arange(len(blocks)) - blocks.searchsorted(blocks) < length - gap


def _has_strands(series: Series, features: Features, count: int) -> bool:
    """Whether every `count`-th row is one series, which does not depend on the others."""
    strands = np.arange(len(series.labels)) % count
    return series.is_independent_given(strands, features, _STRANDS_Z_SCORE)


def _block_length(memory: float, sizes: list[int], fewest: int) -> int:
    """As long as the memory asks, if that leaves blocks enough."""
    length = _MEMORIES_A_BLOCK * memory
    for blocks, memories in _SHORTENINGS:
        length = min(length, max(sum(sizes) / len(sizes) / blocks, memories * memory))
    smaller = min(sizes)
    count = int(np.clip(smaller // length, fewest, _MOST_BLOCKS))
    while len(sizes) == 2 and count < smaller // 2:
        blocks = [size // (smaller // count) for size in sizes]
        if count >= FEWEST_TO_TRAIN or math.comb(sum(blocks), count) >= _FEWEST_ARRANGEMENTS:
            break
        count += 1
    return smaller // count


def _gap(memory: float, length: int, rows: int) -> int:
    """The rows to leave out after a block. Each memory of them cuts its neighbour's hold by e."""
    wanted = memory * math.log(max(_MEMORIES_A_BLOCK * memory / length, 1))
    return max(int(min(wanted, length / 2, length * (1 - _FEWEST_KEPT / rows))), 0)
