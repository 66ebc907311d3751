"""Intervals are for the truth, and are open above where the rows cannot limit it."""

import math

import numpy as np
import pytest
from scipy import signal

import discrepancy_core as dc


def covers(result, truth):
    return result.interval[0] <= truth <= result.interval[1]


def test_independence_in_the_plane_has_a_narrow_interval_of_some_width(rng):
    low, high = dc.mutual_information(*rng.normal(size=(2, 600)), "mi").interval
    assert low == 0 and 0.001 < high < 0.2


def test_a_variable_with_itself_is_saturated(rng):
    x = rng.normal(size=400)
    result = dc.mutual_information(x, np.exp(x), "mi")
    assert result.saturated and "at least" in str(result)


def test_ksg_sets_no_upper_limit_in_many_columns(rng):
    x, noise = rng.normal(size=(2, 600, 8))
    result = dc.mutual_information(x, x + noise, "ksg")
    assert result.interval[0] < 8 * math.log(2) / 2 and result.interval[1] == math.inf


@pytest.mark.slow
def test_what_no_learner_finds_is_not_called_nothing(rng):
    # The parity of ten signs among twenty columns: log 2 nats, of which no smaller part shows.
    x = rng.normal(size=(300, 20))
    y = np.sign(x[:, :10]).prod(axis=1) * rng.random(300)
    assert covers(dc.mutual_information(x, y, "mi"), math.log(2))


@pytest.mark.slow
def test_a_labels_entropy_limits_what_many_columns_may_tell(rng):
    result = dc.mutual_information(rng.normal(size=(300, 20)), rng.integers(2, size=300), "mi")
    assert result.interval[1] == pytest.approx(math.log(2), abs=0.03)


@pytest.mark.slow
def test_sharp_edges_in_several_columns_are_seen(rng):
    # Uniform noise of width w on a unit interval leaves w/2 - log w nats, here in three columns.
    x, noise = rng.random((2, 2000, 3))
    result = dc.mutual_information(x, x + noise, "mi")
    assert result.value == pytest.approx(1.5, abs=0.2) and covers(result, 1.5)


@pytest.mark.slow
def test_dependence_that_is_symmetric_in_both_variables_is_found(rng):
    x, noise = rng.normal(size=(2, 6000, 4))
    signs = rng.choice([-1, 1], (2, 6000, 1))
    result = dc.mutual_information(signs[0] * np.exp(x), signs[1] * np.exp(x + noise), "mi")
    assert result.value == pytest.approx(2 * math.log(2), abs=0.25)
    assert covers(result, 2 * math.log(2))


@pytest.mark.parametrize("method", ["ksg", pytest.param("mi", marks=pytest.mark.slow)])
class TestRowsThatAreNotPlain:
    def test_copies_of_rows_add_nothing(self, method, rng):
        x, y = rng.normal(size=(2, 400)).repeat(5, axis=1)
        result = dc.mutual_information(x, y, method)
        assert result.value < 0.06 and covers(result, 0)

    def test_independent_series_share_nothing(self, method, rng):
        x, y = signal.lfilter([1], [1, -0.9], rng.normal(size=(2, 1000, 2)), axis=1)
        result = dc.mutual_information(x, y, method)
        assert result.value < 0.08 and covers(result, 0)

    def test_groups_of_near_copies_keep_their_dependence(self, method, rng):
        groups = np.arange(3000) // 5
        x, noise = rng.normal(size=(2, 600))[:, groups] + rng.normal(0, 0.01, (2, 3000))
        result = dc.mutual_information(x, x + noise, method, groups=groups)
        assert result.value == pytest.approx(math.log(2) / 2, abs=0.1)

    def test_weights_choose_the_distribution(self, method, rng):
        # Independent normal rows, weighted to a normal pair whose correlation is 0.7.
        x, y = rng.normal(size=(2, 4000))
        weights = np.exp(-(x**2 + y**2 - 1.4 * x * y) + (x**2 + y**2) / 2)
        result = dc.mutual_information(x, y, method, weights=weights)
        assert result.value == pytest.approx(-math.log(1 - 0.7**2) / 2, abs=0.07)
