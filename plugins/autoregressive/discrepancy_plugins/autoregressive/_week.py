"""The rhythm of timestamps over the days of the week and the hours of the day."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import chdtrc

from ._quantiles import Values

HOUR = 3600.0
DAY = 24 * HOUR
WEEK = 7 * DAY
# Over a shorter span, an uneven week may only be a trend.
_FEWEST_CYCLES = 8
_LEVEL = 1e-4


@dataclass(frozen=True)
class Week:
    """A clock that runs fast in busy hours and stands still in empty ones.

    What is smooth on this clock has the data's rhythm on the real one.

    Attributes:
        shares: The share of a week's rows before the end of each of its equal parts, from 0.
        start: Where the first part begins: half a step of the grid early, to suit rounding.
    """

    shares: Float[np.ndarray, " edges"]
    start: float

    @classmethod
    def of(cls, seconds: Values, step: float) -> Self | None:
        """The rhythm of these timestamps, if they have one."""
        if step > DAY:
            return None
        days = _uneven_shares(seconds, WEEK, 7)
        hours = _uneven_shares(seconds, DAY, 24) if step <= HOUR else np.ones(1)
        shares = np.outer(days, hours).ravel()
        return cls(np.append(0, shares.cumsum()), -step / 2) if np.ptp(shares) else None

    def forward(self, seconds: Values) -> Values:
        """From real time to this clock's, in weeks."""
        weeks, phase = np.divmod((seconds - self.start) / WEEK, 1)
        return weeks + np.interp(phase, np.linspace(0, 1, len(self.shares)), self.shares)

    def inverse(self, weeks: Values) -> Values:
        """From this clock's time to real time."""
        whole, share = np.divmod(weeks, 1)
        phase = np.interp(share, self.shares, np.linspace(0, 1, len(self.shares)))
        return (whole + phase) * WEEK + self.start

    def is_open(self, seconds: Values) -> Bool[np.ndarray, " rows"]:
        """Whether each falls in a part of the week that has any rows."""
        parts = len(self.shares) - 1
        part = (np.nan_to_num(seconds) % WEEK // (WEEK / parts)).astype(int) % parts
        return np.diff(self.shares)[part] > 0


def _uneven_shares(seconds: Values, period: float, parts: int) -> Float[np.ndarray, " parts"]:
    """Each part's share of the rows, or equal shares unless Pearson's test rejects those."""
    counts = np.bincount((seconds % period // (period / parts)).astype(int) % parts, None, parts)
    statistic = ((counts - counts.mean()) ** 2).sum() / counts.mean()
    uneven = np.ptp(seconds) >= _FEWEST_CYCLES * period and chdtrc(parts - 1, statistic) < _LEVEL
    return counts / counts.sum() if uneven else np.full(parts, 1 / parts)
