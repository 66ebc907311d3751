"""A Kalman filter for many series at once, each a level, a slope and a passing disturbance.

References:
    Harvey (1989), Forecasting, structural time series models and the Kalman filter.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from jaxtyping import Bool, Float

Batch = Float[np.ndarray, "*series"]


@dataclass(frozen=True)
class Dynamics:
    """How series move. All but `persistence` are variances.

    Attributes:
        noise: Of what belongs to one period alone.
        disturbance: Of an AR(1) process, such as the weather.
        persistence: That process's correlation from one period to the next.
        wander: Of the level's step in a period.
        slope: Of the slope, before anything is seen.
        bend: Of the slope's step in a period.
    """

    noise: Batch
    disturbance: Batch
    persistence: Batch
    wander: Batch
    slope: Batch
    bend: Batch

    def __getitem__(self, places: np.ndarray | tuple[slice, None]) -> "Dynamics":
        return Dynamics(*(getattr(self, each.name)[places] for each in fields(self)))


@dataclass(frozen=True)
class State:
    """The means of the level l, the slope s and the disturbance d, and their covariances."""

    level: Batch
    slope: Batch
    disturbance: Batch
    ll: Batch
    ls: Batch
    ld: Batch
    ss: Batch
    sd: Batch
    dd: Batch

    @classmethod
    def before(cls, dynamics: Dynamics, variance: Batch) -> Self:
        """Before anything is seen of series whose levels lie about zero with this variance."""
        zero = np.zeros_like(variance + dynamics.noise)
        level, slope, disturbance = variance + zero, dynamics.slope, dynamics.disturbance
        return cls(zero, zero, zero, level, zero, zero, slope + zero, zero, disturbance + zero)

    @property
    def mean(self) -> Batch:
        """What a series is expected to be."""
        return self.level + self.disturbance

    @property
    def variance(self) -> Batch:
        """That of the error in `mean`, without the period's own noise."""
        return self.ll + 2 * self.ld + self.dd

    def where(self, chosen: Bool[np.ndarray, "*series"], other: "State") -> "State":
        """`other` for the chosen series, and this for the rest."""
        pairs = zip(vars(other).values(), vars(self).values(), strict=True)
        return State(*(np.where(chosen, *pair) for pair in pairs))

    def later(self, dynamics: Dynamics) -> "State":
        """One period on."""
        kept = dynamics.persistence
        ls = self.ls + self.ss
        return State(
            self.level + self.slope,
            self.slope,
            kept * self.disturbance,
            self.ll + self.ls + ls + dynamics.wander,
            ls,
            kept * (self.ld + self.sd),
            self.ss + dynamics.bend,
            kept * self.sd,
            kept**2 * (self.dd - dynamics.disturbance) + dynamics.disturbance,
        )

    def given(self, errors: Batch, variance: Batch, used: Bool[np.ndarray, "*series"]) -> "State":
        """After values that missed `mean` by `errors`, which had this variance."""
        precision = used / variance
        pull = np.where(used, errors, 0) * precision
        level, slope, disturbance = self.ll + self.ld, self.ls + self.sd, self.ld + self.dd
        level_gain, slope_gain = level * precision, slope * precision
        return State(
            self.level + level * pull,
            self.slope + slope * pull,
            self.disturbance + disturbance * pull,
            self.ll - level_gain * level,
            self.ls - level_gain * slope,
            self.ld - level_gain * disturbance,
            self.ss - slope_gain * slope,
            self.sd - slope_gain * disturbance,
            self.dd - disturbance * precision * disturbance,
        )
