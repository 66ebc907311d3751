"""A test that looks for many kinds of difference at once, in time linear in the rows.

Each statistic is a whitened distance between the samples' mean features. Permutations give its
null mean, spread and skew, which turn it into a normal score; the scores are fused by a soft
maximum. Every step treats all labellings alike, so the level is exact.
"""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray

import discrepancy_core as dc

from ._statistics import Statistic, Whitener, statistics
from ._summaries import summarise

MOST_COLUMNS = 20_000
_MOST_UNITS = 2048


@dataclass(frozen=True)
class Adaptive:
    splits = True

    def test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        if x.values.shape[1] > MOST_COLUMNS:
            raise ValueError(
                f"mmd-adaptive takes at most {MOST_COLUMNS:,} columns, not {x.values.shape[1]:,}. "
                "Embed or shrink the examples first."
            )
        units = dc.Units.of(x, y).binned(_MOST_UNITS, key)
        with jax.default_matmul_precision("highest"):
            sums, sizes, examples = summarise(x, y, units, key)
            whitener = Whitener.of(*examples)
            spare = (0, 0), (0, len(sizes) - len(units))
            blocks = [
                statistics(whitener, sums, sizes, np.pad(labels, spare))
                for labels in units.labellings(permutations, key)
            ]
        families, distances = zip(*jax.device_get(blocks), strict=True)
        evidence = {name: _evidence([each[name] for each in families]) for name in families[0]}
        fused = np.logaddexp.reduce(list(evidence.values()))
        diagnostics = {"strongest": max(evidence, key=lambda name: evidence[name][0])}
        effect = _effect_size(np.concatenate(distances))
        return dc.TestResult(float(fused[0]), dc.p_value(fused, 1e-3), effect, diagnostics)


def _evidence(blocks: list[list[Statistic]]) -> Float[np.ndarray, " labellings"]:
    """log Σ weight · exp(score²/2), which is like the harmonic mean of the p-values."""
    values = np.concatenate([np.stack([each.values for each in block], 1) for block in blocks])
    scores = np.maximum(_normal_scores(values.astype(np.float64)), 0)
    return np.logaddexp.reduce(scores**2 / 2 + np.log([each.weight for each in blocks[0]]), axis=1)


def _effect_size(squares: Float[np.ndarray, "labellings distances"]) -> float:
    """The largest distance that chance does not explain."""
    excess = squares - squares[1:].mean(axis=0)
    noise = squares[1:].std(axis=0) + 1e-12
    beyond = excess[0] / noise > np.quantile((excess[1:] / noise).max(axis=1), 0.99)
    return float(np.sqrt(excess[0, beyond].max(initial=0)))


def _normal_scores(
    values: Float[np.ndarray, "labellings count"],
) -> Float[np.ndarray, "labellings count"]:
    """Wilson and Hilferty's cube root, fitted to each statistic's first three moments."""
    # Without the largest, which under a real difference is the observed one.
    capped = np.minimum(values, np.partition(values, -2, axis=0)[-2])
    mean = capped.mean(axis=0)
    # The floor silences a statistic that only rounding moves.
    spread = capped.std(axis=0) + 1e-2 * np.abs(mean) + 1e-4
    skew = np.maximum((((capped - mean) / spread) ** 3).mean(axis=0), 0.05)
    return 6 / skew * (np.cbrt(1 + skew * (values - mean) / (2 * spread)) - 1) + skew / 6
