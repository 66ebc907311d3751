"""Whether the reference's rows depend on their neighbours, and over how many rows.

The core's search is made to spare sorted rows, and passes over a correlation of 0.1 or a smooth
cycle. Either would bring a monitor's false alarms many times sooner. So batch means decide here,
and rows count as merely sorted only on clear signs.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from discrepancy_core import extend

from ._margins import Margins, Rows

# Dependence shows as too much variance in the sums of so many neighbouring rows.
_WIDTHS = np.array([2, 8, 32, 128, 512])
_FEWEST_SUMS = 12
# That variance must exceed what shuffled rows give by this many of their standard deviations.
_SHUFFLES, _Z_SCORE = 24, 4.0
# A sort key still varies without this share of the rows at each end, as a rare flag does not.
_ENDS = 0.05
# Rows sorted by a label that is not among them never come back. So of the variance between so many
# stretches, at least this share lies between the two halves. Fewer rows than this cannot show it.
_STRETCHES, _BETWEEN_HALVES, _FEWEST_TO_TELL = 16, 0.25, 400
# The dependence is taken to end at twice the width that shows this share of it, and after no
# fewer autocorrelation times than this.
_MOSTLY, _MEMORIES_A_RUN = 0.7, 4
_LEAST_DEVIATION = 1e-6


class Serial(NamedTuple):
    """How rows depend on their neighbours. The defaults are those of independent rows.

    Attributes:
        memory: The integrated autocorrelation time of the slowest column's level or size.
        run: The neighbouring rows that a bootstrap must keep together.
    """

    memory: float = 1.0
    run: int = 1


def find_serial(rows: Rows, rng: np.random.Generator) -> Serial:
    scores, _ = Margins.fit(rows)(rows)
    series = np.concatenate([scores, np.abs(scores)], axis=1)
    series -= series.mean(axis=0, dtype=np.float64).astype(np.float32)
    series /= np.maximum(series.std(axis=0), _LEAST_DEVIATION)

    found = _variance_ratios(series)
    shuffled = np.array([_variance_ratios(rng.permutation(series)) for _ in range(_SHUFFLES)])
    by_chance = shuffled.mean(axis=0)
    is_clear = (found > by_chance + _Z_SCORE * shuffled.std(axis=0)).any(axis=0)
    if not is_clear.any() or _is_sorted(rows, series):
        return Serial()

    memory = max(float(found[0, is_clear].max()), 1.0)
    excess = np.where(is_clear, found[0] / by_chance[0], 0)
    width = int(_WIDTHS[np.argmax(excess >= _MOSTLY * excess.max())])
    return Serial(memory, max(2 * width, math.ceil(_MEMORIES_A_RUN * memory)))


def _is_sorted(rows: Rows, series: Rows) -> bool:
    """Whether a column is a sort key, or a few jumps or a trend explain the rows' course."""
    steps, end = np.diff(rows, axis=0), int(_ENDS * len(rows))
    is_monotone = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    if np.any(is_monotone & (rows[end] != rows[-1 - end])):
        return True
    means = np.array([each.mean(axis=0) for each in np.array_split(series, _STRETCHES)])
    of_halves = np.mean(np.split(means, 2), axis=1)
    if len(rows) < _FEWEST_TO_TELL or np.mean(of_halves**2) < _BETWEEN_HALVES * np.mean(means**2):
        return False
    first, second = np.array_split(rows, 2)
    return extend.find_dependence(first, second, originals=[None, None]) is None


def _variance_ratios(series: Rows) -> Float[np.ndarray, "2 widths"]:
    """The variance of sums of neighbours over that of independent rows: the most, and the mean."""
    sums = series.cumsum(axis=0)
    widths = _WIDTHS[len(series) >= _WIDTHS * _FEWEST_SUMS]
    ratios = np.array([((sums[each:] - sums[:-each]) ** 2).mean(axis=0) / each for each in widths])
    return np.stack([ratios.max(axis=1), ratios.mean(axis=1)])
