"""The maximum mean discrepancy as a loss, an estimate and a test."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray, Scalar

import discrepancy_core as dc
from discrepancy_core import extend

from ._estimate import value_and_variance
from ._kernels import Distance, Gaussian, Gram, Kernel, anchored
from ._median import median_distance, traced_median_distance
from ._permute import Result, permute
from ._tiles import Tile, pool


class Pooled(NamedTuple):
    """Two samples made ready for a kernel.

    Attributes:
        rows: Those of x and then those of y, in float64; centred where the kernel allows it.
        kernel: The kernel, with every bandwidth filled in.
        diagnostics: The median distance as `"bandwidth"`, if the kernel needed it.
    """

    rows: Float[np.ndarray, "rows columns"]
    kernel: Kernel
    diagnostics: dict[str, float]


class MMD(dc.Discrepancy):
    """MMD² = E k(X, X') + E k(Y, Y') - 2 E k(X, Y), on the rows or on a critic's features.

    Attributes:
        kernel: The kernel k. By default it is Gaussian, with the median distance as its bandwidth.
        biased: Whether the means include each row paired with itself. That V-statistic is never
            negative, but above zero for equal distributions. Tests always use the U-statistic.

    References:
        Gretton et al. (2012), https://jmlr.org/papers/v13/gretton12a.html
    """

    kernel: Kernel = eqx.field(default_factory=Gaussian)
    biased: bool = eqx.field(default=False, static=True)

    uses_groups: ClassVar[bool] = True

    @property
    def reads_features(self) -> bool:
        return True

    @property
    def shift_invariant(self) -> bool:
        return self.kernel.shift_invariant

    @property
    def unit(self) -> str:
        return "data units" if isinstance(self.kernel, Distance) else ""

    @eqx.filter_jit
    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        if self.shift_invariant:
            centre = p.centre
            p = p.holding(p.values - centre)
            q = q.holding(q.values - centre)
        kernel = self.kernel.with_bandwidth(lambda: traced_median_distance(p, q))
        return extend.squared_mmd(kernel, p, q, biased=self.biased)

    def estimate(self, x: dc.Sample, y: dc.Sample, *, key: PRNGKeyArray) -> dc.Estimate:
        """MMD² over all pairs of rows, in float64, with a normal interval.

        Two rows of one group are no independent pair, so the U-statistic leaves them out too.
        """
        with jax.enable_x64(True):
            pooled = self.prepare(x, y, key)
            value, variance = value_and_variance(
                pooled.kernel, pooled.rows, x, y, biased=self.biased
            )
        interval = extend.normal_interval(value, variance**0.5)
        return dc.Estimate(value, interval, "estimate", self.unit, pooled.diagnostics)

    def test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        """A permutation test of the unbiased MMD², with all labellings in one matrix product."""
        with jax.enable_x64(True):
            pooled = self.prepare(x, y, key)
            permuted = permute(_Anchored(pooled.kernel), pooled.rows, x, y, permutations, key)
        values = permuted.values[:, 0]
        p_value = dc.p_value(values, permuted.rounding[0])
        return dc.TestResult(float(values[0]), p_value, permuted.effect_size(0), pooled.diagnostics)

    def prepare(self, x: dc.Sample, y: dc.Sample, key: PRNGKeyArray) -> Pooled:
        """Pool the rows, and fill in the bandwidths that were left to the median heuristic."""
        rows = pool(x, y, centred=self.shift_invariant)
        diagnostics = {}

        def median() -> float:
            if "bandwidth" not in diagnostics:
                diagnostics["bandwidth"] = median_distance(rows, key)
            return diagnostics["bandwidth"]

        kernel = jax.device_put(self.kernel.with_bandwidth(median))
        return Pooled(rows, kernel, diagnostics)


class _Anchored(eqx.Module):
    """One anchored kernel, as `permute` takes it."""

    kernel: Kernel

    def each(self, a: Tile, b: Tile, use: Callable[[Gram], Result]) -> Result:
        result = use(anchored(self.kernel, a, b))
        return jax.tree.map(lambda leaf: leaf[None], result)
