"""What all f-divergences share: the variational bound, the losses and exact values."""

import abc
import math
from collections.abc import Callable
from typing import Any, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, Scalar

from ..._backend.checks import one_of
from ..._data.batch import Batch
from ..._data.reading import Data, DataPair
from ..._data.results import Estimate, Exact, Kind
from ..constraints.activation import DomainActivation
from ..discrepancy import Discrepancy
from ..families.base import Family
from ..protocols import Activation
from .known import from_log_densities, from_probabilities

Values = Float[Array, "*shape"]

_EDGE_TOLERANCE = 1e-6  # about float32's rounding at the edge of the conjugate's domain
_SMOOTHING_WIDTHS = (0.1, 0.3, 1.0, 3.0, 10.0)  # log ratios: they see a step from near and far


@jax.custom_jvp
def _softplus(v: Values) -> Values:
    return jax.nn.softplus(v)


# JAX's own rule reads the value, and so keeps a slow logarithm that training never needs.
_softplus.defjvps(lambda tangent, _, v: tangent * jax.nn.sigmoid(v))


def logistic_loss(p: Batch, q: Batch) -> Scalar:
    """The classifier's loss at equal priors. Its minimiser is the log density ratio."""
    return p.mean(_softplus(-p.values)) + q.mean(_softplus(q.values))


class AbstractFDivergence(Discrepancy):
    """D_f(P‖Q) = E_Q f(p/q), measured through its bound E_P[T] - E_Q[f*(T)].

    The critic's raw output v is read as log(p/q), so T = f'(e^v).

    Attributes:
        loss: The generator's loss. `"minimax"` descends the bound itself. `"non-saturating"`
            raises T instead, which keeps its gradient far from the data but changes the best
            fit of a generator too small to match them.
        training: The critic's loss. Every f has the same best v, so the default finds it by
            the logistic loss, whose gradients are bounded. `"bound"` climbs the bound itself.

    References:
        Nguyen, Wainwright and Jordan (2010), https://arxiv.org/abs/0809.0853

        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """

    loss: Literal["minimax", "non-saturating"] = eqx.field(
        default="minimax", static=True, kw_only=True
    )
    training: Literal["logistic", "bound"] = eqx.field(
        default="logistic", static=True, kw_only=True
    )

    def __check_init__(self) -> None:
        one_of("loss", self.loss, ("minimax", "non-saturating"))
        one_of("training", self.training, ("logistic", "bound"))

    @abc.abstractmethod
    def f(self, t: Values) -> Values:
        """The convex function, elementwise on density ratios `t`. It has f(1) = 0."""

    @abc.abstractmethod
    def slope(self, v: Values) -> Values:
        """T = f'(e^v), the slope of f's tangent, elementwise on log ratios `v`."""

    @abc.abstractmethod
    def intercept(self, v: Values) -> Values:
        """f*(T) = e^v·f'(e^v) - f(e^v) on log ratios `v`, in a form that does not overflow."""

    @property
    @abc.abstractmethod
    def ends(self) -> tuple[float, float]:
        """f(0) and f'(∞): what a unit of mass adds where only Q, and only P, has it."""

    @property
    def reach(self) -> tuple[float, float]:
        """The raw outputs between which the bound and its gradients are safe in float32."""
        return -20.0, 20.0

    @property
    def smooth(self) -> bool:
        """Whether f has curvature. If not, the losses take their gradients from a smoothed f."""
        return True

    @property
    def kind(self) -> Kind:
        return "lower-bound"

    @property
    def domain(self) -> tuple[float, float]:
        """The ends of the interval on which the conjugate is finite."""
        return -math.inf, self.ends[1]

    @property
    def activation(self) -> DomainActivation:
        """The map from a raw output to T."""
        return DomainActivation(self._activate)

    def conjugate(self, s: Values) -> Values:
        """The convex conjugate, f*(s) = sup over t > 0 of st - f(t).

        Args:
            s: Any array.

        Returns:
            f* at each entry; infinite outside `domain`.
        """
        s = jnp.asarray(s, float)
        v = self._invert(jax.lax.stop_gradient(s))
        # The supremum's own t holds still under differentiation.
        inside = self.intercept(v) + (s - self.slope(v)) * jnp.exp(v)
        return self._in_domain(s, jnp.maximum(inside, -self.ends[0]))

    def best_critic(self, ratio: ArrayLike) -> Float[Array, "..."]:
        """The critic that makes the bound tight.

        Args:
            ratio: Values of p/q.

        Returns:
            T = f'(p/q) at each.
        """
        return self.slope(jnp.log(jnp.asarray(ratio, float)))

    def ratio(self, critic: ArrayLike) -> Float[Array, "..."]:
        """The inverse of `best_critic`. From a raw output v, the ratio is just e^v.

        Args:
            critic: Values of T.

        Returns:
            The density ratio (f*)'(T) that each stands for.

        Raises:
            ValueError: f is piecewise linear.
        """
        if not self.smooth:
            raise ValueError("A piecewise-linear f gives many ratios one T. Use the raw output.")
        return jax.grad(lambda s: self.conjugate(s).sum())(jnp.asarray(critic, float))

    def exact(self, p: Data, q: Data) -> Exact:
        """The divergence between two discrete distributions: Σ qᵢ f(pᵢ/qᵢ), in float64.

        Args:
            p: Probabilities that sum to one. Zeros are allowed.
            q: The same, over the same outcomes.

        Returns:
            A `float`, which may be infinite.

        Examples:
            >>> import discrepancy_core as dc
            >>> round(dc.KL().exact([0.5, 0.5], [0.8, 0.2]), 6)
            0.223144
        """
        return from_probabilities(self.f, self.ends, p, q)

    def monte_carlo(
        self,
        log_p: Callable[..., Any],
        log_q: Callable[..., Any],
        x: Data,
        y: Data,
        *,
        weights: DataPair | None = None,
    ) -> Estimate:
        """The divergence between known densities: E_P[g] + E_Q[g], with g = f(p/q)/(1 + p/q).

        Args:
            log_p: The log density of P. It is called on a whole sample, and gives a number a row.
            log_q: The same for Q.
            x: A sample of P.
            y: A sample of Q.
            weights: The weights of x's rows and of y's; either may be `None`.

        Returns:
            An unbiased estimate, with its interval.
        """
        return from_log_densities(self.f, self.ends, self.unit, log_p, log_q, x, y, weights)

    def value(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        return p.mean(self._activate(p.values)) - q.mean(self._conjugate_at(q.values))

    def critic_loss(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        if self.training == "logistic":
            return logistic_loss(p, q)
        return self._trainable(self._conjugate_at, q) - self._trainable(self._activate, p)

    def generator_loss(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        term = self._conjugate_at if self.loss == "minimax" else self._activate
        return -self._trainable(term, q)

    def activated(self, activation: Activation) -> Discrepancy:
        with jax.ensure_compile_time_eval():
            highest = float(activation(jnp.linspace(-30.0, 30.0, 121)).max())
        if not highest <= self.ends[1] + _EDGE_TOLERANCE:
            raise ValueError(
                f"The conjugate of {type(self).__name__} is infinite above {self.ends[1]:.4g}, but "
                f"this DomainActivation reaches {highest:.4g}. Leave it out to use the default."
            )
        return _Activated(self)

    def _in_domain(self, s: Values, inside: Values) -> Values:
        return jnp.where(s > self.ends[1], jnp.inf, inside)

    def _limit(self, v: Values) -> Values:
        """The identity within reach; beyond, it flattens slowly, so gradients never vanish."""
        inside = jnp.clip(v, *self.reach)
        return inside + jax.nn.soft_sign(v - inside)

    def _activate(self, v: Values) -> Values:
        return self.slope(self._limit(v))

    def _conjugate_at(self, v: Values) -> Values:
        return self.intercept(self._limit(v))

    def _trainable(self, term: Activation, batch: Batch) -> Scalar:
        """The mean of `term`. For a step function, with a smoothed straight-through gradient."""
        if self.smooth:
            return batch.mean(term(batch.values))
        v = jax.lax.stop_gradient(batch.values)
        differences = [(term(v + h) - term(v - h)) / (2 * h) for h in _SMOOTHING_WIDTHS]
        gradient = sum(differences) / len(differences)
        return batch.mean(term(v) + gradient * (batch.values - v))

    def _invert(self, s: Values) -> Values:
        """The v at which the slope is s, by bisection."""

        def halve(_: int, bracket: tuple[Values, Values]) -> tuple[Values, Values]:
            low, high = bracket
            middle = (low + high) / 2
            under = self.slope(middle) < s
            return jnp.where(under, middle, low), jnp.where(under, high, middle)

        low, high = self.reach
        bracket = jnp.full_like(s, low - 1), jnp.full_like(s, high + 1)
        return jax.lax.fori_loop(0, np.finfo(s.dtype).nmant + 8, halve, bracket)[1]


class _Activated(Discrepancy):
    """An f-divergence whose critic gives T itself."""

    divergence: AbstractFDivergence

    @property
    def kind(self) -> Kind:
        return "lower-bound"

    @property
    def unit(self) -> str:
        return self.divergence.unit

    @property
    def family(self) -> Family:
        return self.divergence.family

    def value(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        # A saturated activation rounds to the domain's edge, where the conjugate may be infinite.
        edge = self.divergence.ends[1]
        top = edge - _EDGE_TOLERANCE * max(1.0, abs(edge)) if math.isfinite(edge) else edge
        conjugates = self.divergence.conjugate(jnp.minimum(q.values, top))
        return p.mean(jnp.minimum(p.values, top)) - q.mean(conjugates)

    def generator_loss(self, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
        return self.value(p, q, key=key) if self.divergence.loss == "minimax" else -q.mean(q.values)

    def activated(self, activation: Activation) -> Discrepancy:
        return self.divergence.activated(activation)
