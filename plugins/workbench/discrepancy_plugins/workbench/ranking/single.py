"""What one column tells about another, with its interval."""

import math
from statistics import NormalDist

import numpy as np

import discrepancy_core as dc
from discrepancy_core import extend

from . import neighbours
from .multiscale import Scan, scan
from .variables import Labels, Variable

_FEWEST_ROWS = 20
_Z_SCORE = NormalDist().inv_cdf(0.975)
# The tables' bias, and the allowances for it below and above, as shares of what was predicted.
# These and the next were chosen on `TASKS` of tests/studies/ranking_tasks.py.
_BIAS, _BELOW, _ABOVE = 0.9, 0.4, 0.9
_EDGES = 1.2  # The same above, as a share of what lies at the density's edges.
_LEAST_BLEND = 0.15  # Neighbours that would count for less are not sought.
_FEW_VALUES = 16  # The tables resolve a column with no more, whatever the other is.
# There is no upper limit from this many nats in the smallest tables, or share of lone labels.
_MOST_UNRESOLVED, _MOST_LONE = 0.25, 0.1
_NEAR_ENTROPY = 0.99
_SKEW = 1.3  # widens the noise of independence, which has the long tail of a χ²


def check_rows(rows: int, name: str) -> None:
    """Refuse too few rows."""
    if rows < _FEWEST_ROWS:
        raise ValueError(
            f"{name} has {rows} rows. Mutual information takes at least {_FEWEST_ROWS}."
        )


def information(
    x: Variable, y: Variable, groups: Labels | None, rng: np.random.Generator
) -> dc.Estimate:
    """I(X; Y) in nats, where rows of one group may depend on each other."""
    if min(x.values, y.values) < 2:
        return dc.Estimate(0.0, (0.0, 0.0), "estimate", "nats", {"saturated": False})
    found = scan(x, y, groups)
    value = found.value if groups is not None else _sharpened(found, x, y, rng)
    entropy = min(x.entropy, y.entropy)
    value = min(max(value, 0), entropy)

    slope = _variance_a_nat(found, groups)
    # The cautious estimate is not moved by which tables happened to stand out.
    lows, highs = zip(
        _limits(value, found.noise, slope),
        _limits(max(found.cautious, 0), found.cautious_noise, slope),
        strict=True,
    )
    predicted = max(found.predicted, 0)
    low = max(min(lows) - _BELOW * predicted, 0)
    # A label that occurs once may tell anything, or nothing.
    lone = x.lone_share + y.lone_share
    missed = _ABOVE * predicted + _EDGES * max(found.at_edges, 0)
    high = max(highs) + missed + lone * entropy
    if lone > _MOST_LONE or found.unresolved > _MOST_UNRESOLVED:
        high = math.inf
    # Within a nat of the log of the rows, a value says little more than that they all differ.
    is_saturated = value > min(_NEAR_ENTROPY * entropy, math.log(len(x.codes)) - 1)
    diagnostics = {"saturated": bool(is_saturated)}
    return dc.Estimate(float(value), (float(low), float(high)), "estimate", "nats", diagnostics)


def _sharpened(found: Scan, x: Variable, y: Variable, rng: np.random.Generator) -> float:
    """Where much was predicted, a blend with nearest neighbours by the inverse squared errors."""
    noise = neighbours.NOISE / len(x.codes)
    bias = _BIAS * max(found.predicted, found.unresolved, found.at_edges, 0)
    blend = bias**2 / (bias**2 + noise)
    is_fine = min(x.values, y.values) > _FEW_VALUES and (x.ordered or y.ordered)
    if blend < _LEAST_BLEND or not is_fine or x.lone_share + y.lone_share > _MOST_LONE:
        return found.value
    gain = neighbours.by_neighbours(x, y, rng) - found.value
    # Neighbours err low where they err by much, as among many folds.
    return found.value + blend * max(gain, -math.sqrt(noise))


def _variance_a_nat(found: Scan, groups: Labels | None) -> float:
    """The variance of the mean log ratio, over that mean. For weak dependence it is 2 / rows."""
    score = extend.mean_score(found.ratios, dc.Sample(found.ratios, groups=groups))
    return score.variance / score.value if score.value > 0 else 2 / len(found.ratios)


def _limits(value: float, noise: float, slope: float) -> tuple[float, float]:
    """Wilson's interval: every I within 1.96 errors of `value`, at a variance noise + slope · I."""
    shift = _Z_SCORE**2 * slope / 2
    reach = math.sqrt(shift**2 + 2 * shift * value + _Z_SCORE**2 * _SKEW * noise)
    return min(value + shift - reach, value), value + shift + reach
