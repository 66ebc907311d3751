"""The generalised covariance measure: do any residuals of x and of y still covary?

Each product of a feature's residual of x and one of y has a mean of zero if the two are independent
given the conditions, up to the product of the two fits' errors. Products weighted by functions of
the conditions also show dependence whose sign they set.

References:
    Shah and Peters (2020), https://arxiv.org/abs/1804.07203

    Scheidegger, Hörrmann and Bühlmann (2022), https://arxiv.org/abs/2111.04361
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy.sparse import csr_array

import discrepancy_core as dc
from discrepancy_core import extend

from .basis import Column, Columns, Labels
from .evidence import log_bayes_factor
from .regression import Regression, check_size, regressions
from .remarks import remarks_on
from .terms import products, standardised
from .variable import Variable

OfProducts = Float[np.ndarray, " products"]

# How likely dependence is thought to lie in each family of features. A pair of families has the
# product of its two, which leaves over half of the level to the plain partial correlation.
_PRIORS = {"trend": 1.0, "spread": 0.2, "noise wave": 0.03, "wave": 0.12, "level": 0.3}
_WEIGHTED_PRIOR = 0.1
_MOST_WEIGHTED = 3  # trends of each variable
_MOST_WEIGHTING, _MOST_PAIRED = 64, 8  # conditions
_MOST_WEIGHTING_LEVELS = 16

_MOST_TRENDS = 4096  # products, beyond which a variable is read through its principal components
_MOST_COLUMNS = 1024
_BUCKETS = 1024  # rows or groups are dealt into so many, whose signs are then flipped
_VALUES_A_CHUNK = 1 << 21
_DRAWS_A_CHUNK = 1024
_MOST_LEVERAGE = 0.9
_MOST_SQUARED_CORRELATION = 1 - 1e-12
_ROUNDING = 1e-4  # of a statistic from sums in float32
_STREAM = 11


def covariance_test(
    x: dc.Sample, y: dc.Sample, given: dc.Sample, permutations: int, key: PRNGKeyArray
) -> dc.TestResult:
    """Test all the products together, against a wild bootstrap that flips groups' signs."""
    check_size(given)
    rng = extend.host_rng(key, _STREAM)
    units = np.arange(len(x)) if x.groups is None else np.unique(x.groups, return_inverse=True)[1]
    buckets = (rng.permutation(units.max() + 1) % _BUCKETS)[units]
    count = int(buckets.max()) + 1
    weighting = Variable.of(given.values[:, :_MOST_WEIGHTING])

    totals: dict[tuple[str, str], _Sums] = {}
    remarks: dict[str, None] = {}
    for found in regressions(_narrowed(x, y), _narrowed(y, x), given, key):
        remarks |= dict.fromkeys(remarks_on(found))
        for name, sums in _sums_in(found, weighting.take(found.rows), buckets[found.rows], count):
            totals[name] = totals[name] + sums if name in totals else sums
    families = [each.without_zeros() for each in totals.values() if each.squares.any()]
    diagnostics = {"note": " ".join(remarks)} if remarks else {}
    if not families:
        return dc.TestResult(0.0, 1.0, 0.0, diagnostics)

    statistics = [_evidence(families, [each.z_scores[None] for each in families])]
    for start in range(0, permutations, _DRAWS_A_CHUNK):
        shape = min(_DRAWS_A_CHUNK, permutations - start), count
        signs = rng.integers(2, size=shape, dtype=np.int8) * np.float32(2) - 1
        statistics.append(_evidence(families, [signs @ each.normalised for each in families]))
    p_value = dc.p_value(np.concatenate(statistics), _ROUNDING)
    squared = min(max(each.largest_square(len(x)) for each in families), _MOST_SQUARED_CORRELATION)
    return dc.TestResult(-math.log1p(-squared) / 2, p_value, math.sqrt(squared), diagnostics)


@dataclass(frozen=True)
class _Sums:
    """The products of one pair of families, added up.

    Attributes:
        prior: The pair's weight.
        totals: Each product's sum over the rows.
        of_buckets: Its sum in each bucket, enlarged by what the fit has taken from the noise.
        squares: The variance that its total would have if the rows' spreads were all alike.
        norms: The product of its two residuals' norms.
        allowances: How much of its total the fits' own errors may be.
    """

    prior: float
    totals: OfProducts
    of_buckets: Float[np.ndarray, "buckets products"]
    squares: OfProducts
    norms: OfProducts
    allowances: OfProducts

    @classmethod
    def of(
        cls, prior: float, u: Columns, v: Columns, by_bucket: csr_array, free: float, misfit: float
    ) -> Self:
        """`free` counts the degrees of freedom that the residuals u and v have left."""
        step = max(_VALUES_A_CHUNK // (len(u) * v.shape[1]), 1)
        parts = [by_bucket @ products(u[:, n : n + step], v) for n in range(0, u.shape[1], step)]
        norms = np.outer(np.linalg.norm(u, axis=0), np.linalg.norm(v, axis=0)).ravel()
        totals = (u.T @ v).ravel()
        return cls(prior, totals, np.hstack(parts), norms**2 / free, norms, misfit * norms)

    def __add__(self, other: Self) -> Self:
        added = (a + b for a, b in zip(self._arrays, other._arrays, strict=True))
        return type(self)(self.prior, *added)

    def without_zeros(self) -> Self:
        return type(self)(self.prior, *(each[..., self.squares > 0] for each in self._arrays))

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.totals, self.of_buckets, self.squares, self.norms, self.allowances

    @property
    def _beyond_misfit(self) -> OfProducts:
        return np.maximum(np.abs(self.totals) - self.allowances, 0)

    @property
    def z_scores(self) -> OfProducts:
        # Where two rare events happen never to meet, the rows alone show far too small a variance.
        variances = np.maximum((self.of_buckets**2).sum(axis=0), self.squares)
        return self._beyond_misfit / np.sqrt(variances)

    @property
    def normalised(self) -> Float[np.ndarray, "buckets products"]:
        """The buckets' sums, so scaled that with random signs they add up to a z-score."""
        norms = np.linalg.norm(self.of_buckets, axis=0) + np.finfo(float).tiny
        return (self.of_buckets / norms).astype(np.float32)

    def largest_square(self, rows: int) -> float:
        """The largest squared correlation, less what chance gives the largest of so many."""
        by_chance = (1 + 2 * math.log(len(self.totals))) / rows
        return max(float(np.max(self._beyond_misfit / self.norms)) ** 2 - by_chance, 0.0)


def _narrowed(own: dc.Sample, other: dc.Sample) -> Variable:
    """`own`, with few enough columns for its products with `other`."""
    most = max(math.isqrt(_MOST_TRENDS), _MOST_TRENDS // other.values.shape[1])
    return Variable.of(own.values, min(most, _MOST_COLUMNS))


def _sums_in(
    found: Regression, weighting: Variable, buckets: Labels, count: int
) -> Iterator[tuple[tuple[str, str], _Sums]]:
    """The sums of each pair of families in one region."""
    of_x, of_y = (
        {name: found.residuals(each) for name, each in families.items() if each.shape[1]}
        for families in found.features
    )
    free = 1 - _leverages(found, of_x["trend"], of_y["trend"])
    # HC2: a residual is smaller than its noise by the root of this share.
    places = buckets, np.arange(len(buckets))
    by_bucket = csr_array((free**-0.5, places), shape=(count, len(buckets)))

    def sums(prior: float, u: Columns, v: Columns) -> _Sums:
        return _Sums.of(prior, u, v, by_bucket, free.sum(), found.misfit)

    for x_name, u in of_x.items():
        for y_name, v in of_y.items():
            yield (x_name, y_name), sums(_PRIORS[x_name] * _PRIORS[y_name], u, v)
    u, v = (each["trend"][:, :_MOST_WEIGHTED] for each in (of_x, of_y))
    yield ("weighted", "trend"), sums(_WEIGHTED_PRIOR, products(u, _weights(found, weighting)), v)


def _leverages(found: Regression, *trends: Columns) -> Column:
    of_each = [found.basis.leverages(found.groups, each[:, 0]) for each in trends]
    return np.minimum(np.mean(of_each, axis=0), _MOST_LEVERAGE)


def _weights(found: Regression, given: Variable) -> Columns:
    """The soft signs and sizes of the conditions and fits, pairs of signs, and categories."""
    fits = [standardised(found.basis.fitted(each.leading[:, :1])) for each in found.variables]
    points = np.hstack([given.scores, *fits])
    signs = np.tanh(2 * points)
    sizes = np.abs(points) - math.sqrt(2 / math.pi)
    first, second = np.triu_indices(min(given.ranks.columns, _MOST_PAIRED), 1)
    levels = given.indicators[:, :_MOST_WEIGHTING_LEVELS]
    return np.hstack([signs, sizes, signs[:, first] * signs[:, second], levels])


def _evidence(
    families: list[_Sums], z_scores: list[Float[np.ndarray, "draws _products"]]
) -> Float[np.ndarray, " draws"]:
    """The log Bayes factor for dependence in any of the families."""
    of_each = zip(families, z_scores, strict=True)
    return reduce(np.logaddexp, (math.log(it.prior) + log_bayes_factor(z) for it, z in of_each))
