"""Layers that only rearrange or drop values, and so have slope at most one."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray


class Rearrangement(eqx.Module):
    """The audit of slopes takes any subclass to be 1-Lipschitz."""


class Reshape(Rearrangement):
    shape: tuple[int, ...] = eqx.field(static=True)

    def __call__(
        self, x: Float[Array, "..."], *, key: PRNGKeyArray | None = None
    ) -> Float[Array, "..."]:
        return x.reshape(self.shape)


class MoveAxis(Rearrangement):
    source: int = eqx.field(static=True)
    destination: int = eqx.field(static=True)

    def __call__(
        self, x: Float[Array, "..."], *, key: PRNGKeyArray | None = None
    ) -> Float[Array, "..."]:
        return jnp.moveaxis(x, self.source, self.destination)


class Unfold(Rearrangement):
    """Trades four channels for twice the height and width, cropped to `size`."""

    size: tuple[int, int] = eqx.field(static=True)

    def __call__(
        self, x: Float[Array, "channels rows columns"], *, key: PRNGKeyArray | None = None
    ) -> Float[Array, "channels//4 height width"]:
        _, rows, columns = x.shape
        blocks = x.reshape(-1, 2, 2, rows, columns).transpose(0, 3, 1, 4, 2)
        return blocks.reshape(-1, 2 * rows, 2 * columns)[:, : self.size[0], : self.size[1]]
