"""NumPy inside compiled code, for the jobs that XLA does slowly on a CPU or not at all."""

from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jaxtyping import Array
from numpy.typing import ArrayLike

Shape = jax.ShapeDtypeStruct


def on_host(
    function: Callable[..., Sequence[ArrayLike]], shapes: Sequence[Shape], *arrays: Array
) -> list[Array]:
    """`function` of the arrays in NumPy, whose results have `shapes`. It passes no gradient.

    Values travel as 32-bit words: the callback's thread may have float64 switched off.
    """
    dtypes = [each.dtype for each in arrays]

    def call(*words: ArrayLike) -> list[np.ndarray]:
        arguments = [
            np.asarray(each).view(dtype) for each, dtype in zip(words, dtypes, strict=True)
        ]
        return [
            np.ascontiguousarray(result, shape.dtype).view(np.uint32)
            for result, shape in zip(function(*arguments), shapes, strict=True)
        ]

    def call_in_place(context: object, outputs: list[ArrayLike], *words: ArrayLike) -> None:
        for output, result in zip(outputs, call(*words), strict=True):
            np.asarray(output)[...] = result

    word_shapes = [jax.eval_shape(lambda array: array.view(jnp.uint32), each) for each in shapes]
    outputs = jax.lax.platform_dependent(
        *(jax.lax.stop_gradient(each).view(jnp.uint32) for each in arrays),
        # On a CPU, pure_callback can deadlock: it waits for a copy that needs its own thread.
        cpu=buffer_callback(call_in_place, word_shapes, vmap_method="sequential"),
        default=partial(jax.pure_callback, call, word_shapes, vmap_method="sequential"),
    )
    return [each.view(shape.dtype) for each, shape in zip(outputs, shapes, strict=True)]
