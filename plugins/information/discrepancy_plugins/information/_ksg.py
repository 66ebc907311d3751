"""Mutual information from the distances to nearest neighbours."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy.spatial import KDTree
from scipy.special import digamma, stdtrit

import discrepancy_core as dc

from ._ranks import Ranks
from ._results import within_entropy

Points = Float[np.ndarray, "rows columns"]

MOST_WORK = 2e11
_PARTS, _PART_ROWS, _DEALS = 5, 1000, 5


@dataclass(frozen=True)
class KSG:
    neighbours: int

    def mutual_information(self, x: dc.Sample, y: dc.Sample, *, key: PRNGKeyArray) -> dc.Estimate:
        sides = Ranks.of_pair(x, y)
        return within_entropy(self.of_ranks(*sides, key=key), *sides)

    def independence_test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        rng = dc.host_rng(key)
        u, v = self._points(Ranks.of(x), Ranks.of(y), rng)
        values = [self._value(u, rng.permutation(v) if n else v) for n in range(permutations + 1)]
        return dc.TestResult.of_dependence(values[0], dc.p_value(np.array(values), 1e-9))

    def of_ranks(self, x: Ranks, y: Ranks, *, key: PRNGKeyArray) -> dc.Estimate:
        rng, rows = dc.host_rng(key), len(x)
        u, v = self._points(x, y, rng)
        value = self._value(u, v)
        # The rows' terms depend on each other, so the variance comes from separate parts.
        count = min(_PARTS, rows // (2 * self.neighbours + 2))
        size = min(rows // count, _PART_ROWS)
        deals = (rng.permutation(rows)[: count * size].reshape(count, size) for _ in range(_DEALS))
        values = [[self._value(u[part], v[part]) for part in deal] for deal in deals]
        variance = np.var(values, axis=1, ddof=1).mean() * size / rows
        reach = float(stdtrit(_DEALS * (count - 1), 0.975) * math.sqrt(variance))
        ceiling = float(digamma(rows) - digamma(self.neighbours))
        diagnostics = {"saturated": value > max(ceiling - 1, ceiling / 2), "ceiling": ceiling}
        return dc.Estimate(value, (value - reach, value + reach), "estimate", "nats", diagnostics)

    def _points(self, x: Ranks, y: Ranks, rng: np.random.Generator) -> tuple[Points, Points]:
        rows, least = len(x), 4 * (self.neighbours + 1)
        if rows < least:
            raise ValueError(
                f"{rows} rows are too few for {self.neighbours} neighbours. Give at least {least}."
            )
        columns = x.codes.shape[1] + y.codes.shape[1]
        # A tree looks at about 2^columns rows for each row, or else at all of them.
        if rows * min(rows, 2**columns) * columns > MOST_WORK:
            raise ValueError(
                f"ksg would take too long on {rows:,} rows of {columns} columns. Use 'mi'."
            )
        # Noise far finer than the ranks parts tied rows, and leaves the information as it is.
        u, v = (each.scores + rng.random(each.codes.shape) * 1e-3 / rows for each in (x, y))
        return u, v

    def _value(self, u: Points, v: Points) -> float:
        both = np.hstack([u, v])
        radii = KDTree(both).query(both, [self.neighbours + 1], p=np.inf, workers=_workers(both))[0]
        within = (_count(each, np.nextafter(radii[:, 0], 0)) for each in (u, v))
        crowding = sum(digamma(counts).mean() for counts in within)
        return float(digamma(self.neighbours) + digamma(len(u)) - crowding)


def _count(points: Points, radii: Float[np.ndarray, " rows"]) -> np.ndarray:
    """The rows within each row's radius, itself included."""
    if points.shape[1] == 1:
        # A tree would visit each of the many rows in a strip. The margin outweighs rounding.
        line, reach = np.sort(points[:, 0]), np.maximum(radii - 4e-15, 0)
        ends = line.searchsorted(points[:, 0] + reach, "right")
        return ends - line.searchsorted(points[:, 0] - reach)
    tree, workers = KDTree(points), _workers(points)
    return tree.query_ball_point(points, radii, p=np.inf, return_length=True, workers=workers)


def _workers(points: Points) -> int:
    return -1 if len(points) > 2000 else 1
