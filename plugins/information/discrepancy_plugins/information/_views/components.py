"""Principal components, for many columns that follow a few hidden factors."""

import math

import numpy as np
from jaxtyping import Float
from scipy.linalg import eigh

# A side of so few columns is learned as well without compression.
FEW_COLUMNS = 12
_MOST_COMPONENTS = 31  # with their norm, these fill a critic's 32 inputs
_MOST_CELLS = 10_000_000  # that the axes are fitted on
_LEAST_ROWS = 500
# A factor's variance must exceed the most that independent columns reach by this ratio.
_ABOVE_NOISE = 1.1
# Columns that the factors fix exactly are taken to have this share of noise, not of rounding.
_LEAST_NOISE = 1e-3


def leading_components(
    scores: Float[np.ndarray, "rows columns"], share: float
) -> Float[np.ndarray, "rows components"] | None:
    """The principal components that stand above the edge of the Marchenko-Pastur law.

    Args:
        scores: Normal scores, with the rows in random order.
        share: Only as many are kept as explain this share of the variance of them all.

    Returns:
        The components, or `None` where there is none.
    """
    columns = scores.shape[1]
    some = scores[: max(_MOST_CELLS // columns, _LEAST_ROWS)].astype(np.float32)
    some -= some.mean(axis=0)
    count = min(_MOST_COMPONENTS, min(some.shape) // 2)
    total = float(np.sum(some**2, dtype=np.float64))
    if total == 0:
        return None
    variances, axes = _leading_axes(some, count)

    edge = _ABOVE_NOISE * (1 + math.sqrt(columns / len(some))) ** 2
    # Each variance is set against the mean of those from it on, which are noise if it is.
    remaining = total - variances.cumsum() + variances
    noise = np.maximum(remaining / (columns - np.arange(count)), _LEAST_NOISE * total / columns)
    factors = int(np.cumprod(variances > edge * noise).sum())
    if factors == 0:
        return None
    explained = variances[:factors].cumsum() / variances[:factors].sum()
    kept = min(int(np.searchsorted(explained, share)) + 1, factors)
    return scores @ axes[:, :kept]


def _leading_axes(
    centred: Float[np.ndarray, "rows columns"], count: int
) -> tuple[Float[np.ndarray, " count"], Float[np.ndarray, "columns count"]]:
    """The largest sums of squares and their directions, from the smaller of the Gram matrices."""
    is_tall = len(centred) >= centred.shape[1]
    gram = centred.T @ centred if is_tall else centred @ centred.T
    squares, vectors = eigh(gram, subset_by_index=(len(gram) - count, len(gram) - 1))
    axes = vectors if is_tall else centred.T @ vectors
    return squares[::-1].astype(np.float64), axes[:, ::-1]
