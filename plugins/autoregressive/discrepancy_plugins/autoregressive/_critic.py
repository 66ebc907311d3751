"""Boosted trees that estimate the density ratio of real to drawn rows, for rejection sampling.

Early stopping leaves the networks smoother than the data in many small ways. Boosted trees find
those, and keeping each drawn row with a chance in proportion to the ratio corrects them.

References:
    Azadi et al. (2019), Discriminator rejection sampling, https://arxiv.org/abs/1810.06758
"""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int, UInt8
from scipy.optimize import brentq
from scipy.special import expit

Bins = UInt8[np.ndarray, "features rows"]

# Trees are as deep as leaves this many real rows to a leaf, and a leaf's number must fit a byte.
_ROWS_A_LEAF, _MOST_DEPTH = 50, 8
_BINS = 128
_BINS_A_UNIT = 16
_LEARNING_RATE = 0.3
# A leaf's value is shrunk as if it had this many more real rows, on which the model was right.
_PRIOR_ROWS = 20.0
# Each tree chooses among some of the features, to save time; seldom the flag of a rare label.
_FEATURES_A_TREE = 12


def quantised(features: Float[np.ndarray, "features rows"]) -> Bins:
    """Features, which mostly lie within four of zero, as bins."""
    return (features * _BINS_A_UNIT + (_BINS + 1) / 2).clip(0, _BINS - 1).astype(np.uint8)


class Critic(NamedTuple):
    """Oblivious trees: all nodes of a level ask the same question, so they are quick to read.

    Attributes:
        features: The feature that each level looks at.
        thresholds: The last bin that goes to the left.
        leaves: What each leaf adds to the log of a row's chance of being kept.
        least_kept: The share of drawn rows that it keeps, at the least.
    """

    features: Int[np.ndarray, "depth trees"]
    thresholds: UInt8[np.ndarray, "depth trees"]
    leaves: Float[np.ndarray, "trees leaves"]
    least_kept: Float[np.ndarray, ""]

    @classmethod
    def neutral(cls, trees: int, rows: int) -> Self:
        """One that keeps every row, with trees of the depth that suits this many real rows."""
        depth = int(np.log2(rows / _ROWS_A_LEAF).clip(1, _MOST_DEPTH))
        levels = np.zeros((depth, trees), np.int32)
        leaves = np.zeros((trees, 2**depth), np.float32)
        return cls(levels, levels.astype(np.uint8), leaves, np.ones(()))

    @classmethod
    def fit(
        cls, real: Bins, drawn: Bins, trees: int, kept: float, rng: np.random.Generator
    ) -> Self:
        """Gradient boosting of the logistic loss, with the ratio capped so that `kept` pass."""
        critic = cls.neutral(trees, real.shape[1])
        depth = len(critic.features)
        bins = np.hstack([real, drawn])
        is_real = np.arange(bins.shape[1]) < real.shape[1]
        prior = is_real.mean()
        # The ratio stays near one, so all rows have about the same curvature.
        curvature = prior * (1 - prior)
        damping = _PRIOR_ROWS / prior
        scores = np.zeros(len(is_real))
        variances = np.array([each.var() + 1e-9 for each in bins])
        for tree in range(trees):
            residuals = is_real - expit(scores + np.log(prior / (1 - prior)))
            candidates = np.argsort(rng.exponential(size=len(bins)) / variances)[:_FEATURES_A_TREE]
            leaves = np.zeros(len(scores), np.intp)
            for level in range(depth):
                splits = (_split(bins[c], leaves, 2**level, residuals, damping) for c in candidates)
                (_, threshold), feature = max(zip(splits, candidates, strict=True))
                critic.features[level, tree] = feature
                critic.thresholds[level, tree] = threshold
                leaves = 2 * leaves + (bins[feature] > threshold)
            sums, counts = (np.bincount(leaves, each, 2**depth) for each in (residuals, None))
            critic.leaves[tree] = _LEARNING_RATE * sums / (curvature * (counts + damping))
            scores += critic.leaves[tree, leaves]
        of_drawn = scores[~is_real]
        cap = brentq(lambda cap: np.exp(np.minimum(of_drawn - cap, 0)).mean() - kept, -50, 50)
        critic.leaves[0] -= min(cap, of_drawn.max())  # pyright: ignore[reportArgumentType]
        return critic._replace(least_kept=np.array(kept))

    def log_chances(self, bins: Bins) -> Float[np.ndarray, " rows"]:
        """The log of each row's chance of being kept. Above zero it is kept for certain."""
        leaves = np.zeros((len(self.leaves), bins.shape[1]), np.uint8)
        for features, thresholds in zip(self.features, self.thresholds, strict=True):
            leaves += leaves
            leaves += (bins[features] > thresholds[:, None]).view(np.uint8)
        total = np.zeros(bins.shape[1], np.float32)
        for values, own in zip(self.leaves, leaves, strict=True):
            total += values.take(own)
        return total


def _split(
    bins: UInt8[np.ndarray, " rows"],
    leaves: Int[np.ndarray, " rows"],
    width: int,
    residuals: Float[np.ndarray, " rows"],
    damping: float,
) -> tuple[float, int]:
    """The most that one threshold on this feature gains over `width` leaves, and that threshold."""
    cells = leaves * _BINS + bins
    sums, counts = (
        np.bincount(cells, each, width * _BINS).reshape(width, _BINS).cumsum(axis=1)
        for each in (residuals, None)
    )
    left = sums**2 / (counts + damping)
    right = (sums[:, -1:] - sums) ** 2 / (counts[:, -1:] - counts + damping)
    gains = (left + right).sum(axis=0)
    return gains.max(), int(gains.argmax())
