"""Whether two series rise and fall together.

Samples that were sorted alike do, and so do two random parts of one series, or two years of the
weather. What they share cancels from their difference.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from .series import Scores

_STRETCHES = 16  # long enough that a random split leaves most rows in theirs
_EDGES = np.linspace(0, 1, _STRETCHES + 1)
_SPLITS = 16  # simulated, to see how far that is not so
# The margins on the differences that noise and an uneven split give. The second varies more.
_NOISE_MARGIN, _SPLIT_MARGIN = 1.8, 6
_MARGIN_A_FEATURE = 0.2  # more, for each factor e in the number of features
_TYPICAL_MARGIN = 1.4
# A mean design effect up to this raises a test's level from 0.05 to about 0.07.
_HARMLESS = 1.2
_LEAST_Z_SCORE = 3
# So closely must a third of the features correlate, for stretches to be worth pairing.
_CLOSE = 0.75


@dataclass(frozen=True)
class Courses:
    """The same standardised features of two samples, each in the order of its rows."""

    x: Scores
    y: Scores

    def may_be_one(self) -> bool:
        """Whether they differ no more than two random parts of one sample could.

        Permuting single rows is then valid, however the rows depend on their neighbours.
        """
        margin = _NOISE_MARGIN + _MARGIN_A_FEATURE * math.log(len(self.x))
        if np.any(self._apart > margin * self._noise + _SPLIT_MARGIN * self._by_split):
            return False
        return bool(
            self._apart.mean() <= _HARMLESS * self._noise or self._z_score() > _LEAST_Z_SCORE
        )

    def are_close(self) -> bool:
        """Whether they differ only about as much as such parts typically do."""
        return bool(np.mean(self._apart / (self._noise + self._by_split)) <= _TYPICAL_MARGIN)

    def are_alike(self) -> bool:
        """Whether much of their course is the same, as the seasons of two years are."""
        x, y = self._unit_means(_STRETCHES)
        return bool(np.quantile((x * y).sum(axis=1), 2 / 3) > _CLOSE)

    def difference(self) -> Float[np.ndarray, "rows features"]:
        """Each row of x, less the row of y that lies as far along."""
        rows = self.x.shape[1]
        return (self.x - self.y[:, np.arange(rows) * self.y.shape[1] // rows]).T

    @cached_property
    def _apart(self) -> Float[np.ndarray, " features"]:
        """The variance of the differences between the stretches' means."""
        return (_means(self.x, _EDGES) - _means(self.y, _EDGES)).var(axis=1, ddof=1)

    @property
    def _noise(self) -> float:
        """What that is for independent rows."""
        return _STRETCHES * (1 / self.x.shape[1] + 1 / self.y.shape[1])

    @cached_property
    def _by_split(self) -> Float[np.ndarray, " features"]:
        """What a random split adds, by putting uneven numbers of rows into the stretches."""
        lengths = np.random.default_rng(0).dirichlet(np.full(_STRETCHES, 1 / self._noise), _SPLITS)
        moved = np.pad(lengths.cumsum(axis=1), ((0, 0), (1, 0)))
        even = _means(self.x, _EDGES)
        return np.mean([(_means(self.x, each) - even).var(axis=1) for each in moved], axis=0)

    def _z_score(self) -> float:
        """The features' correlations between the samples, summed, over that sum's deviation."""
        rows = min(self.x.shape[1], self.y.shape[1])
        count = max(_STRETCHES, math.isqrt(rows) // 2)
        x, y = self._unit_means(count)
        # Neighbouring stretches are alike, which leaves fewer that are independent.
        persistence = max(float(np.mean((x[:, 1:] * x[:, :-1]).sum(axis=1))), 0) ** 2
        variance = np.sum((x @ x.T) * (y @ y.T)) / (count - 1) * (1 + 2 * persistence)
        return float(np.sum(x * y) / np.sqrt(variance + 1e-9))

    def _unit_means(self, count: int) -> list[Float[np.ndarray, "features stretches"]]:
        means = [_means(each, np.linspace(0, 1, count + 1)) for each in (self.x, self.y)]
        return [each / (np.linalg.norm(each, axis=1, keepdims=True) + 1e-9) for each in means]


def _means(
    scores: Scores, edges: Float[np.ndarray, " edges"]
) -> Float[np.ndarray, "features stretches"]:
    """Those of the stretches between these shares of the rows. An empty one gets its next row."""
    places = np.round(edges * scores.shape[1]).astype(int)
    starts = np.minimum(places[:-1], scores.shape[1] - 1)
    return np.add.reduceat(scores, starts, axis=1) / np.maximum(np.diff(places), 1)
