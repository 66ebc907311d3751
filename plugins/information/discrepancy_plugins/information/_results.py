"""What is known of mutual information before it is measured."""

from dataclasses import replace

import numpy as np

import discrepancy_core as dc

from ._ranks import Ranks

# A value above this share of a variable's entropy is saturated: the other all but determines it.
_SATURATED_SHARE = 0.97


def within_entropy(result: dc.Estimate, x: Ranks, y: Ranks) -> dc.Estimate:
    """The result held to 0 ≤ I(X; Y) ≤ min(H(X), H(Y))."""
    entropy = min(x.entropy(), y.entropy())
    value = float(np.clip(result.value, 0, entropy))
    # Only the value is held under the entropy: this sample's entropy is an estimate too.
    low = max(min(result.interval[0], value), 0.0)
    high = max(result.interval[1], value)
    diagnostics = {
        **result.diagnostics,
        "saturated": result.saturated or value > _SATURATED_SHARE * entropy,
        "ceiling": min(entropy, result.diagnostics.get("ceiling", entropy)),
    }
    return replace(result, value=value, interval=(low, high), diagnostics=diagnostics)
