"""MMD-FUSE (Biggs, Schrab and Gretton, 2023): a soft maximum over twenty kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

import discrepancy_core as dc

from ._kernels import Gram
from ._median import euclidean, pair_distances
from ._permute import permute
from ._tiles import Tile, pool

_BANDWIDTHS = 10


@jax.jit
def _manhattan(a: Tile, b: Tile) -> Gram:
    def add_column(total: Gram, columns: tuple[Array, Array]) -> tuple[Gram, None]:
        return total + jnp.abs(columns[0][:, None] - columns[1][None, :]), None

    return jax.lax.scan(add_column, jnp.zeros((len(a), len(b)), a.dtype), (a.T, b.T), unroll=8)[0]


class _Grid(eqx.Module):
    gaussian: Float[Array, " bandwidths"]
    laplace: Float[Array, " bandwidths"]

    def each(self, a: Tile, b: Tile, use: Callable[[Gram], Any]) -> Any:
        def family(exponents: Gram, rates: Float[Array, " bandwidths"]) -> Any:
            # Relative to the widest kernel, so that any units fit in float32.
            narrow = (exponents * rates[-1]).astype(jnp.float32)
            ratios = (rates / rates[-1]).astype(jnp.float32)
            return jax.lax.map(lambda ratio: use(jnp.exp(-ratio * narrow)), ratios)

        return jax.tree.map(
            lambda *both: jnp.concatenate(both),
            family(dc.squared_distances(a, b), 1 / (2 * self.gaussian**2)),
            family(_manhattan(a, b), 2**0.5 / self.laplace),
        )


def _bandwidths(distances: Float[np.ndarray, " pairs"]) -> Float[np.ndarray, " bandwidths"]:
    apart = distances[distances > 0]
    if len(apart) == 0:
        return np.ones(_BANDWIDTHS)
    ends = []
    for share in (0.05, 0.95):
        apart.partition(place := int(share * len(apart)))
        ends.append(apart[place])
    return np.linspace(ends[0] / 2, 2 * ends[1], _BANDWIDTHS)


@dataclass(frozen=True)
class Fuse:
    """The statistic is log mean_k exp(n(n - 1)·MMD²_k/√N_k), with N_k the kernel's mean square."""

    splits = True

    def test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        with jax.enable_x64(True):
            rows = pool(x, y, centred=True)
            grids = [_bandwidths(pair_distances(rows, key, m)) for m in (euclidean, _manhattan)]
            found = permute(_Grid(*jax.device_put(grids)), rows, x, y, permutations, key)
        smaller = min(len(x), len(y))
        pairs = smaller * (smaller - 1)
        scales = pairs / np.sqrt(np.where(found.squares > 0, found.squares / pairs, 1))
        scores = found.values * scales
        top = scores.max(axis=1)
        statistics = top + np.log(np.exp(scores - top[:, None]).mean(axis=1))
        best = int(scores[0].argmax())
        diagnostics = {
            "kernel": "gaussian" if best < _BANDWIDTHS else "laplace",
            "bandwidth": float(np.concatenate(grids)[best]),
        }
        chance = dc.p_value(statistics, (found.rounding * scales).max())
        return dc.TestResult(float(statistics[0]), chance, found.effect_size(best), diagnostics)
