"""Against SciPy's distances and the definitions."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist, pdist

import discrepancy_core as dc
from discrepancy_plugins import mmd

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(300, 3)), RNG.normal(0.3, 1.2, size=(260, 3))
MEDIAN = np.median(pdist(np.r_[X, Y]))


def direct(kernel, x, y):
    def within(a):
        gram = kernel(a, a)
        return (gram.sum() - gram.trace()) / (len(a) * (len(a) - 1))

    return within(x) + within(y) - 2 * kernel(x, y).mean()


def gaussian(sigma):
    return lambda a, b: np.exp(-cdist(a, b, "sqeuclidean") / (2 * sigma**2))


def negated_distance(a, b):
    return -cdist(a, b)


KERNELS = {
    "median": (mmd.Gaussian(), gaussian(MEDIAN)),
    "gaussian": (mmd.Gaussian(2), gaussian(2)),
    "laplace": (mmd.Laplace(0.7), lambda a, b: np.exp(-cdist(a, b) / 0.7)),
    "multiquadric": (
        mmd.InverseMultiquadric(),
        lambda a, b: (1 + (cdist(a, b) / MEDIAN) ** 2) ** -0.5,
    ),
    "polynomial": (mmd.Polynomial(), lambda a, b: (a @ b.T / 3 + 1) ** 3),
    "sum": (mmd.Linear() + mmd.Gaussian(), lambda a, b: a @ b.T + gaussian(MEDIAN)(a, b)),
    "distance": (mmd.Distance(), negated_distance),
    "function": (
        lambda a, b: jnp.exp(-jnp.abs(a - b).sum()),
        lambda a, b: np.exp(-cdist(a, b, "cityblock")),
    ),
}


@pytest.mark.parametrize(("kernel", "oracle"), KERNELS.values(), ids=KERNELS)
def test_estimate_statistic_and_loss_agree_with_the_definition(kernel, oracle):
    method, expected = mmd.mmd(kernel=kernel), direct(oracle, X, Y)
    assert dc.estimate(X, Y, method).value == pytest.approx(expected, rel=1e-9)
    assert dc.two_sample_test(X, Y, method).statistic == pytest.approx(expected, rel=1e-4)
    assert method.value(X, Y) == pytest.approx(expected, rel=1e-3)


def test_biased_and_weighted_against_scipy():
    x, y, weights = X[:, 0], Y[:, 0], (RNG.random(300), RNG.random(260))
    method, expected = mmd.energy(biased=True), stats.energy_distance(x, y, *weights) ** 2
    assert dc.estimate(x, y, method, weights=weights).value == pytest.approx(expected)
    batches = (
        dc.Batch(jnp.asarray(a), jnp.asarray(w)) for a, w in zip((x, y), weights, strict=True)
    )
    assert method.value(*batches) == pytest.approx(expected, rel=1e-3)


def test_many_rows_take_blocks_and_a_sampled_median():
    x, y = RNG.normal(size=(1500, 2)), RNG.normal(0.3, size=(1300, 2))
    assert mmd.energy().value(x, y) == pytest.approx(direct(negated_distance, x, y), rel=1e-3)
    found = dc.estimate(x, y, "mmd")
    assert found.diagnostics["bandwidth"] == pytest.approx(np.median(pdist(np.r_[x, y])), rel=0.01)
    assert found.value == pytest.approx(direct(gaussian(found.diagnostics["bandwidth"]), x, y))


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (X + 1.7e9, Y + 1.7e9),
        (np.r_[X, [[1e9, 0, 0]]], Y),
        (np.r_[X, X[:99] + 1e4], np.r_[Y, Y[:86] + 1e4]),
        (X[:12], np.r_[Y, Y + 0.1]),
    ],
    ids=["offset", "outlier", "clusters", "unequal"],
)
def test_hard_geometry(x, y):
    for method, oracle in ((mmd.energy(), negated_distance), (mmd.mmd(bandwidth=1.0), gaussian(1))):
        assert dc.two_sample_test(x, y, method).statistic == pytest.approx(
            direct(oracle, x, y), rel=2e-3
        )


@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_losses_in_extreme_units(unit):
    x, y = (X + 1e9) * unit, (Y + 1e9) * unit
    assert mmd.energy().value(x, y) / unit == pytest.approx(
        direct(negated_distance, X, Y), rel=1e-3
    )
    assert mmd.mmd().value(x, y) == pytest.approx(direct(gaussian(MEDIAN), X, Y), rel=1e-3)


def test_an_outlier_does_not_blur_the_loss():
    x = np.r_[[[1e9, 0, 0]], X]
    found = mmd.mmd(bandwidth=1.0).value(jnp.asarray(x), jnp.asarray(Y))
    assert found == pytest.approx(direct(gaussian(1), x, Y), rel=1e-3)


def test_gradient_agrees_with_finite_differences():
    step = np.zeros_like(Y)
    step[5, 1] = 1e-5
    expected = (
        direct(negated_distance, X, Y + step) - direct(negated_distance, X, Y - step)
    ) / 2e-5
    assert jax.grad(lambda y: mmd.energy().value(X, y))(jnp.asarray(Y))[5, 1] == pytest.approx(
        expected, rel=1e-2
    )


def test_the_interval_covers():
    # For unit Gaussians δ apart and σ = 1, MMD² = 2(1 - exp(-δ²/6))/√3.
    truth, rng = 2 * (1 - np.exp(-1 / 6)) / 3**0.5, np.random.default_rng(1)
    method = mmd.mmd(bandwidth=1.0)
    intervals = [
        dc.estimate(rng.normal(size=150), rng.normal(1, size=100), method).interval
        for _ in range(400)
    ]
    assert 0.91 <= np.mean([low < truth < high for low, high in intervals]) <= 0.98


def test_the_interval_covers_zero_for_equal_distributions():
    rng = np.random.default_rng(2)
    found = [dc.estimate(*rng.normal(size=(2, 100, 2)), "energy") for _ in range(300)]
    low, high = np.transpose([each.interval for each in found])
    assert np.mean((low < 0) & (high > 0)) >= 0.94
    # Width alone must not do it: a normal interval spans 3.92 standard deviations.
    assert np.median(high - low) < 1.5 * 3.92 * np.std([each.value for each in found])


def test_witness_and_kid():
    points, oracle = RNG.normal(size=(600, 3)), gaussian(MEDIAN)
    expected = oracle(points, X).mean(axis=1) - oracle(points, Y).mean(axis=1)
    np.testing.assert_allclose(mmd.witness(X + 1e6, Y + 1e6, points + 1e6), expected, atol=1e-8)
    assert mmd.kid(X + 5, Y + 5).value == pytest.approx(
        direct(KERNELS["polynomial"][1], X + 5, Y + 5)
    )


def test_fuse_follows_its_definition():
    scores, pooled, pairs = [], np.r_[X, Y], 260 * 259
    for metric, profile in (
        ("euclidean", lambda r: np.exp(-(r**2) / 2)),
        ("cityblock", lambda r: np.exp(-(2**0.5) * r)),
    ):
        apart = pdist(pooled, metric)
        low, high = np.quantile(apart, [0.05, 0.95])
        for h in np.linspace(low / 2, 2 * high, 10):
            value = direct(lambda a, b, h=h, f=profile, m=metric: f(cdist(a, b, m) / h), X, Y)
            scores.append(pairs * value / np.sqrt(2 * np.sum(profile(apart / h) ** 2) / pairs))
    expected = np.logaddexp.reduce(scores) - np.log(20)
    assert dc.two_sample_test(X, Y, "mmd-fuse").statistic == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("bandwidth", [0.0, -1.0, np.nan])
def test_a_bad_bandwidth_is_refused(bandwidth):
    with pytest.raises(ValueError, match="bandwidth"):
        mmd.mmd(bandwidth=bandwidth)
