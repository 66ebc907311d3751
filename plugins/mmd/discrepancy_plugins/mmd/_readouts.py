"""Two familiar things to read off a kernel: the witness function, and KID."""

import jax
import numpy as np
from jaxtyping import Array, Float

import discrepancy_core as dc
from discrepancy_core import extend

from ._discrepancy import MMD
from ._kernels import Gaussian, Kernel, Polynomial
from ._tiles import Tile, centre_of, cut

_TILE = 512


@dc.checked
def witness(
    x: dc.Data,
    y: dc.Data,
    points: dc.Data,
    *,
    kernel: Kernel | None = None,
    weights: extend.DataPair | None = None,
    key: dc.Seed = 0,
) -> Float[np.ndarray, " points"]:
    """The MMD's witness function, E k(X, t) - E k(Y, t), which shows where two samples differ.

    Args:
        x: An array, list or numeric data frame, a row an example.
        y: The same, with any number of rows.
        points: The places t at which to evaluate it, a row each, with the samples' columns.
        kernel: By default Gaussian, with the median distance as its bandwidth.
        weights: A pair, the weights of x's rows and of y's; either may be `None`.
        key: A JAX key or an integer. Past 2,048 rows it chooses the pairs for the median.

    Returns:
        A value for each point: positive where x has more mass than y, and negative where less.

    References:
        Gretton et al. (2012), https://jmlr.org/papers/v13/gretton12a.html
    """
    p, q = (sample.flat() for sample in extend.read_pair(x, y, weights))
    at = dc.Sample(extend.read_values(points, "points", least=1)).flat().values
    if at.shape[1] != p.values.shape[1]:
        raise ValueError(f"points has {at.shape[1]} columns, but x has {p.values.shape[1]}.")
    with jax.enable_x64(True):
        pooled = MMD(Gaussian() if kernel is None else kernel).prepare(p, q, extend.as_key(key))
        at = at - (centre_of(p, q) if pooled.kernel.shift_invariant else np.zeros(1))
        signed_mass = np.concatenate([p.mass, -q.mass])
        tiles = list(zip(cut(pooled.rows, _TILE), cut(signed_mass, _TILE), strict=True))
        values = []
        for some_points in cut(at, _TILE):
            sums = [_weighted_sum(pooled.kernel, some_points, rows, mass) for rows, mass in tiles]
            values.append(np.sum(jax.device_get(sums), axis=0))
    return np.concatenate(values)[: len(at)]


@jax.jit
def _weighted_sum(
    kernel: Kernel, points: Tile, rows: Tile, weights: Float[Array, " size"]
) -> Float[Array, " size"]:
    return kernel(points, rows) @ weights


def kid(x: dc.Data, y: dc.Data) -> dc.Estimate:
    """The kernel inception distance: unbiased MMD² with the kernel (x·y/d + 1)³ on d features.

    It uses all pairs, and so has the same mean as the usual average over subsets, with less noise.

    Args:
        x: The features of real images, a row an image, from a network of your choice.
        y: Those of generated images, with any number of rows.

    Returns:
        The estimate with its 95% interval. It can be a little below zero.

    References:
        Bińkowski et al. (2018), https://arxiv.org/abs/1801.01401
    """
    return dc.estimate(x, y, MMD(Polynomial(degree=3)))
