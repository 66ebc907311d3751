"""HSIC and distance correlation, as tests of independence by shuffling y against x."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import jax
import numpy as np
from jaxtyping import Int, PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend

from .._kernels import Distance, Kernel
from .._tiles import MOST_ROWS
from .line import line_sums
from .shuffled import Orders, shuffled_statistics
from .sums import tiled_sums
from .variable import Variable

# The U-statistic averages over sets of four different rows.
_FEWEST_ROWS = 4
# Two single columns need no pass over the pairs, but hold 512 bytes of features a row.
_MOST_ROWS_OF_ONE_COLUMN = 5_000_000
# Shuffles are drawn and scored in batches of about this many row numbers.
_PLACES_A_BATCH = 1 << 16
_ORDERS_STREAM, _X_STREAM, _Y_STREAM = 1, 2, 3


@dataclass(frozen=True)
class HSIC:
    """The method that `hsic` and `dcor` build."""

    x_kernel: Kernel
    y_kernel: Kernel
    biased: bool = False

    uses_groups = True
    trains = False

    def independence_test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        rows, orders = _shuffles(x, permutations, extend.host_rng(key, _ORDERS_STREAM))
        are_lines = all(
            isinstance(kernel, Distance) and sample.values.shape[1] == 1
            for kernel, sample in ((self.x_kernel, x), (self.y_kernel, y))
        )
        _check_size(len(rows), are_lines)
        with jax.enable_x64(True):
            # Random choices must not fall on the same rows of both, which would pair them.
            first = Variable.of(x.take(rows), self.x_kernel, extend.host_rng(key, _X_STREAM))
            second = Variable.of(y.take(rows), self.y_kernel, extend.host_rng(key, _Y_STREAM))
            sums = (line_sums if are_lines else tiled_sums)(first, second)
            unbiased = sums.covariances(biased=False)
            p_value = 1.0
            if unbiased.both_vary:
                p_value = dc.p_value(*shuffled_statistics(first, second, sums, orders))

        reported = sums.covariances(biased=self.biased)
        diagnostics: dict[str, object] = {"covariance": reported.between, "rows": len(rows)}
        if first.median is not None or second.median is not None:
            diagnostics["bandwidth"] = first.median, second.median
        effect_size = math.sqrt(max(unbiased.correlation, 0))
        return dc.TestResult(reported.correlation, p_value, effect_size, diagnostics)


def _shuffles(
    x: dc.Sample, permutations: int, rng: np.random.Generator
) -> tuple[Int[np.ndarray, " rows"], Iterator[Orders]]:
    """The rows that take part; and the order of y among them, as observed and in each shuffle."""
    numbers = dc.Sample(np.arange(len(x)), groups=x.groups)
    rows = numbers.values if x.groups is None else extend.unpaired(numbers, numbers, rng)[0].values
    places = np.zeros(len(x), np.intp)
    places[rows] = np.arange(len(rows))

    def draw(count: int) -> Orders:
        if x.groups is None:
            return rng.permuted(np.tile(places, (count, 1)), axis=1)
        shuffles = (extend.unpaired(numbers, dc.Sample(places), rng) for _ in range(count))
        return np.stack([moved.values for _, moved in shuffles])

    batch = math.ceil(_PLACES_A_BATCH / len(rows))
    counts = (min(batch, permutations - done) for done in range(0, permutations, batch))
    return rows, chain([places[None, rows]], map(draw, counts))


def _check_size(rows: int, are_lines: bool) -> None:
    if rows < _FEWEST_ROWS:
        raise ValueError(
            f"This test needs at least {_FEWEST_ROWS} pairs of rows, but has only {rows} to use."
        )
    most = _MOST_ROWS_OF_ONE_COLUMN if are_lines else MOST_ROWS
    if rows > most:
        raise ValueError(
            f"On these columns this test takes at most {most:,} rows, not {rows:,}. "
            "Test with 'mi', or take a random subsample."
        )
