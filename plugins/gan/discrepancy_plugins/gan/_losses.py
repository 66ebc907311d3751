"""GAN losses. Each value is shifted so that a constant critic scores at most zero."""

import math
from typing import Literal, get_args

import equinox as eqx
import jax.numpy as jnp
from jax.nn import relu, softplus
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

import discrepancy_core as dc
from discrepancy_core import extend

Loss = Literal["minimax", "non-saturating"]

# A relativistic value compares each row with this many of the other batch. That removes most of
# the noise of a single pairing, at a cost that stays linear in the rows.
_PARTNERS = 16


class _Regularised(extend.RatioBound):
    """Constraints only steady these critics. The divergence named has no length in it."""

    @property
    def slope_in_data_units(self) -> bool:
        return False


class _Bound(dc.Discrepancy):
    """A loss whose value, under any critic, is at most the divergence that it names."""

    @property
    def kind(self) -> dc.Kind:
        return "lower-bound"

    @property
    def family(self) -> extend.Family:
        return _Regularised()


class LeastSquares(_Bound):
    """Regresses the critic's output v on +1 for P and -1 for Q.

    The value is 1 - (E_P[(v - 1)²] + E_Q[(v + 1)²])/2. Its maximum, at v = (p - q)/(p + q), is
    the triangular discrimination ½∫(p - q)²/(p + q), from 0 to 1. The generator minimises
    E_Q[(v - 1)²]/2.

    References:
        Mao et al. (2017), https://arxiv.org/abs/1611.04076
    """

    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return 1 - (p.mean((p.values - 1) ** 2) + q.mean((q.values + 1) ** 2)) / 2

    def generator_loss(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return q.mean((q.values - 1) ** 2) / 2


class Hinge(_Bound):
    """The hinge loss, which asks the critic's output v for a margin of one on each side.

    The value is 1 - (E_P[max(0, 1 - v)] + E_Q[max(0, 1 + v)])/2. Its maximum, at v = sign(p - q),
    is the total variation distance, from 0 to 1. The generator minimises -E_Q[v].

    References:
        Lim and Ye (2017), https://arxiv.org/abs/1705.02894
    """

    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return 1 - (p.mean(relu(1 - p.values)) + q.mean(relu(1 + q.values))) / 2

    def generator_loss(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return -q.mean(q.values)


class Relativistic(_Bound):
    """The relativistic pairing loss, which asks which example of a pair is the real one.

    The value is log 2 + E[log σ(v(X) - v(Y))], for independent X ~ P and Y ~ Q. Its maximum, at
    v = log(p/q), is the Jensen-Shannon divergence of P×Q from Q×P, in nats.

    Attributes:
        loss: The generator's loss. `"minimax"` negates the critic's, and `"non-saturating"` is
            the critic's with real and generated examples exchanged.

    References:
        Jolicoeur-Martineau (2019), https://arxiv.org/abs/1807.00734
    """

    loss: Loss = eqx.field(default="minimax", static=True)

    def __check_init__(self) -> None:
        extend.one_of("loss", self.loss, get_args(Loss))

    @property
    def unit(self) -> str:
        return "nats"

    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return math.log(2) - _ranking_loss(p, q, partners=min(_PARTNERS, len(q)))

    def critic_loss(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return _ranking_loss(p, q, partners=1)

    def generator_loss(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        if self.loss == "minimax":
            return -_ranking_loss(p, q, partners=1)
        return _ranking_loss(q, p, partners=1)


def _ranking_loss(high: dc.Batch, low: dc.Batch, *, partners: int) -> Scalar:
    """The logistic loss of ranking `high` above `low`, as an incomplete U-statistic.

    The pairs are `partners` cyclic shifts of one batch along the other, and the shorter batch is
    repeated. A pair weighs the product of its rows' weights.
    """
    shape = (max(len(high), len(low)),)

    def repeated(values: Float[Array, " n"]) -> Float[Array, "1 rows"]:
        return jnp.resize(values, shape)[None]

    def shifted(values: Float[Array, " m"]) -> Float[Array, "partners rows"]:
        return jnp.stack([jnp.resize(jnp.roll(values, shift), shape) for shift in range(partners)])

    margins = repeated(high.values) - shifted(low.values)
    return jnp.average(softplus(-margins), weights=repeated(high.mass) * shifted(low.mass))
