"""Any discrepancy's value on fixed rows, with its variance by the infinitesimal jackknife."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, Scalar

from .._backend.devices import replicated
from .._data.batch import Batch, padded
from .._data.groups import two_sample_variance
from .._data.results import Score
from .._data.sample import Sample
from .discrepancy import Discrepancy

_FEWEST_PADDED = 1024
_PROBE_ROWS = 4


def score_with_variance(discrepancy: Discrepancy, x: Sample, y: Sample, key: PRNGKeyArray) -> Score:
    """The value in float64. Its derivative by a row's weight is that row's influence function."""
    with jax.enable_x64(True):
        found = _influences(discrepancy, _as_batch(x), _as_batch(y), key)
        value, (of_x, of_y), heeds_weights = jax.device_get(found)
    if not heeds_weights:
        raise TypeError(
            f"{type(discrepancy).__name__}.value ignores its batches' weights, which intervals "
            "rely on. Take means with p.mean(scores), or use p.mass."
        )
    return Score(float(value), two_sample_variance(x, of_x[: len(x)], y, of_y[: len(y)]))


def _as_batch(sample: Sample) -> Batch:
    size = len(sample)
    # Scores are padded to a power of two, to compile less. Features may cost the rows squared.
    if sample.values.ndim == 1:
        size = max(_FEWEST_PADDED, 1 << (size - 1).bit_length())
    return padded(sample.values.astype(np.float64), sample.mass, size)


@eqx.filter_jit
def _influences(
    discrepancy: Discrepancy, p: Batch, q: Batch, key: PRNGKeyArray
) -> tuple[Scalar, tuple[Float[Array, " n"], Float[Array, " m"]], Bool[Array, ""]]:
    def value(weights: tuple[Array, Array], x: Array, y: Array) -> Scalar:
        return discrepancy.value(Batch(x, weights[0]), Batch(y, weights[1]), key=key)

    found, influences = jax.value_and_grad(value)((p.mass, q.mass), p.values, q.values)
    # The real rows may all be equal. On these, which are not, weights must matter.
    shape = (_PROBE_ROWS, *p.values.shape[1:])
    x = jnp.linspace(-2, 1, math.prod(shape), dtype=p.values.dtype).reshape(shape)
    equal_weights = jnp.ones(_PROBE_ROWS, x.dtype)
    probe = jax.grad(value)((equal_weights, equal_weights), x, x / 2 - 0.3)
    return replicated((found, influences, jnp.any(jnp.stack(probe) != 0)))
