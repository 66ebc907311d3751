"""Any discrepancy's value on fixed rows, with its standard error."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, Scalar

from .._backend.devices import replicated
from .._data.batch import Batch, padded
from .._data.sample import Sample
from .protocols import Discrepancy

_CAPS = (0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 9.0, 15.0)


def value_and_variance(
    discrepancy: Discrepancy, x: Sample, y: Sample, key: PRNGKeyArray
) -> tuple[float, float]:
    """The derivative by a row's weight is that row's influence, which gives the variance."""
    sizes = [len(s) if discrepancy.reads_features else _bucket(len(s)) for s in (x, y)]
    with jax.enable_x64(True):
        p, q = (
            padded(each.values.astype(np.float64), each.mass, size)
            for each, size in zip((x, y), sizes, strict=True)
        )
        value, influences, heeds_weights = jax.device_get(_influences(discrepancy, p, q, key))
    if not heeds_weights:
        raise TypeError(
            f"{type(discrepancy).__name__}.value ignores its batches' weights, which intervals "
            "rely on. Take means with p.mean(scores), or use p.mass."
        )
    variance = sum(
        np.sum((s.mass * influence[: len(s)]) ** 2) / (1 - np.sum(s.mass**2))
        for s, influence in zip((x, y), influences, strict=True)
    )
    return float(value), float(variance)


def best_cap(discrepancy: Discrepancy, x: Sample, y: Sample, key: PRNGKeyArray) -> float:
    """A limit on a critic's scores: one extreme score can ruin a bound that exponentiates it."""

    def with_surprise(sample: Sample, score: float, cap: float) -> Sample:
        """One more row, scored as wrongly as can be. Few rows cannot rule it out."""
        weights = np.append(sample.mass, np.sum(sample.mass**2))
        return Sample(np.append(sample.values, score).clip(-cap, cap), weights / weights.sum())

    def cautious(cap: float) -> float:
        sides = with_surprise(x, y.values.min(), cap), with_surprise(y, x.values.max(), cap)
        value, variance = value_and_variance(discrepancy, *sides, key)
        return value - variance**0.5 / 2

    return _CAPS[np.nan_to_num(list(map(cautious, _CAPS)), nan=-np.inf).argmax()]


def _bucket(rows: int) -> int:
    return max(1024, 1 << (rows - 1).bit_length())


@eqx.filter_jit
def _influences(
    discrepancy: Discrepancy, p: Batch, q: Batch, key: PRNGKeyArray
) -> tuple[Scalar, tuple[Float[Array, " n"], Float[Array, " m"]], Bool[Array, ""]]:
    def value(weights: tuple[Array, Array], x: Array, y: Array) -> Scalar:
        return discrepancy.value(Batch(x, weights[0]), Batch(y, weights[1]), key=key)

    found, influences = jax.value_and_grad(value)((p.mass, q.mass), p.values, q.values)
    # Rows that differ, unlike the real ones perhaps, so that weights must matter.
    shape = (4, *p.values.shape[1:])
    x = jnp.linspace(-2, 1, math.prod(shape), dtype=p.values.dtype).reshape(shape)
    probe = jax.grad(value)((jnp.ones(4, x.dtype),) * 2, x, x / 2 - 0.3)
    return replicated((found, influences, jnp.any(jnp.stack(probe) != 0)))
