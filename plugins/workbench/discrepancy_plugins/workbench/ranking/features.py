"""Columns as a network's inputs, and a target as the bins that it predicts."""

from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtri

from discrepancy_core import extend

from ..schema.coded import MOST_FLAGS
from .variables import Labels, Variable, refined

Features = Float[np.ndarray, "rows features"]

# A value that this share of the rows hold may behave unlike its neighbours.
_ATOM_SHARE = 0.05
_FEWEST_FLAGGED = 3  # rows of a label
_DEPTH = 6  # An ordered target has up to 64 bins.
_WAVES = 8
_LEAST_LEFT = 1e-6  # of a feature's variance, below which other features fix it


def inputs(column: Variable, rows: Int[np.ndarray, " taken"]) -> Features:
    """Normal scores and ranks, with flags for an empty cell and common values; or labels' flags."""
    counts, codes = column.counts, column.codes[rows]
    if not column.ordered or column.values <= 2:
        commonest = np.argsort(-counts, kind="stable")
        flagged = commonest[counts[commonest] >= _FEWEST_FLAGGED][:MOST_FLAGS]
        flagged = flagged[:1] if column.values <= 2 else flagged
        return _standardised(codes[:, None] == flagged, each=False)
    ranks = np.append(0.5, extend.middle_ranks(counts[1:]))[codes]
    atoms = np.flatnonzero(counts >= _ATOM_SHARE * counts.sum())
    flags = codes[:, None] == np.union1d(atoms, 0)
    return _standardised(np.column_stack([ndtri(ranks), ranks, flags]), each=True)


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
        shapes: The ways in which the log chances of the bins may vary, beyond a normal's.
    """

    bins: Labels
    shares: Float[np.ndarray, " bins"]
    scores: Float[np.ndarray, " bins"]
    shapes: Float[np.ndarray, "shapes bins"]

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
            return cls(bins, shares, np.zeros(len(counts)), own)
        ranks = extend.middle_ranks(counts)
        waves = np.cos(np.pi * np.arange(1, _WAVES + 1)[:, None] * ranks)
        is_atom = shares >= _ATOM_SHARE
        is_atom[0] |= column.counts[0] > 0
        return cls(bins, shares, ndtri(ranks), np.vstack([waves / 2, own[is_atom]]))
