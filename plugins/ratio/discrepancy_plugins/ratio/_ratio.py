"""A fitted density ratio, and what can be read from it."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy.special import softmax, stdtrit

import discrepancy_core as dc

from ._bridge import bridge
from ._link import GROUPS, LITTLE_OVERLAP, Both, Link, advantage, groups_of, overlap
from ._logistic import Scores, effective_rows

_TRAINING_ROWS, _TRAINING_VALUES = 50_000, 1 << 24
_LEAST_OVERLAP, _FEWEST_SHARED = 0.02, 5
_LARGEST_LOG = 690.0  # of a float64


@dataclass(frozen=True, repr=False)
class DensityRatio:
    """p/q, as `density_ratio` returns it."""

    _scaling: dc.Scaling
    _names: tuple[Any, ...]
    _links: list[Link]
    _scores: Both  # each row's held-out score under each link, a link a column
    _differ: bool  # if not, the ratio is one everywhere

    @classmethod
    def fit(
        cls,
        x: dc.Sample,
        y: dc.Sample,
        critic: dc.Critic | None,
        key: PRNGKeyArray,
        names: tuple[Any, ...] = (),
    ) -> Self:
        scaling, whole, some = prepared(x, y, key)

        def chain(links: list[Link]) -> Self:
            p, q = (
                replace(each, values=np.column_stack([link.held_out(each) for link in links]))
                for each in whole
            )
            return cls(scaling, names, links, (p, q), True)

        direct = chain([Link.fit(*some, critic, key)])
        flat = replace(direct, _differ=False)
        if advantage(direct._held_out(), flat._held_out()) < 1:
            return flat
        if direct.overlap > LITTLE_OVERLAP:
            return direct
        bridged = chain(bridge(*some, critic, key))
        # Each link is also read far from its own rows, where it may be wrong.
        return direct if advantage(direct._held_out(), bridged._held_out()) > 2 else bridged

    def log_ratio(self, points: Any) -> Float[np.ndarray, " rows"]:
        """log p/q at each row of `points`, which have the samples' columns."""
        rows, shape = dc.read_values(points, "points", 1, self._names), self._scaling.centre.shape
        if rows.shape[1:] != shape:
            raise ValueError(
                f"A row of points has shape {rows.shape[1:]}, but the samples' rows have shape "
                f"{shape}. Give one point a row."
            )
        if not self._differ:
            return np.zeros(len(rows))
        rows = self._scaling.tamed(rows)
        return np.sum([np.polyval(link.line, link.mean(rows)) for link in self._links], axis=0)

    @property
    def weights(self) -> Float[np.ndarray, " rows"]:
        """Weights of mean one that make y's rows stand for x, each from a model that left it out.

        They include any weights given for y. Rows that were given none are left out.
        """
        y = self._held_out()[1]
        return len(y) * softmax(y.values + np.log(y.mass))

    @property
    def effective_sample_size(self) -> float:
        """How many plain rows the weighted rows of y are worth."""
        return effective_rows(self.weights)

    @property
    def overlap(self) -> float:
        """∫ 2pq/(p + q): 1 for equal distributions and 0 for disjoint ones."""
        return overlap(*self._held_out())

    @property
    def saturated(self) -> bool:
        """Whether the samples barely overlap, so that the ratio's size is an extrapolation."""
        rows = min(effective_rows(each.mass) for each in self._scores)
        return self.overlap < max(_LEAST_OVERLAP, _FEWEST_SHARED / rows)

    @property
    def models(self) -> tuple[str, ...]:
        """The kind of model in each link of the chain; none where no difference was found."""
        return tuple(link.kind for link in self._links) if self._differ else ()

    @dc.checked
    def divergence(self, divergence: dc.AbstractFDivergence) -> dc.Estimate:
        """Any f-divergence, read from each row's held-out ratio.

        The interval is a jackknife over groups of rows, which calibrates the ratio anew each time.
        """

        def read(lines: list[Float[np.ndarray, " 2"]], without: int = -1) -> float:
            x, y = self._under(lines)
            masses = [each.mass * (groups_of(each) != without) for each in (x, y)]
            logs = (each.values.clip(-_LARGEST_LOG, _LARGEST_LOG) for each in (x, y))
            return divergence.monte_carlo(np.asarray, np.zeros_like, *logs, weights=masses).value

        value = read([link.line for link in self._links])
        others = [read([link.line_without(n) for link in self._links], n) for n in range(GROUPS)]
        # Near zero a divergence is a square, so the noise is even on the scale of its root.
        with np.errstate(over="ignore", invalid="ignore"):
            roots, root = np.sqrt(np.maximum(others, 0)), math.sqrt(max(value, 0))
            reach = stdtrit(GROUPS - 1, 0.975) * roots.std() * math.sqrt(GROUPS - 1)
            reach = math.inf if math.isnan(reach) else reach
            low, high = np.square([max(root - reach, 0), max(root, roots.mean()) + reach]).tolist()
        value, low = (max(value, 0.0), low) if self._differ else (0.0, 0.0)
        high = max(sum(divergence.ends), value) if self.saturated else high
        diagnostics = {"saturated": self.saturated, "overlap": self.overlap, "models": self.models}
        return dc.Estimate(value, (low, high), "estimate", divergence.unit, diagnostics)

    def __repr__(self) -> str:
        warning = "; saturated: the samples barely overlap" * self.saturated
        return (
            f"DensityRatio({' + '.join(self.models) or 'one everywhere'}; overlap "
            f"{self.overlap:.2g}; effective sample size {self.effective_sample_size:.0f}{warning})"
        )

    def _held_out(self) -> Both:
        return self._under([link.line * self._differ for link in self._links])

    def _under(self, lines: list[Scores]) -> Both:
        slopes, intercepts = np.transpose(lines)
        x, y = (replace(s, values=s.values @ slopes + intercepts.sum()) for s in self._scores)
        return x, y


def prepared(x: dc.Sample, y: dc.Sample, key: PRNGKeyArray) -> tuple[dc.Scaling, Both, Both]:
    """The scaling, both samples scaled and dealt into groups, and enough of each to train on."""
    if min(len(x), len(y)) < GROUPS:
        raise ValueError(
            f"A density ratio needs at least {GROUPS} rows a side to learn from, not "
            f"{min(len(x), len(y))}. Use a method without a classifier, such as 'energy'."
        )
    # The same deal for both, so that a row given twice is never both learned and scored.
    orders = [dc.host_rng(key).permutation(len(each)) for each in (x, y)]
    pairs = list(zip((x, y), orders, strict=True))
    scaling = dc.Scaling.robust(np.concatenate([s.values[np.resize(o, 1024)] for s, o in pairs]))
    most = int(np.clip(_TRAINING_VALUES // scaling.centre.size, 2000, _TRAINING_ROWS))
    p, q = (dc.Sample(scaling.tamed(s.values), s.weights, o.argsort() % GROUPS) for s, o in pairs)
    return scaling, (p, q), (p.take(orders[0][:most]), q.take(orders[1][:most]))
