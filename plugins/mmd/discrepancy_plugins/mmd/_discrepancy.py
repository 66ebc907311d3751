"""The maximum mean discrepancy as a loss, an estimate and a test."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, PRNGKeyArray, Scalar

import discrepancy_core as dc

from ._estimate import value_and_variance
from ._kernels import Distance, Gaussian, Gram, Kernel
from ._median import median_distance, traced_median_distance
from ._permute import permute
from ._tiles import Tile, pool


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
            p, q = p.holding(p.values - p.centre), q.holding(q.values - p.centre)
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
            found = permute(_Anchored(kernel), rows, x, y, permutations, key)
        values = found.values[:, 0]
        chance = dc.p_value(values, found.rounding[0])
        return dc.TestResult(float(values[0]), chance, found.effect_size(0), diagnostics)

    def prepare(
        self, x: dc.Sample, y: dc.Sample, key: PRNGKeyArray
    ) -> tuple[Float[np.ndarray, "rows columns"], Kernel, dict[str, float]]:
        """The pooled rows, the kernel with its bandwidths, and the median if one was needed."""
        rows, found = pool(x, y, centred=self.shift_invariant), {}

        def median() -> float:
            if not found:
                found["bandwidth"] = median_distance(rows, key)
            return found["bandwidth"]

        return rows, jax.device_put(self.kernel.with_bandwidth(median)), found


class _Anchored(eqx.Module):
    """A kernel less its terms in one row alone, which cancel from MMD² but would swamp float32."""

    kernel: Kernel

    def each(self, a: Tile, b: Tile, use: Callable[[Gram], Any]) -> Any:
        k, origin = self.kernel, jnp.zeros_like(a[:1])
        found = use(k(a, b) - k(a, origin) - k(origin, b) + k(origin, origin))
        return jax.tree.map(lambda each: each[None], found)
