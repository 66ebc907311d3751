"""Columns as a network's inputs, and a target as the bins that it predicts."""

from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse import csr_array
from scipy.special import ndtri

from discrepancy_core import extend

from ..schema.coded import MOST_FLAGS
from .variables import Labels, Variable, refined

Features = Float[np.ndarray, "rows features"]

# A value that this share of the rows hold may behave unlike its neighbours.
_ATOM_SHARE = 0.05
_FEWEST_FLAGGED = 3  # rows of a label
_DEPTH = 6  # An ordered target has up to 64 bins.
_SHAPES = 8  # cosines of its ranks
TERMS = 3  # of a column, in quick tests
# Waves are sought in a column of so many values, up to 16 cycles; at most 6 are kept.
_FEWEST_FOR_WAVES, _MOST_HALF_WAVES, _MOST_WAVES, _WAVE_Z_SCORE = 8, 32, 6, 4.5
_LEAST_LEFT = 1e-6  # of a feature's variance, below which other features fix it


def inputs(column: Variable, rows: Int[np.ndarray, " taken"]) -> Features:
    """Normal scores and ranks, with flags for an empty cell and common values; or labels' flags."""
    counts, codes = column.counts, column.codes[rows]
    if not column.ordered or column.values <= 2:
        commonest = np.argsort(-counts, kind="stable")
        flagged = commonest[counts[commonest] >= _FEWEST_FLAGGED][:MOST_FLAGS]
        flagged = flagged[:1] if column.values <= 2 else flagged
        return _standardised(codes[:, None] == flagged, each=False)
    ranks = column.ranks[codes]
    atoms = np.flatnonzero(counts >= _ATOM_SHARE * counts.sum())
    flags = codes[:, None] == np.union1d(atoms, 0)
    return _standardised(np.column_stack([ndtri(ranks), ranks, flags]), each=True)


def telling_waves(
    column: Variable, rows: Int[np.ndarray, " taken"], target: "Target", units: Labels
) -> Features:
    """The cosines of a column's ranks that plainly go with the target, beyond its `inputs`.

    A small network is slow to find a wave. The test is strict, since it reads held-out rows too.
    """
    if not column.ordered or column.values < _FEWEST_FOR_WAVES:
        return np.empty((len(rows), 0))
    ranks = column.ranks[column.codes[rows]].astype(np.float32)
    waves = np.cos(np.pi * np.arange(2, _MOST_HALF_WAVES + 1, dtype=np.float32) * ranks[:, None])
    known = inputs(column, rows)
    rest = residuals(waves - waves.mean(axis=0), known)
    membership = csr_array((np.ones(len(rows)), (units, np.arange(len(rows)))))
    squares = np.zeros(waves.shape[1])
    for term in residuals(target.terms[target.bins], known).T:
        sums = membership @ (rest * term[:, None])
        squares = np.maximum(squares, sums.sum(axis=0) ** 2 / (np.sum(sums**2, axis=0) + 1e-12))
    strongest = np.argsort(-squares)[:_MOST_WAVES]
    return _standardised(waves[:, strongest[squares[strongest] > _WAVE_Z_SCORE**2]], each=True)


def terms(column: Variable) -> Float[np.ndarray, "codes terms"]:
    """A few centred functions of a column's codes, for quick tests.

    They are slow cosines of the ranks, the last giving way to a flag if any cell is empty; or
    flags of the commonest labels.
    """
    counts, orders = column.counts, np.arange(TERMS)
    if column.ordered:
        found = np.cos(np.pi * (orders + 1) * column.ranks[:, None])
        if counts[0]:
            found[:, -1] = np.arange(len(counts)) == 0
    else:
        places = np.argsort(np.argsort(-counts, kind="stable"))
        found = (places[:, None] == orders).astype(float)
    return found - counts @ found / counts.sum()


def residuals(features: Features, known: Features) -> Features:
    """What a linear regression on `known` leaves of each feature."""
    slopes, *_ = np.linalg.lstsq(known.T @ known, known.T @ features, rcond=1e-10)
    return features - known @ slopes


def novel(features: Features, known: Features) -> Features:
    """The residuals of each feature that has any, at the feature's own scale.

    Beside `known` that holds the same information. But a near-copy becomes noise, and so cannot
    seem to add something only by making an old input easier to learn from.
    """
    rest = residuals(features, known)
    shares = rest.var(axis=0) / features.var(axis=0)
    is_left = shares > _LEAST_LEFT
    return rest[:, is_left] / np.sqrt(shares[is_left])


def _standardised(features: Features, *, each: bool) -> Features:
    features = features[:, np.ptp(features.astype(float), axis=0) > 0]
    centred = features - features.mean(axis=0)
    return centred / (centred.std(axis=0) if each else centred.std(axis=0).max(initial=1e-9))


@dataclass(frozen=True)
class Target:
    """A target in bins: its commonest labels, or ranges of its values that hold as many rows.

    Attributes:
        bins: Each row's.
        shares: Of the rows in each bin.
        scores: The normal score of each bin; 0 for labels.
        is_smooth: Which bins are ranges of numbers, and not labels, common values or empty cells.
        shapes: The ways in which the log chances of the bins may vary, beyond a normal's.
    """

    bins: Labels
    shares: Float[np.ndarray, " bins"]
    scores: Float[np.ndarray, " bins"]
    is_smooth: Bool[np.ndarray, " bins"]
    shapes: Float[np.ndarray, "shapes bins"]

    @property
    def terms(self) -> Float[np.ndarray, "bins terms"]:
        """Those of the bins, as for any column."""
        return terms(Variable(self.bins + 1, self.scores if self.scores.any() else None))[1:]

    @classmethod
    def of(cls, column: Variable, rows: Int[np.ndarray, " taken"]) -> Self:
        """These rows of a column."""
        bins = np.minimum(column.codes, MOST_FLAGS)
        if column.ordered:
            bins = np.zeros(len(bins), np.intp)
            for split in islice(column.splits(), _DEPTH):
                bins = refined(bins, split.sides)
        _, bins, counts = np.unique(bins[rows], return_inverse=True, return_counts=True)
        shares, own = counts / len(rows), np.eye(len(counts))
        if not column.ordered or len(counts) <= 2:
            return cls(bins, shares, np.zeros(len(counts)), np.zeros(len(counts), bool), own)
        ranks = extend.middle_ranks(counts)
        waves = np.cos(np.pi * np.arange(1, _SHAPES + 1)[:, None] * ranks)
        commonest = np.zeros(len(counts))
        np.maximum.at(commonest, bins, column.counts[column.codes[rows]] / len(column.codes))
        is_atom = commonest >= _ATOM_SHARE
        is_atom[0] |= column.counts[0] > 0
        return cls(bins, shares, ndtri(ranks), ~is_atom, np.vstack([waves / 2, own[is_atom]]))
