"""An f-divergence derived from f alone."""

import math
from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from ..._backend.checks import checked
from ..protocols import Activation
from .base import AbstractFDivergence, Values
from .known import in_float64

_LOG_RATIOS = np.arange(-1344, 1345) / 64  # ±21, with 0 on the grid
_COMMON = 3  # log ratios within this of zero are those that most critics give
_TINY = np.array([1e-50, 1e-100, 1e-150])  # ratios from which the limits of f are extrapolated
_CURVED_SHARE = 0.25  # of the common ratios; a piecewise-linear f bends at only a few
_FLOAT32_TOLERANCE = 1e-3
_MOST_GROWTH = 1e9  # of a term beyond its size near v = 0; its square still fits in float32


class FDivergence(AbstractFDivergence):
    """The f-divergence E_Q f(p/q) of any convex f with f(1) = 0.

    The activation, the conjugate, the limits at 0 and ∞ and the range that is safe in float32
    are all derived from f.

    Args:
        f: An elementwise function, written with operators or `jax.numpy`.
        loss: The generator's loss, as in `AbstractFDivergence`.
        training: The critic's loss, as in `AbstractFDivergence`.

    Examples:
        >>> import discrepancy_core as dc
        >>> le_cam = dc.FDivergence(lambda t: (t - 1) ** 2 / (2 * (t + 1)))
        >>> round(le_cam.exact([1, 0], [0, 1]), 6)
        1.0

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """

    function: Activation
    _ends: tuple[float, float] = eqx.field(static=True, repr=False)
    _reach: tuple[float, float] = eqx.field(static=True, repr=False)
    _smooth: bool = eqx.field(static=True, repr=False)

    @checked
    def __init__(
        self,
        f: Activation,
        *,
        loss: Literal["minimax", "non-saturating"] = "minimax",
        training: Literal["logistic", "bound"] = "logistic",
    ) -> None:
        self.function = f
        self.loss = loss
        self.training = training
        _check_convex(f)
        self._ends = _limit(in_float64(f, _TINY)), _limit(in_float64(f, 1 / _TINY) * _TINY)
        self._reach = _safe_reach(f)
        self._smooth = _has_curvature(f)

    def f(self, t: Values) -> Values:
        return self.function(t)

    def slope(self, v: Values) -> Values:
        return _tangent(self.function, v)[0]

    def intercept(self, v: Values) -> Values:
        return _tangent(self.function, v)[1]

    @property
    def ends(self) -> tuple[float, float]:
        return self._ends

    @property
    def reach(self) -> tuple[float, float]:
        return self._reach

    @property
    def smooth(self) -> bool:
        return self._smooth


def _tangent(f: Activation, v: Values) -> tuple[Values, Values]:
    """f'(t) and f*(f'(t)) at t = e^v."""
    t = jnp.exp(v)
    height, slope = jax.jvp(f, (t,), (jnp.ones_like(t),))
    return slope, t * slope - height


def _has_curvature(f: Activation) -> bool:
    rises = np.diff(in_float64(lambda v: _tangent(f, v)[0], _LOG_RATIOS))
    rises = rises[np.abs(_LOG_RATIOS[1:]) < _COMMON]
    return bool((rises > 1e-12 * rises.max()).mean() > _CURVED_SHARE)


def _check_convex(f: Activation) -> None:
    t = np.exp(_LOG_RATIOS)
    try:
        shape = jax.eval_shape(f, jax.ShapeDtypeStruct(t.shape, jnp.float32)).shape
    except TypeError as error:
        raise TypeError(
            "JAX cannot differentiate f. Write it with operators and jax.numpy, not with numpy, "
            "math or if."
        ) from error
    if shape != t.shape:
        raise ValueError("f must give one value for each ratio in an array.")
    heights = in_float64(f, t)
    at_one = heights[len(t) // 2]
    usable = np.isfinite(heights)
    if not abs(at_one) <= 1e-6 * max(np.abs(heights[np.abs(_LOG_RATIOS) < 1]).max(), 1e-30):
        raise ValueError(f"f(1) must be 0, but it is {at_one:g}. Subtract f(1).")
    if not usable[np.abs(_LOG_RATIOS) <= _COMMON].all():
        raise ValueError("f must be finite for every ratio above 0.")
    t, heights = t[usable], heights[usable]
    chords = np.diff(heights) / np.diff(t)
    rounding = 1e-12 * (np.abs(heights) + t + 1)[1:] / np.diff(t)
    bent = np.diff(chords) < -(rounding[1:] + rounding[:-1] + 1e-9 * np.abs(chords[1:]))
    if bent.any():
        where = t[1:-1][bent]
        nearest = where[np.abs(np.log(where)).argmin()]
        raise ValueError(f"f must be convex, but it bends downwards near t = {nearest:.3g}.")


def _limit(values: Float[np.ndarray, " 3"]) -> float:
    """Aitken's extrapolation, for a sequence that converges geometrically or not at all."""
    if not np.isfinite(values).all():
        return math.inf
    first, second = np.diff(values)
    if abs(second) <= 1e-9 * (1 + abs(values[2])):
        return float(values[2]) if abs(values[2]) > 1e-30 else 0.0
    if abs(second) < abs(first) / 2:
        return float(values[2] + second**2 / (first - second))
    return math.inf


def _safe_reach(f: Activation) -> tuple[float, float]:
    """How far from v = 0 float32 stays moderate and agrees with float64."""

    def terms(v: Values) -> Values:
        values, gradients = jax.jvp(lambda v: jnp.stack(_tangent(f, v)), (v,), (jnp.ones_like(v),))
        return jnp.concatenate([values, gradients])

    # Off the grid's round numbers, where a kink could sit.
    v = (_LOG_RATIOS + 1e-3).astype(np.float32)
    exact = in_float64(terms, v)
    with jax.ensure_compile_time_eval():
        rough = np.asarray(terms(jnp.asarray(v)))
    size = np.abs(exact[:2, np.abs(v) < 1]).max()
    with np.errstate(invalid="ignore"):
        close = np.abs(rough - exact) <= _FLOAT32_TOLERANCE * (np.abs(exact[:2]).sum(axis=0) + size)
    unsafe = v[~(close & (np.abs(exact) < _MOST_GROWTH * size)).all(axis=0)]
    # The soft limit passes its reach by up to 1.
    low = unsafe[unsafe < 0].max(initial=-21) + 1
    high = unsafe[unsafe > 0].min(initial=21) - 1
    return min(float(low), -0.1), max(float(high), 0.1)
