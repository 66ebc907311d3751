"""`mi`: the best of three readings, each of which errs low where it does not suit the data."""

from dataclasses import dataclass, replace

from jaxtyping import PRNGKeyArray

import discrepancy_core as dc
from discrepancy_plugins.infonce import InfoNCE

from ._gaussian import linear_information
from ._ksg import KSG
from ._ranks import Ranks
from ._results import within_entropy

_CRITIC = dc.Information(InfoNCE(positive=0.5, doubt=1e-3))
_NEIGHBOURS = KSG(4)
_FEW_COLUMNS, _NEIGHBOUR_ROWS, _MOST_ROWS = 4, 50_000, 200_000


@dataclass(frozen=True)
class Automatic:
    splits = True

    def mutual_information(self, x: dc.Sample, y: dc.Sample, *, key: PRNGKeyArray) -> dc.Estimate:
        sides = Ranks.of_pair(x, y)
        rows = dc.host_rng(key).permutation(len(sides[0]))[:_MOST_ROWS]
        x_ranks, y_ranks = (Ranks(each.codes[rows]) for each in sides)
        readings = {"critic": _by_critic(x_ranks, y_ranks, key)}
        if linear := linear_information(x_ranks.scores, y_ranks.scores, _CRITIC):
            readings["linear"] = linear
        source = max(readings, key=lambda name: readings[name].value)
        result = readings[source]
        if sum(each.codes.shape[1] for each in sides) <= _FEW_COLUMNS:
            some = (Ranks(each.codes[rows[:_NEIGHBOUR_ROWS]]) for each in sides)
            near = _NEIGHBOURS.of_ranks(*some, key=key)
            # It must beat the others by its margin of error, and zero by twice that.
            if near.interval[0] > max(result.value, near.value / 2):
                result, source = near, "neighbours"
        result = replace(result, diagnostics={**result.diagnostics, "source": source})
        return within_entropy(result, *sides)

    def independence_test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        # In the order given: one that depended on the pairs would not be exchangeable.
        u, v = (Ranks.of(each).features() for each in (x, y))
        return dc.independence_test(u, v, _CRITIC, permutations=permutations, key=key)


def _by_critic(x: Ranks, y: Ranks, key: PRNGKeyArray) -> dc.Estimate:
    result = dc.mutual_information(x.features(), y.features(), _CRITIC, key=key)
    # The best critic of this kind lies between the held-out and the training score.
    gap = max(result.diagnostics.get("training_score", 0.0) - result.value, 0.0)
    low, high = result.interval
    return replace(result, interval=(low, high + gap))
