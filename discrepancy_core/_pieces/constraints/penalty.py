"""Penalties on the norm of the critic's gradient."""

from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray, Scalar, ScalarLike

from ..._backend.checks import one_of, positive
from ..._data.batch import Batch
from ..modules import layers
from ..protocols import Constraint, Critic, GradientNorms


class GradientPenalty(Constraint):
    """Adds weight · E(‖∇critic‖ - target)² to the critic's loss.

    For a critic of features, the gradient is that of their projection on a random direction.

    Attributes:
        weight: The penalty's strength.
        target: The gradient norm wanted. Zero gives a zero-centred penalty, such as R1.
        one_sided: Whether norms below the target go free.
        at: Where the gradient is taken: on P (`"real"`), on Q (`"fake"`), or on lines between
            the two (`"mixed"`).

    References:
        Gulrajani et al. (2017), https://arxiv.org/abs/1704.00028

        Mescheder, Geiger and Nowozin (2018), https://arxiv.org/abs/1801.04406
    """

    weight: ScalarLike = 10.0
    target: ScalarLike = 1.0
    one_sided: bool = eqx.field(default=False, static=True)
    at: Literal["real", "fake", "mixed"] = eqx.field(default="mixed", static=True)

    def __check_init__(self) -> None:
        positive("weight", self.weight, or_zero=True)
        positive("target", self.target, or_zero=True)
        one_of("at", self.at, ("real", "fake", "mixed"))

    def init(self, critic: Critic, batch: Batch, *, key: PRNGKeyArray) -> None:
        if layers(critic, eqx.nn.BatchNorm):
            raise ValueError(
                "A gradient penalty needs each example's own gradient, but BatchNorm in the "
                "critic ties the examples of a batch together. Use LayerNorm or SpectralNorm."
            )

    def penalty(
        self, gradient_norms: GradientNorms, p: Batch, q: Batch, *, key: PRNGKeyArray
    ) -> Scalar:
        points = p if self.at == "real" else q if self.at == "fake" else interpolates(p, q, key=key)
        excess = gradient_norms(points) - self.target
        excess = jnp.maximum(excess, 0) if self.one_sided else excess
        return points.mean(excess**2) * self.weight


def interpolates(p: Batch, q: Batch, *, key: PRNGKeyArray) -> Batch:
    """A uniform point on the line between each row of P and a row of Q."""
    rows = min(len(p), len(q))
    p, q = jax.tree.map(lambda each: each[:rows], (p, q))
    share = jax.random.uniform(key, (rows,) + (1,) * (p.values.ndim - 1), p.values.dtype)
    weights = None if p.weights is None and q.weights is None else p.mass * q.mass
    return Batch(share * p.values + (1 - share) * q.values, weights, p.labels)
