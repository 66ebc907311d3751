"""An interval for the true divergence, from held-out log ratios that are not the true ones.

Three things widen it: sampling noise, the learners' shortfall, and the rows of one sample that lie
beyond all rows of the other, where any ratio is an extrapolation.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from scipy.special import expit, stdtrit

import discrepancy_core as dc

from ._blocks import Both, independent_rows
from ._logistic import Scores

# Log ratios are clipped here, a little short of where a float64 exponential overflows.
_LARGEST_LOG = 690.0
# The shortfall is measured by a local approximation, which fails beyond this many nats.
_LARGEST_SHORTFALL = 1.0
# The best of several learners flatters itself. Taking off so many squared margins asks three
# standard errors of a lower end above zero, and next to nothing of a large divergence.
_OPTIMISM = 1.2
# Nothing limits a divergence that the tails multiply by more than this, unless they add little.
_MOST_EXTRAPOLATION = 2.5
_SMALL_EXTRAPOLATION = 0.5
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(8)
# The tail index is read between a sample's most extreme row and the one of this rank.
_TAIL_ROWS = 12
# Under this index the other sample goes on where this one ends, and nothing limits the ratio.
_LEAST_TAIL_INDEX = 0.15
# The log ratio may pass the edge by this many times what a Pareto tail would give, on average.
_TAIL_ALLOWANCE = 2
_FEWEST_BEYOND = 5  # rows; fewer beyond the other sample's edge are chance


def plug_in(divergence: dc.AbstractFDivergence, logs: Both) -> float:
    """The divergence if these log ratios were the true ones."""
    values = (each.values.clip(-_LARGEST_LOG, _LARGEST_LOG) for each in logs)
    masses = [each.mass for each in logs]
    found = divergence.monte_carlo(np.asarray, np.zeros_like, *values, weights=masses)
    return max(found.value, 0.0)


def interval(
    divergence: dc.AbstractFDivergence, logs: Both, replicates: Iterable[Both], shortfall: float
) -> tuple[float, float]:
    """A 95% interval, given leave-one-block-out log ratios and an upper limit on the shortfall."""
    p, q = logs
    of_p = _tail(p, q)
    of_q = _tail(_negated(q), _negated(p))

    def borne_out(each: Both) -> float:
        """The divergence without the part that is extrapolated."""
        capped = _mapped(each, lambda v: v.clip(-of_q.cap, of_p.cap))
        # Where f has a corner, noise in the log ratios raises the plug-in value, but not the bound.
        return plug_in(divergence, capped) if divergence.smooth else _bound(divergence, capped)

    values = [(borne_out(each), plug_in(divergence, each)) for each in replicates]
    lower_margin, upper_margin = (_jackknife_margin(each) for each in zip(*values, strict=True))
    least = min(borne_out(logs), plug_in(divergence, logs))
    unflattered = max(least - _OPTIMISM * lower_margin * lower_margin, 0)
    low = max(math.sqrt(unflattered) - lower_margin, 0) ** 2

    price_of_q, price_of_p = divergence.ends
    endless = (of_p.endless and price_of_p == math.inf) or (of_q.endless and price_of_q == math.inf)
    if endless or shortfall > _LARGEST_SHORTFALL:
        return low, math.inf
    stretched = _mapped(
        logs, lambda v: v + of_p.excess * (v > of_p.edge) - of_q.excess * (-v > of_q.edge)
    )
    if plug_in(divergence, stretched) > _MOST_EXTRAPOLATION * least + _SMALL_EXTRAPOLATION:
        return low, math.inf
    most = max(plug_in(divergence, _with_shortfall(stretched, shortfall)), least)
    root = math.sqrt(most) + upper_margin
    return low, min(root * root, price_of_q + price_of_p)


def _bound(divergence: dc.AbstractFDivergence, logs: Both) -> float:
    """The variational lower bound, E_P[T] - E_Q[f*(T)]."""
    p, q = (jnp.asarray(each.values.clip(*divergence.reach)) for each in logs)
    x, y = (each.mass / each.mass.sum() for each in logs)
    return max(x @ np.asarray(divergence.slope(p)) - y @ np.asarray(divergence.intercept(q)), 0.0)


class _Tail(NamedTuple):
    """The rows of P whose log ratio is above that of every row of Q.

    Attributes:
        edge: The largest log ratio in Q.
        cap: The largest log ratio that the rows themselves bear out.
        excess: By how much the log ratio may be too low beyond the edge, on average.
        endless: Whether that tail is too heavy to extrapolate.
    """

    edge: float
    cap: float
    excess: float
    endless: bool


def _tail(p: dc.Sample, q: dc.Sample) -> _Tail:
    """From ranks alone: near its start, the ROC curve is taken to be a power of Q's mass."""
    p_rows, q_rows = (independent_rows(replace(s, values=expit(s.values))) for s in (p, q))
    edge = float(q.values.max())
    beyond = p.mass[p.values > edge].sum()
    if beyond == 0:
        return _Tail(edge, max(edge, 0), 0.0, endless=False)
    rank = min(_TAIL_ROWS, q_rows / 2)
    inner = np.quantile(q.values, 1 - rank / q_rows, weights=q.mass, method="inverted_cdf")
    p_near = p.mass[p.values >= inner].sum() - beyond + 1 / p_rows
    # Ties may put more of Q near the edge than was asked for.
    p_near *= rank / q_rows / q.mass[q.values >= inner].sum()
    index = min(math.log1p(p_near / beyond) / math.log(max(rank, 2)), 1)
    endless = index < _LEAST_TAIL_INDEX and beyond * p_rows >= _FEWEST_BEYOND
    expected = 1 / max(index, _LEAST_TAIL_INDEX) - 1
    fitted = p.mass @ np.maximum(p.values - edge, 0) / beyond
    excess = max(_TAIL_ALLOWANCE * expected - fitted, expected / _TAIL_ALLOWANCE)
    return _Tail(edge, max(math.log(beyond * q_rows), edge, 0), excess, endless)


def _negated(logs: dc.Sample) -> dc.Sample:
    return replace(logs, values=-logs.values)


def _mapped(logs: Both, change: Callable[[Scores], Scores]) -> Both:
    p, q = (replace(each, values=change(each.values)) for each in logs)
    return p, q


def _with_shortfall(logs: Both, nats: float) -> Both:
    """The log ratios with one more column, of normals so many nats apart, by quadrature."""
    p, q = (
        dc.Sample(
            np.add.outer(each.values, sign * nats + math.sqrt(2 * nats) * _NODES).ravel(),
            np.outer(each.mass, _NODE_WEIGHTS / _NODE_WEIGHTS.sum()).ravel(),
        )
        for sign, each in zip((1, -1), logs, strict=True)
    )
    return p, q


def _jackknife_margin(replicates: tuple[float, ...]) -> float:
    """Half of a 95% Student's t interval, on the scale of the divergence's root.

    Near zero a divergence is a square, so the root stabilises its variance.
    """
    freedom = len(replicates) - 1
    with np.errstate(over="ignore", invalid="ignore"):
        margin = stdtrit(freedom, 0.975) * np.sqrt(replicates).std() * math.sqrt(freedom)
    return math.inf if math.isnan(margin) else float(margin)
