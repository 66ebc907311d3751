import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import digamma

import discrepancy_core as dc


def correlated(rng, rows, columns, correlation):
    x, noise = rng.normal(size=(2, rows, columns))
    y = correlation * x + math.sqrt(1 - correlation**2) * noise
    return x, y, -columns * math.log(1 - correlation**2) / 2


def test_ksg_is_its_definition_on_normal_scores(rng):
    x, y, _ = correlated(rng, 200, 2, 0.6)
    y = y[:, :1]
    u, v = (stats.norm.ppf((stats.rankdata(each, axis=0) - 0.5) / 200) for each in (x, y))
    u, v = (each + 1e-9 * rng.random(each.shape) for each in (u, v))
    du, dv = (np.abs(each[:, None] - each).max(axis=2) for each in (u, v))
    radii = np.sort(np.maximum(du, dv), axis=1)[:, 5:6]
    crowding = sum(digamma((each < radii).sum(axis=1)).mean() for each in (du, dv))
    # Ranks leave distances that tie, and the two break those ties differently.
    expected = digamma(5) + digamma(200) - crowding
    assert dc.mutual_information(x, y, "ksg").value == pytest.approx(expected, abs=0.01)


def test_ksg_reads_a_table_of_counts(rng):
    table = np.array([[0.3, 0.1, 0.0], [0.05, 0.15, 0.4]])
    x, y = np.divmod(rng.choice(6, 5000, p=table.ravel()), 3)
    truth = stats.entropy(table.ravel(), np.outer(table.sum(1), table.sum(0)).ravel())
    assert dc.mutual_information(x, y, "ksg").value == pytest.approx(truth, abs=0.03)


def test_ksg_refuses_work_that_would_take_hours(rng):
    with pytest.raises(ValueError, match="Use 'mi'"):
        dc.mutual_information(*rng.normal(size=(2, 100_000, 12)), "ksg")


def test_mi_ignores_units_row_order_and_which_side_is_which(rng):
    x, y, _ = correlated(rng, 600, 2, 0.6)
    y, order = y**2, rng.permutation(600)
    plain = dc.mutual_information(x, y, "mi")
    assert dc.mutual_information(np.exp(x[order]), 1e-20 * y[order], "mi") == plain
    assert dc.mutual_information(y, np.column_stack([x, np.ones(600)]), "mi") == plain


@pytest.mark.slow
def test_mi_on_sixteen_correlated_pairs(rng):
    x, y, truth = correlated(rng, 4000, 16, 0.5)
    assert dc.mutual_information(x, y, "mi").value == pytest.approx(truth, abs=0.15)
    assert dc.mutual_information(x[:500], y[500:1000], "mi").value < 0.05


@pytest.mark.slow
def test_mi_finds_an_interaction_among_irrelevant_columns(rng):
    x = rng.normal(size=(4000, 16))
    flipped = rng.random(4000) < 0.1
    y = (x[:, 3] * x[:, 8] > 0) ^ flipped
    truth = math.log(2) - stats.entropy([0.1, 0.9])
    assert dc.mutual_information(x, y, "mi").value == pytest.approx(truth, abs=0.1)


def test_mi_reads_sharp_dependence_by_neighbours(rng):
    x = rng.random(600)
    result = dc.mutual_information(x, (x + 0.2 * rng.random(600)) % 1, "mi")
    assert result.value == pytest.approx(math.log(5), abs=0.2)
    assert result.diagnostics["source"] == "neighbours"


def test_mi_stops_at_a_labels_entropy(rng):
    labels = rng.integers(3, size=600)
    x = 8 * labels[:, None] + rng.normal(size=(600, 2))
    result = dc.mutual_information(x, labels, "mi", unit="bits")
    assert 1.5 < result.value <= stats.entropy(np.bincount(labels), base=2) + 1e-9
    assert result.saturated and result.unit == "bits"


@pytest.mark.slow
def test_the_normal_formula_is_not_trusted_on_clusters(rng):
    x, y = 6 * rng.integers(2, size=(600, 1)) + rng.normal(size=(2, 600, 12))
    # The formula alone reads over a nat here.
    assert math.log(2) - 0.1 < dc.mutual_information(x, y, "mi").value < math.log(2) + 0.02


def test_a_value_seen_only_once_does_not_upset_mi(rng):
    x, y, _ = correlated(rng, 600, 1, 0.0)
    result = dc.mutual_information(x, np.column_stack([y > 9, np.arange(600) == 5]), "mi")
    assert result.interval[1] < 0.05
