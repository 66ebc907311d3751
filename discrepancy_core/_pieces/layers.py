"""Layers that are 1-Lipschitz whatever their parameters. Saved files hold these classes' names."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

_APEX_UNIT = 10  # so that steps sized for weights can carry an apex across the data
_SMOOTHING = 1e-12  # keeps the gradient finite at the apex


class OneLipschitz(eqx.Module):
    """A layer that `lipschitz_bound` takes on trust to be 1-Lipschitz."""


class Reshape(OneLipschitz):
    """The same values in another shape."""

    shape: tuple[int, ...] = eqx.field(static=True)

    def __call__(
        self, x: Float[Array, "..."], *, key: PRNGKeyArray | None = None
    ) -> Float[Array, "..."]:
        return x.reshape(self.shape)


class MoveAxis(OneLipschitz):
    """The same values with one axis moved."""

    source: int = eqx.field(static=True)
    destination: int = eqx.field(static=True)

    def __call__(
        self, x: Float[Array, "..."], *, key: PRNGKeyArray | None = None
    ) -> Float[Array, "..."]:
        return jnp.moveaxis(x, self.source, self.destination)


class Unfold(OneLipschitz):
    """A pixel shuffle: trades four channels for twice the height and width, cropped to `size`."""

    size: tuple[int, int] = eqx.field(static=True)

    def __call__(
        self, x: Float[Array, "channels rows columns"], *, key: PRNGKeyArray | None = None
    ) -> Float[Array, "channels//4 height width"]:
        _, rows, columns = x.shape
        blocks = x.reshape(-1, 2, 2, rows, columns).transpose(0, 3, 1, 4, 2)
        return blocks.reshape(-1, 2 * rows, 2 * columns)[:, : self.size[0], : self.size[1]]


class MaxMin(OneLipschitz):
    """The activation (a, b) → (max(a, b), min(a, b)), on the two halves of an even number of units.

    Unlike ReLU it keeps a gradient's norm, so a network of orthonormal layers stays expressive.

    References:
        Anil, Lucas and Grosse (2019), https://arxiv.org/abs/1811.05381
    """

    def __call__(
        self, x: Float[Array, " units"], *, key: PRNGKeyArray | None = None
    ) -> Float[Array, " units"]:
        first, second = jnp.split(x, 2)
        larger = first > second
        return jnp.concatenate([jnp.where(larger, first, second), jnp.where(larger, second, first)])


class Cone(OneLipschitz):
    """The distance from a learned apex."""

    apex: Float[Array, " units"]

    def __call__(
        self, x: Float[Array, " units"], *, key: PRNGKeyArray | None = None
    ) -> Float[Array, " 1"]:
        return jnp.sqrt(((x - _APEX_UNIT * self.apex) ** 2).sum(keepdims=True) + _SMOOTHING)
