"""The usual generator: noise through a network."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
from jaxtyping import Array, Float, PRNGKeyArray

from .._backend.checks import checked, whole
from .._data.batch import Batch
from .._pieces.modules import apply, state_of


class Pushforward(eqx.Module):
    """Standard normal noise pushed through a network that takes one example.

    A conditional network either names a `label` argument, or finds the one-hot label appended
    to its `noise_size` inputs.
    """

    network: Callable[..., Any]
    noise_size: int = eqx.field(static=True)

    @checked
    def __init__(self, network: Callable[..., Any], noise_size: int) -> None:
        self.network, self.noise_size = network, whole("noise_size", noise_size)

    @checked
    def sample(
        self,
        n: int,
        *,
        key: PRNGKeyArray,
        labels: Float[Array, "{n} classes"] | None = None,
        state: eqx.nn.State | None = None,
    ) -> Any:
        """`n` examples; with `state`, also the state after them."""
        noise_key, key = jax.random.split(key)
        noise = Batch(jax.random.normal(noise_key, (n, self.noise_size)), labels=labels)
        values, after = apply(self.network, noise, state or state_of(self), key=key)
        return values if state is None else (values, after)
