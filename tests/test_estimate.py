import math

import equinox as eqx
import jax
import numpy as np
import pytest
from scipy import stats

import discrepancy_core as dc


@pytest.fixture
def shifted(rng):
    """Unit Gaussians 1.5 apart."""
    return rng.normal(size=(10_000, 2)), rng.normal([0.9, 1.2], size=(10_000, 2))


TV = 2 * stats.norm.cdf(0.75) - 1


@pytest.mark.parametrize(
    ("method", "truth", "kind"),
    [
        (dc.FDivergence(lambda t: (t**0.5 - 1) ** 2 / 2), 1 - math.exp(-2.25 / 8), "lower-bound"),
        (dc.FDivergence(lambda t: abs(t - 1) / 2), TV, "lower-bound"),
        (dc.Objective(dc.IPM(), (dc.DomainActivation(jax.nn.sigmoid),)), TV, "lower-bound"),
        ("kl", 1.125, "lower-bound"),
        (dc.DonskerVaradhan(), 1.125, "estimate"),
    ],
    ids=["hellinger", "tv", "tv-ipm", "kl", "dv"],
)
def test_known_divergences(shifted, method, truth, kind):
    found = dc.estimate(*shifted, method)
    assert found.value == pytest.approx(truth, rel=0.1)
    assert found.interval[0] < min(found.value, truth)
    assert found.kind == kind
    low, high = found.diagnostics["score_interval"]
    assert found.interval == (low, math.inf) and found.value < high < 1.2 * truth


def test_unequal_sizes_and_an_outlier(shifted):
    x, y = shifted
    y[0] = 1e12
    assert dc.estimate(x[:1000], y, "tv").value == pytest.approx(TV, rel=0.1)


def test_weights_that_undo_a_shift(rng):
    x, y = rng.normal(size=(4000, 2)), rng.normal([0.7, 0], size=(4000, 2))
    assert dc.estimate(x, y, "kl", weights=(np.exp(0.7 * x[:, 0]), None)).value == pytest.approx(
        0, abs=0.02
    )


def test_scores_are_held_out_and_the_baseline_is_near_zero(rng):
    x, y = rng.normal(size=(300, 30)), rng.normal(0.25, size=(300, 30))
    found = dc.estimate(x, y, "js", baseline=2)
    assert found.diagnostics["training_score"] > found.value > 0.05
    assert abs(found.diagnostics["baseline"]) < 0.02


def test_a_critic_too_weak_to_see_the_difference(rng):
    x, y = rng.normal(size=(2000, 1)), rng.normal(0, 3, size=(2000, 1))
    linear = eqx.nn.Linear(1, "scalar", key=jax.random.key(0))
    assert dc.estimate(x, y, "js", critic=linear).value < 0.01


class MeanGap(dc.Discrepancy):
    reads_features = property(lambda self: True)

    def value(self, p, q, *, key):
        return p.mean(p.values[:, 0]) - q.mean(q.values[:, 0])


def test_a_new_discrepancy_gets_the_textbook_interval_and_test(rng):
    x, y = 1e9 + rng.normal(0.4, size=50), 1e9 + rng.normal(size=60)
    found = dc.estimate(x, y, MeanGap())
    error = math.hypot(stats.sem(x), stats.sem(y))
    assert found.interval == pytest.approx(
        stats.norm.interval(0.95, x.mean() - y.mean(), error), abs=1e-4
    )
    tested = dc.two_sample_test(x, y, MeanGap(), permutations=4999)
    assert tested.p_value == pytest.approx(
        stats.ttest_ind(x, y, alternative="greater").pvalue, abs=0.01
    )


def test_a_discrepancy_that_ignores_weights_is_refused(rng):
    class Careless(MeanGap):
        def value(self, p, q, *, key):
            return p.values.mean() - q.values.mean()

    with pytest.raises(TypeError, match="ignores"):
        dc.estimate(*rng.normal(size=(2, 20)), Careless())


def test_too_few_rows_for_a_critic(rng):
    with pytest.raises(ValueError, match="Too few rows"):
        dc.estimate(rng.normal(size=5), rng.normal(size=50), "kl")
