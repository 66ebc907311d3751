"""An interval claims no more than the rows show, and a printed result says as much."""

import math
from dataclasses import replace

import numpy as np
import pytest

import discrepancy_core as dc

PLAIN = dc.Estimate(2.0, (1.5, 2.5), "estimate", "nats")


@pytest.mark.parametrize("change", [{"kind": "lower-bound"}, {"diagnostics": {"saturated": True}}])
def test_a_bound_or_a_saturated_value_has_no_upper_limit(change):
    result = replace(PLAIN, **change)
    assert result.interval == (1.5, math.inf)
    assert result.diagnostics["score_interval"] == (1.5, 2.5)
    assert "score_interval" not in change.get("diagnostics", {})
    assert replace(result) == result
    assert replace(result, interval=(1.0, 3.0)).interval == (1.0, math.inf)

    bits = result.in_bits()
    assert bits.interval == pytest.approx((1.5 / math.log(2), math.inf))
    assert bits.diagnostics["score_interval"] == pytest.approx(np.array([1.5, 2.5]) / math.log(2))


def test_results_print_their_limits_and_their_note():
    assert str(PLAIN) == "2 nats (estimate; 95% interval 1.5 to 2.5)"
    noted = {"note": "Rows were split in blocks."}
    assert str(replace(PLAIN, kind="lower-bound", diagnostics=noted)) == (
        "2 nats (lower-bound; at least 1.5 with 95% confidence, no upper limit). "
        "Rows were split in blocks."
    )
    assert str(dc.TestResult(1.25, 0.002, 0.5, noted)) == (
        "p = 0.002 (statistic 1.25, effect size 0.5). Rows were split in blocks."
    )


@pytest.mark.slow
def test_a_critic_that_finds_nothing_does_not_rule_a_difference_out(rng):
    x, y = rng.normal(size=(2, 60, 2))
    result = dc.estimate(x, y, dc.DonskerVaradhan())
    assert result.interval[0] <= 0 and result.interval[1] == math.inf


@pytest.mark.slow
def test_an_estimate_of_information_by_a_critic_has_no_upper_limit(rng):
    x, noise = rng.normal(size=(2, 200))
    result = dc.mutual_information(x, x + noise, "smile")
    low, high = result.diagnostics["score_interval"]
    assert result.kind == "estimate" and result.interval == (low, math.inf)
    assert low < result.value < high < 1


class SquaredGap(dc.Discrepancy):
    """Every row's influence on it vanishes where the means are equal."""

    reads_features = property(lambda self: True)

    def value(self, p, q, *, key):
        return (p.mean(p.values[:, 0]) - q.mean(q.values[:, 0])) ** 2


@pytest.mark.parametrize("method", [SquaredGap(), "wasserstein", "energy"])
def test_only_constants_give_an_interval_of_zero_width(rng, method):
    x = rng.normal(size=40)
    low, high = dc.estimate(x, x, method).interval
    assert low <= 0 < high
    assert dc.estimate(0 * x, 0 * x, method).interval == (0, 0)
