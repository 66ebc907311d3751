"""The information in linear dependence between normal scores. It needs far fewer rows to learn."""

import math

import equinox as eqx
import numpy as np
from jaxtyping import Float
from scipy.special import digamma

import discrepancy_core as dc

Rows = Float[np.ndarray, "rows columns"]

_BLOCK, _MOST_BLOCKS = 2048, 8
_CLEAR = 4.0  # standard deviations of chance


def linear_information(x: Rows, y: Rows, bound: dc.Information) -> dc.Estimate | None:
    """From canonical correlations, less their known bias; `None` where chance explains them.

    The rows must be in random order.
    """
    rows = len(x)
    if 3 * (x.shape[1] + y.shape[1]) > rows:
        return None
    x, y = _white(x), _white(y)
    left, correlations, right = np.linalg.svd(x.T @ y / rows, full_matrices=False)
    squares = np.minimum(correlations**2, 1 - 1e-4)
    plain, bias = -np.log1p(-squares).sum() / 2, _bias(rows, x.shape[1], y.shape[1])
    if plain - bias < _CLEAR * math.sqrt(x.shape[1] * y.shape[1] / 2) / rows + 1 / rows:
        return None
    # The formula overstates where x or y alone is not jointly normal. The bound cannot.
    u, v = x @ left, y @ right.T
    price = (v**2) @ (squares / (1 - squares)) / 2
    u = np.column_stack([u * np.sqrt(squares) / (1 - squares), np.ones(rows)])
    value = min(plain, _score(bound, u, np.column_stack([v, -price]))) - bias
    ceiling = math.log(min(rows, _BLOCK))
    error = math.sqrt(squares.sum() / min(rows, _BLOCK * _MOST_BLOCKS))
    diagnostics = {
        "saturated": bool(plain - bias > max(ceiling - 3, ceiling / 2)),
        "ceiling": ceiling,
    }
    return dc.Estimate(
        float(value), dc.normal_interval(value, error), "estimate", "nats", diagnostics
    )


def _white(values: Rows) -> Rows:
    values = values - values.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(values.T @ values / len(values))
    kept = variances > 1e-6 * variances[-1]
    return values @ (axes[:, kept] / np.sqrt(variances[kept]))


def _bias(rows: int, *widths: int) -> float:
    """From the expected log determinant of a Wishart matrix."""

    def expected(width: int) -> float:
        return digamma((rows - 1 - np.arange(width)) / 2).sum()

    return float(sum(map(expected, widths)) - expected(sum(widths))) / 2


def _score(bound: dc.Information, u: Rows, v: Rows) -> float:
    values, count = [], min(len(u), _BLOCK * _MOST_BLOCKS)
    for part in np.array_split(np.arange(count), -(-count // _BLOCK)):
        # Padded, so that few shapes are compiled.
        spare = 0, (512 if len(part) <= 512 else _BLOCK) - len(part)
        x, y = (np.pad(each[part], (spare, (0, -each.shape[1] % 16))) for each in (u, v))
        weights = np.pad(np.ones(len(part)), spare)
        values.append(_value(bound, dc.Batch(x, weights), dc.Batch(y, weights)))  # pyright: ignore[reportArgumentType]
    return float(np.mean(values))


_value = eqx.filter_jit(dc.Information.value)
