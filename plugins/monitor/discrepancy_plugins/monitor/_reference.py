"""Dividing the reference into rows that shape the features and rows that set the thresholds."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Shaped

from ._margins import Rows
from ._serial import Serial, find_serial

# The share of the rows that shape the features. The noise of the others' mean costs more delay.
_FITTING_SHARE = 0.3
# More rows than these add little, and are not read. Wide rows are limited by their values.
_MOST_FITTING, _MOST_HELD_OUT, _MOST_VALUES = 4096, 16_384, 1 << 23
# A series is cut into at least so many stretches, of which one in so many shapes the features.
_STRETCHES, _ONE_IN = 16, 4


class Reference(NamedTuple):
    """The two parts of the reference, in float64.

    Attributes:
        fitting: Rows that shape the features.
        held_out: Rows that stand for new ones: a series in its order, and others shuffled.
        serial: How they depend on their neighbours.
    """

    fitting: Rows
    held_out: Rows
    serial: Serial


def divide(values: Shaped[np.ndarray, "rows columns"], rng: np.random.Generator) -> Reference:
    count = len(values)
    most = min(_MOST_HELD_OUT, _MOST_VALUES // values.shape[1])
    serial = find_serial(values[-most:].astype(np.float64), rng)
    if serial.run > 1:
        used = min(count, most)
        length = used // _STRETCHES
        starts = np.linspace(0, count - length, used // length).astype(int)
        stretches = starts[:, None] + np.arange(length)
        is_fitting = np.arange(len(starts)) % _ONE_IN == 1
        parts = stretches[is_fitting].ravel(), stretches[~is_fitting].ravel()
    else:
        share = min(round(_FITTING_SHARE * count), _MOST_FITTING, most)
        parts = np.split(rng.choice(count, min(count, share + most), replace=False), [share])
    fitting, held_out = (values[each].astype(np.float64) for each in parts)
    return Reference(fitting, held_out, serial)
