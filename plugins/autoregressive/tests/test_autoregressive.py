"""Distributions and rules with known answers."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import KDTree

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_plugins.autoregressive import Column, UnmetConditionError, autoregressive

EMPTY = -1.0
DAY = 86_400


def fitted(*cells, columns=None, steps=4, members=1):
    method = autoregressive(columns=columns, members=members)
    return dc.fit(np.column_stack(cells), method, steps=steps).generator


def test_a_components_mass_is_the_normal_distributions():
    starts, widths = np.meshgrid([-30, -8, -2, -0.1, 0, 1, 5, 12], [1e-9, 1e-4, 0.02, 1, 50])
    starts, widths = starts.ravel(), widths.ravel()
    mixture = extend.GaussianMixture.from_outputs(np.float32([0, 0.5, np.log(2)]))
    found = mixture.log_masses(np.float32(starts[:, None]), np.float32(widths[:, None]))[:, 0]
    near, far = np.sort(np.abs([starts - 0.5, starts + widths - 0.5]), axis=0) / 2
    across = (starts < 0.5) & (starts + widths > 0.5)
    expected = np.log(stats.norm.sf(np.where(across, -near, near)) - stats.norm.sf(far))
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


@pytest.fixture(scope="module")
def chain():
    """A class with chances 0.7 and 0.3, x ~ N(2 · class, 1), and y ~ N(x, 1)."""
    rng = np.random.default_rng(0)
    kind = rng.random(8000) < 0.3
    x = rng.normal(2.0 * kind)
    return fitted(kind, x, rng.normal(x), columns=[Column("category"), Column(), Column()])


@pytest.mark.slow
def test_a_condition_on_the_last_column_follows_bayes(chain):
    kind, x, y = chain.sample(4000, given={2: 2.0}).T
    odds = 0.3 / 0.7 * stats.norm.pdf(2, 2, 2**0.5) / stats.norm.pdf(2, 0, 2**0.5)
    assert (y == 2).all() and len(set(x)) > 3900
    assert kind.mean() == pytest.approx(odds / (1 + odds), abs=0.05)
    for each in (0, 1):
        assert x[kind == each].mean() == pytest.approx(each + 1, abs=0.1)
        assert x[kind == each].var() == pytest.approx(0.5, abs=0.1)


@pytest.mark.slow
def test_a_condition_on_the_first_column_and_on_both_ends(chain):
    assert chain.sample(4000, given={0: 1})[:, 2].mean() == pytest.approx(2, abs=0.12)
    assert chain.sample(2000, given={0: 1, 2: 0.0})[:, 1].mean() == pytest.approx(1, abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("given", [{0: 2}, {1: 50.0}, {1: np.nan}])
def test_an_impossible_value_is_refused(chain, given):
    with pytest.raises(UnmetConditionError, match="never draws"):
        chain.sample(5, given=given)


def test_bad_settings_are_refused():
    with pytest.raises(ValueError, match="describes 1 columns"):
        fitted([1, 2], [3, 4], columns=[Column()])
    with pytest.raises(ValueError, match="up to 1,000 columns"):
        dc.fit(np.zeros((5, 1001)), "autoregressive")
    with pytest.raises(TypeError, match="a Column for each"):
        autoregressive(columns=["category"])
    for name in ("weights", "labels"):
        with pytest.raises(ValueError, match=f"does not take {name}="):
            dc.fit(np.eye(4), "autoregressive", **{name: np.array([1, 1, 2, 2])})


@pytest.fixture(scope="module", params=[300, pytest.param(5000, marks=pytest.mark.slow)])
def orders(request):
    rng, rows = np.random.default_rng(1), request.param
    price, fee = rng.lognormal(3, 1, (2, rows)).round(2)
    count, shop, age = (
        rng.integers(1, 9, rows),
        rng.integers(12, size=rows),
        rng.uniform(10, 80, rows),
    )
    start = (19_000 + rng.integers(1000, size=rows)) * DAY
    end = np.where(shop < 4, EMPTY, start + rng.geometric(0.01, rows) * DAY)
    cost = (price * count).round(2)
    cells = (
        (cost + fee).round(2),
        cost,
        price,
        count,
        fee,
        shop % 3,
        shop,
        end,
        start,
        age > 40,
        age,
    )
    kinds = ["number"] * 5 + ["category"] * 2 + ["timestamp"] * 2 + ["category", "number"]
    return fitted(*cells, columns=[Column(each, EMPTY) for each in kinds], steps=2)


def test_rules_hold_with_nothing_declared(orders):
    total, cost, price, count, fee, region, shop, end, start, older, age = orders.sample(5000).T
    np.testing.assert_allclose(total, cost + fee, atol=1e-9)
    np.testing.assert_allclose(cost, price * count, atol=1e-9)
    assert (region == shop % 3).all() and ((end == EMPTY) == (shop < 4)).all()
    assert (end > start)[end != EMPTY].all() and (start % DAY == 0).all() and fee.min() > 0
    assert (older == (age > 40))[np.abs(age - 40) > 1].all()
    assert (shop < 4).mean() == pytest.approx(1 / 3, abs=0.08)
    assert {"x0 = x1 + x4", "x1 = x2 * x3", "x6 determines x5", "x8 < x7"} <= set(orders.rules())


@pytest.mark.slow
def test_conditions_reach_through_rules(orders):
    rows = orders.sample(300, given={0: 100.0, 5: 1})
    np.testing.assert_allclose(rows[:, 1] + rows[:, 4], 100)
    assert set(rows[:, 6]) == {1, 4, 7, 10} and len(set(rows[:, 4])) > 100
    with pytest.raises(UnmetConditionError, match="no rows"):
        orders.sample(5, given={5: 1, 6: 3})


@pytest.mark.slow
def test_independent_columns_get_no_rule_and_are_not_learned_by_heart(rng):
    data, fresh = rng.normal(size=(2, 400, 12))
    model = dc.fit(data, "autoregressive").generator
    _, nearest = KDTree(np.vstack([data, fresh])).query(model.sample(20_000), p=1)
    assert not model.rules() and (nearest < 400).mean() < 0.56


@pytest.mark.slow
def test_a_curve_a_heavy_tail_and_a_tie(rng):
    x, tail = rng.uniform(-2, 2, 6000), rng.pareto(1.2, 6000)
    again = np.where(rng.random(6000) < 0.4, tail, rng.pareto(1.2, 6000))
    model = fitted(x, x**2 + rng.normal(0, 0.1, 6000), tail, again, steps=None, members=2)
    x, y, tail, again = model.sample(20_000).T
    assert np.std(y - x**2) == pytest.approx(0.1, rel=0.2)
    assert (tail == again).mean() == pytest.approx(0.4, abs=0.03)
    for share in (0.5, 0.9, 0.99):
        assert np.quantile(tail, share) == pytest.approx(stats.lomax.ppf(share, 1.2), rel=0.25)


@pytest.mark.slow
def test_thousands_of_labels_keep_their_groups_and_their_effects(rng):
    town = rng.integers(2000, size=40_000)
    county, effect = rng.integers(150, size=2000), rng.normal(size=2000)
    columns = [Column("category"), Column("category"), Column()]
    model = fitted(county[town], town, rng.normal(effect[town], 0.5), columns=columns)
    found, town, value = model.sample(40_000).T
    town = town.astype(int)
    assert (found == county[town]).all() and len(set(town)) > 1990
    assert np.std(value - effect[town]) == pytest.approx(0.5, abs=0.06)


@pytest.mark.slow
def test_timestamps_keep_their_hours_weekdays_and_months(rng):
    days = np.busday_offset("2021-01-04", rng.integers(700, size=3000)).astype(int)
    months = rng.integers(3000, size=3000).astype("M8[M]").astype("M8[s]").astype(int)
    seen = days * DAY + rng.integers(9 * 3600, 17 * 3600, 3000)
    columns = [Column("timestamp"), Column("category"), Column("timestamp")]
    seen, weekday, months = fitted(seen, days % 7, months, columns=columns).sample(5000).T
    assert np.is_busday((seen // DAY).astype("M8[D]")).all() and (weekday == seen // DAY % 7).all()
    assert set(seen % DAY // 3600) == set(range(9, 17))
    months = months.astype("M8[s]")
    assert (months == months.astype("M8[M]")).all()


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(2, 1), (3, 2), (30, 2, 3)])
def test_a_few_rows_of_any_shape(shape, rng):
    fit = dc.fit(rng.normal(size=shape), "autoregressive", steps=2)
    assert fit.sample(0).shape == (0, *shape[1:]) and np.isfinite(fit.sample(7)).all()


@pytest.mark.slow
@pytest.mark.parametrize("subjects", [80, 300])
def test_every_subject_of_a_panel_gets_every_wave(subjects, rng):
    """The mean of a subject's other rows gives a row's own wave away, but only in training."""
    subject, wave = np.divmod(np.arange(3 * subjects), 3)
    level = rng.normal(size=subjects)
    columns = [Column("category"), Column(), Column()]
    model = fitted(subject, wave, rng.normal(level[subject] + wave, 0.2), columns=columns, steps=8)
    subject, wave, value = model.sample(6000).T
    np.testing.assert_allclose(np.bincount(wave.astype(int)) / 6000, 1 / 3, atol=0.06)
    assert np.corrcoef(value - wave, level[subject.astype(int)])[0, 1] > 0.8


@pytest.mark.slow
def test_a_zero_that_a_formula_misses_by_rounding_error_is_still_drawn(rng):
    works = rng.random(1500) < 0.2
    first, second = (works * rng.lognormal(size=(2, 1500))).astype(np.float32)
    mean = (first + second) / 2
    rows = fitted(works, *np.array([first, second, mean], float)).sample(4000)
    assert (rows[:, 3] == 0).mean() == pytest.approx(1 - works.mean(), abs=0.04)


@pytest.mark.slow
def test_a_total_is_empty_where_the_data_has_it_so(rng):
    net, tip = rng.lognormal(size=(2, 60)).round(2)
    total = (net + tip).round(2)
    columns = [Column(missing=EMPTY)] * 3
    gaps = np.arange(60) < 5
    model = fitted(np.where(gaps, EMPTY, net), tip, np.where(gaps, EMPTY, total), columns=columns)
    rows = model.sample(2000)
    assert ((rows[:, 0] == EMPTY) == (rows[:, 2] == EMPTY)).all()
    # Here the total is recorded only if it is large, and the other rows must not be lost.
    small = total < np.median(total)
    rows = fitted(net, tip, np.where(small, EMPTY, total), columns=columns).sample(2000)
    assert (rows[:, 0] + rows[:, 1] < np.median(total)).mean() == pytest.approx(0.5, abs=0.15)


@pytest.mark.slow
def test_a_given_product_follows_bayes(rng):
    """The logs of the factors are standard normal, so given their sum each has half of it."""
    factors = rng.lognormal(size=(2, 4000))
    rows = fitted(*factors, factors.prod(axis=0), steps=2).sample(3000, given={2: np.e})
    np.testing.assert_allclose(rows[:, 0] * rows[:, 1], np.e, rtol=1e-7)
    assert np.log(rows[:, 0]).mean() == pytest.approx(0.5, abs=0.1)
    assert np.log(rows[:, 0]).var() == pytest.approx(0.5, abs=0.1)


@pytest.mark.slow
def test_single_precision_keeps_its_decimals_and_its_sums(rng):
    net, tip = rng.lognormal(3, 1, (2, 300)).round(2)
    model = fitted(*np.float32([net, tip, net + tip]), steps=1)
    rows = model.sample(100, given={0: np.float32(12.34)})
    assert "x2 = x0 + x1" in model.rules() and (rows == rows.round(2)).all()


@pytest.mark.slow
def test_a_balance_crowds_against_its_limit(rng):
    limit = 1000.0 * rng.integers(2, 60, 6000)
    used = np.where(rng.random(6000) < 0.15, rng.normal(0.99, 0.02, 6000), rng.beta(1, 3, 6000))
    limit, balance = fitted(limit, (limit * used).round(), steps=20).sample(10_000).T
    assert (np.abs(balance / limit - 0.99) < 0.06).mean() == pytest.approx(0.15, abs=0.03)


@pytest.mark.slow
def test_a_small_table_keeps_the_shares_of_a_rating(rng):
    ratings = rng.permuted(np.tile(np.arange(150) % 3, (4, 1)), axis=1)
    rows = fitted(*ratings, steps=1).sample(5000)
    assert (rows == 1).mean() == pytest.approx(1 / 3, abs=0.03)
