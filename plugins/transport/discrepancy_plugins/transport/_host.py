"""NumPy inside compiled code, for the jobs that XLA does slowly on a CPU or not at all."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jaxtyping import Array, Float, Int

Shape = jax.ShapeDtypeStruct


def on_host(
    function: Callable[..., Sequence[Any]], shapes: Sequence[Shape], *arrays: Array
) -> list[Array]:
    """`function` of NumPy arrays. No gradient passes through it.

    Values travel as 32-bit words: the callback's thread may have float64 switched off.
    """
    dtypes = [each.dtype for each in arrays]

    def call(*words: Any) -> list[np.ndarray]:
        found = function(*(np.asarray(w).view(kind) for w, kind in zip(words, dtypes, strict=True)))
        pairs = zip(found, shapes, strict=True)
        return [np.ascontiguousarray(each, shape.dtype).view(np.uint32) for each, shape in pairs]

    def in_place(context: Any, outputs: list[Any], *words: Any) -> None:
        for output, found in zip(outputs, call(*words), strict=True):
            np.asarray(output)[...] = found

    as_words = [jax.eval_shape(lambda a: a.view(jnp.uint32), each) for each in shapes]
    outputs = jax.lax.platform_dependent(
        *(jax.lax.stop_gradient(each).view(jnp.uint32) for each in arrays),
        # On a CPU, pure_callback can deadlock: it waits for a copy that needs its own thread.
        cpu=buffer_callback(in_place, as_words, vmap_method="sequential"),
        default=partial(jax.pure_callback, call, as_words, vmap_method="sequential"),
    )
    return [each.view(shape.dtype) for each, shape in zip(outputs, shapes, strict=True)]


def _numpy_order(values: Float[np.ndarray, "lines count"]) -> list[Int[np.ndarray, "lines count"]]:
    if values.dtype != np.float32:
        return [values.argsort(axis=1)]
    # Sorting far outruns argsort, so sort integers: the value's bits above, its place below.
    bits = values.view(np.int32)
    tagged = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32
    tagged |= np.arange(values.shape[1])
    tagged.sort(axis=1)
    return [tagged.astype(np.int32)]


def order(values: Float[Array, "lines count"]) -> Int[Array, "lines count"]:
    """The permutation that sorts each line."""
    return jax.lax.platform_dependent(
        jax.lax.stop_gradient(values),
        cpu=lambda v: on_host(_numpy_order, [Shape(v.shape, jnp.int32)], v)[0],
        default=lambda v: jnp.argsort(v, axis=1).astype(jnp.int32),
    )


def take(values: Array, places: Int[Array, "lines count"]) -> Array:
    return jnp.take_along_axis(values, places, axis=1, mode="promise_in_bounds")


@jax.custom_jvp
def sort(values: Float[Array, "lines count"]) -> Float[Array, "lines count"]:
    """Each line in order."""
    return jax.lax.platform_dependent(
        values,
        cpu=lambda v: on_host(lambda a: [np.sort(a, axis=1)], [Shape(v.shape, v.dtype)], v)[0],
        default=lambda v: jnp.sort(v, axis=1),
    )


@sort.defjvp
def _sort_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    places = order(primals[0])
    return take(primals[0], places), take(tangents[0], places)
