"""What the core holds every method's interval to, so that it is one for the truth."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .._data.results import Estimate, open_above, with_note
from .._data.sample import Sample

Estimating = Callable[..., Estimate]

_ROUNDING = 1e-13  # of a float64 result: ends this close, relative to their size, are one number
_NO_SPREAD = "The method found no spread in these rows by which to judge its error."


def through_critic(algorithm: Estimating) -> Estimating:
    """The same algorithm with no upper limit: a better critic might always score more."""

    def opened(x: Sample, y: Sample, **settings: Any) -> Estimate:
        return open_above(algorithm(x, y, **settings))

    return opened


def never_certain(algorithm: Estimating) -> Estimating:
    """The same algorithm, whose interval has zero width only if neither sample varies.

    A standard error can vanish by accident, as where one sample is given twice. That is no
    evidence that fresh rows would give the same value.
    """

    def checked(x: Sample, y: Sample, **settings: Any) -> Estimate:
        result = algorithm(x, y, **settings)
        low, high = result.interval
        has_width = not math.isclose(low, high, rel_tol=_ROUNDING)
        if has_width or result.kind == "exact" or math.isinf(low):
            return result
        if x.is_constant and y.is_constant:
            return result
        return with_note(replace(result, interval=(min(low, 0.0), math.inf)), _NO_SPREAD)

    return checked
