"""Mutual information from the distances to nearest neighbours."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray
from scipy.spatial import KDTree
from scipy.special import digamma, stdtrit

import discrepancy_core as dc
from discrepancy_core import extend

from ._ranks import Ranks
from ._results import within_entropy

Points = Float[np.ndarray, "rows columns"]

# The most comparisons of coordinates that a search for neighbours may need.
MOST_WORK = 2e11
# Below this many rows, starting threads costs more than they save.
_LEAST_PARALLEL_ROWS = 2000

# The variance comes from `_SPLITS` random splits into `_PARTS` disjoint subsamples.
_SPLITS = 5
_PARTS = 5
_MOST_PART_ROWS = 1000

# Noise that breaks ties, as a share of 1/rows. Distinct normal scores lie over 1/rows apart, so
# it changes no rank and leaves the information as it is.
_JITTER = 1e-3
# More than the float64 rounding of a normal score plus a radius.
_RADIUS_ROUNDING = 4e-15
# Permuted statistics this near the observed one count as ties.
_STATISTIC_ROUNDING = 1e-9
# A value within this many nats of the ceiling, ψ(N) - ψ(k), is reported as saturated.
_SATURATION_MARGIN = 1


@dataclass(frozen=True)
class KSG:
    """Kraskov, Stögbauer and Grassberger's first estimator, the method that `ksg` builds."""

    neighbours: int

    def mutual_information(self, x: dc.Sample, y: dc.Sample, *, key: PRNGKeyArray) -> dc.Estimate:
        sides = Ranks.of_pair(x, y)
        return within_entropy(self.of_ranks(*sides, key=key), *sides)

    def independence_test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        rng = extend.host_rng(key)
        u, v = self._points(Ranks.of(x), Ranks.of(y), rng)
        observed = self._value(u, v)
        permuted = [self._value(u, rng.permutation(v)) for _ in range(permutations)]
        p_value = dc.p_value(np.array([observed, *permuted]), _STATISTIC_ROUNDING)
        return dc.TestResult.of_dependence(observed, p_value)

    def of_ranks(self, x: Ranks, y: Ranks, *, key: PRNGKeyArray) -> dc.Estimate:
        """The raw estimate, which may be negative, with an interval for its expected value."""
        rng = extend.host_rng(key)
        u, v = self._points(x, y, rng)
        value = self._value(u, v)
        margin = self._margin_of_error(u, v, rng)
        ceiling = float(digamma(len(x)) - digamma(self.neighbours))
        saturated = value > max(ceiling - _SATURATION_MARGIN, ceiling / 2)
        diagnostics = {"saturated": saturated, "ceiling": ceiling}
        return dc.Estimate(value, (value - margin, value + margin), "estimate", "nats", diagnostics)

    def _margin_of_error(self, u: Points, v: Points, rng: np.random.Generator) -> float:
        """Half of a 95% Student's t interval, by subsampling.

        The rows' terms depend on each other, and a bootstrap's repeated rows would be each other's
        neighbours. So the variance is measured between disjoint parts and scaled as 1/rows.
        """
        rows = len(u)
        parts = min(_PARTS, rows // self._least_part_rows)
        part_rows = min(rows // parts, _MOST_PART_ROWS)
        values = []
        for _ in range(_SPLITS):
            split = rng.permutation(rows)[: parts * part_rows].reshape(parts, part_rows)
            values.append([self._value(u[part], v[part]) for part in split])
        variance = np.var(values, axis=1, ddof=1).mean() * part_rows / rows
        degrees_of_freedom = _SPLITS * (parts - 1)
        return float(stdtrit(degrees_of_freedom, 0.975) * math.sqrt(variance))

    @property
    def _least_part_rows(self) -> int:
        """Twice a row and its neighbours."""
        return 2 * (self.neighbours + 1)

    def _points(self, x: Ranks, y: Ranks, rng: np.random.Generator) -> tuple[Points, Points]:
        """Both variables' normal scores with their ties broken, if the estimator can take them."""
        rows = len(x)
        least = 2 * self._least_part_rows  # a variance needs two parts
        if rows < least:
            raise ValueError(
                f"{rows} rows are too few for {self.neighbours} neighbours. Give at least {least}."
            )
        columns = x.columns + y.columns
        # A k-d tree looks at about 2^columns rows for each row, or else at all of them.
        if rows * min(rows, 2**columns) * columns > MOST_WORK:
            raise ValueError(
                f"ksg would take too long on {rows:,} rows of {columns} columns. Use 'mi'."
            )
        u, v = (side.scores + rng.random(side.codes.shape) * _JITTER / rows for side in (x, y))
        return u, v

    def _value(self, u: Points, v: Points) -> float:
        """ψ(k) + ψ(N) - E[ψ(n_x + 1) + ψ(n_y + 1)]."""
        joint = np.hstack([u, v])
        # Each row is its own nearest neighbour.
        distances, _ = KDTree(joint).query(
            joint, self.neighbours + 1, p=np.inf, workers=_workers(joint)
        )
        # The counts are of rows strictly nearer than the k-th neighbour.
        radii = np.nextafter(np.asarray(distances)[:, -1], 0)
        marginals = sum(digamma(_count_within(side, radii)).mean() for side in (u, v))
        return float(digamma(self.neighbours) + digamma(len(u)) - marginals)


def _count_within(points: Points, radii: Float[np.ndarray, " rows"]) -> Int[np.ndarray, " rows"]:
    """The rows within each row's radius, itself included."""
    if points.shape[1] > 1:
        return KDTree(points).query_ball_point(
            points, radii, p=np.inf, return_length=True, workers=_workers(points)
        )
    # On a line, two binary searches count the many rows that a tree would visit one by one.
    centres = points[:, 0]
    ordered = np.sort(centres)
    radii = np.maximum(radii - _RADIUS_ROUNDING, 0)
    return ordered.searchsorted(centres + radii, "right") - ordered.searchsorted(centres - radii)


def _workers(points: Points) -> int:
    """SciPy's number of threads, where -1 means all."""
    return -1 if len(points) > _LEAST_PARALLEL_ROWS else 1
