"""`mi`: the best of several estimates, each of which errs low where it does not suit the data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from jaxtyping import Float, PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend

from ._columnwise import columnwise_reading
from ._conditional.chain_rule import conditional_information
from ._conditional.covariances import covariance_test
from ._conditional.regression import leading_residuals
from ._critic import BOUND, Critic, best_view, critic_reading
from ._density import density_reading
from ._folds import Fold, folds_of
from ._gaussian import held_out_linear_reading, linear_reading
from ._interval import estimate_from
from ._neighbours import neighbour_readings
from ._pair import Pair
from ._planted import missed_information
from ._ranks import Ranks
from ._reading import Reading
from ._views import Views, constant

# A larger sample is subsampled to this size, which bounds the time.
_MOST_ROWS = 200_000
# From so many nats on, critics begin to fall short and the densities are tried.
_HIGH_INFORMATION = 2.0
# A critic must beat the linear estimate by so many nats to show that there is more to find.
_CLEAR_LEAD = 0.02
# A critic has stalled if even on its own rows it scores so many nats below the linear estimate.
_STALLED = 0.15


@dataclass(frozen=True)
class Automatic:
    """The method that `mi` builds."""

    splits = True
    uses_groups = True

    def mutual_information(self, x: dc.Sample, y: dc.Sample, *, key: PRNGKeyArray) -> dc.Estimate:
        return _information(x, y, key)

    def independence_test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        # In the order given: one that depended on the pairs would not be exchangeable.
        u, v = (Ranks.of(each.values).features for each in (x, y))
        groups = "independent" if x.groups is None else x.groups
        return dc.independence_test(u, v, BOUND, permutations=permutations, groups=groups, key=key)

    def conditional_information(
        self, x: dc.Sample, y: dc.Sample, given: dc.Sample, *, key: PRNGKeyArray
    ) -> dc.Estimate:
        if len(x) > _MOST_ROWS:
            rows = np.sort(extend.host_rng(key).permutation(len(x))[:_MOST_ROWS])
            x, y, given = (each.take(rows) for each in (x, y, given))
        # What leaves no trace in one term leaves none in the other, and cancels.
        joint, alone = partial(_information, key=key), partial(_information, key=key, plants=False)
        return conditional_information(x, y, given, joint, alone, key)

    def conditional_test(
        self, x: dc.Sample, y: dc.Sample, given: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        return covariance_test(x, y, given, permutations, key)

    def residuals(
        self, x: dc.Sample, y: dc.Sample, given: dc.Sample, *, key: PRNGKeyArray
    ) -> tuple[Float[np.ndarray, "rows of_x"], Float[np.ndarray, "rows of_y"]]:
        return leading_residuals(x, y, given, key)


def _information(x: dc.Sample, y: dc.Sample, key: PRNGKeyArray, plants: bool = True) -> dc.Estimate:
    """The estimate. Unless it `plants` a signal, its upper end covers only what has left a trace."""
    pair = Pair.of(x, y)
    pair = pair.take(extend.host_rng(key).permutation(len(pair))[:_MOST_ROWS])
    folds = folds_of(pair, key)
    views = Views(pair)

    name, first = best_view(views.by_name, folds[0])
    screened = views.screened_in_all([fold.seen for fold in folds])
    # The chosen view's columns, as one choice for all the rows.
    focus = views.fixed.get(name) or screened or pair

    linear = _linear(views, name, folds, key)
    found = {
        "critic": _critic(views, name, first, folds, linear),
        "linear": linear,
        **neighbour_readings(screened, key),
        "columns": columnwise_reading(focus, key),
    }
    if _needs_density(found):
        found["density"] = density_reading(focus, key)
    readings = {source: each for source, each in found.items() if each}

    source, best = _best(readings)
    # The planted signal is in no column more than another, so it is sought without screening.
    unseen = missed_information(pair, views.fixed.get(name, pair), folds) if plants else 0.0
    return estimate_from(
        pair, best, list(readings.values()), unseen=unseen, source=source, view=name
    )


def _critic(
    views: Views, name: str, first: Critic, folds: list[Fold], linear: Reading | None
) -> Reading:
    """InfoNCE through the chosen view; again with curves as inputs, if the network has stalled."""
    pair = views.pair
    plain = critic_reading(pair, views.by_name[name], first, folds)
    if not linear or plain.saturated or plain.value + plain.gap > linear.interval[0] - _STALLED:
        return plain
    view = views.with_curves(name)
    first = Critic.train(view(folds[0].seen) or pair, folds[0])
    return max(plain, critic_reading(pair, view, first, folds), key=lambda each: each.estimate)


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


def _needs_density(found: Mapping[str, Reading | None]) -> bool:
    """Whether there is much to find, and a Gaussian copula does not explain it."""
    best = max(each.value for source, each in found.items() if each and source != "columns")
    linear = found["linear"]
    is_linear = linear and not linear.saturated and linear.value > best - _CLEAR_LEAD
    return best > _HIGH_INFORMATION and not is_linear


def _best(readings: Mapping[str, Reading]) -> tuple[str, Reading]:
    """The largest estimate. A noisy one must win by its margin of error, and beat 0 by twice it."""
    steady = [name for name in ("critic", "linear") if name in readings]
    source = max(steady, key=lambda name: readings[name].estimate)
    best = readings[source]
    for name in ("neighbours", "nearest neighbour", "density", "columns"):
        rival = readings.get(name)
        if (
            rival
            and rival.estimate - rival.margin > best.estimate
            and 2 * rival.margin < rival.value
        ):
            if name == "columns":
                rival = replace(rival, excess=max(rival.interval[0] - best.interval[0], 0.0))
            source, best = name, rival
    return source, best
