"""How near a row lies to the reference, and to the rows just before it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from ._averages import BLOCK
from ._margins import Rows

Recent = Float[np.ndarray, "window directions"]
Points = Float[np.ndarray, "rows directions"]
OfRows = Float[np.ndarray, "blocks block"]

_MOST_LANDMARKS = 512
# Wider rows are projected at random, which keeps a tight cluster tight.
_MOST_DIRECTIONS = 32
# The rows before a block that are searched. A cluster of 3% has two rows among so many.
_WINDOW = 64
#: Fewer held-out rows cannot fill a window, and so cannot show how near its rows come.
FEWEST_TO_CROWD = _WINDOW + BLOCK + 1
# Added to squared distances, well above their rounding, so that ties have a finite logarithm.
_TIED = 0.02
# Where the rows before the first one are taken to lie.
_FAR = 1e4

_NOT_YET_SEEN = np.where(np.tri(BLOCK, _WINDOW + BLOCK, _WINDOW - 1), 0, np.inf).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Some whitened reference rows, the landmarks, to measure distances from.

    Attributes:
        projection: Orthonormal directions, along which distances are taken.
        landmarks: In those directions, a landmark a column.
        half_norms: Half the squared length of each.
    """

    projection: Float[np.ndarray, "columns directions"]
    landmarks: Float[np.ndarray, "directions landmarks"]
    half_norms: Float[np.ndarray, " landmarks"]

    @classmethod
    def fit(cls, whitened: Rows, rng: np.random.Generator) -> Self:
        columns = whitened.shape[1]
        normal = rng.normal(size=(columns, min(columns, _MOST_DIRECTIONS)))
        projection = np.linalg.qr(normal)[0].astype(np.float32, order="C")
        landmarks = rng.permutation(whitened)[:_MOST_LANDMARKS] @ projection
        return cls(projection, landmarks.T.copy(), np.vecdot(landmarks, landmarks) / 2)

    def start(self) -> Recent:
        """The recent rows of a stream that has had none."""
        return np.full((_WINDOW, self.projection.shape[1]), _FAR, np.float32)

    def __call__(
        self, whitened: Float[np.ndarray, "blocks block columns"], recent: Recent
    ) -> tuple[OfRows, OfRows, Points]:
        """Two logarithms for each row; and the recent rows with these after them.

        The first is of the squared distance to the nearest landmark. The second is of that over
        the squared distance to the nearest recent row, which is large within a new cluster.
        """
        points = whitened @ self.projection
        stream = np.concatenate([recent, *points])
        windows = stream[BLOCK * np.arange(len(points))[:, None] + np.arange(_WINDOW + BLOCK)]
        to_recent = np.vecdot(windows, windows)[:, None] / 2 - points @ windows.swapaxes(1, 2)
        to_landmarks = points @ self.landmarks
        np.subtract(self.half_norms, to_landmarks, out=to_landmarks)
        nearest = np.stack([to_landmarks.min(axis=-1), (to_recent + _NOT_YET_SEEN).min(axis=-1)])
        squares = np.maximum(np.vecdot(points, points) + 2 * nearest, 0)
        remoteness, from_recent = np.log(squares + _TIED)
        return remoteness, remoteness - from_recent, stream
