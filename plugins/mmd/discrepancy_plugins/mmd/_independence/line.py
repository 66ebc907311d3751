"""The sums of distance covariance for two single columns, by sorting.

On a line the anchored kernel |a| + |b| - |a - b| is 2·min(|a|, |b|) for values of one sign, and
zero for the rest. So each sign is summed alone, and no terms cancel.
"""

import numpy as np
from jaxtyping import Float

from .._tiles import next_power_of_two
from .sums import Sums
from .variable import Variable

Column = Float[np.ndarray, " rows"]


def line_sums(x: Variable, y: Variable) -> Sums:
    """What `tiled_sums` gives for the kernel `Distance`, in time n log² n."""
    u, v = 2 * x.rows[:, 0], 2 * y.rows[:, 0]
    quadrants = [(a * u > 0) & (b * v > 0) for a in (1, -1) for b in (1, -1)]
    between = sum(_products_of_minima(np.abs(u[each]), np.abs(v[each])) for each in quadrants)
    # The square of a minimum is the minimum of the squares.
    of_x, of_y = (_row_sums(each * np.abs(each)).sum() for each in (u, v))
    products = np.array([[of_x, between], [between, of_y]])
    return Sums(products, np.stack([_row_sums(u), _row_sums(v)]), np.abs([u, v]))


def _row_sums(values: Column) -> Column:
    """For each i, the sum of min(|vᵢ|, |vⱼ|) over the other values of its sign."""
    sums = np.zeros(len(values))
    for side in (values > 0, values < 0):
        rows = np.flatnonzero(side)
        rows = rows[np.abs(values[rows]).argsort()]
        sizes = np.abs(values[rows])
        sums[rows] = sizes * np.arange(len(rows))[::-1]
        sums[rows[1:]] += sizes[:-1].cumsum()
    return sums


def _products_of_minima(u: Column, v: Column) -> float:
    """The sum of min(uᵢ, uⱼ)·min(vᵢ, vⱼ) over i ≠ j, for positive values.

    In the order of u, every pair lies once in the two halves of a block, as in a merge sort.
    """
    # Zeros add nothing to the sum, and belong first.
    padding = (next_power_of_two(len(u)) - len(u), 0)
    order = u.argsort()
    u, v = np.pad(u[order], padding), np.pad(v[order], padding)
    total, half = 0.0, 1
    while half < len(u):
        by_v = v.reshape(-1, 2 * half).argsort(axis=1)
        is_later = by_v >= half
        rows = by_v + np.arange(0, len(u), 2 * half)[:, None]
        sizes = v[rows]
        smaller = (sizes * is_later).cumsum(axis=1)
        larger = sizes * (half - is_later.cumsum(axis=1))
        total += np.vdot(u[rows] * ~is_later, smaller + larger)
        half *= 2
    return 2 * float(total)
