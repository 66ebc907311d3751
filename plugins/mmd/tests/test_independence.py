import itertools

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.spatial.distance import pdist, squareform

import discrepancy_core as dc
from discrepancy_plugins import mmd

# The two share nearly all their code, and each kernel compiles programs of its own.
both = pytest.mark.parametrize("name", [pytest.param("hsic", marks=pytest.mark.slow), "dcor"])


def paired(rng, rows, columns, strength=0.5):
    x, y = rng.normal(size=(2, rows, columns))
    return x, y + strength * x**2


def gram(name, rows):
    distances = pdist(rows.reshape(len(rows), -1))
    if name == "dcor":
        return squareform(distances)
    return np.exp(-((squareform(distances) / np.median(distances)) ** 2) / 2)


def centred(matrix, biased=False):
    """Székely and Rizzo's double centring, or their U-centring; with norm one."""
    n = len(matrix)
    if biased:
        matrix = matrix - matrix.mean(0) - matrix.mean(1)[:, None] + matrix.mean()
    else:
        matrix = matrix * (1 - np.eye(n))
        sums = matrix.sum(0) / (n - 2)
        matrix = (matrix - sums - sums[:, None] + sums.sum() / (n - 1)) * (1 - np.eye(n))
    return matrix / np.linalg.norm(matrix)


def direct_p_value(name, x, y, orders):
    a, b = centred(gram(name, x)), centred(gram(name, y))
    shuffled = np.array([np.vdot(a, b.take(each, 0).take(each, 1)) for each in orders])
    return np.mean(shuffled >= np.vdot(a, b) - 1e-12)


@both
@pytest.mark.parametrize("columns", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_statistics_follow_their_definitions(name, columns, rng):
    x, y = (each.round(1) for each in paired(rng, 300, columns))
    for biased in (False, True):
        result = dc.independence_test(x, y, dc.method(name, biased=biased), permutations=99)
        expected = np.vdot(centred(gram(name, x), biased), centred(gram(name, y), biased))
        assert result.statistic == pytest.approx(expected, rel=1e-9)
        assert result.p_value == 0.01


@pytest.mark.slow
@pytest.mark.parametrize("columns", [1, 3])
def test_statistics_agree_with_dcor_and_hyppo(columns, rng):
    dcor, hyppo = pytest.importorskip("dcor"), pytest.importorskip("hyppo.independence")
    x, y = paired(rng, 400, columns)
    ours = dc.independence_test(x, y, "dcor")
    assert ours.statistic == pytest.approx(dcor.u_distance_correlation_sqr(x, y))
    assert ours.diagnostics["covariance"] == pytest.approx(dcor.u_distance_covariance_sqr(x, y))
    assert ours.statistic == pytest.approx(hyppo.Dcorr().statistic(x, y))
    biased = dc.independence_test(x, y, mmd.dcor(biased=True))
    assert biased.statistic == pytest.approx(dcor.distance_correlation_sqr(x, y))
    # hyppo gives y the bandwidth of x.
    ours = dc.independence_test(x, y, mmd.hsic(bandwidth=np.median(pdist(x))))
    assert ours.statistic == pytest.approx(hyppo.Hsic().statistic(x, y))


@both
def test_p_value_is_that_of_all_shuffles_with_ties(name):
    x, y = np.array([0, 0, 1, 1, 2, 3.0]), np.array([0, 1, 0, 2, 2, 2.0])
    expected = direct_p_value(name, x, y, map(list, itertools.permutations(range(6))))
    found = dc.independence_test(x, y, name, permutations=20_000).p_value
    assert found == pytest.approx(expected, abs=0.012)


@pytest.mark.slow
@both
@pytest.mark.parametrize(("rows", "columns"), [(400, (1, 1)), (400, (3, 3)), (1100, (1, 8))])
def test_larger_samples_keep_the_p_value_of_whole_matrices(name, rows, columns, rng):
    x, y = (rng.standard_t(3, size=(rows, each)) for each in columns)
    y += x[:, :1] / rows**0.5
    expected = direct_p_value(name, x, y, (rng.permutation(rows) for _ in range(1000)))
    found = dc.independence_test(x, y, name, permutations=2999).p_value
    assert found == pytest.approx(expected, abs=4 * (expected * (1 - expected) / 800) ** 0.5 + 2e-3)


@both
def test_units_offsets_and_constant_columns_change_nothing(name, rng):
    x, y = ((each * 64).round() for each in paired(rng, 300, 1, 0.1))
    plain = dc.independence_test(x, y, name, permutations=99)
    for a, b in ((x * 2.0**-300, y * 2.0**-290), (x * 2.0**300, y + 2.0**50), (x.astype(int), y)):
        result = dc.independence_test(a, b, name, permutations=99)
        assert result.statistic == pytest.approx(plain.statistic)
        assert result.p_value == plain.p_value
    wider = dc.independence_test(np.column_stack([x, 0 * x + 1e12]), y, name, permutations=1)
    assert wider.statistic == pytest.approx(plain.statistic)


@both
@pytest.mark.parametrize("rows", [60, 300])
def test_one_wild_value_hides_nothing(name, rows, rng):
    x, y = paired(rng, rows, 1, 2.0)
    x[5] = y[9] = 1e12
    assert dc.independence_test(x, y, name, permutations=99).p_value == 0.01


@both
@pytest.mark.parametrize("rows", [60, 300])
def test_one_row_apart_from_a_constant_is_no_evidence(name, rows, rng):
    result = dc.independence_test(np.arange(rows) == 7, rng.normal(size=rows), name)
    assert (result.statistic, result.p_value) == (0, 1)


@pytest.mark.slow
def test_settings_and_limits(rng):
    x, y = paired(rng, 50, 1)
    found = dc.independence_test(x, y, "hsic")
    given = dc.independence_test(x, y, mmd.hsic(bandwidth=found.diagnostics["bandwidth"]))
    assert given.statistic == pytest.approx(found.statistic)
    linear = dc.independence_test(x, y, mmd.hsic(kernel=mmd.Linear(), biased=True))
    assert linear.statistic == pytest.approx(np.corrcoef(x.T, y.T)[0, 1] ** 2)
    with pytest.raises(ValueError, match="at least 4 pairs"):
        dc.independence_test(x[:3], y[:3], "dcor")
    with pytest.raises(ValueError, match="at most 400,000 rows"):
        dc.independence_test(*rng.normal(size=(2, 400_001)), "hsic", groups="independent")


def test_groups_move_whole(rng):
    """With one value a group, the test is that of the groups' values."""
    x, y = paired(rng, 12, 1)
    groups = np.arange(12).repeat(5)
    orders = (rng.permutation(np.arange(60).reshape(12, 5)).ravel() for _ in range(2000))
    expected = direct_p_value("dcor", x[groups], y[groups], orders)
    scattered = rng.permutation(groups)
    found = dc.independence_test(x[scattered], y[scattered], "dcor", groups=scattered)
    assert found.p_value == pytest.approx(expected, abs=0.06)


def series(rng):
    return *lfilter([1], [1, -0.9], rng.normal(size=(2, 1000))), None


def customers(rng):
    groups = rng.integers(60, size=400)
    return *(rng.normal(size=(2, 60))[:, groups] + rng.normal(size=(2, 400)) / 2), groups


def rare_flags(rng):
    return *(rng.random((2, 400)) < 0.05), None


def heavy_tails(rng):
    return *rng.standard_cauchy((2, 400)), None


@pytest.mark.slow
@both
@pytest.mark.parametrize("draw", [series, customers, rare_flags, heavy_tails])
def test_level(name, draw, rng):
    p_values = [
        dc.independence_test(x, y, name, permutations=39, groups=groups, key=key).p_value
        for key, (x, y, groups) in enumerate(draw(rng) for _ in range(100))
    ]
    assert np.mean(np.array(p_values) <= 0.1) <= 0.18
