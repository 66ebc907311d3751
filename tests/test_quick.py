"""One call down each path that depends on a library's version. Other environments run this."""

import math

import jax
import numpy as np
import polars as pl
import pytest
from scipy import stats

import discrepancy_core as dc
from discrepancy_plugins.workbench import compare
from discrepancy_plugins.workbench.io.writing import write_table


@pytest.fixture
def line(rng):
    return rng.normal(size=300), rng.normal(1, size=250)


def test_distances_on_a_mesh_agree_with_scipy(line):
    mesh = jax.make_mesh((jax.device_count(),), ("rows",))
    found = dc.estimate(*line, dc.method("energy", biased=True), mesh=mesh).value
    assert found == pytest.approx(stats.energy_distance(*line) ** 2, rel=1e-4)
    found = dc.estimate(*line, "sliced-wasserstein", mesh=mesh).value
    assert found == pytest.approx(stats.wasserstein_distance(*line), rel=1e-4)


def test_transport_of_a_shifted_copy(rng):
    x = rng.normal(size=(40, 2))
    for name, truth in (("wasserstein", 5), ("sinkhorn", 25)):
        assert float(dc.method(name).value(x, x + np.array([3, 4]))) == pytest.approx(
            truth, rel=1e-3
        )


def test_a_shift_is_found(line):
    assert dc.two_sample_test(*line, "mmd-adaptive").p_value <= 0.01


def test_information_of_a_normal_pair(rng):
    x, noise = rng.normal(size=(2, 600))
    assert dc.mutual_information(x, x + noise, "mi").value == pytest.approx(
        math.log(2) / 2, abs=0.1
    )


def test_a_generator_learns_a_skew(rng):
    fit = dc.fit(rng.exponential(size=2000), "energy", steps=300)
    assert np.median(fit.sample(4000)) == pytest.approx(math.log(2), abs=0.12)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_tables_in_each_format(line, tmp_path, suffix):
    a, b = (
        pl.DataFrame(
            {"x": each, "kind": "same", "day": pl.Series([20_000] * len(each)).cast(pl.Date)}
        )
        for each in line
    )
    write_table(b, path := tmp_path / f"b.{suffix}")
    result = compare(a, path)
    result.save_report(tmp_path / "report.html")
    assert [each.name for each in result.changed] == ["x"] and len(result.columns) == 3
    assert result.columns[0].effect_size == pytest.approx(stats.wasserstein_distance(*line))
