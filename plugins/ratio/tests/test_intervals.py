"""Values and intervals of `classifier` against divergences known in closed form."""

import math

import jax
import numpy as np
import pytest

import discrepancy_core as dc
from discrepancy_plugins.ratio import classifier, density_ratio


def covers(result, truth):
    return result.interval[0] <= truth <= result.interval[1]


def estimate(x, y):
    return classifier().estimate(x, y, key=jax.random.key(0))


@pytest.mark.parametrize("warp", [np.exp, pytest.param(np.cbrt, marks=pytest.mark.slow)])
def test_a_monotone_warp_changes_nothing(rng, warp):
    x, y = rng.normal(size=(2, 2000, 2))
    result = dc.estimate(warp(np.add(x, [4, 0])), warp(y), "classifier")
    assert result.value == pytest.approx(8, rel=0.2) and covers(result, 8)


@pytest.mark.slow
def test_many_columns_that_differ_only_in_correlations(rng):
    covariance = 0.6 ** np.abs(np.subtract.outer(np.arange(50), np.arange(50)))
    truth = -np.linalg.slogdet(covariance)[1] / 2
    x = rng.multivariate_normal(np.zeros(50), covariance, 300)
    result = dc.estimate(x, rng.normal(size=(300, 50)), "classifier")
    assert result.value == pytest.approx(truth, rel=0.15)
    assert covers(result, truth) and result.interval[0] > 3


@pytest.mark.slow
def test_a_difference_too_thin_to_learn_is_not_ruled_out(rng):
    x, y = rng.normal(size=(2, 200, 500))
    result = dc.estimate(x + math.sqrt(2 / 500), y, "classifier")
    assert result.value < 0.6 and covers(result, 1)


def test_no_difference_has_a_narrow_interval_that_is_not_a_point(rng):
    x, y = rng.normal(size=(2, 2000, 2))
    for other in (y, x):
        low, high = dc.estimate(x, other, "classifier").interval
        assert low == 0 < high < 0.06


def test_rows_where_the_other_sample_has_none_leave_no_upper_limit(rng):
    x, y = rng.uniform(size=(2, 2000, 2))
    ratio = density_ratio(x * [1.25, 1], y)
    assert ratio.divergence(dc.KL()).interval[1] == math.inf
    for divergence, truth in ((dc.ReverseKL(), math.log(1.25)), (dc.TotalVariation(), 0.2)):
        result = ratio.divergence(divergence)
        assert covers(result, truth) and result.interval[1] < 2 * truth


@pytest.mark.slow
def test_a_small_shift_is_covered(rng):
    samples = (rng.normal(size=(2, 2000, 2)) for _ in range(25))
    results = [dc.estimate(np.add(x, [0.1, 0]), y, "classifier") for x, y in samples]
    assert sum(covers(each, 0.005) for each in results) >= 23
    assert np.median([each.interval[1] for each in results]) < 0.05


def test_groups_neither_leak_nor_count_as_rows(rng):
    ids = np.repeat(np.arange(200), 20)
    rows = rng.normal(size=(200, 2))[ids] + 0.01 * rng.normal(size=(4000, 2))
    x, y = (dc.Sample(rows[part], groups=ids[part]) for part in (ids < 100, ids >= 100))
    assert covers(estimate(x, y), 0)
    # From 100 independent rows a side, a KL of 1/2 has a standard error of at least √(2/100).
    moved = estimate(dc.Sample(np.add(x.values, [1, 0]), groups=x.groups), y)
    assert covers(moved, 0.5) and moved.interval[1] - moved.interval[0] > 3 * math.sqrt(2 / 100)


def test_groups_and_weights_together(rng):
    x, y = rng.normal(size=(2, 2000, 2))
    tilt = np.exp(x[:, 0])  # it makes x stand for a normal of mean one
    ids = np.arange(2000) // 10
    result = estimate(dc.Sample(x, tilt / tilt.sum(), ids), dc.Sample(y, groups=200 + ids))
    assert covers(result, 0.5) and result.value == pytest.approx(0.5, abs=0.15)


def test_too_few_groups(rng):
    x, y = rng.normal(size=(2, 240, 2))
    ids = np.arange(240)
    with pytest.raises(ValueError, match="5 independent groups"):
        estimate(dc.Sample(x, groups=ids % 4), dc.Sample(y, groups=4 + ids % 4))
    groups = ids % 6, 6 + ids % 6
    assert dc.two_sample_test(x + 2, y, "classifier", groups=groups).p_value < 0.2


@pytest.mark.parametrize("columns", [pytest.param(1, marks=pytest.mark.slow), 2])
def test_copies_of_a_row_are_no_difference(rng, columns):
    x, y = rng.normal(size=(2, 200, columns)).repeat(10, axis=1)
    ratio = density_ratio(rng.permutation(x), rng.permutation(y))
    assert ratio.overlap > 0.97 and covers(ratio.divergence(dc.KL()), 0)


@pytest.mark.slow
def test_ties_of_a_category_are_not_copies(rng):
    shares = rng.dirichlet(np.full(100, 3.0))
    x, y = rng.choice(100, 4000, p=shares), rng.integers(100, size=4000)
    truth = shares @ np.log(100 * shares)
    result = density_ratio(x, y).divergence(dc.KL())
    assert covers(result, truth) and result.value == pytest.approx(truth, rel=0.3)


@pytest.mark.slow
def test_categories_are_learned_as_well_as_by_calibrated_trees(rng):
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.ensemble import HistGradientBoostingClassifier

    means = rng.normal(0, 0.7, size=12)

    def draw(moved):
        codes = rng.integers(12, size=3000)
        return np.column_stack([codes, rng.normal(moved * means[codes]), rng.normal(size=3000)])

    x, y, points = draw(True), draw(False), draw(False)
    own = means[points[:, 0].astype(int)]
    truth = own * points[:, 1] - own**2 / 2
    trees = HistGradientBoostingClassifier(categorical_features=[0], early_stopping=True)
    peer = CalibratedClassifierCV(trees).fit(np.vstack([x, y]), np.repeat([1, 0], 3000))
    of_q, of_p = peer.predict_proba(points).T
    ratio = density_ratio(x, y)
    error = np.abs(ratio.log_ratio(points) - truth).mean()
    assert error < np.abs(np.log(of_p / of_q) - truth).mean()
    assert np.isfinite(ratio.log_ratio([[99, 0, 0], [0.5, 1e20, 0]])).all()
