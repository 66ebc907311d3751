"""InfoNCE: how well a critic picks each row's true partner out of K candidates."""

import math
from collections.abc import Mapping
from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray, Scalar, ScalarLike

import discrepancy_core as dc

__all__ = ["InfoNCE", "infonce"]


class InfoNCE(dc.Discrepancy):
    """The mean of log(e^joint / mean of e^candidates), which never exceeds log K.

    Attributes:
        temperature: Scores are divided by it.
        positive: The true partner's weight among the candidates. At 1 the value is a lower bound.
            At 1/2 its bias of order 1/K cancels, and it is an estimate.
        doubt: The share of each choice that is left to chance. One row that the critic gets
            wildly wrong then costs at most -log(doubt), and a lower bound stays one.
    """

    temperature: ScalarLike = 1.0
    positive: float = eqx.field(default=1.0, static=True)
    doubt: float = eqx.field(default=0.0, static=True)

    def __check_init__(self) -> None:
        dc.positive("temperature", self.temperature)
        dc.positive("positive", self.positive)
        if not 0 <= self.doubt < 1:
            raise ValueError(f"doubt is a share from 0 to below 1, not {self.doubt}.")

    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        joint, rivals = p.values / self.temperature, q.values.reshape(len(p), -1) / self.temperature
        own, weights = self.positive, jnp.ones_like(rivals)
        if p.weights is not None and q.weights is not None:
            # A pair weighs the product of its rows' weights.
            own *= jnp.where(p.weights > 0, p.weights**2, 1)
            weights = q.weights.reshape(rivals.shape)
            rivals = jnp.where(weights > 0, rivals, joint[:, None])
        top = jax.lax.stop_gradient(jnp.maximum(joint, rivals.max(axis=1)))
        total = own * jnp.exp(joint - top) + (weights * jnp.exp(rivals - top[:, None])).sum(axis=1)
        terms = joint - top - jnp.log(total / (own + weights.sum(axis=1)))
        if self.doubt:
            terms = jnp.logaddexp(terms + math.log1p(-self.doubt), math.log(self.doubt))
        return p.mean(terms)

    @property
    def kind(self) -> dc.Kind:
        return "lower-bound" if self.positive >= 1 else "estimate"

    @property
    def unit(self) -> str:
        return "nats"


@dc.checked
def infonce(
    *,
    critic: Literal["separable", "joint"] = "separable",
    negatives: int | None = None,
    temperature: ScalarLike = 1.0,
) -> dc.Information:
    """The InfoNCE lower bound on mutual information: steady, but never above log K."""
    return dc.Information(InfoNCE(temperature), critic=critic, negatives=negatives)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"infonce": infonce}
