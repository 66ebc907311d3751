"""Series and copies are noticed by default, and rows that only look like them are not."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

import discrepancy_core as dc
from discrepancy_core import extend


def series(rng, rows=600, columns=2, phi=0.9, lag=1):
    poles = [1, *[0] * (lag - 1), -phi]
    return lfilter([(1 - phi**2) ** 0.5], poles, rng.normal(size=(3 * rows, columns)), 0)[-rows:]


def related(rng, rows=600, columns=4):
    return rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))


def in_order(values, key):
    return values[np.argsort(key(values), kind="stable")]


class Correlation:
    """The information of two normal variables, by their correlation."""

    uses_groups = True

    def mutual_information(self, x, y, *, key):
        squared = np.corrcoef(x.values[:, 0], y.values[:, -1])[0, 1] ** 2
        return dc.Estimate(-np.log1p(-squared) / 2, (0.0, np.inf), "estimate", "nats")


class MeanGap:
    """A method that has never heard of groups."""

    def estimate(self, x, y, *, key):
        found = stats.ttest_ind(x.values[:, 0], y.values[:, 0]).confidence_interval()
        return dc.Estimate(np.mean(found), tuple(found), "estimate", "data units")

    def test(self, x, y, *, permutations, key):
        return dc.TestResult(0.0, stats.ttest_ind(x.values[:, 0], y.values[:, 0]).pvalue, 0.0)


DEPENDENT = {
    "level": (series, "series"),
    "one column": (
        lambda rng: np.hstack([related(rng, columns=19), series(rng, 600, 1)]),
        "series",
    ),
    "spread": (lambda rng: np.exp(series(rng)) * rng.normal(size=(600, 2)), "series"),
    "switch": (lambda rng: series(rng) > 0, "series"),
    "walk": (lambda rng: related(rng).cumsum(axis=0), "series"),
    "images": (lambda rng: series(rng, 300, 64).reshape(-1, 8, 8), "series"),
    "long": (lambda rng: series(rng, 100_000, 1, 0.999), "series"),
    "season": (lambda rng: series(rng, lag=12, phi=0.7), "strands"),
    "adjacent copies": (lambda rng: related(rng, 200).repeat(3, axis=0), "copies"),
    "shuffled copies": (lambda rng: rng.choice(related(rng, 200, 1), 600), "copies"),
    "whole numbers": (lambda rng: rng.choice(rng.integers(50, size=(200, 5)), 600), "copies"),
}
LOOKALIKES = {
    "plain": related,
    "descending": lambda rng: in_order(related(rng), lambda it: -it[:, 0]),
    "several keys": lambda rng: np.array(sorted(related(rng).round().tolist())),
    "unseen key": lambda rng: in_order(related(rng), lambda it: it.sum(axis=1)),
    "unseen label": lambda rng: related(rng) + np.repeat([0, 6, 2, 9, 1, 4], 100)[:, None],
    "grid": lambda rng: np.sin(np.linspace(0, 6, 600)[:, None] + np.arange(4)),
    "binary": lambda rng: related(rng) > 0,
    "rare events": lambda rng: rng.random((200, 20)) < 0.02,
    "counts": lambda rng: rng.poisson(np.exp(related(rng) / 1.5)),
    "zero-inflated": lambda rng: related(rng).clip(0.5),
    "rounded": lambda rng: related(rng, columns=2).round(1),
    "one-hot": lambda rng: np.eye(40)[rng.integers(40, size=600)],
    "coded twice": lambda rng: (rng.integers(100, size=(600, 1)) * [1, 37]) % 100,
    "constant": lambda rng: np.ones((600, 2)),
}


@pytest.mark.parametrize("name", DEPENDENT)
def test_dependent_rows_are_noticed(name, rng):
    draw, kind = DEPENDENT[name]
    assert extend.find_dependence(draw(rng), draw(rng)).kind == kind


@pytest.mark.parametrize("name", LOOKALIKES)
def test_sorted_rows_and_ties_are_left_alone(name, rng):
    draw = LOOKALIKES[name]
    assert extend.find_dependence(draw(rng), draw(rng) + 0.3) is None
    x, y = np.split(draw(rng), 2, axis=1)
    assert "dependence" not in dc.mutual_information(x, y, Correlation()).diagnostics


def test_a_random_split_of_a_series_is_left_alone(rng):
    rows, in_x = series(rng, 6000, phi=0.995), rng.random(6000) < 0.7
    assert extend.find_dependence(rows[in_x], rows[~in_x]) is None


def test_two_years_are_compared_season_by_season(rng):
    season = 4 * np.sin(np.linspace(0, 2 * np.pi, 8000))[:, None]
    x, y = (season + series(rng, 8000, 1, 0.97) for _ in range(2))
    assert extend.find_dependence(x, y).is_paired


def test_the_memory_of_an_autoregression(rng):
    found = extend.find_dependence(series(rng, 16_000, 1), series(rng, 16_000, 1))
    # It is the longest of several noisy readings, so it errs long.
    assert 0.8 < found.memory / (2 * 0.9 / (1 - 0.9**2)) < 2


def test_independent_series_are_not_called_dependent():
    def alarms(signal, **settings):
        pairs = (series(np.random.default_rng(seed)).T for seed in range(30))
        return sum(
            dc.independence_test(
                x, y + signal * x, Correlation(), permutations=19, **settings
            ).p_value
            <= 0.05
            for x, y in pairs
        )

    assert alarms(0) <= 4
    assert alarms(0, groups="independent") >= 10
    assert alarms(1) >= 27


def test_a_result_says_what_was_done(rng):
    x, y = series(rng).T
    result = dc.independence_test(x, y, Correlation(), permutations=19)
    assert "blocks of about" in str(result)
    assert result.diagnostics["dependence"]["columns"] == (0, 1)


def test_a_plugin_that_ignores_groups_is_not_silently_wrong():
    alarms = misses = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x, y = series(rng), series(rng)
        result = dc.two_sample_test(x, y, MeanGap())
        alarms += result.p_value <= 0.05
        low, high = dc.estimate(x, y, MeanGap()).interval
        misses += not low <= 0 <= high
    assert max(alarms, misses) <= 5
    assert "does not say that it uses groups" in result.diagnostics["note"]


def test_energy_leaves_out_the_pairs_within_a_group(rng):
    x, y = rng.normal(size=(2, 40, 2))
    of_x, of_y = rng.integers(8, size=40), rng.integers(5, 12, size=40)
    weights = rng.uniform(1, 2, 40)

    def mean(a, b):
        pairs = np.outer(a[2], b[2]) * (a[1][:, None] != b[1])
        return np.average(cdist(a[0], b[0]), weights=pairs)

    p, q = (x, of_x, weights), (y, of_y, np.ones(40))
    result = dc.estimate(x, y, "energy", groups=(of_x, of_y), weights=(weights, None))
    assert result.value == pytest.approx(2 * mean(p, q) - mean(p, p) - mean(q, q))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["energy", "mmd", "wasserstein", "js"])
def test_copies_do_not_narrow_an_interval(method, rng):
    x, y = rng.normal(size=(200, 1)), rng.normal(1, size=(200, 1))
    once = dc.estimate(x, y, method)
    copied = dc.estimate(x.repeat(9, axis=0), y.repeat(9, axis=0), method, baseline=1)
    assert copied.diagnostics["dependence"]["groups"] == (200, 200)
    margins = [each.value - each.interval[0] for each in (once, copied)]
    assert 0.6 < margins[1] / margins[0] < 1.7


@pytest.mark.slow
@pytest.mark.parametrize("method", ["energy", "mmd-adaptive"])
def test_series_hold_the_level_and_a_shift_is_found(method):
    def alarms(shift, trials):
        rngs = map(np.random.default_rng, range(trials))
        return sum(
            dc.two_sample_test(series(it), series(it) + shift, method, permutations=99).p_value
            <= 0.05
            for it in rngs
        )

    assert alarms(0, 40) <= 5
    assert alarms(1.5, 10) >= 9


@pytest.mark.slow
def test_a_series_too_short_for_a_critic_says_so(rng):
    result = dc.two_sample_test(series(rng, 200), series(rng, 200) + 5, "js", permutations=99)
    assert "from reaching 0.05" in result.diagnostics["note"]


def test_paired_series_may_differ_in_width():
    rows = series(np.random.default_rng(0), 12_000, 21)
    assert extend.find_paired_dependence(rows[:, 1:], rows[:, :1]).kind == "series"
