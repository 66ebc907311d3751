"""Whether equal rows are copies of one observation, or only ties of discrete values.

Ties come with near misses: rows that agree in all but one column. They also fall across two
samples as often as within them. Copies do neither.
"""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from jaxtyping import Float, Int, Shaped, UInt64

Indices = Int[np.ndarray, " rows"]
Distinct = Float[np.ndarray, "distinct columns"]

# Copies matter from this many for the average row. Variances are then a tenth too small.
_LEAST_COPIES = 0.1
# A few values that many rows hold are atoms of the distribution, such as a zero or a cap.
_FEWEST_COPIED = 12
_ATOM_RATIO = 20  # to the count of a typical repeated row
# A first look at this many times √rows meets about twenty pairs, where copies just matter.
_FIRST_LOOK = 20
_VALUES_A_CHUNK = 1 << 20
_MOST_COLUMNS = 32  # searched for near misses
_ROWS_TO_CHOOSE_COLUMNS = 256
# Equal rows are ties if they fall across the samples this often, against what chance would give.
_LEAST_ACROSS = 0.75
# Or if independent columns would give this share of them.
_LEAST_BY_CHANCE = 0.2
# Or if a column on a full grid has this share of as many values as there are distinct rows.
_LEAST_NAMED = 0.4
_MOST_NEAR = 1.5  # times the near misses that unrelated columns have
_LEAST_EVEN = 0.75
_FEW_VALUES = 10
# Neighbouring gaps this alike are on a grid, perhaps a warped one. Random points give 18% such.
_GAP_RATIO, _LEAST_ALIKE = 1.45, 0.6
_LEAST_AT_STEP = 0.05  # of the gaps on a grid with holes, which are a single step


class Table(Protocol):
    """Rows that are read a few at a time, as those of an array or a memory map are."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of rows, and then the shape of one."""
        ...

    def __getitem__(self, rows: Any, /) -> Shaped[np.ndarray, "rows ..."]: ...


def read_rows(table: Table, rows: Indices) -> Shaped[np.ndarray, "rows columns"]:
    """These rows, each as a vector."""
    return np.asarray(table[rows]).reshape(len(rows), -1)


def copies_in(*samples: Sequence[Table]) -> list[Indices | None]:
    """For each sample, every row's original: its first copy. `None` where there are no copies.

    Args:
        *samples: One or two, each as the tables that lie side by side in it.
    """
    rng = np.random.default_rng(0)
    sizes = [sample[0].shape[0] for sample in samples]
    share = min(_FIRST_LOOK / math.sqrt(min(sizes)), 1)
    looks = [
        _hashes(sample, np.sort(rng.choice(rows, round(share * rows), replace=False)))
        for sample, rows in zip(samples, sizes, strict=True)
    ]
    repeats = [1 - len(np.unique(each)) / len(each) > share * _LEAST_COPIES / 5 for each in looks]
    if not any(repeats) or (len(looks) == 2 and _fall_across(*looks)):
        return [None] * len(samples)
    return [_originals(it) if found else None for it, found in zip(samples, repeats, strict=True)]


def _fall_across(x: UInt64[np.ndarray, " n"], y: UInt64[np.ndarray, " m"]) -> bool:
    """Whether equal rows are spread over both samples, as they would be by a random split."""
    _, places, counts = np.unique(np.append(x, y), return_inverse=True, return_counts=True)
    in_x = np.bincount(places[: len(x)], minlength=len(counts))[counts > 1]
    counts = counts[counts > 1]
    # Each row counts once, whatever its number of equals, so that no atom decides alone.
    across = np.mean(in_x * (counts - in_x) / (counts * (counts - 1)))
    return bool(across >= _LEAST_ACROSS * len(x) * len(y) / len(places) ** 2)


def _originals(sample: Sequence[Table]) -> Indices | None:
    every = np.arange(sample[0].shape[0])
    _, firsts, places, counts = np.unique(
        _hashes(sample, every), return_index=True, return_inverse=True, return_counts=True
    )
    if np.count_nonzero(counts > 1) < _FEWEST_COPIED:
        return None
    is_copied = (counts > 1) & (counts <= _ATOM_RATIO * np.median(counts[counts > 1]))
    copies = float(counts[is_copied] @ (counts[is_copied] - 1)) / len(every)
    if copies < _LEAST_COPIES:
        return None

    distinct = _telling_columns(sample, firsts)
    columns = [np.unique(each, return_inverse=True, return_counts=True) for each in distinct.T]
    if any(len(it) >= _LEAST_NAMED * len(distinct) and _is_full_grid(it) for it, _, _ in columns):
        return None
    near_misses = _near_misses(distinct, columns)
    is_lone = near_misses == 0
    factor = int(np.gcd.reduce(counts))
    if factor > 1 and (counts.max() > factor or is_lone.any()):
        # Every count has this factor, so each observation is there that many times.
        order = np.argsort(places, kind="stable")
        originals = np.empty_like(every)
        originals[order] = np.repeat(order[::factor], factor)
        return originals

    pairs = len(distinct) * (len(distinct) - 1)
    agreeing = np.array([float(it @ (it - 1)) / pairs for _, _, it in columns])
    if len(every) * agreeing.prod() >= _LEAST_BY_CHANCE * copies:
        return None
    # Columns that go together make ties common, but near misses too. Two always seem not to.
    by_chance = sum((1 - own) * np.delete(agreeing, n).prod() for n, own in enumerate(agreeing))
    are_unrelated = np.sum(agreeing < 1) > 2 and near_misses.sum() < _MOST_NEAR * pairs * by_chance
    # Ties are commonest where near misses are. Copies are as common anywhere.
    sparse, dense = np.array_split(counts[np.argsort(near_misses, kind="stable")], 2)
    is_even = sparse.mean() - 1 > _LEAST_EVEN * (dense.mean() - 1)
    if not (are_unrelated and is_even) and is_lone[is_copied].mean() < 0.5:
        return None
    return np.where(is_copied[places], firsts[places], every)


def _telling_columns(sample: Sequence[Table], rows: Indices) -> Distinct:
    """These rows, in the columns that have the most values."""
    some = np.sort(_side_by_side(sample, rows[:_ROWS_TO_CHOOSE_COLUMNS]), axis=0)
    values = np.count_nonzero(np.diff(some, axis=0), axis=0)
    chosen = np.argsort(-values, kind="stable")[:_MOST_COLUMNS]
    return np.concatenate([_side_by_side(sample, it)[:, chosen] for it in _chunks(sample, rows)])


def _near_misses(
    distinct: Distinct, columns: Sequence[tuple[np.ndarray, Indices, Indices]]
) -> Int[np.ndarray, " distinct"]:
    """How many others match each row in all but one column, where they could have matched too."""
    cells = _cell_hashes(distinct)
    whole = cells.sum(axis=1)
    found = np.zeros(len(distinct), int)
    for own, (values, places, counts) in zip(cells.T, columns, strict=True):
        _, rest, sharing = np.unique(whole - own, return_inverse=True, return_counts=True)
        could_tie = _is_grid(values) or counts[places] > 1
        found += (sharing[rest] - 1) * could_tie
    return found


def _is_grid(values: Float[np.ndarray, " values"]) -> bool:
    """Whether sorted values are whole numbers, rounded ones or the like, which tie by chance."""
    if len(values) <= _FEW_VALUES or _is_full_grid(values):
        return True
    gaps = np.diff(values)
    return bool(np.sum(gaps < 1.01 * gaps.min()) > max(2, _LEAST_AT_STEP * len(gaps)))


def _is_full_grid(values: Float[np.ndarray, " values"]) -> bool:
    if len(values) < 3:
        return False
    changes = np.abs(np.diff(np.log(np.diff(values))))
    return bool(np.mean(changes < math.log(_GAP_RATIO)) >= _LEAST_ALIKE)


def _hashes(sample: Sequence[Table], rows: Indices) -> UInt64[np.ndarray, " rows"]:
    parts = [_cell_hashes(_side_by_side(sample, it)).sum(axis=1) for it in _chunks(sample, rows)]
    return np.concatenate(parts)


def _cell_hashes(values: Distinct) -> UInt64[np.ndarray, "rows columns"]:
    """Each value's bits, mixed with its column's number so that a row's sum identifies it."""
    odd = np.random.default_rng(0).bit_generator.random_raw(values.shape[1]) | np.uint64(1)
    bits = (values + 0.0).view(np.uint64)  # adding zero turns -0 into 0
    for _ in range(2):
        bits ^= bits >> np.uint64(31)
        bits *= odd
    return bits


def _side_by_side(sample: Sequence[Table], rows: Indices) -> Distinct:
    return np.concatenate([read_rows(each, rows) for each in sample], axis=1, dtype=np.float64)


def _chunks(sample: Sequence[Table], rows: Indices) -> list[Indices]:
    width = sum(math.prod(each.shape[1:]) for each in sample)
    return np.array_split(rows, min(len(rows) * width // _VALUES_A_CHUNK + 1, len(rows)))
