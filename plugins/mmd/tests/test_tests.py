"""Levels, ties, effect sizes and sizes. Power is measured in tests/studies."""

import numpy as np
import pytest
from scipy import stats

import discrepancy_core as dc
from discrepancy_core.testing import check_level
from discrepancy_plugins import mmd

TESTS = ["mmd", "energy", "mmd-fuse", "mmd-adaptive"]
NULLS = {
    "ties": lambda rng: rng.integers(2, size=(2, 40, 2)),
    "heavy tails": lambda rng: rng.standard_cauchy((2, 40, 2)),
    "unequal": lambda rng: np.split(rng.lognormal(size=(200, 2)), [12]),
}


@pytest.mark.parametrize("draw", NULLS.values(), ids=NULLS)
@pytest.mark.parametrize("name", TESTS)
def test_level(name, draw):
    check_level(name, 150, draw)


@pytest.mark.parametrize("name", TESTS)
def test_binary_data_gives_the_hypergeometric_p_value(name):
    x, y = np.arange(20) < 9, np.arange(20) < 4
    expected = stats.fisher_exact([[9, 11], [4, 16]]).pvalue
    assert dc.two_sample_test(x, y, name, permutations=3999).p_value == pytest.approx(
        expected, abs=0.02
    )


@pytest.mark.parametrize("name", TESTS)
def test_one_odd_row_is_no_evidence(name):
    assert dc.two_sample_test(np.arange(30) == 3, np.zeros(30), name).p_value == 1


@pytest.mark.parametrize("name", TESTS)
def test_two_rows_a_side(name):
    assert dc.two_sample_test([0.0, 0.1], [5.0, 5.1], name).p_value == pytest.approx(
        1 / 3, abs=0.05
    )


def test_the_linear_kernels_effect_size_is_cohens_d():
    rng = np.random.default_rng(0)
    x, y = rng.normal(0, 7, 3000), rng.normal(3.5, 7, 2000)
    assert dc.two_sample_test(x, y, mmd.mmd(kernel=mmd.Linear())).effect_size == pytest.approx(
        stats.ttest_ind(y, x).statistic * (1 / 3000 + 1 / 2000) ** 0.5, rel=0.01
    )


def test_adaptive_on_memory_maps_finds_a_small_shift_and_calls_it_small(tmp_path):
    rng, maps = np.random.default_rng(0), []
    for name, rows, shift in (("x.npy", 150_000, 0), ("y.npy", 110_003, 0.04)):
        np.save(tmp_path / name, rng.normal([0, 0, shift, 0], size=(rows, 4)).astype(np.float32))
        maps.append(np.load(tmp_path / name, mmap_mode="r"))
    found = dc.two_sample_test(*maps, "mmd-adaptive")
    assert found.p_value == 0.001
    assert found.effect_size == pytest.approx(0.04, abs=0.015)


def test_adaptive_keeps_its_level_on_bins_of_sorted_rows():
    rng = np.random.default_rng(0)
    p_values = [
        dc.two_sample_test(
            np.sort(rng.normal(size=7001)),
            np.sort(rng.normal(size=3000)),
            "mmd-adaptive",
            permutations=99,
            key=key,
        ).p_value
        for key in range(60)
    ]
    assert stats.kstest(p_values, "uniform", alternative="greater").pvalue > 0.005


def test_adaptive_on_wide_rows():
    x, y = np.random.default_rng(0).normal(size=(2, 100, 1500))
    assert dc.two_sample_test(x, y, "mmd-adaptive").p_value > 0.01
    assert dc.two_sample_test(x, y + 1.2 * np.eye(1500)[77], "mmd-adaptive").p_value <= 0.01


def test_quadratic_methods_refuse_too_many_rows():
    with pytest.raises(ValueError, match="mmd-adaptive"):
        dc.two_sample_test(np.zeros(300_000), np.zeros(300_000), "energy")
