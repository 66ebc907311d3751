"""Discrepancies that set each joint pair against mismatched ones."""

from collections.abc import Callable

import jax.numpy as jnp
from jaxtyping import Scalar

from ..._data.batch import Batch
from .base import INFORMATION_VERBS, Family

Bound = Callable[[Batch, Batch], Scalar]

_CAP_QUANTILES = (0.9, 0.99, 1.0)  # of the joint pairs' scores
_TIE = 1e-4  # nats within which the lower cap is preferred
_CERTAIN = 30.0  # a log ratio that float32 cannot tell from certainty
_NEAR_CEILING = 1.0  # nats
_FEWEST_RIVALS = 0.005  # the share of its mismatches that must outscore a typical joint pair


class ContrastiveBound(Family):
    """A bound on mutual information that ranks each joint pair among its own mismatched pairs.

    InfoNCE is one. Such a discrepancy reads Q as a matrix with a row for each row of P, so it
    serves only the verbs on paired rows. A `RatioBound` is read in this way too once it is wrapped
    in `Information`. Scores are capped from above, and the value saturates near what a perfect
    critic would score.

    References:
        Poole et al. (2019), https://arxiv.org/abs/1905.06922
    """

    @property
    def description(self) -> str:
        return "a contrastive bound"

    @property
    def verbs(self) -> tuple[str, ...]:
        return INFORMATION_VERBS

    def capped(self, bound: Bound, p: Batch, q: Batch, cap: Scalar) -> Scalar:
        """`bound` on the joint scores `p` and the mismatched scores `q`, none above `cap`."""
        return bound(p.holding(jnp.minimum(p.values, cap)), q.holding(jnp.minimum(q.values, cap)))

    def best_cap(self, bound: Bound, p: Batch, q: Batch) -> Scalar:
        """The lowest cap that costs `bound` nothing on the validation scores `p` and `q`."""
        caps = jnp.append(jnp.quantile(p.values, jnp.array(_CAP_QUANTILES)), jnp.inf)
        values = jnp.stack([self.capped(bound, p, q, cap) for cap in caps])
        return caps[jnp.argmax(values > values.max() - _TIE)]

    def ceiling(self, bound: Bound, p: Batch, q: Batch) -> Scalar:
        """What a perfect critic would score by `bound` on the pairs of `p` and `q`."""
        joint = p.holding(jnp.full_like(p.values, _CERTAIN))
        mismatched = q.holding(jnp.full_like(q.values, -_CERTAIN))
        return bound(joint, mismatched)

    def rivals(self, p: Batch, q: Batch) -> Scalar:
        """The share of its mismatched scores in `q` that reach a typical joint score in `p`."""
        scores = q.values.reshape(len(p), -1)
        mass = q.mass.reshape(len(p), -1)
        reaching = jnp.where(scores >= p.values[:, None], mass, 0).sum(axis=1)
        # Padding gives 0/0.
        return jnp.nanmedian(reaching / p.mass)

    def is_at_limit(self, value: float, ceiling: float, rivals: float) -> bool:
        """Whether `value` is saturated: near its `ceiling`, or with hardly any `rivals` left."""
        return value > max(ceiling - _NEAR_CEILING, ceiling / 2) or rivals < _FEWEST_RIVALS
