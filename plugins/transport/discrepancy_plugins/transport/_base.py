"""What the three transport distances share."""

import math
from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar
from scipy.special import stdtrit

import discrepancy_core as dc
from discrepancy_core import extend

# An estimate's interval comes from this many disjoint blocks of each sample: enough for a
# standard deviation, while each block stays large enough to resemble the whole.
_BLOCKS = 8
# The most entries in a plan, or in the exact solver's matrix of costs: 800 MB in float64.
MOST_PAIRS = 100_000_000

_Pair = tuple[dc.Sample, dc.Sample]
Cost = Callable[[Float[Array, " columns"], Float[Array, " columns"]], Scalar]


class Plan(NamedTuple):
    """An optimal coupling of two samples, as `plan` returns it.

    Attributes:
        matrix: At `[i, j]`, the mass that goes from row i of x to row j of y. It sums to one.
        potentials: The dual variables (f, g), one for each row of x and of y. Their means add up
            to the plan's objective.
    """

    matrix: Float[np.ndarray, "n m"]
    potentials: tuple[Float[np.ndarray, " n"], Float[np.ndarray, " m"]]


class Transport(dc.Discrepancy):
    """A distance between empirical distributions, biased upward for that of their populations."""

    uses_groups: ClassVar[bool] = True

    @property
    def reads_features(self) -> bool:
        return True

    @property
    def shift_invariant(self) -> bool:
        return getattr(self, "cost", None) is None

    def bias_rate(self, columns: int) -> float:
        """At worst, the bias falls as the number of rows to minus this power."""
        return 1 / (columns + 1)

    def estimate(self, x: dc.Sample, y: dc.Sample, *, key: PRNGKeyArray) -> dc.Estimate:
        """The distance between the samples, with an interval for that of their populations.

        The interval comes from subsampling. The distances of disjoint blocks give a Student's t
        margin, and their excess over the whole samples' gives the bias by Richardson extrapolation.
        """
        value = self._distance(x, y, key)
        pairs = _rows_in_blocks(x, y, key) if x.groups is None else _groups_in_blocks(x, y, key)
        of_blocks = np.array([self._distance(p, q, key) for p, q in pairs])
        count = len(of_blocks)
        margin = stdtrit(count - 1, 0.975) * of_blocks.std(ddof=1) / count**0.5

        # A block's bias is this many times that of the whole.
        bias_ratio = count ** self.bias_rate(x.values.shape[1])
        bias = max(of_blocks.mean() - value, 0) / (bias_ratio - 1)
        low = float(min(max(value - bias - margin, 0), value))
        high = float(value + margin)
        return dc.Estimate(value, (low, high), "estimate", self.unit, {"bias": float(bias)})

    def check(self, value: float) -> None:
        """Raise if `value` is not a result."""
        if math.isnan(value):
            raise ValueError("The transport cost is NaN. Give finite rows and a finite cost.")

    def _distance(self, x: dc.Sample, y: dc.Sample, key: PRNGKeyArray) -> float:
        with jax.enable_x64(True):
            value = float(self.value(as_batch(x), as_batch(y), key=key))
        self.check(value)
        return value


def _rows_in_blocks(x: dc.Sample, y: dc.Sample, key: PRNGKeyArray) -> Iterator[_Pair]:
    """Disjoint random subsamples of equal size."""
    count = min(_BLOCKS, len(x), len(y))
    # Dealt alike, two sorted samples would give blocks that agree far better than by chance.
    rng = extend.host_rng(key)

    def blocks(sample: dc.Sample) -> Iterator[dc.Sample]:
        rows = rng.permutation(len(sample))[: len(sample) // count * count]
        return map(sample.take, rows.reshape(count, -1))

    return zip(blocks(x), blocks(y), strict=True)


def _groups_in_blocks(x: dc.Sample, y: dc.Sample, key: PRNGKeyArray) -> Iterator[_Pair]:
    """Disjoint subsamples of whole groups, padded to one size so that they compile once."""
    parts = extend.deal_groups(x, y, _BLOCKS, key)

    def blocks(sample: dc.Sample, part_of_row: Int[np.ndarray, " rows"]) -> Iterator[dc.Sample]:
        sizes = np.bincount(part_of_row)
        for part, size in enumerate(sizes):
            block = sample.take(np.flatnonzero(part_of_row == part))
            # Each repeat of a row takes its share of that row's weight.
            places = np.arange(sizes.max()) % size
            yield dc.Sample(block.values[places], (block.mass / np.bincount(places))[places])

    return zip(blocks(x, parts[0]), blocks(y, parts[1]), strict=True)


def as_batch(sample: dc.Sample) -> dc.Batch:
    """The sample on the device; in float64, where the caller has switched that on."""
    return dc.Batch(*jax.device_put((sample.values.astype(np.float64), sample.weights)))


def cost_matrix(
    cost: Cost, x: Float[Array, "n columns"], y: Float[Array, "m columns"]
) -> Float[Array, "n m"]:
    return extend.pairwise(cost, x, y, "cost").astype(x.dtype)


def on_unit_scale(p: dc.Batch, q: dc.Batch) -> tuple[dc.Batch, dc.Batch, Scalar]:
    """Both batches shifted and scaled alike, so that no power of a distance overflows.

    The third result is the length, in the data's units, that has become one.
    """
    centre = p.centre
    x, y = p.values - centre, q.values - centre
    unit = extend.largest(x, y)
    return p.holding(x / unit), q.holding(y / unit), unit


def root(cost: Scalar, power: float) -> Scalar:
    """The p-th root, with a zero gradient at zero."""
    at_zero = cost <= 0
    return jnp.where(at_zero, 0, jnp.where(at_zero, 1, cost) ** (1 / power))


def check_power(power: float) -> None:
    if not 1 <= power < math.inf:
        raise ValueError(f"p must be finite and at least 1, not {power}.")
