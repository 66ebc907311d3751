"""Categories with many labels: each label is described by what its rows hold elsewhere."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array

from ._formulas import Table
from ._margins import Margin

_TRAITS = 12
_MOST_FEATURES = 256
# A label's mean is shrunk as if it had this many more rows at the overall mean.
_PRIOR_ROWS = 2.0


class Profiles(NamedTuple):
    """Target encoding along the principal axes of the labels' means.

    Attributes:
        of_labels: Each label's mean.
        of_rows: For each row, the mean of the other rows with its label. Training sees these, so
            that no row is told its own values.
    """

    of_labels: Float[np.ndarray, "traits labels"]
    of_rows: Float[np.ndarray, "traits rows"]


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
    sums = features @ membership
    between = sums / np.sqrt(counts + _PRIOR_ROWS)
    axes = np.linalg.eigh(between @ between.T)[1][:, : -_TRAITS - 1 : -1].T.astype(np.float32)
    sums = axes @ sums
    without_own = (sums[:, places] - axes @ features) / (counts[places] - 1 + _PRIOR_ROWS)
    return Profiles(sums / (counts + _PRIOR_ROWS), without_own * present)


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
