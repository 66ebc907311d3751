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
    """The generator network(z), for standard normal noise z.

    Args:
        network: Any module from one noise vector to one example. A conditional one either names a
            `label` argument, or finds the one-hot label appended to the noise.
        noise_size: The length of z.

    References:
        Goodfellow et al. (2014), https://arxiv.org/abs/1406.2661
    """

    network: Callable[..., Any]
    noise_size: int = eqx.field(static=True)

    @checked
    def __init__(self, network: Callable[..., Any], noise_size: int) -> None:
        self.network = network
        self.noise_size = whole("noise_size", noise_size)

    @checked
    def sample(
        self,
        n: int,
        *,
        key: PRNGKeyArray,
        labels: Float[Array, "{n} classes"] | None = None,
        state: eqx.nn.State | None = None,
    ) -> Any:
        """Draw examples that gradients pass through.

        Args:
            n: How many.
            key: For the noise, and for any dropout.
            labels: A one-hot class for each, if the network is conditional.
            state: The running statistics of any stateful layers.

        Returns:
            One example a row; with `state`, a pair of those and the state after them.
        """
        noise_key, key = jax.random.split(key)
        noise = Batch(jax.random.normal(noise_key, (n, self.noise_size)), labels=labels)
        values, after = apply(self.network, noise, state or state_of(self), key=key)
        return values if state is None else (values, after)
