"""`given=`. Expected values are those of normal variables, or of independence by construction."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter

import discrepancy_core as dc
from discrepancy_plugins.information._conditional import regions
from discrepancy_plugins.information._conditional.basis import Basis, Strata


def verdict(x, y, z, **settings):
    return dc.independence_test(x, y, "mi", given=z, **settings)


def around(mean, rng, rho=0.0, noise=1.0):
    a, b = noise * rng.normal(size=(2, len(mean)))
    return mean + a, mean + rho * a + math.sqrt(1 - rho**2) * b


def common_cause(function, columns, noise=0.5):
    def family(rng, rows):
        z = rng.normal(size=(rows, columns))
        return *around(function(z.T), rng, noise=noise), z

    return family


def spread(rng, rows):
    z = rng.normal(size=rows)
    return *(np.exp(z) * rng.normal(size=(2, rows))), z


def counts_by_category(rng, rows):
    z = rng.integers(rows // 6, size=rows)
    return *rng.poisson(rng.lognormal(size=rows)[z], (2, rows)), z


def rare_events(rng, rows):
    return *(rng.random((2, rows)) < 0.02), rng.normal(size=rows)


def series(rng, rows):
    z, a, b = lfilter([0.44], [1, -0.9], rng.normal(size=(3, rows)))
    return z**2 + a, z**2 + b, z


def copies(rng, rows):
    again = rng.permutation(np.arange(rows) // 4)
    return tuple(each[again] for each in common_cause(lambda z: z[0] ** 2, 2)(rng, rows // 4))


NULLS = {
    "curved": common_cause(lambda z: np.sin(3 * z[0]), 1),
    "jump": common_cause(lambda z: 2.0 * (z[1] > 0.5), 3),
    "product": common_cause(lambda z: z[3] * z[17], 25),
    "direction": common_cause(lambda z: np.cos(z.sum(axis=0) / 2), 8),
    "no noise": common_cause(lambda z: np.abs(z[0] * z[1]), 2, noise=0.0),
    "spread": spread,
    "counts by category": counts_by_category,
    "rare events": rare_events,
    "series": series,
    "copies": copies,
}


@pytest.mark.parametrize("name", NULLS)
def test_a_common_cause_is_no_dependence(name):
    assert verdict(*NULLS[name](np.random.default_rng(1), 600)).p_value > 0.005


@pytest.mark.slow
@pytest.mark.parametrize("name", NULLS)
def test_false_alarms_are_near_the_level(name):
    p_values = [verdict(*NULLS[name](np.random.default_rng(n), 600)).p_value for n in range(40)]
    assert np.sum(np.array(p_values) <= 0.05) <= stats.binom.ppf(0.999, 40, 0.05)


@pytest.mark.slow
def test_a_partial_correlation_of_fifteen_hundredths_is_found():
    def p_value(rng):
        z = rng.normal(size=(1000, 3))
        return verdict(*around(np.sin(2 * z[:, 0]) + z[:, 1], rng, 0.15), z).p_value

    assert np.mean([p_value(np.random.default_rng(n)) <= 0.05 for n in range(60)]) >= 0.85


@pytest.mark.parametrize(
    "link",
    [
        lambda a, b, z: 0.3 * a + b,
        lambda a, b, z: 0.25 * a**2 + b,
        lambda a, b, z: np.exp(0.3 * a) * b,
        lambda a, b, z: 0.3 * np.sign(z[1]) * a + b,
        lambda a, b, z: 0.4 * np.sign(z[1] * z[2]) * a + b,
    ],
)
def test_dependence_of_each_kind_is_found(link):
    a, b, *z = np.random.default_rng(2).normal(size=(5, 800))
    assert verdict(z[0] ** 2 + a, z[0] ** 2 + link(a, b, z), np.transpose(z)).p_value <= 0.002


def test_the_effect_size_is_the_partial_correlation():
    rng = np.random.default_rng(3)
    z = rng.normal(size=(4000, 2))
    found = verdict(*around(3 * z[:, 0], rng, 0.5), z)
    assert found.effect_size == pytest.approx(0.5, abs=0.04)
    assert found.statistic == pytest.approx(-math.log(1 - found.effect_size**2) / 2)


def test_rows_sorted_by_the_condition_keep_their_power():
    rng = np.random.default_rng(4)
    z = np.sort(rng.normal(size=1000))
    found = verdict(*around(2 * np.sin(2 * z), rng, 0.2), z)
    assert found.p_value <= 0.002 and "dependence" not in found.diagnostics


def test_groups_are_the_units():
    rng = np.random.default_rng(5)
    groups = np.arange(1000) // 25
    p_values = []
    for _ in range(6):
        x, y = rng.normal(size=(2, 40))[:, groups] + 0.3 * rng.normal(size=(2, 1000))
        p_values.append(verdict(x, y, rng.normal(size=1000), groups=groups).p_value)
    assert np.median(p_values) > 0.1


def test_regions_hold_every_row_and_keep_a_large_category_together(monkeypatch):
    monkeypatch.setattr(regions, "_MOST_ROWS", 500)
    rng = np.random.default_rng(6)
    z = np.column_stack([rng.normal(size=2000), rng.integers(400, size=2000)])
    mean = z[:, 0] + rng.normal(size=400)[z[:, 1].astype(int)]
    assert verdict(*around(mean, rng), z).p_value > 0.005
    assert verdict(*around(mean, rng, 0.3), z).effect_size == pytest.approx(0.3, abs=0.08)


def test_units_and_offsets_change_nothing():
    rng = np.random.default_rng(7)
    z = rng.normal(size=(500, 2))
    x, y = around(z[:, 0] ** 2, rng, 0.1)
    moved = verdict(1e-20 * x, 1e20 * y, z + 1.7e9)
    assert moved.p_value == pytest.approx(verdict(x, y, z).p_value, abs=0.01)


def test_a_variable_that_the_conditions_determine_tells_nothing():
    rng = np.random.default_rng(8)
    z = rng.integers(9, size=500)
    x, y = z % 3, z + rng.normal(size=500)
    assert verdict(x, y, z).p_value == 1
    found = dc.mutual_information(x, y, "mi", given=z)
    assert found.value == 0 and "determine x" in found.diagnostics["note"]


def test_the_errors_of_a_fit_are_no_information():
    z = np.random.default_rng(15).normal(size=(400, 2))
    found = dc.mutual_information(*[np.abs(z[:, 0] * z[:, 1])] * 2, "mi", given=z)
    assert found.interval == (0, math.inf) and "finer detail" in found.diagnostics["note"]


def test_conditions_are_paired_by_index():
    rng = np.random.default_rng(9)
    z = rng.normal(size=300)
    table = pd.DataFrame(
        dict(zip("xyz", (*around(2 * z, rng), z), strict=True)), np.arange(300) + 5
    )
    shuffled = table[["z"]].sample(frac=1, random_state=0)
    assert verdict(table.x, table.y, shuffled) == verdict(table.x, table.y, table.z)


@pytest.mark.parametrize("verb", [dc.mutual_information, dc.independence_test])
def test_bad_conditions_are_refused_by_name(verb):
    x, y, z = np.random.default_rng(10).normal(size=(3, 50))
    with pytest.raises(ValueError, match="'ksg' cannot condition"):
        verb(x, y, "ksg", given=z)
    with pytest.raises(ValueError, match="has 50 rows and given 49"):
        verb(x, y, "mi", given=z[1:])
    with pytest.raises(ValueError, match="given holds NaN at row 0"):
        verb(x, y, "mi", given=z * np.nan)
    with pytest.raises(ValueError, match="at least 20 rows"):
        verb(x[:10], y[:10], "mi", given=z[:10])


def test_the_empty_set_of_conditions_is_none():
    x, y = np.random.default_rng(11).normal(size=(2, 200))
    given = np.zeros((200, 0))
    assert dc.mutual_information(x, y, "ksg", given=given) == dc.mutual_information(x, y, "ksg")


def test_the_basis_is_least_squares_with_a_mean_for_each_stratum():
    rng = np.random.default_rng(12)
    labels, block, target = np.arange(60) % 4, rng.normal(size=(60, 5)), rng.normal(size=(60, 1))
    basis = Basis.of_strata(Strata(np.zeros(60, int)))
    basis = basis.extended(basis.new_part(block)).stratified(Strata(labels))
    design = np.hstack([np.eye(4)[labels], block])
    hat = design @ np.linalg.pinv(design)
    np.testing.assert_allclose(basis.residuals(target), target - hat @ target, atol=1e-10)
    np.testing.assert_allclose(basis.leverages(None, target[:, 0]), np.diag(hat))
    np.testing.assert_allclose(basis.leverages(np.arange(60), target[:, 0]), np.diag(hat))


def test_nearly_collinear_blocks_leave_the_basis_orthonormal():
    rng = np.random.default_rng(14)
    basis, block = Basis.of_strata(Strata(np.zeros(300, int))), rng.normal(size=(300, 4))
    for _ in range(30):
        basis = basis.extended(basis.new_part(block))
        block = basis.functions[:, -4:] + 2e-5 * rng.normal(size=(300, 4))
    gram = basis.functions.T @ basis.functions
    np.testing.assert_allclose(gram, np.eye(30 * 4), atol=1e-10)


def product_of_thirty(rng, rows):
    z = rng.normal(size=(rows, 30))
    return *around(3 * z[:, 4] * z[:, 9], rng, 0.8), z, -math.log(0.36) / 2


def nothing_left(rng, rows):
    return *common_cause(lambda z: 2 * np.sin(2 * z[0]) * z[1], 12)(rng, rows), 0.0


def collider(rng, rows):
    x, y, noise, *others = rng.normal(size=(8, rows))
    return x, y, np.column_stack([*others, x + y + noise / 2]), -math.log(0.36) / 2


def exclusive_or(rng, rows):
    x, y = rng.integers(2, size=(2, rows))
    # With no flips it would reach the label's entropy, and so be saturated.
    z = np.column_stack([rng.normal(size=(rows, 10)), x ^ y ^ (rng.random(rows) < 0.1)])
    return x, y, z, math.log(2) - stats.entropy([0.1, 0.9])


def log_normal(rng, rows):
    z = rng.normal(size=(rows, 6))
    return *np.exp(around(2 * z[:, 0] * z[:, 1], rng, 0.6)), z, -math.log(0.64) / 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "family", [product_of_thirty, nothing_left, collider, exclusive_or, log_normal]
)
def test_conditional_information_is_within_a_tenth_of_a_nat(family):
    x, y, z, truth = family(np.random.default_rng(13), 5000)
    found = dc.mutual_information(x, y, "mi", given=z)
    assert found.value == pytest.approx(truth, abs=0.1)
    assert found.interval[0] - 0.01 <= truth <= found.interval[1] + 0.01 < truth + 0.3
