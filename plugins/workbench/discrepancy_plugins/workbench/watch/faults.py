"""Signs of broken data, which alarm even if the past has had them now and then."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool

from .forecasts import Forecasts
from .robust import Each, Panel, spread
from .signals import Signal

#: A period with at most this share of the rows expected is half empty.
THIN = 0.6

_KINDS = ("rows", "vanished", "emptied", "text", "placeholder", "stuck", "duplicates", "repeated")
# A fault lies this many standard deviations of the inner errors out: for rows, and for the others.
_OF_ROWS, _OF_CELLS = 3, 8
# What happens in more of the past's periods than this share, or this number, is ordinary.
_MOST_FAULTY, _FEW_FAULTY = 0.08, 3


@dataclass(frozen=True)
class Faults:
    """The errors past which each signal shows a fault. The first signal counts the rows."""

    limits: Each

    @classmethod
    def of(cls, signals: Sequence[Signal], past: Forecasts, least_scale: Each) -> Self:
        """The rows and then the rarest faults, for as long as they leave most of the past alone."""
        multiples = np.append(_OF_ROWS, np.full(len(signals) - 1, _OF_CELLS))
        limits = multiples * np.maximum(spread(past.errors), least_scale)
        found = cls(limits).found(past)
        # An outage of several periods is one event.
        begins = np.diff(found.astype(np.int8), axis=0, prepend=0) > 0
        candidates = [place for place, each in enumerate(signals) if each.kind in _KINDS]
        candidates.sort(key=lambda place: (place > 0, begins[:, place].sum()))
        taken = np.zeros(len(found), bool)
        kept = np.full(len(signals), np.inf)
        for place in candidates:
            if (taken | begins[:, place]).sum() <= max(_MOST_FAULTY * len(found), _FEW_FAULTY):
                taken |= begins[:, place]
                kept[place] = limits[place]
        return cls(kept)

    def bounds(self, forecasts: Forecasts) -> tuple[Panel, Panel]:
        """The values below which rows are too few, and above which marked ones are too many."""
        reach = self.limits * forecasts.deviations
        low, high = np.full_like(reach, -np.inf), forecasts.expected + reach
        rows = expected_rows(forecasts)
        thin = np.where(rows > 0, np.log1p(THIN * rows), -np.inf)
        low[:, 0] = np.minimum(forecasts.expected[:, 0] - reach[:, 0], thin)
        high[:, 0] = np.inf
        return low, high

    def found(self, forecasts: Forecasts) -> Bool[np.ndarray, "periods signals"]:
        """Which values are out of `bounds`."""
        low, high = self.bounds(forecasts)
        return (forecasts.values < low) | (forecasts.values > high)


def expected_rows(forecasts: Forecasts) -> np.ndarray:
    """For each period. It is 0 for one that is ordinarily empty."""
    rows = np.expm1(forecasts.expected[:, 0].clip(max=50))
    return np.where(rows >= 0.5, rows, 0)
