"""What is known of mutual information before it is measured."""

from dataclasses import replace

import numpy as np

import discrepancy_core as dc

from ._ranks import Ranks

_ALL_OF_IT = 0.97


def within_entropy(result: dc.Estimate, x: Ranks, y: Ranks) -> dc.Estimate:
    """The result held between zero and the entropy of either variable."""
    most = min(x.entropy(), y.entropy())
    value = float(np.clip(result.value, 0, most))
    # Only the value is held under the entropy: this sample's entropy is an estimate too.
    low, high = max(min(result.interval[0], value), 0.0), max(result.interval[1], value)
    diagnostics = {
        **result.diagnostics,
        "saturated": result.saturated or value > _ALL_OF_IT * most,
        "ceiling": min(most, result.diagnostics.get("ceiling", most)),
    }
    return replace(result, value=value, interval=(low, high), diagnostics=diagnostics)
