"""Categories with many labels: each label is described by what its rows hold elsewhere."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse import csr_array

from ._formulas import Table
from ._margins import Margin

_TRAITS = 12
_MOST_FEATURES = 256
# A label's mean is shrunk as if it had this many more rows at the overall mean.
_PRIOR_ROWS = 2.0
# Among this many rows, one row moves the mean too little to be learned from it.
_LARGE_LABEL = 50


class Profiles(NamedTuple):
    """Target encoding along the principal axes of the labels' means.

    A small label's mean would tell each row its own values, so training sees the mean of the other
    rows. That tells them just as well to a network that knows the whole mean. So a small label gets
    no flag by which to know it, and nothing is described that is the same for all labels.

    Attributes:
        of_labels: Each label's mean.
        of_rows: What training sees in each row.
        is_large: Which labels are described by their whole mean in training too.
    """

    of_labels: Float[np.ndarray, "traits labels"]
    of_rows: Float[np.ndarray, "traits rows"]
    is_large: Bool[np.ndarray, " labels"]


def profiles_of(table: Table, column: int, margins: Sequence[Margin]) -> Profiles:
    """The profiles of one column's labels, from the other columns of these rows."""
    present = ~np.isnan(table[column])
    places = np.where(present, table[column], 0).astype(int)
    membership = csr_array(
        (present.astype(np.float32), (np.arange(len(places)), places)),
        (len(places), len(margins[column].labels)),
    )
    counts = np.bincount(places, present, len(margins[column].labels))
    features = _other_features(table, column, margins)
    features = _without_chance(features * present, features @ membership, counts)
    sums = features @ membership
    between = sums / np.sqrt(counts + _PRIOR_ROWS)
    axes = np.linalg.eigh(between @ between.T)[1][:, : -_TRAITS - 1 : -1].T.astype(np.float32)
    sums = axes @ sums
    without_own = (sums[:, places] - axes @ features) / (counts[places] - 1 + _PRIOR_ROWS)
    means = sums / (counts + _PRIOR_ROWS)
    is_large = counts >= _LARGE_LABEL
    of_rows = np.where(is_large[places], means[:, places], without_own)
    return Profiles(means, of_rows * present, is_large)


def seriation(profiles: Profiles) -> Int[np.ndarray, " labels"]:
    """An order of the labels that keeps like ones together: the leaves of a k-d tree."""

    def ordered(labels: Int[np.ndarray, " some"]) -> list[int]:
        if len(labels) < 3:
            return labels.tolist()
        points = profiles.of_labels[:, labels]
        along = points[points.var(axis=1).argmax()]
        order = along.argsort(stable=True)
        # The cut that separates best, as in two-means, but never one that only peels off a few.
        sizes = np.arange(1, len(labels))
        separation = (along[order] - along.mean()).cumsum()[:-1] ** 2 / (sizes * sizes[::-1])
        edge = len(labels) // 16
        cut = 1 + edge + int(separation[edge : len(separation) - edge].argmax())
        if not separation.any():
            return labels.tolist()
        return ordered(labels[order[:cut]]) + ordered(labels[order[cut:]])

    return np.array(ordered(np.arange(profiles.of_labels.shape[1])))


def _without_chance(
    features: Float[np.ndarray, "features rows"],
    sums: Float[np.ndarray, "features labels"],
    counts: Float[np.ndarray, " labels"],
) -> Float[np.ndarray, "features rows"]:
    """The features' part in those discriminant variates that differ between labels beyond chance.

    In a panel every subject has the same dates, so the dates describe none of them.
    """
    scatter = (features @ features.T).astype(float)
    variances, axes = np.linalg.eigh(scatter)
    varies = variances > 1e-5 * variances.max()
    whitening = axes[:, varies] / np.sqrt(variances[varies])
    between = whitening.T @ sums / np.sqrt(np.maximum(counts, 1))
    explained, variates = np.linalg.eigh(between @ between.T)
    labels, rows = np.count_nonzero(counts), counts.sum()
    # The largest F ratio that noise reaches: the edge of the Marchenko-Pastur law.
    by_chance = (1 + np.sqrt(len(explained) / max(labels, 1))) ** 2
    differs = explained * (rows - labels) > by_chance * (1 - explained) * labels
    kept = whitening @ variates[:, differs]
    return (scatter @ kept @ kept.T).astype(np.float32) @ features


def _other_features(
    table: Table, column: int, margins: Sequence[Margin]
) -> Float[np.ndarray, "features rows"]:
    """Centred scores and flags, with about equal variance for each column."""
    blocks = [np.zeros((1, table.shape[1]), np.float32)]
    for other, margin in enumerate(margins):
        if other == column or sum(map(len, blocks)) > _MOST_FEATURES:
            continue
        features = margin.features(table[other])
        blocks.append(features if margin.is_category else features[:1])
        if margin.has_empty and not margin.is_category:
            blocks.append(features[-1:])
    features = np.concatenate(blocks)
    features -= features.mean(axis=1, keepdims=True)
    return features / np.sqrt(features.std(axis=1, keepdims=True) + 1e-6)
