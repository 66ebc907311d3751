"""The rank transform, which no unit, offset or outlier changes. It needs only NumPy."""

import numpy as np
from jaxtyping import Float, Real, Shaped


def middle_ranks(counts: Real[np.ndarray, " distinct"]) -> Float[np.ndarray, " distinct"]:
    """The mid-distribution function P(X < v) + P(X = v)/2 at each distinct value v.

    Args:
        counts: How often each distinct value occurs, or its weight, in order of the values.

    Returns:
        Each value's middle rank as a share: (mean rank - 1/2)/n, with ranks from 1 to n.

    Examples:
        >>> import numpy as np
        >>> from discrepancy_core import extend
        >>> extend.middle_ranks(np.array([1, 2, 1])).tolist()
        [0.125, 0.5, 0.875]
    """
    return (counts.cumsum() - counts / 2) / counts.sum()


def rank_transform(column: Shaped[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    """Each value's middle rank in its column, as a share. Tied values get the same one.

    Args:
        column: Values that can be sorted, with none missing.

    Returns:
        Shares strictly between 0 and 1, whose normal quantiles are the normal scores.

    Examples:
        >>> import numpy as np
        >>> from discrepancy_core import extend
        >>> extend.rank_transform(np.array([70.0, -3.0, 5.0, 5.0])).tolist()
        [0.875, 0.125, 0.5, 0.5]
    """
    _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    return middle_ranks(counts)[places]
