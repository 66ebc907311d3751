import jax
import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_core._verbs.splits import rotating_thirds

KEY = jax.random.key(0)


def numbered(rows, groups=None):
    return dc.Sample(np.arange(rows), groups=groups)


def test_out_of_fold_predictions_agree_with_scikit_learn(rng):
    table = rng.normal(size=(90, 3))
    groups = rng.integers(12, size=90)

    def regress(training, validation, key):
        rows = training[0].read().values
        return LinearRegression().fit(rows[:, :2], rows[:, 2])

    splits = extend.group_folds([dc.Sample(table, groups=groups)], folds=4, validation=0)
    models = extend.cross_fit(regress, splits, [KEY] * 4).models
    (found,) = extend.out_of_fold(lambda model, rows: model.predict(rows[:, :2]), models, splits)
    folds = PredefinedSplit(groups % 4)
    expected = cross_val_predict(LinearRegression(), table[:, :2], table[:, 2], cv=folds)
    np.testing.assert_allclose(found, expected)


SCHEMES = {
    "thirds": lambda: rotating_thirds(numbered(31), numbered(17), KEY),
    "thirds of groups": lambda: rotating_thirds(
        numbered(60, np.arange(60) % 15), numbered(45, 8 + np.arange(45) % 15), KEY
    ),
    "pairs": lambda: extend.pair_folds([numbered(53)] * 2, KEY),
    "three samples": lambda: extend.group_folds(
        [numbered(rows, np.arange(rows) % 7) for rows in (20, 30, 9)], folds=3, validation=2
    ),
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_row_is_tested_once_by_a_model_that_saw_all_the_others(scheme):
    def remember(training, validation, key):
        return [{*a.rows, *b.rows} for a, b in zip(training, validation, strict=True)]

    splits = SCHEMES[scheme]()
    fitted = extend.cross_fit(remember, splits, [KEY] * len(splits))
    readings = fitted.on_test_rows(lambda seen, test, key: list(zip(seen, test, strict=True)))
    for of_sample in zip(*readings, strict=True):
        every = set(range(len(of_sample[0][1].sample)))
        assert sorted(np.concatenate([test.rows for _, test in of_sample])) == sorted(every)
        assert all(seen == every - set(test.rows) for seen, test in of_sample)


def test_a_row_or_a_group_in_two_roles_is_refused():
    def split(samples, *roles):
        return extend.Split(
            *(tuple(map(extend.Subset, samples, np.array(role)[:, None])) for role in roles)
        )

    with pytest.raises(ValueError, match="row 0 is in more than one"):
        split([numbered(3)], [0], [1], [0])
    x, y = numbered(3, np.array([0, 1, 2])), numbered(3, np.array([2, 3, 4]))
    with pytest.raises(ValueError, match="group 2 is in more than one"):
        split([x, y], [0, 0], [1, 1], [2, 2])


def test_splits_that_cannot_serve_are_refused():
    with pytest.raises(ValueError, match="with groups"):
        extend.group_folds([numbered(9)], 3, 1)
    with pytest.raises(ValueError, match="too few"):
        extend.group_folds([numbered(9, np.arange(9) % 3)], 3, 2)
    splits = extend.group_folds([numbered(9, np.arange(9))], 3, 1)
    with pytest.raises(ValueError, match="exactly once"):
        extend.out_of_fold(lambda _, rows: rows, [None] * 2, splits[:2])


def test_pooled_folds_have_the_variance_of_their_mean():
    pooled = extend.Score.pooled([extend.Score(1.0, 4.0), extend.Score(5.0, 12.0)])
    assert pooled.interval == pytest.approx(stats.norm.interval(0.95, 3, np.sqrt((4 + 12) / 4)))


def test_ranks_agree_with_scipy(rng):
    column = rng.integers(9, size=50)
    expected = (stats.rankdata(column) - 0.5) / 50
    np.testing.assert_allclose(extend.rank_transform(column), expected)
    np.testing.assert_allclose(extend.middle_ranks(np.bincount(column))[column], expected)
