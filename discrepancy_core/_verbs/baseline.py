"""What an estimate reads where there is nothing to find."""

from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

import numpy as np
from jaxtyping import PRNGKeyArray

from .._backend.streams import host_rng
from .._data.results import Estimate


def with_baseline(
    result: Estimate,
    under_null: Callable[[np.random.Generator], Estimate],
    repeats: int,
    key: PRNGKeyArray,
) -> Estimate:
    """`result`, with the mean of so many estimates on shuffled rows among its diagnostics."""
    if repeats == 0:
        return result
    level = fmean(under_null(host_rng(key, stream)).value for stream in range(1, repeats + 1))
    return replace(result, diagnostics={**result.diagnostics, "baseline": level})
