"""`mi`: the best of three estimates, each of which errs low where it does not suit the data."""

from dataclasses import dataclass, replace

from jaxtyping import PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_plugins.infonce import InfoNCE

from ._gaussian import linear_information
from ._ksg import KSG
from ._ranks import Ranks
from ._results import within_entropy

# Half weight on the positive pair cancels InfoNCE's bias of order 1/K, and the uniform share
# keeps one badly scored row from costing more than about seven nats.
_CRITIC = dc.Information(InfoNCE(positive=0.5, doubt=1e-3))
_NEIGHBOURS = KSG(neighbours=4)

# Nearest neighbours read low beyond this many columns of x and y together.
_MOST_NEIGHBOUR_COLUMNS = 4
# Larger samples are subsampled to these sizes, which bounds the time.
_MOST_ROWS = 200_000
_MOST_NEIGHBOUR_ROWS = 50_000


@dataclass(frozen=True)
class Automatic:
    """The method that `mi` builds."""

    splits = True

    def mutual_information(self, x: dc.Sample, y: dc.Sample, *, key: PRNGKeyArray) -> dc.Estimate:
        sides = Ranks.of_pair(x, y)
        rows = extend.host_rng(key).permutation(len(sides[0]))[:_MOST_ROWS]
        x_ranks, y_ranks = (side.take(rows) for side in sides)

        estimates = {"critic": _critic_estimate(x_ranks, y_ranks, key)}
        linear = linear_information(x_ranks.scores, y_ranks.scores, _CRITIC)
        if linear is not None:
            estimates["linear"] = linear
        source = max(estimates, key=lambda name: estimates[name].value)

        if x_ranks.columns + y_ranks.columns <= _MOST_NEIGHBOUR_COLUMNS:
            subsample = (side.take(rows[:_MOST_NEIGHBOUR_ROWS]) for side in sides)
            ksg = estimates["neighbours"] = _NEIGHBOURS.of_ranks(*subsample, key=key)
            # It must beat the others by its margin of error, and zero by twice that.
            if ksg.interval[0] > max(estimates[source].value, ksg.value / 2):
                source = "neighbours"

        best = estimates[source]
        best = replace(best, diagnostics={**best.diagnostics, "source": source})
        return within_entropy(best, *sides)

    def independence_test(
        self, x: dc.Sample, y: dc.Sample, *, permutations: int, key: PRNGKeyArray
    ) -> dc.TestResult:
        # In the order given: one that depended on the pairs would not be exchangeable.
        u, v = (Ranks.of(each).features() for each in (x, y))
        return dc.independence_test(u, v, _CRITIC, permutations=permutations, key=key)


def _critic_estimate(x: Ranks, y: Ranks, key: PRNGKeyArray) -> dc.Estimate:
    """InfoNCE on held-out rows, its interval widened upward by the generalisation gap."""
    result = dc.mutual_information(x.features(), y.features(), _CRITIC, key=key)
    # The best critic of this kind lies between the held-out and the training score.
    gap = max(result.diagnostics.get("training_score", 0.0) - result.value, 0.0)
    low, high = result.interval
    return replace(result, interval=(low, high + gap))
