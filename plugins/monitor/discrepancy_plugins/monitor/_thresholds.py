"""Thresholds for a run length, by simulation, and past its reach by the tails' slopes."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from ._averages import MEMORIES, WEIGHTS, Averages
from ._bootstrap import ROWS, Bootstrap
from ._charts import CHARTS, statistics
from ._features import LIMIT, TAILS, Features, Values
from ._neighbours import FEWEST_TO_CROWD
from ._serial import Serial

OfCharts = Float[np.ndarray, "scales charts"]
Simulated = Float[np.ndarray, "streams rows scales charts"]

# These streams hold about 100 alarms at the longest run length that is simulated.
_STREAMS, _LONGEST_SIMULATED = 200, 3000
# The run length varies by about a third from one reference of 2,000 rows to the next. Aiming this
# much higher keeps nearly all of them above 0.8 of the one asked for, at 3% more delay.
_MARGIN = 1.5
# A chart's tail is its highest values, this share, among every so many rows after a run-in.
_TAIL, _STRIDE, _RUN_IN = 0.01, 4, ROWS // 4
# How the false alarms are shared among the time scales, roughly. Short ones get more chances.
_SHARES_OF_SCALES = np.array([0.3, 1.5, 2, 1, 0.7])
# The most that one row can add to each average.
_JUMPS = LIMIT * WEIGHTS[:, None]
# Rare rows make a staircase of a tail, which a simulation may see only one flat step of. So past
# its reach, a row at the features' limit is taken to be at most e³ times rarer than the last.
_NATS_A_JUMP = 3.0
# The slope of a chart that hardly varies, in jumps.
_LEAST_SLOPE = 0.02

# The streams from which a series' features get their scales.
_PILOT_STREAMS = 16
# A bootstrap cuts a series between its runs, and so understates a serial feature's spread. That
# feature is read this much lower in return, if its memory is long.
_LOST_BETWEEN_RUNS = 0.15
# A series with a longer memory leaves its range for spells of a length that no reference shows.
_LONGEST_MEMORY_OF_TAILS = 5


@dataclass(frozen=True, eq=False)
class Thresholds:
    """When the moving averages are too far from zero.

    Attributes:
        gains: What each average is first multiplied by. It is below 1 for a serial feature, so that
            this does not drown the others, and 0 for one that the reference cannot vouch for.
        usual: Each chart's median with no change.
        limits: The value above which it alarms.
    """

    gains: Averages
    usual: OfCharts
    limits: OfCharts

    @classmethod
    def fit(
        cls,
        features: Features,
        held_out: Values,
        serial: Serial,
        run_length: float,
        rng: np.random.Generator,
    ) -> Self:
        bootstrap = Bootstrap(features, held_out, serial.run)
        gains = np.ones((len(MEMORIES), held_out.shape[1]), np.float32)
        lost = 0
        if serial.run > 1:
            ratios = _variance_ratios(bootstrap, rng)
            gains /= np.sqrt(ratios)
            lost = _LOST_BETWEEN_RUNS * (1 - 1 / ratios.max(axis=0))
        if serial.memory > _LONGEST_MEMORY_OF_TAILS:
            gains[:, -TAILS:] = 0
        if len(held_out) < FEWEST_TO_CROWD:
            gains[:, -1] = 0

        simulated = np.empty((_STREAMS, ROWS, len(MEMORIES), len(CHARTS)), np.float32)
        for stream in simulated:
            scaled = gains * bootstrap.scales(rng)
            pieces = [statistics(features, each, scaled) for each in bootstrap.stream(rng)]
            np.concatenate(pieces, out=stream)
        gains *= 1 - lost
        # Rows that the reference did not show were simulated singly, but in a series they clump.
        gains[:, -TAILS:] /= math.sqrt(serial.memory)
        usual, limits = _limits(simulated, _MARGIN * run_length)
        return cls(*(each.astype(np.float32, order="C") for each in (gains, usual, limits)))

    def scores(
        self, features: Features, averages: Float[np.ndarray, "rows scales features"]
    ) -> Float[np.ndarray, "rows scales charts"]:
        """Each chart, from 0 as usual to 1 at its threshold. It overwrites `averages`."""
        return (statistics(features, averages, self.gains) - self.usual) / (
            self.limits - self.usual
        )


def _variance_ratios(bootstrap: Bootstrap, rng: np.random.Generator) -> Averages:
    """How many times more each average varies than with independent rows; at least once."""
    pieces = (each for _ in range(_PILOT_STREAMS) for each in bootstrap.stream(rng))
    variances = np.mean([np.square(each).mean(axis=0) for each in pieces], axis=0)
    if_independent = bootstrap.rows.var(axis=0) * (1 + 2 * MEMORIES[:, None] / len(bootstrap.rows))
    ratios = np.divide(
        variances, if_independent, np.ones(variances.shape), where=if_independent > 0
    )
    return np.maximum(ratios, 1)


def _limits(simulated: Simulated, run_length: float) -> tuple[OfCharts, OfCharts]:
    """Each chart's median and threshold.

    An exponential tail is fitted to each chart, which puts all on one scale, in nats. The level on
    that scale is simulated. Further out, the true tails of bounded features fall ever faster, so
    following the fitted ones errs towards fewer alarms.
    """
    settled = simulated[:, _RUN_IN::_STRIDE].reshape(-1, *simulated.shape[2:])
    ordered = np.sort(settled.transpose(1, 2, 0).copy())
    usual = ordered[..., len(settled) // 2]
    tail = ordered[..., -round(_TAIL * len(settled)) :]
    slopes = np.maximum(tail.mean(axis=-1) - tail[..., 0], _LEAST_SLOPE * _JUMPS)
    shares = np.outer(_SHARES_OF_SCALES, [each.share for each in CHARTS])
    origins = tail[..., 0] - slopes * np.log(shares)

    evidence = np.array([((each - origins) / slopes).max(axis=(1, 2)) for each in simulated])
    level = _level(evidence, min(run_length, _LONGEST_SIMULATED))
    beyond = math.log(max(run_length / _LONGEST_SIMULATED, 1))
    limits = origins + slopes * level + np.maximum(slopes, _JUMPS / _NATS_A_JUMP) * beyond
    return usual, np.maximum(limits, usual + slopes)


def _level(evidence: Float[np.ndarray, "streams rows"], run_length: float) -> float:
    """A level at which the streams run so many rows for each first alarm.

    It lies halfway to the next value, since discrete rows reach the same one again and again.
    """
    records = np.maximum.accumulate(evidence, axis=1)
    levels, counts = np.unique(records, return_counts=True)
    alarms = len(records) - np.sort(records[:, -1]).searchsorted(levels, "right")
    lowest = np.argmax(counts.cumsum() + alarms >= run_length * alarms)
    return float(levels[lowest : lowest + 2].mean())
