"""The information between two columns, from each row's nearest neighbours in their ranks.

The `ksg` method is this estimator for vectors, but waits for JAX.

References:
    Kraskov et al. (2004), https://arxiv.org/abs/cond-mat/0305641

    Ross (2014), for labels, https://doi.org/10.1371/journal.pone.0087357
"""

import numpy as np
from jaxtyping import Float, Int

from .variables import Variable

_NEIGHBOURS = 3
#: The rows times the variance for independent columns, with that many neighbours.
NOISE = 0.6
_APART = (
    2  # Ranks lie between 0 and 1, so this puts labels and empty cells out of each other's way.
)


def by_neighbours(x: Variable, y: Variable, rng: np.random.Generator) -> float:
    """The estimate in nats. At least one column must be ordered."""
    from scipy.spatial import KDTree  # It takes as long to import as a table does to rank.
    from scipy.special import digamma

    points = np.column_stack([_positions(x, rng), _positions(y, rng)])
    distances, _ = KDTree(points).query(points, _NEIGHBOURS + 1, p=np.inf)
    # A row of a rare label makes do with the neighbours that it has.
    found = np.sum(distances[:, 1:] < 1, axis=1)
    rows = np.flatnonzero(found)
    radii = distances[rows, found[rows]] * (1 - 1e-9)
    terms = digamma(len(rows)) + digamma(found[rows])
    for positions in points[rows].T:
        terms -= digamma(_within(positions, radii))
    return float(terms.mean())


def _positions(variable: Variable, rng: np.random.Generator) -> Float[np.ndarray, " rows"]:
    """Ranks with their ties broken at random, which changes no information."""
    codes = variable.codes
    if not variable.ordered:
        return _APART * codes.astype(float)
    ranks = np.cumsum(variable.counts)[codes] - variable.counts[codes] * rng.random(len(codes))
    return ranks / len(codes) - _APART * (codes == 0)


def _within(
    positions: Float[np.ndarray, " rows"], radii: Float[np.ndarray, " rows"]
) -> Int[np.ndarray, " rows"]:
    ordered = np.sort(positions)
    ends = ordered.searchsorted(positions + radii, side="right")
    return ends - ordered.searchsorted(positions - radii)
