"""An interval for the truth, from estimates that fall short of it by an unknown amount.

No rows can prove an upper limit on information (McAllester and Stratos 2020). This one holds where
the learners' shortfall shows in their learning curves, in their overfitting, in their disagreement
or in a planted signal. Where those show that it is large, the upper end is infinite.
"""

import math
from collections.abc import Sequence
from typing import Any

import discrepancy_core as dc
from discrepancy_core import extend

from ._entropy import Entropy
from ._pair import Pair
from ._reading import Reading

# What is still to be gained, as a multiple of what the last fourfold of rows gained. It is the sum
# of all later gains if the shortfall falls as rows^-0.37; the usual rate is rows^-0.5 or faster.
_GAINS_TO_COME = 1.5
# An upper end further above the value than this rests on too long an extrapolation: half of the
# value, but no less than half a nat and no more than one.
_LONGEST_SHARE = 0.5
_LONGEST_REACH = (0.5, 1.0)
# An estimate that is saturated within so many nats of the best one leaves the truth unlimited.
_NEAR_THE_BEST = 0.5
# A value above this share of a variable's entropy is saturated: the other all but determines it.
_SATURATED_SHARE = 0.97
# So is one within this many nats of log N, which no contrast among N rows could check.
_SATURATION_MARGIN = 1


def estimate_from(
    pair: Pair, best: Reading, readings: Sequence[Reading], *, unseen: float, **diagnostics: Any
) -> dc.Estimate:
    """The result, held to 0 ≤ I(X; Y) ≤ min(H(X), H(Y)).

    Args:
        pair: The rows.
        best: The reading that gives the value and the lower end.
        readings: All that bear on the upper end.
        unseen: The nats that the learners miss of a planted signal.
        **diagnostics: For the result.
    """
    entropy = Entropy.of_pair(pair)
    value = min(max(best.estimate, 0.0), entropy.value)
    low = min(max(best.interval[0], 0.0), value)
    high = max(min(_upper_end(value, best, readings, unseen), entropy.limit), value)
    most = min(_SATURATED_SHARE * entropy.value, math.log(len(pair)) - _SATURATION_MARGIN)
    diagnostics |= {
        "saturated": best.saturated or value > most,
        "ceiling": min(entropy.value, best.ceiling),
    }
    return dc.Estimate(value, (low, high), "estimate", "nats", diagnostics)


def _upper_end(value: float, best: Reading, readings: Sequence[Reading], unseen: float) -> float:
    if any(each.saturated and each.value > value - _NEAR_THE_BEST for each in readings):
        return math.inf
    # As much as was missed of the planted signal may lie unseen, and as much again in each nat.
    hidden = unseen * (1 + value)
    if max(_reach(each) for each in readings if each.is_flexible) + hidden < best.interval[0]:
        # The flexible learners miss more than their own curves admit, so those are no guide.
        return math.inf
    high = max(map(_reach, readings)) + hidden
    least, most = _LONGEST_REACH
    return high if high - value <= min(max(_LONGEST_SHARE * value, least), most) else math.inf


def _reach(reading: Reading) -> float:
    """The most that this way of estimating might read from unlimited rows."""
    _, high = extend.normal_interval(max(reading.value, 0.0), reading.error)
    return high + _GAINS_TO_COME * max(reading.gain, 0.0) + max(reading.gap, 0.0)
