"""What the three transport distances share."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar
from scipy.special import stdtrit

import discrepancy_core as dc

_BLOCKS = 8

Cost = Callable[[Float[Array, " columns"], Float[Array, " columns"]], Scalar]


class Plan(NamedTuple):
    """`matrix[i, j]` is the mass that goes from row i of x to row j of y.

    `potentials` are the dual variables (f, g); their means add up to the plan's objective.
    """

    matrix: Float[np.ndarray, "n m"]
    potentials: tuple[Float[np.ndarray, " n"], Float[np.ndarray, " m"]]


class Transport(dc.Discrepancy):
    """A distance between the samples themselves, which lies above that of their populations."""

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
        """Disjoint blocks give the interval: their spread the noise, their excess the bias."""
        count = min(_BLOCKS, len(x), len(y))
        value = self._on_host(x, y, key)
        blocks = (_blocks(each, count, key) for each in (x, y))
        parts = np.array([self._on_host(p, q, key) for p, q in zip(*blocks, strict=True)])
        noise = stdtrit(count - 1, 0.975) * parts.std(ddof=1) / count**0.5
        bias = max(parts.mean() - value, 0) / (count ** self.bias_rate(x.values.shape[1]) - 1)
        interval = float(min(max(value - bias - noise, 0), value)), float(value + noise)
        return dc.Estimate(value, interval, "estimate", self.unit, {"bias": float(bias)})

    def check(self, value: float) -> None:
        """Raise if `value` is not a result."""
        if math.isnan(value):
            raise ValueError("The transport cost is NaN. Give finite rows and a finite cost.")

    def _on_host(self, x: dc.Sample, y: dc.Sample, key: PRNGKeyArray) -> float:
        with jax.enable_x64(True):
            value = float(self.value(as_batch(x), as_batch(y), key=key))
        self.check(value)
        return value


def _blocks(sample: dc.Sample, count: int, key: PRNGKeyArray) -> Iterator[dc.Sample]:
    rows = dc.host_rng(key).permutation(len(sample))[: len(sample) // count * count]
    return map(sample.take, rows.reshape(count, -1))


def as_batch(sample: dc.Sample) -> dc.Batch:
    return dc.Batch(*jax.device_put((sample.values.astype(np.float64), sample.weights)))


def cost_matrix(
    cost: Cost, x: Float[Array, "n columns"], y: Float[Array, "m columns"]
) -> Float[Array, "n m"]:
    return dc.pairwise(cost, x, y, "cost").astype(x.dtype)


def on_unit_scale(p: dc.Batch, q: dc.Batch) -> tuple[dc.Batch, dc.Batch, Scalar]:
    """Both batches moved and shrunk alike, so that no power of a distance overflows."""
    x, y = p.values - p.centre, q.values - p.centre
    unit = dc.largest(x, y)
    return p.holding(x / unit), q.holding(y / unit), unit


def root(cost: Scalar, power: float) -> Scalar:
    """The p-th root, with a zero gradient at zero."""
    return jnp.where(cost <= 0, 0, jnp.where(cost <= 0, 1, cost) ** (1 / power))


def check_power(power: float) -> None:
    if not 1 <= power < math.inf:
        raise ValueError(f"p must be finite and at least 1, not {power}.")
