"""Normal scores that have a density, and that keep the fine detail of the values."""

import numpy as np
from jaxtyping import Float, Int, Shaped
from scipy.interpolate import PchipInterpolator
from scipy.special import ndtr, ndtri

from .._ranks import Ranks

KNOTS: list[float] = np.linspace(-3, 3, 65).tolist()

# Between knots, ranks stray from a smooth curve as a Brownian bridge does. A curve that is
# further from them than this many of the bridge's largest deviations is wrong, and gives way.
_TOLERANCE = 3.0
_LEAST_TAIL_SHARE = 1e-7


def smooth_scores(side: Ranks, rng: np.random.Generator) -> Float[np.ndarray, "rows columns"]:
    """An increasing function of each column, near its normal scores, with its ties spread out.

    Ranks alone forget how far apart neighbours lie, which is most of what is left to know at five
    nats a column. So between a few quantiles the values themselves are interpolated. Tied values
    are spread at random over their share of the ranks, which leaves the information as it is.
    """
    mass = np.full(len(side), 1 / len(side)) if side.weights is None else side.weights
    columns = zip(side.values.T, side.codes.T, strict=True)
    return np.column_stack([_of_column(values, codes, mass, rng) for values, codes in columns])


def _of_column(
    values: Shaped[np.ndarray, " rows"],
    codes: Int[np.ndarray, " rows"],
    mass: Float[np.ndarray, " rows"],
    rng: np.random.Generator,
) -> Float[np.ndarray, " rows"]:
    of_level = np.bincount(codes, mass)
    is_tied = np.bincount(codes)[codes] > 1
    within = np.where(is_tied, rng.random(len(codes)), 0.5)
    shares = of_level.cumsum()[codes] - within * of_level[codes]
    scores = ndtri(shares.clip(_LEAST_TAIL_SHARE, 1 - _LEAST_TAIL_SHARE))

    single = np.flatnonzero(~is_tied)
    if len(single) < len(codes) / 2:
        return scores
    single = single[np.argsort(codes[single])]
    places = np.searchsorted(shares[single], ndtr(KNOTS)).clip(max=len(single) - 1)
    knots = single[np.r_[0, places, -1]]
    # On this scale no unit or outlier can overflow the curve's coefficients.
    values = values.astype(np.float64)
    low, middle, high = np.quantile(values[single], [0.25, 0.5, 0.75], method="nearest")
    values = np.arcsinh((values - middle) / ((high - low) or 1.0))
    knot_values, firsts = np.unique(values[knots], return_index=True)
    if len(knot_values) < 2:
        return scores

    curve = PchipInterpolator(knot_values, scores[knots[firsts]])(values[single])
    density = np.exp(-(scores[single] ** 2) / 2) / np.sqrt(2 * np.pi)
    deviation = np.sqrt((KNOTS[1] - KNOTS[0]) * np.sum(mass**2) / density) / 2
    scores[single] += (curve - scores[single]).clip(-_TOLERANCE * deviation, _TOLERANCE * deviation)
    return scores
