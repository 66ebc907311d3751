"""An interval for the truth, from estimates that can only fall short of it."""

import math
from collections.abc import Sequence
from typing import Any

import discrepancy_core as dc

from ._entropy import Entropy
from ._pair import Pair
from ._reading import Reading

# A value above this share of a variable's entropy is saturated: the other all but determines it.
_SATURATED_SHARE = 0.97


def estimate_from(
    pair: Pair, best: Reading, readings: Sequence[Reading], unseen: float, **diagnostics: Any
) -> dc.Estimate:
    entropy = Entropy.of_pair(pair)
    value = min(max(best.value, 0.0), entropy.value)
    low = min(max(best.interval[0], 0.0), value)
    high = max(each.interval[1] + max(each.gain, 0) + max(each.gap, 0) for each in readings) + unseen
    high = max(min(high, entropy.limit), value)
    diagnostics |= {
        "saturated": best.saturated or value > _SATURATED_SHARE * entropy.value,
        "ceiling": min(entropy.value, best.ceiling),
    }
    return dc.Estimate(value, (low, high), "estimate", "nats", diagnostics)
