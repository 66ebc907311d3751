"""Differentiable sorting of many lines at once; by NumPy on a CPU, where XLA's sort is slow."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ._host import Shape, on_host

Lines = Float[Array, "lines count"]

_MAGNITUDE_MASK = 0x7FFFFFFF  # all of a float32's bits but its sign


def argsort(values: Lines) -> Int[Array, "lines count"]:
    """The permutation that sorts each line."""
    return jax.lax.platform_dependent(
        jax.lax.stop_gradient(values),
        cpu=lambda lines: on_host(_numpy_argsort, [Shape(lines.shape, jnp.int32)], lines)[0],
        default=lambda lines: jnp.argsort(lines, axis=1).astype(jnp.int32),
    )


def take(values: Lines, places: Int[Array, "lines taken"]) -> Float[Array, "lines taken"]:
    """The values at these places within each line."""
    return jnp.take_along_axis(values, places, axis=1, mode="promise_in_bounds")


@jax.custom_jvp
def sort(values: Lines) -> Lines:
    """Each line in order. Only its derivative pays for the permutation."""
    return jax.lax.platform_dependent(
        values,
        cpu=lambda lines: on_host(_numpy_sort, [Shape(lines.shape, lines.dtype)], lines)[0],
        default=lambda lines: jnp.sort(lines, axis=1),
    )


@sort.defjvp
def _sort_jvp(primals: tuple[Lines], tangents: tuple[Lines]) -> tuple[Lines, Lines]:
    places = argsort(primals[0])
    return take(primals[0], places), take(tangents[0], places)


def _numpy_sort(values: Float[np.ndarray, "lines count"]) -> list[Float[np.ndarray, "lines count"]]:
    return [np.sort(values, axis=1)]


def _numpy_argsort(
    values: Float[np.ndarray, "lines count"],
) -> list[Int[np.ndarray, "lines count"]]:
    if values.dtype != np.float32:
        return [values.argsort(axis=1)]
    # Sorting far outruns argsort, so sort integers: the value's bits above, its place below.
    # Floats are ordered as their bits are, once the magnitude of each negative one is inverted.
    bits = values.view(np.int32)
    ordered_bits = bits ^ ((bits >> 31) & _MAGNITUDE_MASK)
    tagged = ordered_bits.astype(np.int64) << 32
    tagged |= np.arange(values.shape[1])
    tagged.sort(axis=1)
    return [tagged.astype(np.int32)]
