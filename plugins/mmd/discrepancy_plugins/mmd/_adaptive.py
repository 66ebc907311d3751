"""A test that looks for many kinds of difference at once, in time linear in the rows.

Each statistic is a whitened distance between the samples' mean features. Permutations give its
null mean, standard deviation and skewness, which turn it into a normal score; the scores are fused
by a soft maximum. Every step treats all labellings alike, so the level is exact.
"""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray

import discrepancy_core as dc

from ._statistics import Statistic, Statistics, statistics
from ._summaries import MOST_UNITS, summarise
from ._whitening import fit_whitener

# Every unit and every labelling holds a few features a column, so this bounds the memory.
MOST_COLUMNS = 20_000

# Fused statistics this near the observed one count as ties: they come from float32 sums.
_ROUNDING = 1e-3
# A distance counts towards the effect size only if it is significant at this family-wise level.
_EFFECT_LEVEL = 0.01

# Floors under a null standard deviation, which silence a statistic that only rounding moves.
_RELATIVE_FLOOR = 1e-2
_ABSOLUTE_FLOOR = 1e-4
# The cube-root transform divides by the skewness. At this much it is nearly the identity.
_LEAST_SKEWNESS = 0.05


@dataclass(frozen=True)
class Adaptive:
    """The method that `mmd_adaptive` builds."""

    splits = True
    uses_groups = True
    trains = False

    def test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        if x.values.shape[1] > MOST_COLUMNS:
            raise ValueError(
                f"mmd-adaptive takes at most {MOST_COLUMNS:,} columns, not {x.values.shape[1]:,}. "
                "Embed or shrink the examples first."
            )
        blocks = _permuted_statistics(x, y, permutations, key)
        evidence = {
            name: _evidence([block.families[name] for block in blocks])
            for name in blocks[0].families
        }
        fused = np.logaddexp.reduce(list(evidence.values()))
        p_value = dc.p_value(fused, _ROUNDING)
        effect_size = _effect_size(np.concatenate([block.squared_distances for block in blocks]))
        diagnostics = {"strongest": max(evidence, key=lambda name: evidence[name][0])}
        return dc.TestResult(float(fused[0]), p_value, effect_size, diagnostics)


def _permuted_statistics(
    x: dc.Sample, y: dc.Sample, permutations: int, key: PRNGKeyArray
) -> list[Statistics]:
    """The statistics of each block of labellings. The very first labelling is the observed one."""
    units = dc.Units.of(x, y).binned(MOST_UNITS, key)
    with jax.default_matmul_precision("highest"):
        summary = summarise(x, y, units, key)
        whitener = fit_whitener(summary.examples, summary.example_mask)
        padding = (0, 0), (0, len(summary.sizes) - len(units))
        blocks = [
            statistics(whitener, summary.sums, summary.sizes, np.pad(labels, padding))
            for labels in units.labellings(permutations, key)
        ]
    return jax.device_get(blocks)


def _evidence(blocks: list[list[Statistic]]) -> Float[np.ndarray, " labellings"]:
    """log Σ weight · exp(z²/2) over one family, which is like a harmonic mean of p-values."""
    values = np.concatenate([np.stack([each.values for each in block], 1) for block in blocks])
    log_weights = np.log([each.weight for each in blocks[0]])
    scores = np.maximum(_normal_scores(values.astype(np.float64)), 0)
    return np.logaddexp.reduce(scores**2 / 2 + log_weights, axis=1)


def _effect_size(squares: Float[np.ndarray, "labellings distances"]) -> float:
    """The largest distance, less its null mean, that survives a max-T adjustment; or else zero."""
    excess = squares - squares[1:].mean(axis=0)
    studentised = excess / (squares[1:].std(axis=0) + 1e-12)
    threshold = np.quantile(studentised[1:].max(axis=1), 1 - _EFFECT_LEVEL)
    significant = studentised[0] > threshold
    return float(np.sqrt(excess[0, significant].max(initial=0)))


def _normal_scores(
    values: Float[np.ndarray, "labellings count"],
) -> Float[np.ndarray, "labellings count"]:
    """Wilson and Hilferty's cube root, fitted to each statistic's first three moments."""
    # The largest is winsorised, since under a real difference it is the observed one.
    second_largest = np.partition(values, -2, axis=0)[-2]
    null = np.minimum(values, second_largest)
    mean = null.mean(axis=0)
    deviation = null.std(axis=0) + _RELATIVE_FLOOR * np.abs(mean) + _ABSOLUTE_FLOOR
    skewness = np.maximum((((null - mean) / deviation) ** 3).mean(axis=0), _LEAST_SKEWNESS)
    # Each value as a multiple of the mean of the gamma distribution with that skewness.
    ratio = 1 + skewness * (values - mean) / (2 * deviation)
    return 6 / skewness * (np.cbrt(ratio) - 1) + skewness / 6
