"""The information in linear dependence between normal scores. It needs far fewer rows to learn."""

import math

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float
from scipy.special import digamma

import discrepancy_core as dc
from discrepancy_core import extend

Rows = Float[np.ndarray, "rows columns"]

# InfoNCE scores every pair within a block of rows, and reads at most `_MOST_SCORED_ROWS` in all.
_BLOCK = 2048
_MOST_SCORED_ROWS = 8 * _BLOCK
# Blocks are padded to one of two heights and to a multiple of this width, so few shapes compile.
_SMALL_BLOCK = 512
_WIDTH_STEP = 16

# With fewer rows for each column, sample canonical correlations are near one whatever the data.
_LEAST_ROWS_A_COLUMN = 3
# The estimate must exceed this many of its standard deviations under independence.
_LEAST_Z_SCORE = 4.0
# Keeps log(1 - ρ²) finite where a column of y repeats one of x.
_LARGEST_SQUARED_CORRELATION = 1 - 1e-4
# Principal axes with less than this share of the largest variance are dropped as collinear.
_LEAST_VARIANCE_SHARE = 1e-6
# InfoNCE's bias grows quickly within this many nats of its ceiling, log K.
_SATURATION_MARGIN = 3

_bound_value = eqx.filter_jit(dc.Information.value)


def linear_information(x: Rows, y: Rows, bound: dc.Information) -> dc.Estimate | None:
    """The Gaussian copula's -½ Σ log(1 - ρ²) over canonical correlations ρ, less its known bias.

    Args:
        x: Normal scores, with the rows in random order.
        y: Those of the other variable, in the same order.
        bound: A variational bound. The formula overstates where x or y alone is not jointly
            normal, so it is capped by this bound's value under the Gaussian log density ratio.

    Returns:
        The estimate in nats; `None` where the rows are too few or independence explains them.
    """
    rows = len(x)
    if _LEAST_ROWS_A_COLUMN * (x.shape[1] + y.shape[1]) > rows:
        return None
    x, y = _whiten(x), _whiten(y)
    x_axes, correlations, y_axes = np.linalg.svd(x.T @ y / rows, full_matrices=False)
    squares = np.minimum(correlations**2, _LARGEST_SQUARED_CORRELATION)
    plug_in = -np.log1p(-squares).sum() / 2
    bias = _plug_in_bias(rows, x.shape[1], y.shape[1])

    # Under independence, 2 · rows · plug_in is χ² with a degree of freedom for each correlation
    # between a column of x and one of y.
    null_deviation = math.sqrt(x.shape[1] * y.shape[1] / 2) / rows
    if plug_in - bias < _LEAST_Z_SCORE * null_deviation + 1 / rows:
        return None

    embeddings = _gaussian_critic(x @ x_axes, y @ y_axes.T, squares)
    value = min(plug_in, _mean_over_blocks(bound, *embeddings)) - bias
    standard_error = math.sqrt(squares.sum() / min(rows, _MOST_SCORED_ROWS))
    interval = extend.normal_interval(value, standard_error)
    ceiling = math.log(min(rows, _BLOCK))
    saturated = bool(plug_in - bias > max(ceiling - _SATURATION_MARGIN, ceiling / 2))
    diagnostics = {"saturated": saturated, "ceiling": ceiling}
    return dc.Estimate(float(value), interval, "estimate", "nats", diagnostics)


def _whiten(values: Rows) -> Rows:
    """Principal components of unit variance."""
    values = values - values.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(values.T @ values / len(values))
    kept = variances > _LEAST_VARIANCE_SHARE * variances[-1]
    return values @ (axes[:, kept] / np.sqrt(variances[kept]))


def _plug_in_bias(rows: int, x_columns: int, y_columns: int) -> float:
    """The formula's bias on normal rows, from the expected log determinant of a Wishart matrix."""

    def log_determinant(columns: int) -> float:
        return digamma((rows - 1 - np.arange(columns)) / 2).sum()

    marginals = log_determinant(x_columns) + log_determinant(y_columns)
    return float(marginals - log_determinant(x_columns + y_columns)) / 2


def _gaussian_critic(u: Rows, v: Rows, squares: Float[np.ndarray, " columns"]) -> tuple[Rows, Rows]:
    """Embeddings of canonical variates whose dot product is log p(v | u)/p(v).

    That is Σ (ρuv - ρ²v²/2)/(1 - ρ²), apart from terms in u alone, which InfoNCE ignores.
    `squares` holds each ρ².
    """
    scaled_u = u * np.sqrt(squares) / (1 - squares)
    quadratic_term = (v**2) @ (squares / (1 - squares)) / 2
    return np.column_stack([scaled_u, np.ones(len(u))]), np.column_stack([v, -quadratic_term])


def _mean_over_blocks(bound: dc.Information, u: Rows, v: Rows) -> float:
    """The bound on embeddings, averaged over even blocks of the first rows."""
    rows = min(len(u), _MOST_SCORED_ROWS)
    blocks = np.array_split(np.arange(rows), math.ceil(rows / _BLOCK))
    values = [_bound_value(bound, _padded(u[block]), _padded(v[block])) for block in blocks]
    return float(np.mean(values))


def _padded(values: Rows) -> dc.Batch:
    """A batch filled up with rows of no weight and columns of zeros."""
    rows, columns = values.shape
    spare_rows = (_SMALL_BLOCK if rows <= _SMALL_BLOCK else _BLOCK) - rows
    values = np.pad(values, ((0, spare_rows), (0, -columns % _WIDTH_STEP)))
    weights = np.pad(np.ones(rows), (0, spare_rows))
    return dc.Batch(*jax.device_put((values, weights)))
