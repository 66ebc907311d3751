"""A fitted density ratio, and what can be read from it."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy.special import softmax

import discrepancy_core as dc
from discrepancy_core import extend

from ._blocks import MOST_BLOCKS, Both, block_count, blocks_of, deal, kish_rows
from ._bridge import bridge
from ._interval import interval, plug_in
from ._learners import Learner, default_critic, learners_for, network, polynomials
from ._link import (
    CLEAR_ADVANTAGE,
    LEAST_ADVANTAGE,
    LITTLE_OVERLAP,
    Line,
    Link,
    advantage,
    in_view,
    overlap,
    side_by_side,
)
from ._shortfall import shortfall
from ._views import Views

# Models train on a subsample of about this many values a side, within these limits on its rows.
_TRAINING_VALUES = 2**24
_LEAST_TRAINING_ROWS = 2000
_MOST_TRAINING_ROWS = 50_000

# A ratio is saturated below this overlap, or where the overlap amounts to fewer rows than this.
_LEAST_OVERLAP = 0.02
_FEWEST_SHARED_ROWS = 5


@dataclass(frozen=True, repr=False)
class DensityRatio:
    """The ratio p/q of two densities, as `density_ratio` returns it.

    `log_ratio` evaluates it at new points. `weights`, `overlap` and `divergence` read it at the
    samples' own rows, each under a model that never saw that row.
    """

    _shape: tuple[int, ...]  # of one example
    _names: tuple[Hashable, ...]
    _links: list[Link]
    _scores: Both  # each row's held-out score under each link, a link a column
    _differ: bool  # if not, the ratio is one everywhere
    _shortfall: Callable[[], float]  # put off, since it may train again and only intervals need it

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
        data = prepare(x, y, critic, key)
        link = Link.fit(*data.subsample, data.learners, key)

        missed = cache(partial(shortfall, link, data.subsample, data.views, key))

        def chain(links: list[Link]) -> Self:
            scores = side_by_side([each.held_out(data.samples) for each in links])
            return cls(x.values.shape[1:], names, links, scores, _differ=True, _shortfall=missed)

        direct = chain([link])
        flat = replace(direct, _differ=False)
        if advantage(direct._held_out(), flat._held_out()) < LEAST_ADVANTAGE:
            return flat
        # Polynomials extrapolate, and mixtures of rows mean nothing to categories.
        if direct.overlap > LITTLE_OVERLAP or link.kind != "network":
            return direct
        bridged = chain(_bridge(data, critic, key))
        # Each link is also read far from its own rows, where it may be wrong.
        direct_wins = advantage(direct._held_out(), bridged._held_out()) > CLEAR_ADVANTAGE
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
        if rows.shape[1:] != self._shape:
            raise ValueError(
                f"A row of points has shape {rows.shape[1:]}, but the samples' rows have shape "
                f"{self._shape}. Give one point a row."
            )
        if not self._differ:
            return np.zeros(len(rows))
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
        return kish_rows(self.weights)

    @property
    def overlap(self) -> float:
        """∫ 2pq/(p + q): 1 for equal distributions and 0 for disjoint ones."""
        return overlap(*self._held_out())

    @property
    def saturated(self) -> bool:
        """Whether the samples barely overlap, so that the ratio's size is an extrapolation."""
        rows = min(kish_rows(each.mass) for each in self._scores)
        return self.overlap < max(_LEAST_OVERLAP, _FEWEST_SHARED_ROWS / rows)

    @property
    def models(self) -> tuple[str, ...]:
        """The leading learner of each link in the chain; none where no difference was found."""
        return tuple(link.kind for link in self._links) if self._differ else ()

    @dc.checked
    def divergence(self, divergence: dc.AbstractFDivergence) -> dc.Estimate:
        """Any f-divergence, D_f(P‖Q) = E_Q[f(p/q)], read from each row's held-out ratio.

        Args:
            divergence: Such as `dc.KL()` or `dc.Hellinger()`.

        Returns:
            The estimate. Its interval is for the true divergence: it allows for noise, for what
                the classifiers may have missed, and for rows that lie beyond the other sample.
                Where the rows cannot limit it from above, the upper end is infinite.
        """

        logs = self._calibrated([link.line for link in self._links])
        replicates = (self._without(block) for block in range(block_count(logs[0])))
        missed = math.inf if self.saturated else self._shortfall()
        low, high = interval(divergence, logs, replicates, missed)
        value = plug_in(divergence, logs)
        if not self._differ:
            value = low = 0.0
        diagnostics = {
            "saturated": self.saturated,
            "overlap": self.overlap,
            "models": self.models,
            "shortfall": missed,
        }
        return dc.Estimate(value, (low, max(high, value)), "estimate", divergence.unit, diagnostics)

    def __repr__(self) -> str:
        warning = "; saturated: the samples barely overlap" * self.saturated
        return (
            f"DensityRatio({' + '.join(self.models) or 'one everywhere'}; overlap "
            f"{self.overlap:.2g}; effective sample size {self.effective_sample_size:.0f}{warning})"
        )

    def _without(self, block: int) -> Both:
        """The log ratios under a calibration that leaves out one block, which gets no weight."""
        x, y = (
            replace(each, weights=each.mass * (blocks_of(each) != block))
            for each in self._calibrated([link.line_without(block) for link in self._links])
        )
        return x, y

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


class Prepared(NamedTuple):
    """Two samples made ready for a classifier.

    Attributes:
        samples: All rows, with their blocks as groups.
        subsample: Enough of those to train on, in random order.
        views: From the data's units to the learners'.
        learners: The classifiers to try.
    """

    samples: Both
    subsample: Both
    views: Views
    learners: list[Learner]


def prepare(x: dc.Sample, y: dc.Sample, critic: dc.Critic | None, key: PRNGKeyArray) -> Prepared:
    if min(len(x), len(y)) < MOST_BLOCKS:
        raise ValueError(
            f"A density ratio needs at least {MOST_BLOCKS} rows a side to learn from, not "
            f"{min(len(x), len(y))}. Use a method without a classifier, such as 'energy'."
        )
    x_blocks, y_blocks = deal(x, y, key)
    p, q = replace(x, groups=x_blocks), replace(y, groups=y_blocks)
    rows = _TRAINING_VALUES // x.values[0].size
    rows = int(np.clip(rows, _LEAST_TRAINING_ROWS, _MOST_TRAINING_ROWS))
    subsample = _subsample(p, rows, key), _subsample(q, rows, key)
    views = Views.fit(*subsample)
    learners = learners_for(views, sum(map(len, subsample)), critic, key)
    return Prepared((p, q), subsample, views, learners)


def _subsample(sample: dc.Sample, rows: int, key: PRNGKeyArray) -> dc.Sample:
    """About so many rows in random order, with at least one of every block."""
    order = extend.host_rng(key, 2).permutation(len(sample))
    _, firsts = np.unique(blocks_of(sample)[order], return_index=True)
    return sample.take(np.concatenate([order[:rows], order[firsts[firsts >= rows]]]))


def _bridge(data: Prepared, critic: dc.Critic | None, key: PRNGKeyArray) -> list[Link]:
    """A chain of links. Rows are mixed as normal scores, unless the critic is the user's own."""
    if critic is None:
        view, columns = data.views.normal, data.views.columns
        learners = polynomials(np.asarray, columns)
        learners.append(network(default_critic(columns, key), np.asarray))
    else:
        view = data.views.scaled
        learners = [network(critic, np.asarray)]
    return [link.through(view) for link in bridge(*in_view(data.subsample, view), learners, key)]
