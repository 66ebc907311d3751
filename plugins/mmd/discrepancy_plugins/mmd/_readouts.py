"""Two familiar things to read off a kernel: where samples differ, and KID."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float

import discrepancy_core as dc

from ._discrepancy import MMD
from ._kernels import Gaussian, Kernel, Polynomial
from ._tiles import Tile, centre_of, cut

_TILE = 512


@dc.checked
def witness(
    x: Any,
    y: Any,
    points: Any,
    *,
    kernel: Kernel | None = None,
    weights: Any = None,
    key: dc.Seed = 0,
) -> Float[np.ndarray, " points"]:
    """E k(X, t) - E k(Y, t) at each point t: positive where x has more mass than y."""
    p, q = (each.flat() for each in dc.read_pair(x, y, weights))
    at = dc.Sample(dc.read_values(points, "points", least=1)).flat().values
    if at.shape[1] != p.values.shape[1]:
        raise ValueError(f"points has {at.shape[1]} columns, but x has {p.values.shape[1]}.")
    kernel = Gaussian() if kernel is None else kernel
    with jax.enable_x64(True):
        rows, kernel, _ = MMD(kernel).prepare(p, q, dc.as_key(key))
        at = at - (centre_of(p, q) if kernel.shift_invariant else np.zeros(1))
        signed = cut(np.concatenate([p.mass, -q.mass]), _TILE)
        tiles = list(zip(cut(rows, _TILE), signed, strict=True))
        found = [
            np.sum(jax.device_get([_weighted(kernel, some, *tile) for tile in tiles]), axis=0)
            for some in cut(at, _TILE)
        ]
    return np.concatenate(found)[: len(at)]


@jax.jit
def _weighted(
    kernel: Kernel, points: Tile, rows: Tile, weights: Float[Array, " size"]
) -> Float[Array, " size"]:
    return kernel(points, rows) @ weights


def kid(x: Any, y: Any) -> dc.Estimate:
    """The kernel inception distance of two sets of features: MMD² with (x·y/d + 1)³.

    It uses all pairs, and so has the same mean as the usual average over subsets, with less noise.
    """
    return dc.estimate(x, y, MMD(Polynomial(degree=3)))
