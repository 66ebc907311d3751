"""GAN losses. Each value is shifted so that a critic that says nothing scores zero."""

import math
from typing import Literal, get_args

import equinox as eqx
import jax.numpy as jnp
from jax.nn import relu, softplus
from jaxtyping import PRNGKeyArray, Scalar

import discrepancy_core as dc

Loss = Literal["minimax", "non-saturating"]
_PARTNERS = 16


class _Bound(dc.Discrepancy):
    @property
    def kind(self) -> dc.Kind:
        return "lower-bound"


class LeastSquares(_Bound):
    """Regresses the critic on +1 for P and -1 for Q. At best ½∫(p - q)²/(p + q), from 0 to 1."""

    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return 1 - (p.mean((p.values - 1) ** 2) + q.mean((q.values + 1) ** 2)) / 2

    def generator_loss(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return q.mean((q.values - 1) ** 2) / 2


class Hinge(_Bound):
    """Asks for a margin of one on each side. At best the total variation, from 0 to 1."""

    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return 1 - (p.mean(relu(1 - p.values)) + q.mean(relu(1 + q.values))) / 2

    def generator_loss(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return -q.mean(q.values)


class Relativistic(_Bound):
    """Asks which of a pair is real. At best the Jensen-Shannon divergence of P×Q from Q×P.

    Attributes:
        loss: The generator's: `"non-saturating"` plays the game with real and fake exchanged.
    """

    loss: Loss = eqx.field(default="minimax", static=True)

    def __check_init__(self) -> None:
        dc.one_of("loss", self.loss, get_args(Loss))

    @property
    def unit(self) -> str:
        return "nats"

    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return math.log(2) - _ranking_loss(p, q, min(_PARTNERS, len(q)))

    def critic_loss(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return _ranking_loss(p, q, 1)

    def generator_loss(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return -_ranking_loss(p, q, 1) if self.loss == "minimax" else _ranking_loss(q, p, 1)


def _ranking_loss(high: dc.Batch, low: dc.Batch, partners: int) -> Scalar:
    """The logistic loss over pairs. A row's first partner is the one at its own place."""
    rows = max(len(high), len(low))

    def pairs(of_high: jnp.ndarray, of_low: jnp.ndarray) -> tuple[jnp.ndarray, jnp.ndarray]:
        shifted = [jnp.resize(jnp.roll(of_low, shift), rows) for shift in range(partners)]
        return jnp.resize(of_high, rows)[None], jnp.stack(shifted)

    losses = softplus(-jnp.subtract(*pairs(high.values, low.values)))
    return jnp.average(losses, weights=jnp.multiply(*pairs(high.mass, low.mass)))
