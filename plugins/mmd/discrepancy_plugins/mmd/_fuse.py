"""MMD-FUSE (Biggs, Schrab and Gretton, 2023): a soft maximum over twenty kernels."""

from collections.abc import Callable
from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend

from ._kernels import Gram
from ._median import euclidean, pair_distances
from ._permute import Result, permute
from ._tiles import Tile, pool

# The paper's grid for each family of kernels: this many bandwidths, evenly spaced from half the
# low quantile of the pooled distances to twice the high one.
_BANDWIDTHS = 10
_LOW_QUANTILE = 0.05
_HIGH_QUANTILE = 0.95

# Each pass over a tile of L1 distances adds this many columns, to save traffic to memory.
_COLUMNS_A_PASS = 8


@dataclass(frozen=True)
class Fuse:
    """The method that `mmd_fuse` builds."""

    splits = True
    uses_groups = True
    trains = False

    def test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        with jax.enable_x64(True):
            rows = pool(x, y, centred=True)
            gaussian = _bandwidths(pair_distances(rows, key, euclidean))
            laplace = _bandwidths(pair_distances(rows, key, _manhattan))
            grid = _Grid(*jax.device_put((gaussian, laplace)))
            permuted = permute(grid, rows, x, y, permutations, key)

        smaller = min(len(x), len(y))
        pairs = smaller * (smaller - 1)
        normalisers = np.where(permuted.squares > 0, permuted.squares / pairs, 1)
        scales = pairs / np.sqrt(normalisers)
        scores = permuted.values * scales
        statistics = _log_mean_exp(scores)
        p_value = dc.p_value(statistics, (permuted.rounding * scales).max())

        best = int(scores[0].argmax())
        diagnostics = {
            "kernel": "gaussian" if best < _BANDWIDTHS else "laplace",
            "bandwidth": float(np.concatenate([gaussian, laplace])[best]),
        }
        return dc.TestResult(float(statistics[0]), p_value, permuted.effect_size(best), diagnostics)


class _Grid(eqx.Module):
    """The kernels exp(-‖x - y‖₂²/2h²) and then exp(-√2‖x - y‖₁/h), by their bandwidths h."""

    gaussian: Float[Array, " bandwidths"]
    laplace: Float[Array, " bandwidths"]

    def each(self, a: Tile, b: Tile, use: Callable[[Gram], Result]) -> Result:
        def family(distances: Gram, rates: Float[Array, " bandwidths"]) -> Result:
            # Relative to the widest kernel, so that any units fit in float32.
            exponents = (distances * rates[-1]).astype(jnp.float32)
            ratios = (rates / rates[-1]).astype(jnp.float32)
            return jax.lax.map(lambda ratio: use(jnp.exp(-ratio * exponents)), ratios)

        gaussian = family(extend.squared_distances(a, b), 1 / (2 * self.gaussian**2))
        laplace = family(_manhattan(a, b), 2**0.5 / self.laplace)
        return jax.tree.map(lambda *both: jnp.concatenate(both), gaussian, laplace)


@jax.jit
def _manhattan(a: Tile, b: Tile) -> Gram:
    """L1 distances, a column at a time so that the memory is that of one tile."""

    def add_column(total: Gram, columns: tuple[Array, Array]) -> tuple[Gram, None]:
        of_a, of_b = columns
        return total + jnp.abs(of_a[:, None] - of_b[None, :]), None

    zeros = jnp.zeros((len(a), len(b)), a.dtype)
    distances, _ = jax.lax.scan(add_column, zeros, (a.T, b.T), unroll=_COLUMNS_A_PASS)
    return distances


def _bandwidths(distances: Float[np.ndarray, " pairs"]) -> Float[np.ndarray, " bandwidths"]:
    """The paper's grid, from the distances that are not zero."""
    untied = distances[distances > 0]
    if len(untied) == 0:
        return np.ones(_BANDWIDTHS)

    def quantile(share: float) -> float:
        place = int(share * len(untied))
        untied.partition(place)
        return untied[place]

    return np.linspace(quantile(_LOW_QUANTILE) / 2, 2 * quantile(_HIGH_QUANTILE), _BANDWIDTHS)


def _log_mean_exp(
    scores: Float[np.ndarray, "labellings kernels"],
) -> Float[np.ndarray, " labellings"]:
    largest = scores.max(axis=1)
    return largest + np.log(np.exp(scores - largest[:, None]).mean(axis=1))
