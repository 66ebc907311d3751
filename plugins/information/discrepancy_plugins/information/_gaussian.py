"""The information in linear dependence between normal scores. It needs far fewer rows to learn.

For a Gaussian copula it is -½ Σ log(1 - ρ²) over the canonical correlations ρ. That formula
overstates where x or y alone is not jointly normal, so InfoNCE under the Gaussian log density
ratio, which cannot, always has the last word.
"""

import math
from dataclasses import replace

import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy.special import digamma

from discrepancy_core import extend

from ._critic import BOUND, contrast
from ._folds import Fold, pooled
from ._pair import Pair
from ._pair import Rows as Indices
from ._reading import Reading
from ._variates import Variates
from ._views import View

Rows = Float[np.ndarray, "rows columns"]
Squares = Float[np.ndarray, " pairs"]

_MOST_SCORED_ROWS = 16_384
# Embeddings are padded to a multiple of this width, so few shapes compile.
_WIDTH_STEP = 16

# With fewer rows for each column, sample canonical correlations are near one whatever the data.
_LEAST_ROWS_A_COLUMN = 3
# The estimate must exceed this many of its standard deviations under independence.
_LEAST_Z_SCORE = 4.0
# A canonical correlation must exceed this many on the validation rows.
_LEAST_VALIDATION_Z_SCORE = 2.5
# InfoNCE's bias grows quickly within this many nats of its ceiling, log K.
_SATURATION_MARGIN = 3
# That bias is measured on normal rows with these shares of the formula's information.
_SIMULATED_SHARES = (0.5, 0.75, 0.9, 1.0)
_SIMULATION_STREAM = 7


def linear_reading(pair: Pair, key: PRNGKeyArray) -> Reading | None:
    """The formula on all the rows, less its known bias.

    Args:
        pair: Independent rows of equal weight, in random order.
        key: For the simulations near InfoNCE's ceiling.

    Returns:
        The estimate; `None` where the rows are too few or independence explains them.
    """
    rows = len(pair)
    if _LEAST_ROWS_A_COLUMN * pair.columns > rows:
        return None
    variates = Variates.fit(pair.x.scores, pair.y.scores, pair, np.arange(rows))
    squares = variates.squares(np.arange(rows))
    plug_in = _information(squares)
    bias = _plug_in_bias(rows, *variates.ranks)

    # Under independence, 2 · rows · plug_in is χ² with a degree of freedom for each correlation
    # between a column of x and one of y.
    null_deviation = math.sqrt(math.prod(variates.ranks) / 2) / rows
    if plug_in - bias < _LEAST_Z_SCORE * null_deviation + 1 / rows:
        return None

    scored = np.arange(min(rows, _MOST_SCORED_ROWS))
    score = _score(pair, variates.u, variates.v, squares, scored, key)
    error = math.sqrt(squares.sum() / len(scored) + null_deviation**2)
    reading = Reading(min(plug_in, score.value) - bias, error, score.ceiling, is_flexible=False)
    if not _nears(score.ceiling, plug_in - bias):
        return reading
    low, value = _matching_information(pair, squares, score, scored, key)
    return replace(reading, value=value - bias, excess=value - low, saturated=True)


def held_out_linear_reading(pair: Pair, view: View, folds: list[Fold]) -> Reading | None:
    """InfoNCE under canonical variates that other rows chose, as screening and groups require.

    Returns:
        The estimate; `None` where the view has too many columns for the rows, or none to offer.
    """
    scores = []
    for fold in folds:
        seen = view(fold.seen)
        if seen is None or _LEAST_ROWS_A_COLUMN * seen.columns > len(fold.training):
            return None
        variates = Variates.fit(seen.x.scores, seen.y.scores, pair, fold.training)
        # The training rows overstate the correlations that they chose.
        squares = variates.squares(fold.validation)
        squares *= squares * len(fold.validation) > _LEAST_VALIDATION_Z_SCORE**2
        scores.append(_score(seen, variates.u, variates.v, squares, fold.test, fold.key))
    score = pooled(pair, folds, scores)
    ceiling = min(each.ceiling for each in scores)
    saturated = _nears(ceiling, score.value)
    return Reading(score.value, math.sqrt(score.variance), ceiling, saturated, is_flexible=False)


def _nears(ceiling: float, value: float) -> bool:
    return value > max(ceiling - _SATURATION_MARGIN, ceiling / 2)


def _information(squares: Squares) -> float:
    return float(-np.log1p(-squares).sum() / 2)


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


def _score(
    pair: Pair, u: Rows, v: Rows, squares: Squares, rows: Indices, key: PRNGKeyArray
) -> extend.PairScore:
    """InfoNCE on these rows of canonical variates, under their Gaussian log density ratio."""
    embeddings = _gaussian_critic(u, v, squares)
    x, y = (np.pad(each, ((0, 0), (0, -each.shape[1] % _WIDTH_STEP))) for each in embeddings)
    dot_product = extend.TrainedPairCritic(BOUND, network=None, steps=0, cap=math.inf)
    return contrast(dot_product, pair.subsets(x, y, rows), key)


def _matching_information(
    pair: Pair, squares: Squares, score: extend.Score, rows: Indices, key: PRNGKeyArray
) -> tuple[float, float]:
    """The information of normal rows on which InfoNCE reads as it does here, with a lower limit.

    Near its ceiling InfoNCE reads low by an amount that simulation shows. Neither number exceeds
    the formula's.
    """
    u, noise = extend.host_rng(key, _SIMULATION_STREAM).normal(size=(2, len(pair), len(squares)))
    truths, readings = [0.0], [0.0]
    for share in _SIMULATED_SHARES:
        weaker = 1 - (1 - squares) ** share
        v = np.sqrt(weaker) * u + np.sqrt(1 - weaker) * noise
        truths.append(_information(weaker))
        readings.append(_score(pair, u, v, weaker, rows, key).value)
    # The simulation has as much noise as the rows.
    low, _ = extend.normal_interval(score.value, math.sqrt(2 * score.variance))
    matching = np.interp([low, score.value], np.maximum.accumulate(readings), truths)
    return float(matching[0]), float(matching[1])
