"""High information, many columns and many categories."""

import math

import numpy as np
import pytest
from scipy import special, stats

import discrepancy_core as dc

pytestmark = pytest.mark.slow


def normal(rng, rows, columns, nats):
    x, noise = rng.normal(size=(2, rows, columns))
    spread = math.exp(-nats / columns)
    return x, math.sqrt(1 - spread**2) * x + spread * noise


def among_noise(rng, pair, columns):
    return [np.hstack([rng.normal(size=(len(z), columns - z.shape[1])), z]) for z in pair]


def assert_near(result, truth, tolerance):
    assert result.value == pytest.approx(truth, abs=tolerance)
    assert result.interval[0] - 0.05 <= truth <= result.interval[1]


def test_ten_nats_in_many_normal_columns(rng):
    assert_near(dc.mutual_information(*normal(rng, 10_000, 12, 10), "mi"), 10, 0.2)


def test_ten_nats_in_one_column_are_more_than_its_ranks_hold(rng):
    x, y = normal(rng, 2000, 1, 10)
    assert_near(dc.mutual_information(np.exp(x), y**3, "mi"), 10, 0.5)


def test_nine_nats_through_a_warp(rng):
    def warp(z):
        z = z + np.column_stack([np.zeros(len(z)), np.sin(2 * z[:, 0])])
        return (z @ stats.ortho_group.rvs(2, random_state=rng)) ** 3

    result = dc.mutual_information(*map(warp, normal(rng, 10_000, 2, 9)), "mi")
    assert_near(result, 9, 0.5)


def test_eight_nats_in_numbers_and_a_label(rng):
    label = rng.integers(3, size=(10_000, 1))
    x, y = normal(rng, 10_000, 2, 8 - math.log(3))
    result = dc.mutual_information(np.hstack([label, x]), np.hstack([y + label, -label]), "mi")
    assert_near(result, 8, 0.5)


def test_a_thin_curve_within_one_variable_is_not_taken_for_information(rng):
    # y is the angle t to within far less than the noise in x, which leaves log 30 nats.
    t = rng.random(3000)
    x = np.column_stack([(t + rng.random(3000) / 30) % 1, rng.normal(size=(3000, 2))])
    angles = 2 * np.pi * np.outer(t, [5, 7]) + [0, 1]
    y = np.cos(angles) + rng.normal(0, 0.003, (3000, 2))
    assert math.log(30) - 0.6 < dc.mutual_information(x, y, "mi").value < math.log(30) + 0.1


@pytest.mark.parametrize(("rows", "columns", "tolerance"), [(2000, 400, 0.15), (300, 100, 0.3)])
def test_a_few_columns_among_hundreds(rows, columns, tolerance, rng):
    x, y = among_noise(rng, normal(rng, rows, 3, 1), columns)
    assert_near(dc.mutual_information(x, y, "mi"), 1, tolerance)


def test_a_few_columns_that_depend_without_correlation(rng):
    folded = [stats.halfnorm.ppf(special.ndtr(z)) for z in normal(rng, 2000, 2, 1)]
    x, y = among_noise(rng, [z * rng.choice([-1, 1], z.shape) for z in folded], 300)
    assert_near(dc.mutual_information(x, y, "mi"), 1, 0.15)


def test_an_interaction_among_hundreds_of_columns(rng):
    x = rng.normal(size=(2000, 300))
    y = (x[:, 3] * x[:, 80] > 0) ^ (rng.random(2000) < 0.1)
    assert_near(dc.mutual_information(x, y, "mi"), math.log(2) - stats.entropy([0.1, 0.9]), 0.1)


def test_hundreds_of_columns_from_a_few_factors(rng):
    x, y = (np.tanh(z @ rng.normal(0, 0.5, (4, 500))) for z in normal(rng, 2000, 4, 1))
    assert_near(dc.mutual_information(x, y, "mi"), 1, 0.15)


@pytest.mark.parametrize("others", [0, 5])
def test_a_category_of_hundreds_of_values(others, rng):
    # Each value allows y a stretch of 4 among 400, on a circle.
    code = rng.integers(400, size=2000)
    y = (rng.permutation(400)[code] + 4 * rng.random(2000)) % 400
    x = np.column_stack([code, rng.normal(size=(2000, others))])
    assert_near(dc.mutual_information(x, y, "mi"), math.log(100), 0.2)
