"""A fitted density ratio, and what can be read from it."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy.special import softmax, stdtrit

import discrepancy_core as dc
from discrepancy_core import extend

from ._bridge import bridge
from ._link import (
    GROUPS,
    LEAST_ADVANTAGE,
    LITTLE_OVERLAP,
    Both,
    Line,
    Link,
    advantage,
    groups_of,
    overlap,
)
from ._logistic import effective_rows

# Models train on a subsample of about this many values a side, within these limits on its rows.
_TRAINING_VALUES = 2**24
_LEAST_TRAINING_ROWS = 2000
_MOST_TRAINING_ROWS = 50_000
# The rows of each sample that set the scaling, so that both count alike in it.
_SCALING_ROWS = 1024

# Where the samples barely overlap, the direct ratio is kept only if it beats the chain of ratios
# by this many standard errors.
_DIRECT_ADVANTAGE = 2
# A ratio is saturated below this overlap, or where the overlap amounts to fewer rows than this.
_LEAST_OVERLAP = 0.02
_FEWEST_SHARED_ROWS = 5
# Log ratios are clipped here, a little short of where a float64 exponential overflows.
_LARGEST_LOG = 690.0


@dataclass(frozen=True, repr=False)
class DensityRatio:
    """The ratio p/q of two densities, as `density_ratio` returns it.

    `log_ratio` evaluates it at new points. `weights`, `overlap` and `divergence` read it at the
    samples' own rows, each under a model that never saw that row.
    """

    _scaling: dc.Scaling
    _names: tuple[Hashable, ...]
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
        names: tuple[Hashable, ...] = (),
    ) -> Self:
        """Learn the ratio of two checked samples, whose columns have these `names`, if any."""
        data = prepare(x, y, key)

        def chain(links: list[Link]) -> Self:
            by_link = [link.held_out(data.samples) for link in links]
            p, q = (
                replace(scores[0], values=np.column_stack([each.values for each in scores]))
                for scores in zip(*by_link, strict=True)
            )
            return cls(data.scaling, names, links, (p, q), _differ=True)

        direct = chain([Link.fit(*data.subsample, critic, key)])
        flat = replace(direct, _differ=False)
        if advantage(direct._held_out(), flat._held_out()) < LEAST_ADVANTAGE:
            return flat
        if direct.overlap > LITTLE_OVERLAP:
            return direct
        bridged = chain(bridge(*data.subsample, critic, key))
        # Each link is also read far from its own rows, where it may be wrong.
        direct_wins = advantage(direct._held_out(), bridged._held_out()) > _DIRECT_ADVANTAGE
        return direct if direct_wins else bridged

    def log_ratio(self, points: dc.Data) -> Float[np.ndarray, " rows"]:
        """log p/q at new points.

        Args:
            points: An array, list or data frame, a row a point, with the samples' columns. A data
                frame's columns are matched by name.

        Returns:
            The natural logarithm of the ratio at each point.
        """
        rows = extend.read_values(points, "points", 1, self._names)
        shape = self._scaling.centre.shape
        if rows.shape[1:] != shape:
            raise ValueError(
                f"A row of points has shape {rows.shape[1:]}, but the samples' rows have shape "
                f"{shape}. Give one point a row."
            )
        if not self._differ:
            return np.zeros(len(rows))
        rows = self._scaling.compress_tails(rows)
        return np.sum([np.polyval(link.line, link.mean(rows)) for link in self._links], axis=0)

    @property
    def weights(self) -> Float[np.ndarray, " rows"]:
        """Importance weights of mean one, ∝ p/q on held-out scores, that make y stand for x.

        They include any weights given for y. Rows that were given none are left out.
        """
        y = self._held_out()[1]
        return len(y) * softmax(y.values + np.log(y.mass))

    @property
    def effective_sample_size(self) -> float:
        """How many plain rows the weighted rows of y are worth: Kish's (Σw)²/Σw²."""
        return effective_rows(self.weights)

    @property
    def overlap(self) -> float:
        """∫ 2pq/(p + q): 1 for equal distributions and 0 for disjoint ones."""
        return overlap(*self._held_out())

    @property
    def saturated(self) -> bool:
        """Whether the samples barely overlap, so that the ratio's size is an extrapolation."""
        rows = min(effective_rows(each.mass) for each in self._scores)
        return self.overlap < max(_LEAST_OVERLAP, _FEWEST_SHARED_ROWS / rows)

    @property
    def models(self) -> tuple[str, ...]:
        """The kind of model in each link of the chain; none where no difference was found."""
        return tuple(link.kind for link in self._links) if self._differ else ()

    @dc.checked
    def divergence(self, divergence: dc.AbstractFDivergence) -> dc.Estimate:
        """Any f-divergence, D_f(P‖Q) = E_Q[f(p/q)], read from each row's held-out ratio.

        Args:
            divergence: Such as `dc.KL()` or `dc.Hellinger()`.

        Returns:
            The estimate. Its interval is a jackknife over groups of rows, which calibrates the
                ratio anew each time. If the ratio is saturated, the interval reaches up to the
                divergence of disjoint distributions.
        """

        def read(lines: list[Line], without: int = -1) -> float:
            x, y = self._calibrated(lines)
            masses = [each.mass * (groups_of(each) != without) for each in (x, y)]
            logs = (each.values.clip(-_LARGEST_LOG, _LARGEST_LOG) for each in (x, y))
            return divergence.monte_carlo(np.asarray, np.zeros_like, *logs, weights=masses).value

        value = max(read([link.line for link in self._links]), 0.0)
        replicates = [
            read([link.line_without(group) for link in self._links], without=group)
            for group in range(GROUPS)
        ]
        low, high = _jackknife_interval(value, replicates)
        if not self._differ:
            value = low = 0.0
        if self.saturated:
            high = max(sum(divergence.ends), value)
        diagnostics = {"saturated": self.saturated, "overlap": self.overlap, "models": self.models}
        return dc.Estimate(value, (low, high), "estimate", divergence.unit, diagnostics)

    def __repr__(self) -> str:
        warning = "; saturated: the samples barely overlap" * self.saturated
        return (
            f"DensityRatio({' + '.join(self.models) or 'one everywhere'}; overlap "
            f"{self.overlap:.2g}; effective sample size {self.effective_sample_size:.0f}{warning})"
        )

    def _held_out(self) -> Both:
        """Each row's held-out log ratio."""
        return self._calibrated([link.line * self._differ for link in self._links])

    def _calibrated(self, lines: list[Line]) -> Both:
        """Each row's log ratio, summed over the links under these calibrations."""
        slopes, intercepts = np.transpose(lines)
        x, y = (
            replace(scores, values=scores.values @ slopes + intercepts.sum())
            for scores in self._scores
        )
        return x, y


def _jackknife_interval(value: float, replicates: list[float]) -> tuple[float, float]:
    """A 95% Student's t interval from leave-one-group-out values, on the scale of their roots.

    Near zero a divergence is a square, so the root stabilises its variance.
    """
    degrees_of_freedom = len(replicates) - 1
    root = math.sqrt(value)
    with np.errstate(over="ignore", invalid="ignore"):
        roots = np.sqrt(np.maximum(replicates, 0))
        margin = stdtrit(degrees_of_freedom, 0.975) * roots.std() * math.sqrt(degrees_of_freedom)
        if math.isnan(margin):
            margin = math.inf
        low, high = np.square([max(root - margin, 0), max(root, roots.mean()) + margin]).tolist()
    return low, high


class Prepared(NamedTuple):
    """Two samples made ready for a classifier.

    Attributes:
        scaling: From the data's units to the classifier's.
        samples: All rows, scaled and dealt at random into groups.
        subsample: Enough of those to train on, in random order.
    """

    scaling: dc.Scaling
    samples: Both
    subsample: Both


def prepare(x: dc.Sample, y: dc.Sample, key: PRNGKeyArray) -> Prepared:
    if min(len(x), len(y)) < GROUPS:
        raise ValueError(
            f"A density ratio needs at least {GROUPS} rows a side to learn from, not "
            f"{min(len(x), len(y))}. Use a method without a classifier, such as 'energy'."
        )
    # The same shuffle for both, so that a row given twice is never both learned and scored.
    x_order = extend.host_rng(key).permutation(len(x))
    y_order = extend.host_rng(key).permutation(len(y))
    x_rows = x.values[np.resize(x_order, _SCALING_ROWS)]
    y_rows = y.values[np.resize(y_order, _SCALING_ROWS)]
    scaling = dc.Scaling.robust(np.concatenate([x_rows, y_rows]))

    p = dc.Sample(scaling.compress_tails(x.values), x.weights, groups=x_order.argsort() % GROUPS)
    q = dc.Sample(scaling.compress_tails(y.values), y.weights, groups=y_order.argsort() % GROUPS)
    rows = _TRAINING_VALUES // scaling.centre.size
    rows = int(np.clip(rows, _LEAST_TRAINING_ROWS, _MOST_TRAINING_ROWS))
    return Prepared(scaling, (p, q), (p.take(x_order[:rows]), q.take(y_order[:rows])))
