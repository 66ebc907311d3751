"""Mutual information from the distances to nearest neighbours."""

import math
from dataclasses import dataclass, replace

import jax
import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray
from scipy.spatial import KDTree
from scipy.special import digamma, ndtri, stdtrit

import discrepancy_core as dc
from discrepancy_core import extend

from ._interval import estimate_from
from ._pair import Pair
from ._ranks import Ranks
from ._reading import FEWER_ROWS, Reading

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
# More than the float64 rounding of a point plus a radius, relative to the largest point.
_RADIUS_ROUNDING = 1e-15
# A value within this many nats of the ceiling, ψ(N) - ψ(k), is reported as saturated.
_SATURATION_MARGIN = 1

# Nearest neighbours read low beyond this many columns of x and y together, by an amount that the
# learning curve does not show.
MOST_COLUMNS = 4
# From so many groups, a row of each is read, in several draws. Fewer groups are read whole.
_ENOUGH_GROUPS = 100
_DRAWS = 5
# Categories are set this far apart, which is more than any two normal scores are.
_CATEGORY_GAP = 16.0


@dataclass(frozen=True)
class KSG:
    """Kraskov, Stögbauer and Grassberger's first estimator, the method that `ksg` builds.

    Attributes:
        neighbours: The number k.
        parts_categories: Whether a row's neighbours are sought in its own category first. With
            one neighbour and one category, this is Ross's estimator.

    References:
        Ross (2014), https://doi.org/10.1371/journal.pone.0087357
    """

    neighbours: int
    parts_categories: bool = False

    uses_groups = True

    def mutual_information(self, x: dc.Sample, y: dc.Sample, *, key: PRNGKeyArray) -> dc.Estimate:
        pair = Pair.of(x, y)
        self._check(pair)
        reading = self.reading(pair, key)
        if reading is None:
            raise ValueError(
                f"The groups or weights leave too few rows for {self.neighbours} neighbours. "
                "Use fewer neighbours, or 'mi'."
            )
        unseen = 0.0 if pair.columns <= MOST_COLUMNS else math.inf
        return estimate_from(pair, reading, [reading], unseen=unseen)

    def independence_test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        # In the order given: one that depended on the pairs would not be exchangeable.
        pair = Pair(Ranks.of(x.values), Ranks.of(y.values), x.groups)
        self._check(pair)
        points = self._points(pair, extend.host_rng(key))
        return extend.shuffle_test(self._of_samples, *points, permutations=permutations, key=key)

    def reading(self, pair: Pair, key: PRNGKeyArray) -> Reading | None:
        """The raw estimate; or `None` where groups or weights leave too few rows."""
        rng = extend.host_rng(key)
        u, v = self._points(pair if pair.groups is None else pair.as_given(), rng)
        if pair.is_plain:
            return self._of_rows(u, v, rng)
        keys = jax.random.split(key, _DRAWS)
        if pair.groups is None or pair.groups.max() + 1 >= _ENOUGH_GROUPS:
            draws = [extend.independent_pairs(u, v, each) for each in keys]
            return _mean([self._of_rows(*each, rng) for each in draws])

        # Rows of one group are each other's neighbours in x and in y at once, which reads as
        # information. They are so as well once whole groups of y have changed places, in order.
        if u.weights is not None:
            kept = np.flatnonzero(rng.random(len(u)) * u.weights.max() < u.weights)
            u, v = (replace(each.take(kept), weights=None) for each in (u, v))
        reading = self._of_rows(u, v, rng)
        if reading is None:
            return None
        shuffled = [self._of_samples(*extend.unpaired(u, v, rng)) for _ in range(_DRAWS)]
        error = max(reading.error, float(np.std(shuffled, ddof=1))) * math.sqrt(1 + 1 / _DRAWS)
        baseline = float(np.mean(shuffled))
        # Under dependence a row has fewer such neighbours, so all of the baseline may be too much.
        gain = reading.gain + max(baseline, 0.0)
        return replace(reading, value=reading.value - baseline, error=error, gain=gain)

    def _of_rows(self, u: dc.Sample, v: dc.Sample, rng: np.random.Generator) -> Reading | None:
        """The estimate on unweighted points, with its error and learning curve from subsamples.

        The rows' terms depend on each other, and a bootstrap's repeated rows would be each other's
        neighbours. So the variance is measured between disjoint parts and scaled as 1/rows.
        """
        rows = len(u)
        if rows < self._least_rows:
            return None
        parts = min(_PARTS, rows // self._least_part_rows)
        part_rows = min(rows // parts, _MOST_PART_ROWS)
        values = []
        for _ in range(_SPLITS):
            split = _shuffled(u, rng)[: parts * part_rows].reshape(parts, part_rows)
            values.append([self._value(u.values[part], v.values[part]) for part in split])
        variance = np.var(values, axis=1, ddof=1).mean() * part_rows / rows
        # Widened, so that a normal interval is Student's.
        error = math.sqrt(variance) * stdtrit(_SPLITS * (parts - 1), 0.975) / ndtri(0.975)

        value = self._of_samples(u, v)
        quarters = np.array_split(_shuffled(u, rng), min(round(1 / FEWER_ROWS), parts))
        from_fewer = np.mean([self._value(u.values[each], v.values[each]) for each in quarters])
        ceiling = float(digamma(rows) - digamma(self.neighbours))
        return Reading(
            value=value,
            error=float(error),
            ceiling=ceiling,
            saturated=value > max(ceiling - _SATURATION_MARGIN, ceiling / 2),
            gain=float(value - from_fewer),
        )

    @property
    def _least_part_rows(self) -> int:
        """Twice a row and its neighbours."""
        return 2 * (self.neighbours + 1)

    @property
    def _least_rows(self) -> int:
        """A variance needs two parts."""
        return 2 * self._least_part_rows

    def _check(self, pair: Pair) -> None:
        rows, columns = len(pair), pair.columns
        if rows < self._least_rows:
            raise ValueError(
                f"{rows} rows are too few for {self.neighbours} neighbours. "
                f"Give at least {self._least_rows}."
            )
        # A k-d tree looks at about 2^columns rows for each row, or else at all of them.
        if rows * min(rows, 2**columns) * columns > MOST_WORK:
            raise ValueError(
                f"ksg would take too long on {rows:,} rows of {columns} columns. Use 'mi'."
            )

    def _points(self, pair: Pair, rng: np.random.Generator) -> tuple[dc.Sample, dc.Sample]:
        """Both variables' normal scores, with their ties broken."""

        def of(side: Ranks) -> dc.Sample:
            is_parted = side.may_be_categories & self.parts_categories
            points = np.where(is_parted, _CATEGORY_GAP * side.codes, side.scores)
            return pair.sample(points + rng.random(points.shape) * _JITTER / len(pair))

        return of(pair.x), of(pair.y)

    def _of_samples(self, u: dc.Sample, v: dc.Sample) -> float:
        return self._value(u.values, v.values)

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


def _shuffled(sample: dc.Sample, rng: np.random.Generator) -> Int[np.ndarray, " rows"]:
    """The rows in random order, with those of a group together."""
    if sample.groups is None:
        return rng.permutation(len(sample))
    return rng.permutation(int(sample.groups.max()) + 1)[sample.groups].argsort(stable=True)


def _mean(draws: list[Reading | None]) -> Reading | None:
    """The mean of readings from one sample. They share rows, so its error is taken as one's."""
    readings = [each for each in draws if each is not None]
    if not readings:
        return None
    value, error, gain = np.mean([(each.value, each.error, each.gain) for each in readings], axis=0)
    return replace(readings[0], value=float(value), error=float(error), gain=float(gain))


def _count_within(points: Points, radii: Float[np.ndarray, " rows"]) -> Int[np.ndarray, " rows"]:
    """The rows within each row's radius, itself included."""
    if points.shape[1] > 1:
        return KDTree(points).query_ball_point(
            points, radii, p=np.inf, return_length=True, workers=_workers(points)
        )
    # On a line, two binary searches count the many rows that a tree would visit one by one.
    centres = points[:, 0]
    ordered = np.sort(centres)
    radii = np.maximum(radii - _RADIUS_ROUNDING * np.abs(centres).max(), 0)
    return ordered.searchsorted(centres + radii, "right") - ordered.searchsorted(centres - radii)


def _workers(points: Points) -> int:
    """SciPy's number of threads, where -1 means all."""
    return -1 if len(points) > _LEAST_PARALLEL_ROWS else 1
