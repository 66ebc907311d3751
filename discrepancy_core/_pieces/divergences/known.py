"""f-divergences between distributions whose probabilities or densities are known."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from ..._data.frames import in_row_order
from ..._data.reading import read_pair, read_values
from ..._data.results import Estimate, Exact, normal_interval
from ..protocols import Activation

_LARGEST_LOG = 700.0  # of a float64, with room for f


def in_float64(f: Activation, t: Float[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    """`f(t)` in double precision, even inside a trace."""
    with jax.ensure_compile_time_eval(), jax.enable_x64(True):
        return np.asarray(f(jnp.asarray(t, jnp.float64)))


def from_probabilities(f: Activation, ends: tuple[float, float], p: Any, q: Any) -> Exact:
    """Σ q f(p/q). `ends` price the outcomes that only one side has."""
    q = in_row_order(q, "q", p, "p")
    p, q = _probabilities(p, "p"), _probabilities(q, "q")
    if p.shape != q.shape:
        raise ValueError(f"p has {p.size} outcomes and q {q.size}, in shapes that must be equal.")
    shared = (p > 0) & (q > 0)
    total = q[shared] @ in_float64(f, p[shared] / q[shared])
    for price, mass in zip(ends, (q[p == 0].sum(), p[q == 0].sum()), strict=True):
        total += price * mass if mass > 0 else 0.0
    return Exact(max(total, 0.0))


def _probabilities(data: Any, name: str) -> Float[np.ndarray, "..."]:
    mass = read_values(data, name, least=1).astype(np.float64)
    if mass.min() < 0:
        raise ValueError(f"{name} has a negative mass, {mass.min():g}. Give probabilities.")
    if abs(mass.sum() - 1) > 1e-4:
        raise ValueError(f"{name} sums to {mass.sum():g}, not 1. Divide it by its sum.")
    return mass / mass.sum()


def from_log_densities(
    f: Activation,
    ends: tuple[float, float],
    unit: str,
    log_p: Callable[..., Any],
    log_q: Callable[..., Any],
    x: Any,
    y: Any,
    weights: Any,
) -> Estimate:
    """D = E_P g + E_Q g with g = f(r)/(1 + r), which is bounded whenever the divergence is."""
    samples = read_pair(x, y, weights)
    sides = []
    for points, given in zip((x, y), weights or (None, None), strict=True):
        v = np.asarray(log_p(points), np.float64) - np.asarray(log_q(points), np.float64)
        if v.size != len(points) or np.isnan(v).any():
            raise ValueError(
                "log_p and log_q must give one number for each row, and one of the two must be "
                "finite there. Sum the log densities of independent columns."
            )
        shares = _shares(f, ends, v.ravel())
        given = in_row_order(given, "weights", points, "the sample")
        sides.append(shares if given is None else shares[np.ravel(given) > 0])
    pairs = [(sample.mass, g) for sample, g in zip(samples, sides, strict=True)]
    value = float(sum(mass @ g for mass, g in pairs))
    error = 0.0
    if math.isfinite(value):
        terms = [mass * (g - mass @ g) / math.sqrt(1 - mass @ mass) for mass, g in pairs]
        error = float(np.hypot.reduce(np.concatenate(terms)))
    return Estimate(value, normal_interval(value, error), "estimate", unit)


def _shares(
    f: Activation, ends: tuple[float, float], v: Float[np.ndarray, " rows"]
) -> Float[np.ndarray, " rows"]:
    """g at each log ratio, or its limit where the ratio is beyond float64."""
    far = np.abs(v) > _LARGEST_LOG
    end = np.where(v < 0, *ends)
    if (far & np.isfinite(v) & np.isinf(end)).any():
        raise ValueError(
            f"The density ratio passes e^{_LARGEST_LOG:g}, beyond what float64 holds. The "
            "distributions barely overlap: use a bounded divergence such as JensenShannon."
        )
    ratio = np.exp(np.where(far, 0.0, v))
    return np.where(far, end, in_float64(f, ratio) / (1 + ratio))
