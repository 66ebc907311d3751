import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import discrepancy_core as dc
from discrepancy_core import extend

KEY = jax.random.key(0)


def test_subsets_are_uniform():
    labels = np.concatenate(list(dc.Units(np.arange(6), 2, 4).labellings(30_000, KEY)))
    _, counts = np.unique(labels, axis=0, return_counts=True)
    assert len(labels) == 30_001 and labels[0].tolist() == [1, 1, 0, 0, 0, 0]
    assert len(counts) == len(list(itertools.combinations(range(6), 2)))
    assert stats.chisquare(counts).pvalue > 0.001


def test_tied_random_keys_keep_the_sizes():
    (labels,) = dc.Units(np.arange(4000), 1500, 2500).labellings(999, KEY)
    assert (labels.sum(axis=1) == 1500).all()


@given(st.integers(0, 2**32))
def test_groups_move_whole_and_pairs_swap(seed):
    rng = np.random.default_rng(seed)
    of_x, of_y = rng.integers(0, 8, 30), rng.integers(5, 12, 40)
    x, y = extend.read_pair(of_x, of_y, groups=(of_x, of_y))
    (labels,) = dc.Units.of(x, y).row_labellings(20, KEY)
    assert labels[0].tolist() == [True] * 30 + [False] * 40
    for row in labels:
        for group in range(12):
            assert len({*row[:30][of_x == group], *~row[30:][of_y == group]}) <= 1


@given(st.integers(2, 60_000), st.integers(2, 60_000), st.integers(0, 5000))
def test_bins_are_equal_and_keep_to_their_side(in_x, in_y, pairs):
    units = dc.Units(np.arange(in_x + in_y + 2 * pairs), in_x, in_y, pairs).binned(4096, KEY)
    single = units.of_row[: in_x + in_y]
    sizes = np.bincount(single[single >= 0])
    assert len(units) <= 4096 and len(set(sizes)) == 1 and len(sizes) == units.in_x + units.in_y
    assert single[:in_x].max() < units.in_x <= single[in_x:][single[in_x:] >= 0].min()
    halves = units.of_row[in_x + in_y :].reshape(2, -1)
    assert (halves[1] - halves[0] == units.pairs).all()


def test_p_value_counts_ties():
    assert dc.p_value(np.array([1.0, 1 - 1e-9, 0.5, 2.0]), 1e-6) == 0.75


@pytest.mark.parametrize("method", ["energy", "mmd-fuse", "mmd-adaptive", "js"])
def test_groups_remove_the_false_alarm_of_repeated_rows(method, rng):
    ids = np.repeat(np.arange(80), rng.integers(10, 20, 80))
    rows = rng.normal(size=(80, 2))[ids] + 0.02 * rng.normal(size=(len(ids), 2))
    x, y, groups = rows[ids < 40], rows[ids >= 40], (ids[ids < 40], ids[ids >= 40])
    assert dc.two_sample_test(x, y, method, permutations=199, groups="independent").p_value <= 0.01
    assert dc.two_sample_test(x, y, method, permutations=199, groups=groups).p_value > 0.02
    assert dc.two_sample_test(x, y + 2, method, permutations=199, groups=groups).p_value <= 0.02


def test_importance_weights_keep_the_level(rng):
    p_values = []
    for key in range(200):
        x, y = rng.normal(size=600), rng.normal(0.5, size=200)
        weights = np.exp(0.5 * x), None
        p_values.append(
            dc.two_sample_test(x, y, "energy", permutations=199, weights=weights, key=key).p_value
        )
    assert (
        stats.binomtest(int(np.sum(np.array(p_values) <= 0.05)), 200, 0.05, "greater").pvalue > 0.01
    )
    assert dc.two_sample_test(x, y, "energy", weights=(np.exp(-0.5 * x), None)).p_value <= 0.01


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"groups": ([0, 0, 0], [1, 2, 3])}, "2 groups"),
        ({"groups": ([0, 1], [1, 2, 3])}, "each of 3"),
        ({"groups": ([0, 1, np.nan], [1, 2, 3])}, "every row"),
        ({"groups": ([0, 1, 2], [3, 4, 5]), "weights": ([1, 2, 3], None)}, "No valid test"),
        ({"weights": ([1, 1e-9, 1e-9], None)}, "too uneven"),
        ({"permutations": 0}, "at least 1"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(ValueError, match=cause):
        dc.two_sample_test([1, 2, 3], [4, 5, 6], "energy", **options)


@pytest.mark.parametrize("seed", [0, 12345, -1, 2**31])
def test_an_integer_and_its_key_give_the_same_stream(seed):
    assert extend.host_rng(seed, 3).random() == extend.host_rng(extend.as_key(seed), 3).random()
