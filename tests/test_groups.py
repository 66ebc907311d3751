"""Groups and weights in the verbs on paired rows."""

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import discrepancy_core as dc
from discrepancy_core import extend

KEY = jax.random.key(0)


def correlation(x, y):
    return abs(np.corrcoef(x.values[:, 0], y.values[:, 0])[0, 1])


def uneven_groups(rng, count):
    return np.repeat(np.arange(count), rng.integers(1, 12, count))


def shuffled(x, y, seed, weights=None, groups=None):
    samples = (dc.Sample(each[:, None], weights, groups) for each in (x, y))
    return extend.shuffle_test(correlation, *samples, permutations=19, key=seed).p_value


@pytest.mark.parametrize("count", [6, 11, 80])
def test_folds_keep_groups_whole_and_test_each_row_once(count):
    groups = np.random.default_rng(0).permutation(np.arange(240) % count)
    sample = dc.Sample(np.zeros((240, 1)), groups=groups)
    splits = extend.pair_folds([sample] * 3, KEY)
    assert sorted(np.concatenate([each.test[2].rows for each in splits])) == list(range(240))
    for each in splits:
        roles = [set(groups[role[0].rows]) for role in (each.training, each.validation, each.test)]
        assert sum(map(len, roles)) == count
        # A test score needs two groups for its variance; stopping needs only one.
        training, validation, test = map(len, roles)
        assert training >= 3 and validation >= 1 and test >= 2


@pytest.mark.parametrize("count", [3, 5, 40])
def test_the_interval_of_a_mean_is_students_on_the_groups_means(count):
    terms = np.random.default_rng(0).normal(size=(count, 7))
    sample = dc.Sample(terms.ravel(), groups=np.repeat(np.arange(count), 7))
    expected = stats.ttest_1samp(terms.mean(axis=1), 0).confidence_interval()
    assert extend.mean_score(terms.ravel(), sample).interval == pytest.approx(expected, abs=2e-3)


def test_shuffles_of_uneven_groups_hold_the_level_and_see_both_kinds_of_dependence():
    found = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        groups = uneven_groups(rng, 60)
        a, b = rng.normal(size=(2, 60))[:, groups]
        u, v = rng.normal(size=(2, len(groups))) / 2
        pairs = (a + u, b + v), (a + u, a + v), (a / 2 + u, b / 2 + u)
        found.append([shuffled(*pair, seed, groups=groups) <= 0.05 for pair in pairs])
    neither, between, within = np.mean(found, axis=0)
    assert neither <= 0.11
    assert min(between, within) >= 0.95


@pytest.mark.parametrize("copies", [1, 4])
def test_weights_that_undo_a_dependence_leave_none(copies):
    alarms = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        groups = np.repeat(np.arange(200), copies)
        x = rng.integers(2, size=200)[groups]
        agrees = (rng.random(200) < 0.75)[groups]
        weights = np.where(agrees, 1.0, 3.0)
        y = np.where(agrees, x, 1 - x)
        alarms += shuffled(x, y, seed, weights, groups if copies > 1 else None) <= 0.05
    assert alarms <= 8


class Recorder:
    uses_groups = True

    def mutual_information(self, x, y, *, key):
        self.samples = x, y
        return dc.Estimate(0.0, (0.0, 1.0), "estimate", "nats")


@pytest.mark.parametrize(
    "labels",
    [
        [("a", 1), ("a", 1), 1, "1", 1, "1"],
        np.array([7, 7, -1, 3, -1, 3]),
        pd.Series(list("aabcbc"), dtype="category"),
    ],
)
def test_both_samples_carry_the_groups_and_weights(labels):
    method = Recorder()
    dc.mutual_information(range(6), range(6), method, groups=labels, weights=[1, 1, 1, 0, 2, 0])
    for sample in method.samples:
        assert sample.weights == pytest.approx([0.2, 0.2, 0.2, 0.4])
        assert sample.groups.tolist() in ([0, 0, 1, 1], [1, 1, 0, 0])


def test_a_method_that_knows_no_groups_gets_one_row_of_each():
    method = Recorder()
    method.uses_groups = False
    dc.mutual_information(range(60), range(60), method, groups=np.arange(60) // 6)
    assert (method.samples[0].values[:, 0] // 6).tolist() == list(range(10))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, 2], "one for each of 4"),
        ([1, None, 2, 2], "missing"),
        (np.array([1, np.nan, 2, 2]), "missing"),
        (pd.array([1, None, 2, 2]), "missing"),
        ([1, 1, 1, 1], "one group"),
        ([[1], [1], [2], [2]], "hashable"),
        ("auto", "'independent'"),
    ],
)
def test_bad_groups_are_named(labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        dc.independence_test(range(4), range(4), "infonce", groups=labels)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["infonce", "mine"])
def test_a_critic_learns_nothing_from_copies_of_a_row(method):
    groups = np.arange(1500) % 150
    x, y, noise = np.random.default_rng(0).normal(size=(3, 150, 3))[:, groups]
    result = dc.mutual_information(x, y, method, groups=groups)
    assert result.value < 0.05
    assert result.interval[0] <= 0
    assert dc.independence_test(x, y, method, groups=groups).p_value > 0.01
    assert dc.independence_test(x, x + noise / 2, method, groups=groups).p_value <= 0.01


@pytest.mark.slow
def test_a_critic_measures_the_weighted_distribution():
    x, y = np.random.default_rng(0).integers(2, size=(2, 3000))
    result = dc.mutual_information(x, y, "infonce", weights=np.where(x == y, 9, 1))
    assert result.value == pytest.approx(np.log(2) - stats.entropy([0.9, 0.1]), abs=0.05)
