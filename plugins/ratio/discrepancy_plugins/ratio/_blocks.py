"""Rows dealt into blocks, which are independent of each other even where rows are not.

Folds are made of whole blocks, and every variance is taken between blocks.
"""

import numpy as np
from jaxtyping import Bool, Float, Int, PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend

Both = tuple[dc.Sample, dc.Sample]
Labels = Int[np.ndarray, " rows"]

FOLDS = 5
MOST_BLOCKS = 20
# Chance alone doubles the variance between twenty blocks once in 170 samples.
_CLEAR_DESIGN_EFFECT = 2.0
# A row that makes up more than this share of a sample is a common value, not a copy.
_COMMON_SHARE = 0.02
# A repeat is a copy if independent columns would give the row less often than this.
_CHANCE_REPEATS = 0.05
# Ties fall in both samples. If fewer of the repeated rows than this do, they are copies.
_SHARED_TIES = 0.1


def blocks_of(sample: dc.Sample) -> Labels:
    assert sample.groups is not None
    return sample.groups


def block_count(sample: dc.Sample) -> int:
    return 1 + int(blocks_of(sample).max())


def in_blocks(sample: dc.Sample, chosen: Bool[np.ndarray, " blocks"]) -> dc.Sample:
    """The rows of the chosen blocks."""
    return sample.take(np.flatnonzero(chosen[blocks_of(sample)]))


def kish_rows(mass: Float[np.ndarray, " rows"]) -> float:
    """Kish's effective sample size, (Σw)²/Σw²."""
    return float(mass.sum() ** 2 / (mass**2).sum())


def independent_rows(sample: dc.Sample) -> float:
    """Kish's sample size over the design effect, by which blocks vary more than their rows do."""
    values = sample.values.reshape(len(sample), -1)
    deviations = sample.mass[:, None] * (values - sample.mass @ values)
    membership = blocks_of(sample) == np.unique(blocks_of(sample))[:, None]
    between_blocks = np.square(membership @ deviations).sum()
    between_rows = np.square(deviations).sum()
    if between_blocks <= _CLEAR_DESIGN_EFFECT * between_rows:
        return kish_rows(sample.mass)
    return max(kish_rows(sample.mass) * between_rows / between_blocks, len(membership))


def fewest_groups(of_x: Labels, of_y: Labels) -> int:
    return min(len(np.unique(of_x)), len(np.unique(of_y)))


def deal(x: dc.Sample, y: dc.Sample, key: PRNGKeyArray) -> tuple[Labels, Labels]:
    """A random block for each row. Groups stay whole, and both samples have every block."""
    of_x, of_y = _copies(x, y) if x.groups is None or y.groups is None else (x.groups, y.groups)
    fewest = fewest_groups(of_x, of_y)
    if fewest < FOLDS:
        raise ValueError(
            f"A classifier needs at least {FOLDS} independent groups of rows a side, not {fewest}. "
            "Give finer groups, or use a method without a classifier, such as 'energy'."
        )
    blocks = min(MOST_BLOCKS, fewest - fewest % FOLDS)
    shared = np.intersect1d(of_x, of_y)
    block_of = np.zeros(1 + max(of_x.max(), of_y.max()), int)
    block_of[shared] = extend.host_rng(key).permutation(len(shared)) % blocks
    for groups in (of_x, of_y):
        # Equal counts get equal deals, so that rows paired by position share a block.
        own = np.setdiff1d(groups, shared)
        block_of[own] = (len(shared) + extend.host_rng(key).permutation(len(own))) % blocks
    return block_of[of_x], block_of[of_y]


def _copies(x: dc.Sample, y: dc.Sample) -> tuple[Labels, Labels]:
    """A group for each row, which it shares with its copies.

    The ties of discrete data are not copies: kept in one fold, a value could never be learned.
    """
    rows = np.concatenate([x.flat().values, y.flat().values])
    as_bytes = np.ascontiguousarray(rows).view((np.void, rows[0].nbytes)).ravel()
    _, first, distinct, counts = np.unique(
        as_bytes, return_index=True, return_inverse=True, return_counts=True
    )
    in_x = np.bincount(distinct[: len(x)], minlength=len(counts))
    in_y = counts - in_x
    is_copy = (counts > 1) & (in_x <= 1 + _COMMON_SHARE * len(x))
    is_copy &= in_y <= 1 + _COMMON_SHARE * len(y)
    if is_copy.any():
        one_sided = np.mean((in_x * in_y)[counts > 1] > 0) < _SHARED_TIES
        are_codes = (rows == np.floor(rows.astype(float))).all()
        if are_codes or not one_sided:
            is_copy &= _expected_counts(rows)[first] < _CHANCE_REPEATS
    groups = np.where(is_copy[distinct], first[distinct], np.arange(len(rows)))
    return groups[: len(x)], groups[len(x) :]


def _expected_counts(rows: Float[np.ndarray, "rows columns"]) -> Float[np.ndarray, " rows"]:
    """How often each row would occur if the columns were independent."""
    expected = np.full(len(rows), float(len(rows)))
    for column in rows.T:
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        expected *= counts[places] / len(rows)
    return expected
