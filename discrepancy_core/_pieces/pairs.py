"""Critics of a pair (x, y), and the choice of mismatched pairs."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar

from .._data.batch import Batch
from .modules import apply, flat_with_labels, state_of

PairCritic = Callable[..., Any]


class Separable(eqx.Module):
    """The critic f(x)·g(y). It scores all pairs of a batch with one matrix product.

    Attributes:
        f: A module from one example of x to a vector.
        g: A module from one example of y to a vector of the same length.

    References:
        Poole et al. (2019), https://arxiv.org/abs/1905.06922
    """

    f: Callable[..., Any]
    g: Callable[..., Any]

    def __call__(self, x: Float[Array, "..."], y: Float[Array, "..."]) -> Scalar:
        return jnp.vdot(self.f(x), self.g(y))


def embed(
    critic: Separable | None, x: Batch, y: Batch, key: PRNGKeyArray
) -> tuple[Float[Array, "rows features"], Float[Array, "rows features"], eqx.nn.State | None]:
    """The vectors whose products are the scores, and the running statistics afterwards."""
    state = state_of(critic)
    if critic is not None:
        x_key, y_key = jax.random.split(key)
        u, after_f = apply(critic.f, x, state if state_of(critic.f) else None, key=x_key)
        state = after_f or state
        v, after_g = apply(critic.g, y, state if state_of(critic.g) else None, key=y_key)
        state = after_g or state
        x, y = Batch(u), Batch(v)
    u, v = flat_with_labels(x), flat_with_labels(y)
    if u.shape != v.shape:
        raise ValueError(
            f"A score is the product of two vectors, but x gives {u.shape[1]} numbers and y "
            f"{v.shape[1]}. Encode both to one width, or give a critic of pairs."
        )
    return u, v, state


class _OfTwo(eqx.Module):
    """A critic of two arguments, as a critic of the two joined in one vector."""

    critic: Callable[..., Any]
    shapes: tuple[tuple[int, ...], tuple[int, ...]] = eqx.field(static=True)

    def __call__(self, joined: Float[Array, " both"], *, key: PRNGKeyArray, **extras: Any) -> Any:
        x, y = jnp.split(joined, [math.prod(self.shapes[0])])
        extras |= {"key": key} if "key" in inspect.signature(self.critic).parameters else {}
        return self.critic(x.reshape(self.shapes[0]), y.reshape(self.shapes[1]), **extras)


def on_joined(critic: Callable[..., Any], x: Batch, y: Batch) -> Callable[..., Any]:
    """Any critic of pairs as an ordinary critic, of the rows that `join` makes."""
    needed = [
        each
        for each in inspect.signature(critic).parameters.values()
        if each.default is each.empty and each.kind < each.VAR_POSITIONAL and each.name != "state"
    ]
    return _OfTwo(critic, (x.values.shape[1:], y.values.shape[1:])) if len(needed) > 1 else critic


def off_joined(critic: Callable[..., Any]) -> Callable[..., Any]:
    """The inverse of `on_joined`."""
    return critic.critic if isinstance(critic, _OfTwo) else critic


def join(x: Float[Array, "rows ..."], y: Float[Array, "rows ..."]) -> Float[Array, "rows both"]:
    """Each pair as one vector."""
    return jnp.concatenate([x.reshape(len(x), -1), y.reshape(len(y), -1)], axis=1)


def negatives_of(
    values: Float[Array, "#anchors rows"],
    anchors: Int[Array, " anchors"],
    count: int,
    key: PRNGKeyArray,
) -> Float[Array, "anchors count"]:
    """For each anchor, the entries of `count` distinct rows, and never of its own."""
    rows = values.shape[1]
    if count == rows - 1:
        return jnp.where(jnp.arange(count)[None] < anchors[:, None], values[:, :-1], values[:, 1:])
    # Spread over the batch from a random start, since neighbours in sorted data are alike.
    steps = jax.random.randint(key, (), 0, rows - 1) + jnp.arange(count) * ((rows - 1) // count)
    partners = (anchors[:, None] + 1 + steps[None] % (rows - 1)) % rows
    return jnp.take_along_axis(values, partners, axis=1)
