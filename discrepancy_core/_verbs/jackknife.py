"""An interval that allows for groups, around the estimate of a method that does not."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from jaxtyping import PRNGKeyArray

from .._data.groups import few_groups_factor
from .._data.results import Estimate, normal_interval
from .._data.sample import Sample
from .splits import deal_groups

_PARTS = 10


def jackknifed(
    algorithm: Callable[..., Estimate], x: Sample, y: Sample, *, key: PRNGKeyArray
) -> Estimate:
    """The estimate, with its interval widened to that of a delete-a-group jackknife."""
    result = algorithm(x, y, key=key)
    parts = deal_groups(x, y, _PARTS, key)
    count = int(parts[0].max()) + 1

    def without(part: int) -> float:
        p, q = (it.take(np.flatnonzero(own != part)) for it, own in zip((x, y), parts, strict=True))
        return algorithm(p, q, key=key).value

    variance = (count - 1) * np.var([without(part) for part in range(count)])
    variance *= few_groups_factor(Sample(np.empty(count), groups=np.arange(count)))
    low, high = normal_interval(result.value, float(variance) ** 0.5)
    return replace(result, interval=(min(low, result.interval[0]), max(high, result.interval[1])))
