"""`mi`: the best of several estimates, each of which errs low where it does not suit the data."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend

from ._columnwise import columnwise_reading
from ._critic import BOUND, best_view, critic_reading
from ._density import density_reading
from ._folds import Fold, folds_of
from ._gaussian import held_out_linear_reading, linear_reading
from ._interval import estimate_from
from ._ksg import KSG, MOST_COLUMNS
from ._pair import Pair
from ._planted import missed_information
from ._ranks import Ranks
from ._reading import Reading
from ._views import Views, constant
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
# They are also tried where single columns together read so many nats more than any estimate.
_MUCH_MISSED = 0.15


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
        screened = views.screened_in_all([fold.seen for fold in folds])
        # The chosen view's columns, as one choice for all the rows.
        focus = views.fixed.get(name) or screened or pair

        found = {
            "critic": critic_reading(pair, views.by_name[name], first, folds),
            "linear": _linear(views, name, folds, key),
            "neighbours": screened and _neighbours(screened, key),
        }
        readings = {source: each for source, each in found.items() if each}
        second_opinion = columnwise_reading(focus, key)
        if _needs_density(readings, second_opinion) and (density := density_reading(focus, key)):
            readings["density"] = density

        source = _source(readings)
        evidence = [*readings.values(), *filter(None, [second_opinion])]
        # Screening is no help with the planted signal, and the columns that it dropped may hold one.
        unseen = missed_information(views.fixed.get(name, pair), folds[0])
        return estimate_from(
            pair, readings[source], evidence, unseen=unseen, source=source, view=name, all=readings|({'cw':second_opinion} if second_opinion else {})
        )

    def independence_test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        # In the order given: one that depended on the pairs would not be exchangeable.
        u, v = (Ranks.of(each.values).features for each in (x, y))
        groups = "independent" if x.groups is None else x.groups
        return dc.independence_test(u, v, BOUND, permutations=permutations, groups=groups, key=key)


def _linear(views: Views, name: str, folds: list[Fold], key: PRNGKeyArray) -> Reading | None:
    """The best over the views. The formula on all rows needs a view that has read no pair."""
    pair = views.pair
    learned = [views.screened, views.curves_of(name)]
    if pair.is_plain:
        found = [linear_reading(view, key) for view in views.fixed.values()]
    else:
        found = [held_out_linear_reading(pair, constant(v), folds) for v in views.fixed.values()]
    found += [held_out_linear_reading(pair, view, folds) for view in learned]
    return max(filter(None, found), key=lambda each: each.value, default=None)


def _neighbours(pair: Pair, key: PRNGKeyArray) -> Reading | None:
    """With a few neighbours; and with one where the detail is finer than that."""
    if pair.columns > MOST_COLUMNS:
        return None
    pair = pair.take(np.arange(min(len(pair), _MOST_NEIGHBOUR_ROWS)))
    few = _NEIGHBOURS.reading(pair, key)
    has_many_levels = any(
        (side.may_be_categories & (side.levels > FEW_LEVELS)).any() for side in (pair.x, pair.y)
    )
    if few is None or not (has_many_levels or few.value > _HIGH_INFORMATION):
        return few
    one = _NEAREST_NEIGHBOUR.reading(pair, key)
    return one if one is not None and one.interval[0] > few.value else few


def _needs_density(readings: dict[str, Reading], second_opinion: Reading | None) -> bool:
    """Whether there is much to find, or more than was found, that a Gaussian does not explain."""
    best = max(each.value for each in readings.values())
    if second_opinion and second_opinion.interval[0] > best + _MUCH_MISSED:
        return True
    linear = readings.get("linear")
    is_linear = linear is not None and not linear.saturated and linear.value > best - _CLEAR_LEAD
    return best > _HIGH_INFORMATION and not is_linear


def _source(readings: dict[str, Reading]) -> str:
    """The largest estimate. The noisier ones must win by their error, and beat zero by twice it."""
    steady = [name for name in ("critic", "linear") if name in readings]
    source = max(steady, key=lambda name: readings[name].estimate)
    for name in ("neighbours", "density"):
        if rival := readings.get(name):
            lead = rival.estimate - readings[source].estimate
            if lead > rival.error and rival.interval[0] > rival.value / 2:
                source = name
    return source
