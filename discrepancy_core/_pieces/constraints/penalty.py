"""Penalties on the critic's slope."""

from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray, Scalar, ScalarLike

from ..._backend.checks import one_of, positive
from ..._data.batch import Batch
from ..modules import layers
from ..protocols import Constraint, Critic, Slopes


class GradientPenalty(Constraint):
    """Adds weight · E(|∇critic| - target)² to the critic's loss.

    Attributes:
        weight: The penalty's strength.
        target: The slope wanted; zero gives a zero-centred penalty.
        one_sided: Whether slopes below the target go free.
        at: Where the slope is taken: on P, on Q, or on lines between the two.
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
                "A gradient penalty needs each example's own slope, but BatchNorm in the critic "
                "ties the examples of a batch together. Use LayerNorm there, or SpectralNorm."
            )

    def penalty(self, slopes: Slopes, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        points = p if self.at == "real" else q if self.at == "fake" else between(p, q, key=key)
        excess = slopes(points) - self.target
        excess = jnp.maximum(excess, 0) if self.one_sided else excess
        return points.mean(excess**2) * self.weight


def between(p: Batch, q: Batch, *, key: PRNGKeyArray) -> Batch:
    """A uniform point on the line between each row of P and a row of Q."""
    rows = min(len(p), len(q))
    p, q = jax.tree.map(lambda each: each[:rows], (p, q))
    share = jax.random.uniform(key, (rows,) + (1,) * (p.values.ndim - 1), p.values.dtype)
    weights = None if p.weights is None and q.weights is None else p.mass * q.mass
    return Batch(share * p.values + (1 - share) * q.values, weights, p.labels)
