"""The named f-divergences, in closed form."""

import math

import equinox as eqx
import jax.numpy as jnp
from jax.nn import softplus
from jax.scipy.special import xlogy

from ..._data.reading import Data
from ..._data.results import Exact
from ..families.base import Family
from ..families.ratio import KLBound
from .base import AbstractFDivergence, Values

_LOG2 = math.log(2)


class _InNats(AbstractFDivergence):
    @property
    def unit(self) -> str:
        return "nats"


class KL(_InNats):
    """The Kullback-Leibler divergence, ∫ p log(p/q), in nats.

    Here f(t) = t log t. Its bound, E_P[1 + v] - E_Q[e^v], is Nguyen, Wainwright and Jordan's. It
    takes the settings of `AbstractFDivergence`.

    References:
        Nguyen, Wainwright and Jordan (2010), https://arxiv.org/abs/0809.0853
    """

    def f(self, t: Values) -> Values:
        return xlogy(t, t)

    def slope(self, v: Values) -> Values:
        return 1 + v

    def intercept(self, v: Values) -> Values:
        return jnp.exp(v)

    def conjugate(self, s: Values) -> Values:
        return jnp.exp(s - 1)

    @property
    def family(self) -> Family:
        return KLBound()

    @property
    def ends(self) -> tuple[float, float]:
        return 0.0, math.inf


class ReverseKL(_InNats):
    """KL(Q‖P) = ∫ q log(q/p), in nats.

    Here f(t) = -log t. It takes the settings of `AbstractFDivergence`.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """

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
    """Pearson's χ² divergence, ∫ (p - q)²/q.

    Here f(t) = (t - 1)². It takes the settings of `AbstractFDivergence`.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """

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
    """Neyman's χ² divergence, ∫ (p - q)²/p.

    Here f(t) = (t - 1)²/t. It takes the settings of `AbstractFDivergence`.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """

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
    """The squared Hellinger distance, ½∫ (√p - √q)², from 0 to 1.

    Here f(t) = (√t - 1)²/2. It takes the settings of `AbstractFDivergence`.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """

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
    """The Jensen-Shannon divergence, ½KL(P‖M) + ½KL(Q‖M) for M = (P + Q)/2, from 0 to log 2 nats.

    Here f(t) = (t log t - (t + 1) log((t + 1)/2))/2. It takes the settings of
    `AbstractFDivergence`.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """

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
    """The total variation distance, ½∫ |p - q|, from 0 to 1.

    Here f(t) = |t - 1|/2. It takes the settings of `AbstractFDivergence`.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """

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
    """Jeffreys' divergence, KL(P‖Q) + KL(Q‖P), in nats.

    Here f(t) = (t - 1) log t. It takes the settings of `AbstractFDivergence`.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """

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
    """The α-divergence, (∫ p^α q^(1-α) - 1)/(α(α - 1)).

    Here f(t) = (t^α - αt + α - 1)/(α(α - 1)). It takes the settings of `AbstractFDivergence`.

    Attributes:
        alpha: Any finite order. 1 gives KL, 0 reverse KL, and 2 half of Pearson's χ².

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """

    alpha: float = eqx.field(static=True, converter=float)

    def __check_init__(self) -> None:
        if not math.isfinite(self.alpha):
            raise ValueError(f"alpha must be finite, not {self.alpha}.")

    def f(self, t: Values) -> Values:
        v = jnp.log(t)
        alpha = self.alpha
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
        power = self.alpha - 1
        flat = (power > 0) & (power * s <= -1)
        v = jnp.log1p(jnp.where(flat, 0, power * s)) / power if power else s
        return self._in_domain(s, jnp.where(flat, -self.ends[0], self.intercept(v)))

    @property
    def ends(self) -> tuple[float, float]:
        alpha = self.alpha
        at_zero = 1 / alpha if alpha > 0 else math.inf
        at_infinity = 1 / (1 - alpha) if alpha < 1 else math.inf
        return at_zero, at_infinity

    @property
    def reach(self) -> tuple[float, float]:
        return -20 / max(1.0, 1 - self.alpha), 20 / max(1.0, self.alpha)

    def renyi(self, value: float) -> float:
        """Convert to Rényi's divergence of order α > 0: log(1 + α(α - 1)·value)/(α - 1).

        Args:
            value: A value of this divergence. The map increases, so an interval's end will do.

        Returns:
            Rényi's divergence in nats.
        """
        if self.alpha <= 0:
            raise ValueError(f"Rényi's divergence needs alpha above 0, not {self.alpha}.")
        if self.alpha == 1:
            return value
        excess = self.alpha * (self.alpha - 1) * value
        if excess <= -1 + 1e-15:
            return math.copysign(math.inf, value)
        return math.log1p(excess) / (self.alpha - 1)

    def exact_renyi(self, p: Data, q: Data) -> Exact:
        """Rényi's divergence of order α > 0, log(Σ pᵢ^α qᵢ^(1-α))/(α - 1).

        Args:
            p: Probabilities that sum to one.
            q: The same, over the same outcomes.

        Returns:
            The divergence in nats.
        """
        return Exact(self.renyi(self.exact(p, q)))


def _box_cox(v: Values, power: float) -> Values:
    """(t^power - 1)/power at t = e^v, and its limit v at zero."""
    return jnp.expm1(power * v) / power if power else v
