"""InfoNCE: how well a critic picks each row's true partner out of K candidates."""

import math
from collections.abc import Mapping
from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray, Scalar, ScalarLike

import discrepancy_core as dc
from discrepancy_core import extend

__all__ = ["InfoNCE", "infonce"]


class InfoNCE(dc.Discrepancy):
    """E[log(e^v₁ / mean of e^vⱼ)] over K candidates, of which the first is the true partner.

    That is log K less the cross-entropy of picking the true partner, so it never exceeds log K.

    Attributes:
        temperature: Scores are divided by it.
        positive: The weight of the true partner, the positive pair, in the mean over candidates.
            At 1 the value is a lower bound. At 1/2 its bias of order 1/K cancels, and it is an
            estimate.
        doubt: The share of the critic's choice that is replaced by a uniform one. A row that the
            critic gets wildly wrong then costs at most -log(doubt), and a lower bound stays one.

    References:
        van den Oord, Li and Vinyals (2018), https://arxiv.org/abs/1807.03748

        Poole et al. (2019), https://arxiv.org/abs/1905.06922
    """

    temperature: ScalarLike = 1.0
    positive: float = eqx.field(default=1.0, static=True)
    doubt: float = eqx.field(default=0.0, static=True)

    def __check_init__(self) -> None:
        extend.positive("temperature", self.temperature)
        extend.positive("positive", self.positive)
        if not 0 <= self.doubt < 1:
            raise ValueError(f"doubt is a share from 0 to below 1, not {self.doubt}.")

    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        positives = p.values / self.temperature
        negatives = q.values.reshape(len(p), -1) / self.temperature
        positive_weight = self.positive
        negative_weights = jnp.ones_like(negatives)
        if p.weights is not None and q.weights is not None:
            # A pair weighs the product of its rows' weights.
            positive_weight *= jnp.where(p.weights > 0, p.weights**2, 1)
            negative_weights = q.weights.reshape(negatives.shape)
            # A pair without weight must not set the largest score below.
            negatives = jnp.where(negative_weights > 0, negatives, positives[:, None])

        # A weighted log-mean-exp, measured from the largest score so that nothing overflows.
        largest = jax.lax.stop_gradient(jnp.maximum(positives, negatives.max(axis=1)))
        positive_term = positive_weight * jnp.exp(positives - largest)
        negative_terms = negative_weights * jnp.exp(negatives - largest[:, None])
        total_weight = positive_weight + negative_weights.sum(axis=1)
        mean_exp = (positive_term + negative_terms.sum(axis=1)) / total_weight
        terms = positives - largest - jnp.log(mean_exp)
        if self.doubt:
            terms = jnp.logaddexp(terms + math.log1p(-self.doubt), math.log(self.doubt))
        return p.mean(terms)

    @property
    def family(self) -> extend.Family:
        return extend.ContrastiveBound()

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
    """The InfoNCE lower bound on mutual information: steady, but never above log K.

    The value is E[log(e^v(x, y) / mean of e^v(x, yⱼ))], where the K candidates yⱼ are the true
    partner of x and K - 1 negatives from other rows.

    Args:
        critic: The default network. `"separable"` scores a pair by the dot product of two
            embeddings. `"joint"` reads the pair whole, which is more flexible and slower.
        negatives: The most mismatched pairs for each row; by default all in the batch.
        temperature: The critic's scores are divided by it.

    Returns:
        A method for `mutual_information` or `independence_test`, with a differentiable `value`.

    References:
        van den Oord, Li and Vinyals (2018), https://arxiv.org/abs/1807.03748
    """
    return dc.Information(InfoNCE(temperature), critic=critic, negatives=negatives)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"infonce": infonce}
