"""Whether more synthetic rows match training rows than chance explains.

There are two yardsticks. If the holdout is a random part of the real rows, a generator that does
not copy matches its rows as readily as the training rows, however poor it is. And real rows match
each other at some rate, which needs no holdout but is fair only to a generator that is like them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import betainc

from .auc import Z_95
from .results import Interval

# A model that fits well lies a little nearer to its training rows without giving any away. So
# matches count from these multiples of the held-out rows', and of the real rows' own rate.
_OVER_HOLDOUT, _OVER_REAL = 1.5, 2.0


@dataclass(frozen=True)
class Split:
    """How the matches fall between the training rows and the holdout.

    Attributes:
        share: Of the matches that are with training rows.
        expected: The training rows' share of the real rows.
        size: How many independent matches they are worth (Kish's effective size). Those with one
            real row stand or fall together.
    """

    share: float
    expected: float
    size: float

    @classmethod
    def of(cls, matches: Float[np.ndarray, " real"], training: Bool[np.ndarray, " real"]) -> Self:
        """`matches` counts the synthetic rows that match each real row. A tie is shared out."""
        expected, total = float(training.mean()), float(matches.sum())
        if total == 0:
            return cls(expected, expected, 0.0)
        share = min(float(matches[training].sum()) / total, 1.0)
        return cls(share, expected, total**2 / float(matches @ matches))

    @property
    def p_value(self) -> float:
        """The binomial chance of so high a share."""
        return binomial_tail(self.share * self.size, self.size, self.expected)

    @property
    def is_lopsided(self) -> bool:
        """Whether a training row is matched materially more often than a held-out one, if any."""
        odds = self.share * (1 - self.expected), self.expected * (1 - self.share)
        return odds[0] >= _OVER_HOLDOUT * odds[1]

    @property
    def interval(self) -> Interval:
        """Wilson's, for the share."""
        added = Z_95**2 / self.size
        centre = (self.share + added / 2) / (1 + added)
        margin = np.sqrt(added * (self.share * (1 - self.share) + added / 4)) / (1 + added)
        return max(float(centre - margin), 0.0), min(float(centre + margin), 1.0)


@dataclass(frozen=True)
class Rate:
    """The share of some rows that match a real row, and how many independent rows they are."""

    share: float
    rows: float


def is_excess(
    matches: Float[np.ndarray, " real"],
    training: Bool[np.ndarray, " real"],
    synthetic_rows: int,
    real: Rate,
    level: float,
) -> bool:
    """Whether either yardstick shows too many matches with training rows.

    Args:
        matches: For each real row, how many synthetic rows match it.
        training: Which real rows are training rows; all, if there is no holdout.
        synthetic_rows: How many were looked at.
        real: How often a real row matches another.
        level: The p-value up to which an excess is significant.
    """
    split = Split.of(matches, training)
    if split.size == 0 or not split.is_lopsided:
        return False
    if split.p_value <= level:
        return True
    expected = real.share * split.expected * synthetic_rows
    if matches[training].sum() < _OVER_REAL * expected:
        return False
    # Two Poisson counts, given their sum. A real row counts once, however often it is matched.
    matched = float(np.minimum(matches[training], 1).sum())
    exposure = synthetic_rows * split.expected
    chance = exposure / (exposure + real.rows)
    return binomial_tail(matched, matched + real.share * real.rows, chance) <= level


def binomial_tail(successes: float, trials: float, chance: float) -> float:
    """The chance of at least so many, where the counts need not be whole."""
    return float(betainc(successes, trials - successes + 1, chance)) if successes > 0 else 1.0
