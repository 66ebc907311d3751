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


def test_a_bound_near_what_its_rows_can_show_is_saturated(rng):
    x, y = rng.normal(size=(2, 400, 2))
    far, near = (dc.estimate(x + np.array([shift, 0]), y, "kl") for shift in (4, 1.5))
    assert far.saturated and not near.saturated


def test_separated_samples_allow_for_rows_that_were_not_seen(rng):
    # 150 rows a side cannot rule out that 2% of each distribution lies within the other.
    x, y = rng.normal(size=(2, 150, 2))
    found = dc.estimate(x + 20, y, "tv")
    assert found.value == pytest.approx(1) and 0.9 < found.interval[0] < 0.98


@pytest.mark.parametrize(
    ("divergence", "ceiling"),
    [
        # Two outcomes, at odds of 20 to 1 under P and 1 to 20 under Q.
        (dc.KL(), math.log(20) * 19 / 21),
        (dc.ReverseKL(), math.log(20) * 19 / 21),
        (dc.DonskerVaradhan(), math.log(20) * 19 / 21),
        (dc.Pearson(), 19**2 / 20),
        (dc.Hellinger(), None),
        (dc.JensenShannon(), None),
        (dc.TotalVariation(), None),
    ],
)
def test_only_an_unbounded_divergence_has_a_ceiling_from_its_rows(divergence, ceiling):
    def read(p, q):
        batches = (dc.Batch(*jax.device_put((each.values, each.mass))) for each in (p, q))
        return float(divergence.value(*batches, key=jax.random.key(0)))

    def is_near(value):
        return divergence.family.is_near_ceiling(value, (400, 400), read)

    if ceiling is None:
        assert not is_near(0.999 * sum(divergence.ends))
    else:
        assert is_near(1.05 * ceiling) and not is_near(0.95 * ceiling)


@pytest.mark.slow
@pytest.mark.parametrize("constraint", [dc.Orthonormal(), dc.GradientPenalty(one_sided=True)])
@pytest.mark.parametrize("spread", [0.01, 0.3, 1000])
def test_a_slope_is_limited_in_the_units_of_the_data(shifted, constraint, spread):
    # The best critic is linear. At a slope of s it scores s·shift - (s·spread)²/2.
    shift = 1.5 * spread
    slope = min(1, shift / spread**2)
    x, y = (spread * each[:3000] for each in shifted)
    found = dc.estimate(x, y, dc.Objective(dc.KL(), (constraint,)))
    assert found.value == pytest.approx(slope * shift - (slope * spread) ** 2 / 2, rel=0.12)
    assert "data's own units" in str(found) and found.diagnostics["slope_units"] == "data"


@pytest.mark.slow
def test_a_result_says_where_its_constraints_hold_on_scaled_columns(rng):
    x, y = rng.normal(size=(2, 100, 2))
    assert "standardised" in str(dc.estimate(x, y, "sngan"))
    assert "standardised" in str(
        dc.two_sample_test(x, y, dc.Objective(dc.KL(), (dc.SpectralNorm(),)))
    )


@pytest.mark.parametrize("method", ["wasserstein", "energy"])
def test_a_fixed_critic_hands_its_features_to_the_methods_own_estimator(rng, method):
    x, y = 1e9 + rng.normal(size=(40, 2)), 1e9 + rng.normal(1, size=(40, 2))
    assert dc.estimate(x, y, method, critic=eqx.nn.Identity()) == dc.estimate(x, y, method)

    found = dc.estimate(x, y, method, critic=lambda row: row[0] - row[1])
    expected = dc.estimate(x[:, 0] - x[:, 1], y[:, 0] - y[:, 1], method)
    assert (found.value, found.interval, found.unit) == (expected.value, expected.interval, "")


def test_a_fixed_critic_is_tested_on_every_row(rng):
    x, y = rng.normal(size=(2, 40, 2))
    found = dc.two_sample_test(x, y, "energy", critic=lambda row: row[0])
    assert found == dc.two_sample_test(x[:, 0], y[:, 0], "energy")


def test_a_frozen_convolution_can_be_a_fixed_critic(rng):
    x, y = rng.normal(size=(2, 40, 1, 4)).astype(np.float32)
    layer = eqx.nn.Conv1d(1, 1, 3, key=jax.random.key(0))
    found = dc.estimate(x, y, "energy", critic=lambda row: layer(row))
    expected = dc.estimate(jax.vmap(layer)(x), jax.vmap(layer)(y), "energy")
    assert found.value == pytest.approx(expected.value, abs=1e-5)
