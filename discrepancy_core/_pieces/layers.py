"""Layers whose slope is at most one, whatever their parameters."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray


class UnitSlope(eqx.Module):
    """The audit of slopes takes any subclass to be 1-Lipschitz."""


class Reshape(UnitSlope):
    shape: tuple[int, ...] = eqx.field(static=True)

    def __call__(
        self, x: Float[Array, "..."], *, key: PRNGKeyArray | None = None
    ) -> Float[Array, "..."]:
        return x.reshape(self.shape)


class MoveAxis(UnitSlope):
    source: int = eqx.field(static=True)
    destination: int = eqx.field(static=True)

    def __call__(
        self, x: Float[Array, "..."], *, key: PRNGKeyArray | None = None
    ) -> Float[Array, "..."]:
        return jnp.moveaxis(x, self.source, self.destination)


class Unfold(UnitSlope):
    """Trades four channels for twice the height and width, cropped to `size`."""

    size: tuple[int, int] = eqx.field(static=True)

    def __call__(
        self, x: Float[Array, "channels rows columns"], *, key: PRNGKeyArray | None = None
    ) -> Float[Array, "channels//4 height width"]:
        _, rows, columns = x.shape
        blocks = x.reshape(-1, 2, 2, rows, columns).transpose(0, 3, 1, 4, 2)
        return blocks.reshape(-1, 2 * rows, 2 * columns)[:, : self.size[0], : self.size[1]]


class MaxMin(UnitSlope):
    """Sorts pairs of units. Unlike ReLU it keeps a gradient's length."""

    def __call__(
        self, x: Float[Array, " units"], *, key: PRNGKeyArray | None = None
    ) -> Float[Array, " units"]:
        first, second = jnp.split(x, 2)
        larger = first > second
        return jnp.concatenate([jnp.where(larger, first, second), jnp.where(larger, second, first)])


class Cone(UnitSlope):
    """The distance from a learned apex."""

    apex: Float[Array, " units"]

    def __call__(
        self, x: Float[Array, " units"], *, key: PRNGKeyArray | None = None
    ) -> Float[Array, " 1"]:
        # In tens, so that steps sized for weights can carry the apex across the data.
        return jnp.sqrt(((x - 10 * self.apex) ** 2).sum(keepdims=True) + 1e-12)
