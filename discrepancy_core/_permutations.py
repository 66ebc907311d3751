"""Drawing relabellings and turning their statistics into a p-value."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Float, PRNGKeyArray

from ._random import host_rng
from ._results import TestResult
from ._samples import Sample

Labels = Bool[np.ndarray, "labellings rows"]
Statistics = Callable[[Labels], tuple[Float[np.ndarray, " labellings"], float]]

_BLOCK = 1000
_KEYS_AT_ONCE = 1 << 18


def permutation_test(
    statistics: Statistics, x: Sample, y: Sample, *, permutations: int, key: PRNGKeyArray
) -> TestResult:
    """The exact test of any statistic that can be computed for many labellings at once.

    `statistics` gets up to 1,000 rows of flags over the pooled rows, x's then y's, true for
    those called x. It returns a statistic for each, and the rounding error below which two
    count as tied. The very first labelling is the observed one.
    """
    rng, found, rounding = host_rng(key), [], 0.0
    for start in range(0, permutations + 1, _BLOCK):
        labels = _subsets(rng, min(_BLOCK, permutations + 1 - start), len(x) + len(y), len(x))
        if start == 0:
            labels[0] = np.arange(len(x) + len(y)) < len(x)
        values, error = statistics(labels)
        found.append(values)
        rounding = max(rounding, error)
    values = np.concatenate(found)
    if not np.isfinite(values).all():
        raise FloatingPointError("The test statistic is NaN or infinite, so it has no p-value.")
    return TestResult(float(values[0]), float(np.mean(values >= values[0] - rounding)))


def _subsets(rng: np.random.Generator, count: int, rows: int, size: int) -> Labels:
    """Uniform subsets, as the `size` smallest of random keys: selection beats shuffling."""
    labels = np.empty((count, rows), bool)
    stride = max(1, _KEYS_AT_ONCE // rows)
    for start in range(0, count, stride):
        some = labels[start : start + stride]
        raw = rng.bit_generator.random_raw((some.size + 1) // 2)
        keys = raw.view(np.uint32)[: some.size].reshape(some.shape)
        parted = np.partition(keys, size - 1, axis=1)
        np.less_equal(keys, parted[:, size - 1, None], out=some)
        for tied in np.flatnonzero(parted[:, size:].min(axis=1) == parted[:, size - 1]):
            some[tied] = rng.permutation(rows) < size
    return labels
