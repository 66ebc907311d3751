"""The area under the ROC curve, and what each row adds to its error."""

import numpy as np
from jaxtyping import Bool, Float

#: Standard errors on each side of a 95% interval.
Z_95 = 1.96


def auc_with_influence(
    scores: Float[np.ndarray, " rows"], positive: Bool[np.ndarray, " rows"]
) -> tuple[float, Float[np.ndarray, " rows"]]:
    """The AUC, and terms whose squares sum to its variance (DeLong's placement values)."""
    if positive.all() or not positive.any():
        return 0.5, np.zeros(len(scores))
    beaten = _share_below(scores[positive], scores[~positive])
    beating = 1 - _share_below(scores[~positive], scores[positive])
    auc = float(beaten.mean())
    influence = np.empty(len(scores))
    influence[positive] = (beaten - auc) / len(beaten)
    influence[~positive] = (beating - auc) / len(beating)
    return auc, influence


def _share_below(
    scores: Float[np.ndarray, " rows"], others: Float[np.ndarray, " others"]
) -> Float[np.ndarray, " rows"]:
    """Ties count as a half."""
    ordered = np.sort(others)
    below = ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")
    return below / (2 * len(others))
