"""A signal: one number a period that says something of a column, a pair or the rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from jaxtyping import Float

from .results import ReasonKind

Series = Float[np.ndarray, " periods"]

# Where the past never shows a thing, k rows with it lie 2 √k / this many standard deviations out:
# one row is suspect, and three are an alarm.
_LEAST_NOISE_OF_A_COUNT = 0.65


def _no_values(_: int) -> tuple[Any, ...]:
    return ()


@dataclass(frozen=True, eq=False)
class Signal:
    """One number a period, on a scale on which its noise is about even.

    Attributes:
        columns: The names of those that it reads; none if it is about whole rows.
        kind: What an unusual value means.
        measure: What it measures, in words.
        unit: That of the `shown` values.
        values: NaN where a period has nothing to measure.
        sizes: How many rows each value rests on.
        row_variance: The variance of a value that rests on one row.
        least_noise: A standard deviation below which no variation is believed or matters.
        shown: From `values` to what a person reads.
        side: 1 if only a rise is unusual, and otherwise 0.
        weight: Its part of the level, against the others'.
        examples: For a period's place, the values at fault that may be shown.
    """

    columns: tuple[str, ...]
    kind: ReasonKind
    measure: str
    unit: str
    values: Series
    sizes: Series
    row_variance: float
    least_noise: Series | float
    shown: Callable[[Series], Series] = field(default=np.positive)
    side: Literal[0, 1] = 0
    weight: float = 1.0
    examples: Callable[[int], tuple[Any, ...]] = field(default=_no_values)


def ratio(above: Series, below: Series) -> Series:
    """NaN where there is nothing to divide by."""
    return np.divide(above, below, out=np.full(len(below), np.nan), where=below > 0)


def share(
    columns: tuple[str, ...],
    kind: ReasonKind,
    measure: str,
    marked: Series,
    of: Series,
    **rest: Any,
) -> Signal:
    """The share of rows that are marked, under the arcsine transform that evens its variance."""
    values = np.arcsin(np.sqrt(ratio(marked, of).clip(0, 1)))
    least = _LEAST_NOISE_OF_A_COUNT / 2 / np.sqrt(of.clip(1))
    return Signal(columns, kind, measure, "%", values, of, 1 / 4, least, _percentage, **rest)


def _percentage(angles: Series) -> Series:
    return 100 * np.sin(angles.clip(0, np.pi / 2)) ** 2
