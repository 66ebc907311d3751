"""How far out each signal's errors ordinarily reach, so that a wild signal hides no tame one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from .robust import Each, Panel

# From nearly normal tails to those of a signal that is zero but for rare bursts.
_WEIGHTS = np.geomspace(0.12, 4, 40)
# The tail is read at this share of the errors, but no further out than the fourth largest.
_TAIL, _RESISTED = 0.005, 3
_BODY = 0.85
# Errors beyond a gap this wide, among the largest tenth, come from bad periods.
_GAP, _MOST_BAD = 3, 0.1


@dataclass(frozen=True)
class Tails:
    """Errors as `scale` · sinh(`weight` · u) / `weight` of a normal u: Johnson's S_U family."""

    scale: Each
    weight: Each

    @classmethod
    def of(cls, errors: Panel, least_scale: Each, least_weight: Each) -> Self:
        """Match the mean size of the inner errors, and one quantile far out."""
        sizes = np.sort(np.abs(errors), axis=0)
        counts = _without_bad(sizes, least_scale)
        scale, weight = np.maximum(least_scale, 1), np.full(len(counts), _WEIGHTS[0])
        for count in np.unique(counts[counts > _RESISTED + 2]):
            same = counts == count
            scale[same], weight[same] = _matched(
                sizes[:count, same], least_scale[same], least_weight[same]
            )
        return cls(scale, weight)

    def normal(self, errors: np.ndarray) -> np.ndarray:
        """The normal deviates that are as rare as these errors."""
        return np.arcsinh(self.weight * errors / self.scale) / self.weight

    def error(self, normal: Each) -> Each:
        """The errors that are as rare as these normal deviates."""
        return self.scale * np.sinh((self.weight * normal).clip(max=100)) / self.weight


def _without_bad(sizes: Panel, least_scale: Each) -> np.ndarray:
    """How many of each signal's sorted errors come before a wide gap, or the end."""
    counts = np.count_nonzero(~np.isnan(sizes), axis=0)
    places = np.arange(1, len(sizes))[:, None]
    gaps = (sizes[1:] > _GAP * sizes[:-1]) & (sizes[:-1] > 1.5 * least_scale)
    gaps &= places >= (1 - _MOST_BAD) * counts
    return np.where(gaps.any(axis=0), gaps.argmax(axis=0) + 1, counts)


def _matched(sizes: Panel, least_scale: Each, least_weight: Each) -> tuple[Each, Each]:
    count = len(sizes)
    beyond = max(int(_TAIL * count), _RESISTED)
    far = count - 1 - beyond
    body = min(int(_BODY * count), far)
    normal = ndtri(0.5 + 0.5 * (np.arange(count) + 0.625) / (count + 0.25))
    ideal = np.sinh(np.outer(normal, _WEIGHTS)) / _WEIGHTS

    def middle(of: Panel) -> Each:
        return np.minimum(of, of[body]).mean(axis=0)

    # The quantile's logarithm has about this standard error. A tail is heavy only beyond that.
    doubt = 0.4 / np.sqrt(beyond)
    ratios = np.log(sizes[far].clip(1e-12) / middle(sizes).clip(1e-12)) - doubt
    by_shape = np.interp(ratios, np.log(ideal[far] / middle(ideal)), _WEIGHTS)
    # Where the inner errors are below the least noise, the tail only has to reach the quantile.
    by_floor = np.interp(sizes[far] / least_scale, ideal[far], _WEIGHTS)
    weight = np.maximum(np.minimum(by_shape, by_floor), least_weight)
    scale = middle(sizes) / np.interp(weight, _WEIGHTS, middle(ideal))
    return np.maximum(scale, least_scale), weight
