"""The maximum mean discrepancy as a loss, an estimate and a test."""

import functools

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, PRNGKeyArray, Scalar

import discrepancy_core as dc

from ._kernels import Distance, Gaussian, Kernel
from ._median import median_distance, traced_median_distance
from ._sums import permuted_values, value_and_variance
from ._tiles import pool


class MMD(dc.Discrepancy):
    """MMD² = E k(X, X') + E k(Y, Y') - 2 E k(X, Y), on the rows or on a critic's features.

    Attributes:
        kernel: Gaussian with the median distance as its bandwidth, by default.
        biased: Whether the means include each row paired with itself. That is never negative,
            but above zero for equal distributions. Tests always use the unbiased form.
    """

    kernel: Kernel = eqx.field(default_factory=Gaussian)
    biased: bool = eqx.field(default=False, static=True)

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
            centre = jax.lax.stop_gradient(p.mass @ p.values)
            p, q = p.holding(p.values - centre), q.holding(q.values - centre)
        kernel = self.kernel.with_bandwidth(lambda: traced_median_distance(p, q))
        return dc.squared_mmd(kernel, p, q, biased=self.biased)

    def estimate(self, x: dc.Sample, y: dc.Sample, *, key: PRNGKeyArray) -> dc.Estimate:
        with jax.enable_x64(True):
            rows, kernel, diagnostics = self.prepare(x, y, key)
            value, variance = value_and_variance(kernel, rows, x.mass, y.mass, self.biased)
        interval = dc.normal_interval(value, variance**0.5)
        return dc.Estimate(value, interval, "estimate", self.unit, diagnostics)

    def test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        with jax.enable_x64(True):
            rows, kernel, diagnostics = self.prepare(x, y, key)
            statistics = functools.partial(permuted_values, kernel, rows)
            result = dc.permutation_test(statistics, x, y, permutations=permutations, key=key)
        return dc.TestResult(result.statistic, result.p_value, diagnostics)

    def prepare(
        self, x: dc.Sample, y: dc.Sample, key: PRNGKeyArray
    ) -> tuple[Float[np.ndarray, "rows columns"], Kernel, dict[str, float]]:
        """The pooled rows, the kernel with its bandwidths, and the median if one was needed."""
        rows, found = pool(x, y, centred=self.shift_invariant), {}

        def median() -> float:
            if not found:
                found["bandwidth"] = median_distance(rows, key)
            return found["bandwidth"]

        # As arrays, so that a new bandwidth compiles nothing.
        kernel = jax.tree.map(
            lambda leaf: jnp.asarray(np.float64(leaf)) if isinstance(leaf, int | float) else leaf,
            self.kernel.with_bandwidth(median),
        )
        return rows, kernel, found
