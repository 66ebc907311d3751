"""Discrepancies built on a difference of means that are not an f-divergence's bound."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray, Scalar

from ..._data.batch import Batch
from ..._data.results import Kind
from ..discrepancy import Discrepancy
from ..families.base import Family
from ..families.metric import LipschitzMetric
from ..families.ratio import KLBound, RatioBound
from ..protocols import Activation
from .base import logistic_loss


class IPM(Discrepancy):
    """An integral probability metric, E_P[h] - E_Q[h]. The constraints on h decide which.

    A 1-Lipschitz h gives the Wasserstein distance W1. Values in [0, 1], through
    `DomainActivation(jax.nn.sigmoid)`, give total variation.

    Attributes:
        bounded: Whether h has a bounded range. An `Objective` sets this from its activation.

    References:
        Sriperumbudur et al. (2009), https://arxiv.org/abs/0901.2698
    """

    bounded: bool = eqx.field(default=False, static=True, kw_only=True)

    def value(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        return p.mean(p.values) - q.mean(q.values)

    def generator_loss(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        return -q.mean(q.values)

    def activated(self, activation: Activation) -> Discrepancy:
        # A bounded function has stopped changing far from zero.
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
    def family(self) -> Family:
        # The best bounded h depends only on whether p exceeds q.
        return RatioBound() if self.bounded else LipschitzMetric()


class DonskerVaradhan(Discrepancy):
    """Donsker and Varadhan's formula for KL(P‖Q): E_P[v] - log E_Q[e^v], in nats.

    It is tighter than `KL`'s bound for the same critic, but the logarithm of a mean biases it
    upwards on finite samples, so its kind is `"estimate"`. The critic trains by the logistic loss.

    References:
        Belghazi et al. (2018), https://arxiv.org/abs/1801.04062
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
    def family(self) -> Family:
        return KLBound()
