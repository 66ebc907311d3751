import equinox as eqx
import jax
import numpy as np
import pandas as pd
import pytest

import discrepancy_core as dc
from discrepancy_plugins.ratio import classifier, density_ratio

LINE = np.column_stack([np.linspace(-1, 2, 13), np.zeros(13)])


def shifted(rng, shift, rows=(4000, 4000)):
    return rng.normal([shift, 0], size=(rows[0], 2)), rng.normal(size=(rows[1], 2))


def test_one_source_gives_a_ratio_of_one(rng):
    x, y = shifted(rng, 0)
    ratio = density_ratio(x, y)
    assert np.abs(ratio.log_ratio(x[np.abs(x).max(axis=1) < 2])).max() < 0.15
    assert ratio.effective_sample_size > 3900 and not ratio.saturated


@pytest.mark.parametrize("rows", [(500, 10_000), (10_000, 500)])
def test_the_class_prior_is_taken_out(rng, rows):
    ratio = density_ratio(*shifted(rng, 1, rows))
    np.testing.assert_allclose(ratio.log_ratio(LINE), LINE[:, 0] - 0.5, atol=0.25)


def test_weights_move_y_onto_x_and_divergences_are_right(rng):
    x, y = shifted(rng, 1)
    ratio = density_ratio(x, y)
    assert np.average(y[:, 0], weights=ratio.weights) == pytest.approx(1, abs=0.1)
    assert ratio.weights.mean() == pytest.approx(1)
    assert ratio.effective_sample_size == pytest.approx(4000 / np.e, rel=0.2)
    for divergence, truth in (
        (dc.KL(), 0.5),
        (dc.Hellinger(), 1 - np.exp(-1 / 8)),
        (dc.TotalVariation(), 0.3829),
    ):
        low, high = ratio.divergence(divergence).interval
        assert 0.8 * truth < low < truth < high < 1.2 * truth
    assert density_ratio(x, y, weights=(None, np.exp(y[:, 0]))).divergence(dc.KL()).value < 0.02


def test_a_ratio_that_no_polynomial_fits(rng):
    y = rng.uniform(-3, 3, size=(12_000, 2))
    x = y[4000:][rng.random(8000) < (1 + 0.8 * np.sin(np.pi * y[4000:, 0])) / 2]
    ratio = density_ratio(x, y[:4000])
    errors = ratio.log_ratio(x) - np.log(1 + 0.8 * np.sin(np.pi * x[:, 0]))
    assert ratio.models == ("network",) and np.abs(errors).mean() < 0.15


def test_nearly_separable_samples_are_sized_and_flagged(rng):
    result = dc.estimate(*shifted(rng, 7, (2000, 2000)), "classifier")
    assert result.saturated and result.interval[1] == np.inf
    assert result.value == pytest.approx(7**2 / 2, rel=0.15)


@pytest.mark.slow
def test_a_network_bridges_samples_that_barely_overlap(rng):
    x, y = shifted(rng, 4, (2000, 2000))
    for each in (x, y):
        each[:, 0] += 1.5 * np.sin(1.5 * each[:, 1])  # a bijection, so KL is still 8
    result = dc.estimate(x, y, "classifier")
    assert len(result.diagnostics["models"]) > 1
    assert result.value == pytest.approx(8, rel=0.2)


def test_a_critic_of_ones_own_and_points_by_column_name(rng):
    x, y = (pd.DataFrame(each, columns=["a", "b"]) for each in shifted(rng, 1))
    ratio = density_ratio(x, y, critic=eqx.nn.Linear(2, "scalar", key=jax.random.key(0)))
    found = ratio.log_ratio(pd.DataFrame({"b": LINE[:, 1], "a": LINE[:, 0]}))
    np.testing.assert_allclose(found, LINE[:, 0] - 0.5, atol=0.2)
    with pytest.raises(ValueError, match="one point a row"):
        ratio.log_ratio([1.0, 2.0])


def test_the_test_respects_groups(rng):
    ids = np.repeat(np.arange(60), 10)
    rows = rng.normal(size=(60, 2))[ids] + 0.01 * rng.normal(size=(600, 2))
    groups = ids[:300], ids[300:]
    assert (
        dc.two_sample_test(rows[:300], rows[300:], classifier(), groups="independent").p_value
        <= 0.01
    )
    assert dc.two_sample_test(rows[:300], rows[300:], classifier(), groups=groups).p_value > 0.05


def test_too_few_rows_name_the_way_out(rng):
    with pytest.raises(ValueError, match="energy"):
        density_ratio(*shifted(rng, 1, (10, 100)))
