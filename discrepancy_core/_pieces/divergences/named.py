"""The named f-divergences, in closed form."""

import math
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax.nn import softplus
from jax.scipy.special import xlogy

from ..._data.results import Exact
from .base import AbstractFDivergence, Values

_LOG2 = math.log(2)


class _InNats(AbstractFDivergence):
    @property
    def unit(self) -> str:
        return "nats"


class KL(_InNats):
    """Kullback-Leibler: f(t) = t log t. Its bound is NWJ's."""

    def f(self, t: Values) -> Values:
        return xlogy(t, t)

    def slope(self, v: Values) -> Values:
        return 1 + v

    def intercept(self, v: Values) -> Values:
        return jnp.exp(v)

    def conjugate(self, s: Values) -> Values:
        return jnp.exp(s - 1)

    @property
    def measures_kl(self) -> bool:
        return True

    @property
    def ends(self) -> tuple[float, float]:
        return 0.0, math.inf


class ReverseKL(_InNats):
    """KL(Q‖P): f(t) = -log t."""

    def f(self, t: Values) -> Values:
        return -jnp.log(t)

    def slope(self, v: Values) -> Values:
        return -jnp.exp(-v)

    def intercept(self, v: Values) -> Values:
        return v - 1

    def conjugate(self, s: Values) -> Values:
        return self._in_domain(s, -1 - jnp.log(-s))

    @property
    def ends(self) -> tuple[float, float]:
        return math.inf, 0.0


class Pearson(AbstractFDivergence):
    """Pearson's χ²: f(t) = (t - 1)²."""

    def f(self, t: Values) -> Values:
        return (t - 1) ** 2

    def slope(self, v: Values) -> Values:
        return 2 * jnp.expm1(v)

    def intercept(self, v: Values) -> Values:
        return jnp.expm1(2 * v)

    def conjugate(self, s: Values) -> Values:
        return jnp.maximum(1 + s / 2, 0) ** 2 - 1

    @property
    def ends(self) -> tuple[float, float]:
        return 1.0, math.inf

    @property
    def reach(self) -> tuple[float, float]:
        return -20.0, 10.0


class Neyman(AbstractFDivergence):
    """Neyman's χ²: f(t) = (t - 1)²/t."""

    def f(self, t: Values) -> Values:
        return (t - 1) * (1 - 1 / t)

    def slope(self, v: Values) -> Values:
        return -jnp.expm1(-2 * v)

    def intercept(self, v: Values) -> Values:
        return -2 * jnp.expm1(-v)

    def conjugate(self, s: Values) -> Values:
        return self._in_domain(s, 2 - 2 * jnp.sqrt(1 - s))

    @property
    def ends(self) -> tuple[float, float]:
        return math.inf, 1.0

    @property
    def reach(self) -> tuple[float, float]:
        return -10.0, 20.0


class Hellinger(AbstractFDivergence):
    """Squared Hellinger distance, from 0 to 1: f(t) = (√t - 1)²/2."""

    def f(self, t: Values) -> Values:
        return (jnp.sqrt(t) - 1) ** 2 / 2

    def slope(self, v: Values) -> Values:
        return -jnp.expm1(-v / 2) / 2

    def intercept(self, v: Values) -> Values:
        return jnp.expm1(v / 2) / 2

    def conjugate(self, s: Values) -> Values:
        return self._in_domain(s, jnp.divide(s, 1 - 2 * s))

    @property
    def ends(self) -> tuple[float, float]:
        return 0.5, 0.5


class JensenShannon(_InNats):
    """Jensen-Shannon, from 0 to log 2: f(t) = (t log t - (t + 1) log((t + 1)/2))/2."""

    def f(self, t: Values) -> Values:
        return (xlogy(t, 2 * t / (1 + t)) + _LOG2 - jnp.log1p(t)) / 2

    def slope(self, v: Values) -> Values:
        return (_LOG2 - softplus(-v)) / 2

    def intercept(self, v: Values) -> Values:
        return (softplus(v) - _LOG2) / 2

    def conjugate(self, s: Values) -> Values:
        return self._in_domain(s, -jnp.log1p(-jnp.expm1(2 * s)) / 2)

    @property
    def ends(self) -> tuple[float, float]:
        return _LOG2 / 2, _LOG2 / 2

    @property
    def reach(self) -> tuple[float, float]:
        return -1e6, 1e6


class TotalVariation(AbstractFDivergence):
    """Total variation, from 0 to 1: f(t) = |t - 1|/2."""

    def f(self, t: Values) -> Values:
        return jnp.abs(t - 1) / 2

    def slope(self, v: Values) -> Values:
        return jnp.sign(v) / 2

    def intercept(self, v: Values) -> Values:
        return self.slope(v)

    def conjugate(self, s: Values) -> Values:
        return self._in_domain(s, jnp.maximum(s, -0.5))

    @property
    def ends(self) -> tuple[float, float]:
        return 0.5, 0.5

    @property
    def smooth(self) -> bool:
        return False


class Jeffreys(_InNats):
    """KL plus reverse KL: f(t) = (t - 1) log t."""

    def f(self, t: Values) -> Values:
        return (t - 1) * jnp.log(t)

    def slope(self, v: Values) -> Values:
        return v - jnp.expm1(-v)

    def intercept(self, v: Values) -> Values:
        return v + jnp.expm1(v)

    @property
    def ends(self) -> tuple[float, float]:
        return math.inf, math.inf


class Power(AbstractFDivergence):
    """The power family: f(t) = (t^α - αt + α - 1)/(α(α - 1)). KL at α = 1, reverse KL at 0."""

    alpha: float = eqx.field(static=True, converter=float)

    def __check_init__(self) -> None:
        if not math.isfinite(self.alpha):
            raise ValueError(f"alpha must be finite, not {self.alpha}.")

    def f(self, t: Values) -> Values:
        v, alpha = jnp.log(t), self.alpha
        # Each form is accurate at the α where the other divides by zero.
        if alpha < 0.5:
            inside = (_box_cox(v, alpha) - (t - 1)) / (alpha - 1)
        else:
            inside = (t * _box_cox(v, alpha - 1) - (t - 1)) / alpha
        return jnp.where(t == 0, self.ends[0], inside)

    def slope(self, v: Values) -> Values:
        return _box_cox(v, self.alpha - 1)

    def intercept(self, v: Values) -> Values:
        return _box_cox(v, self.alpha)

    def conjugate(self, s: Values) -> Values:
        bend = self.alpha - 1
        flat = (bend > 0) & (bend * s <= -1)
        v = jnp.log1p(jnp.where(flat, 0, bend * s)) / bend if bend else s
        return self._in_domain(s, jnp.where(flat, -self.ends[0], self.intercept(v)))

    @property
    def ends(self) -> tuple[float, float]:
        alpha = self.alpha
        return 1 / alpha if alpha > 0 else math.inf, 1 / (1 - alpha) if alpha < 1 else math.inf

    @property
    def reach(self) -> tuple[float, float]:
        return -20 / max(1.0, 1 - self.alpha), 20 / max(1.0, self.alpha)

    def renyi(self, value: float) -> float:
        """Rényi's divergence of order α, in nats, from a value of this divergence.

        The map increases, so it also carries the ends of an interval.
        """
        if self.alpha <= 0:
            raise ValueError(f"Rényi's divergence needs alpha above 0, not {self.alpha}.")
        if self.alpha == 1:
            return value
        excess = self.alpha * (self.alpha - 1) * value
        if excess <= -1 + 1e-15:
            return math.copysign(math.inf, value)
        return math.log1p(excess) / (self.alpha - 1)

    def exact_renyi(self, p: Any, q: Any) -> Exact:
        """Rényi's divergence of order α between two lists of probabilities."""
        return Exact(self.renyi(self.exact(p, q)))


def _box_cox(v: Values, power: float) -> Values:
    """(t^power - 1)/power at t = e^v, and its limit v at zero."""
    return jnp.expm1(power * v) / power if power else v
