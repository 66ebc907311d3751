"""The control charts: what is read from the moving averages and held against a threshold.

A vector of features has two. Its length is the multivariate EWMA chart, for a change spread over
many features, and its largest entry finds a change in few. A scalar is a chart by itself.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from ._features import SCALARS, Features


class Chart(NamedTuple):
    """The features that a chart reads, and its rough share of the false alarms."""

    reads: str
    share: float


# A shift of the mean is the commonest change, and the slowest to show, so it gets the most.
CHARTS = (
    Chart("levels", 3),
    Chart("sizes", 0.4),
    Chart("products", 0.7),
    Chart("largest level", 2.5),
    Chart("largest size", 0.5),
    Chart("largest product", 1),
    Chart("radius", 2),
    Chart("common", 1.5),
    Chart("remoteness", 0.3),
    Chart("wildness", 0.3),
    Chart("crowding", 0.7),
)


def statistics(
    features: Features,
    averages: Float[np.ndarray, "*rows features"],
    gains: Float[np.ndarray, "..."],
) -> Float[np.ndarray, "*rows charts"]:
    """Every chart's value, in the order of `CHARTS`. It overwrites `averages`."""
    sizes = np.abs(np.multiply(averages, gains, out=averages), out=averages)
    vectors = [sizes[..., each] for each in features.vectors]
    lengths = np.sqrt(np.stack([np.vecdot(each, each) for each in vectors], axis=-1))
    starts = [each.start for each in features.vectors]
    largest = np.maximum.reduceat(sizes[..., : -len(SCALARS)], starts, axis=-1)
    return np.concatenate([lengths, largest, sizes[..., -len(SCALARS) :]], axis=-1)
