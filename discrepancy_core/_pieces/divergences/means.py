"""Discrepancies built on a difference of means that are not an f-divergence's bound."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray, Scalar

from ..._data.batch import Batch
from ..._data.results import Kind
from ..protocols import Activation, Discrepancy
from .base import logistic_loss


class IPM(Discrepancy):
    """E_P[h] - E_Q[h]. The constraints on h decide what it measures.

    A slope of at most one gives the Wasserstein distance W1. Values in [0, 1], through
    `DomainActivation(jax.nn.sigmoid)`, give total variation.
    """

    bounded: bool = eqx.field(default=False, static=True, kw_only=True)

    def value(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        return p.mean(p.values) - q.mean(q.values)

    def generator_loss(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        return -q.mean(q.values)

    def activated(self, activation: Activation) -> Discrepancy:
        with jax.ensure_compile_time_eval():
            far, farther = activation(jnp.array([[-1e4, 1e4], [-1e8, 1e8]]))
            return IPM(bounded=bool(jnp.all(jnp.abs(farther - far) < 1e-2)))

    @property
    def kind(self) -> Kind:
        return "lower-bound" if self.bounded else "estimate"

    @property
    def unit(self) -> str:
        return "" if self.bounded else "data units"

    @property
    def measures_length(self) -> bool:
        return not self.bounded


class DonskerVaradhan(Discrepancy):
    """KL as E_P[v] - log E_Q[e^v].

    It is tighter than `KL`'s bound for the same critic, but the logarithm of a mean biases it
    upwards on finite samples, so its kind is `"estimate"`.
    """

    def value(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        top = jax.lax.stop_gradient(q.values.max())
        return p.mean(p.values) - top - jnp.log(q.mean(jnp.exp(q.values - top)))

    def critic_loss(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        return logistic_loss(p, q)

    @property
    def unit(self) -> str:
        return "nats"

    @property
    def measures_kl(self) -> bool:
        return True
