"""`mi`: the best of several estimates, each of which errs low where it does not suit the data."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend

from ._critic import BOUND, best_view, critic_reading
from ._density import density_reading
from ._folds import Fold, folds_of
from ._gaussian import held_out_linear_reading, linear_reading
from ._interval import estimate_from
from ._ksg import KSG, MOST_COLUMNS
from ._pair import Pair
from ._planted import planted_signal
from ._ranks import Ranks
from ._reading import Reading
from ._views import Views
from ._views.levels import FEW_LEVELS

# Larger samples are subsampled to these sizes, which bounds the time.
_MOST_ROWS = 200_000
_MOST_NEIGHBOUR_ROWS = 50_000

_NEIGHBOURS = KSG(neighbours=4)
_NEAREST_NEIGHBOUR = KSG(neighbours=1, parts_categories=True)
# From so many nats on, critics begin to fall short and the costlier ways are tried.
_HIGH_INFORMATION = 2.0
# A critic must beat the linear estimate by so many nats to show that there is more to find.
_CLEAR_LEAD = 0.02


@dataclass(frozen=True)
class Automatic:
    """The method that `mi` builds."""

    splits = True
    uses_groups = True

    def mutual_information(self, x: dc.Sample, y: dc.Sample, *, key: PRNGKeyArray) -> dc.Estimate:
        pair = Pair.of(x, y)
        pair = pair.take(extend.host_rng(key).permutation(len(pair))[:_MOST_ROWS])
        folds = folds_of(pair, key)
        views = Views(pair)

        name, first = best_view(views.by_name, folds[0])
        readings = {"critic": critic_reading(pair, views.by_name[name], first, folds)}
        _add(readings, "linear", _linear(views, folds, key))
        narrow = views.screened_in_all([fold.seen for fold in folds])
        if narrow.columns <= MOST_COLUMNS:
            _add(readings, "neighbours", _neighbours(narrow, key))
        if _needs_density(readings):
            # Level means are made for one fold's rows, so the density reads the columns instead.
            _add(readings, "density", density_reading(views.fixed.get(name, narrow), key))

        source = _source(readings)
        size, found = planted_signal(views.fixed.get(name, pair), folds[0])
        return estimate_from(
            pair, readings[source], list(readings.values()), max(size - found, 0), source=source, view=name, all=readings
        )

    def independence_test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        # In the order given: one that depended on the pairs would not be exchangeable.
        u, v = (Ranks.of(each.values).features for each in (x, y))
        groups = "independent" if x.groups is None else x.groups
        return dc.independence_test(u, v, BOUND, permutations=permutations, groups=groups, key=key)


def _add(readings: dict[str, Reading], source: str, found: Reading | None) -> None:
    if found is not None:
        readings[source] = found


def _largest(found: list[Reading | None]) -> Reading | None:
    return max(filter(None, found), key=lambda each: each.value, default=None)


def _linear(views: Views, folds: list[Fold], key: PRNGKeyArray) -> Reading | None:
    """The best over the views. The formula on all rows needs a view that read no pair."""
    pair = views.pair
    if pair.is_plain:
        found = [linear_reading(view, key) for view in views.fixed.values()]
    else:
        found = [held_out_linear_reading(pair, views.by_name[name], folds) for name in views.fixed]
    return _largest([*found, held_out_linear_reading(pair, views.by_name["screened"], folds)])


def _neighbours(pair: Pair, key: PRNGKeyArray) -> Reading | None:
    """With a few neighbours; and with one where the detail is finer than that."""
    pair = pair.take(np.arange(min(len(pair), _MOST_NEIGHBOUR_ROWS)))
    few = _NEIGHBOURS.reading(pair, key)
    has_many_levels = any(
        (side.may_be_categories & (side.levels > FEW_LEVELS)).any() for side in (pair.x, pair.y)
    )
    if few is None or not (has_many_levels or few.value > _HIGH_INFORMATION):
        return few
    one = _NEAREST_NEIGHBOUR.reading(pair, key)
    return one if one is not None and one.interval[0] > few.value else few


def _needs_density(readings: dict[str, Reading]) -> bool:
    best = max(each.value for each in readings.values())
    linear = readings.get("linear")
    is_linear = linear is not None and not linear.saturated and linear.value > best - _CLEAR_LEAD
    return best > _HIGH_INFORMATION and not is_linear


def _source(readings: dict[str, Reading]) -> str:
    """The largest estimate. The noisier ones must beat the others by their margin of error."""
    source = max(readings.keys() & {"critic", "linear"}, key=lambda name: readings[name].value)
    for name in ("neighbours", "density"):
        if name in readings:
            rival = readings[name]
            if rival.interval[0] > max(readings[source].value, rival.value / 2):
                source = name
    return source
