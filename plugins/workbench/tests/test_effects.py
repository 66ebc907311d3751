"""An effect size means what it says, and a p-value can reach its level."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from discrepancy_plugins.workbench import compare


@pytest.mark.parametrize("shift", [0.5, 5, 10])
@pytest.mark.parametrize("rows", [(1000, 1000), (30_000, 1000), (1000, 30_000)])
@pytest.mark.parametrize("law", [stats.norm(7, 3), stats.expon()], ids=["normal", "exponential"])
def test_a_shift_of_k_standard_deviations_is_k(rng, law, rows, shift):
    a, b = (law.rvs(size, random_state=rng) for size in rows)
    found = compare(a, b + shift * law.std())
    assert found.effect_size == pytest.approx(shift, rel=0.15, abs=0.15)


def test_placeholders_in_both_tables_hide_no_shift(rng):
    a, b = np.where(rng.random((2, 3000)) < 0.02, -999, rng.normal([[0], [1]], size=(2, 3000)))
    assert compare(a, b).effect_size == pytest.approx(1, abs=0.1)


def test_a_share_changes_by_cohens_h():
    a, b = (pl.DataFrame({"kind": ["x"] * n + ["y"] * (5000 - n)}) for n in (1000, 2500))
    assert compare(a, b).effect_size == pytest.approx(np.pi / 2 - 2 * np.arcsin(0.2**0.5))


def test_many_small_moves_among_categories_add_up(rng):
    shares = np.tile([[1, 3], [3, 1]], 40) / 160
    a, b = (pl.DataFrame({"kind": rng.choice(80, 20_000, p=p)}) for p in shares)
    # As for two categories whose shares go from 1/4 to 3/4.
    assert compare(a, b, categories=["kind"]).effect_size == pytest.approx(np.pi / 3, abs=0.05)


def test_noise_is_shown_as_no_effect(rng):
    result = compare(*rng.normal(size=(2, 15, 4)))
    assert not result.differ
    assert {(c.effect_size, c.strength, c.summary) for c in result.columns} == {
        (0, 0, "no change found")
    }


@pytest.mark.parametrize("values", [[0.073, 0.029, 0.1], [1 / 3, 2 / 3], [0.1]])
def test_the_same_values_in_any_precision_or_spelling_are_equal(rng, tmp_path, values):
    table = pl.DataFrame({"rate": rng.choice(values, 600), "n": rng.integers(3, size=600)})
    single = table.cast({"rate": pl.Float32})
    single.write_csv(tmp_path / "single.csv")
    table.to_pandas().to_excel(tmp_path / "book.xlsx", index=False)
    percent = table.with_columns(rate=pl.Series([f"{100 * each:.15g}%" for each in table["rate"]]))
    for other in (single, single.to_pandas(), percent, *tmp_path.iterdir()):
        assert compare(table, other).p_value == 1


def test_small_differences_on_a_large_offset_are_kept(rng):
    a, b = 1e9 + rng.normal([[0], [1]], size=(2, 1000))
    assert compare(a, b).effect_size == pytest.approx(1, abs=0.15)


@pytest.mark.slow
def test_a_low_level_is_reached(rng):
    a, b = rng.normal(size=(2, 1000, 3))
    assert not compare(a, b, level=1e-5).differ
    assert compare(a, b + np.array([0.5, 0, 0]), level=1e-5).changed[0].name == "column 1"
    a[:, 1] = 0.6 * a[:, 0] + 0.8 * a[:, 1]
    assert compare(a, b, level=1e-4).relationships == (("column 1", "column 2"),)
    with pytest.raises(ValueError, match="as far as the tests reach"):
        compare(a, b, level=1e-9)


def grouped(rng, groups, columns, first):
    values = np.repeat(rng.normal(size=(groups, columns)), 10, axis=0)
    values += rng.normal(size=values.shape)
    return pl.DataFrame(values).with_columns(site=first + pl.int_range(pl.len()) // 10)


@pytest.mark.parametrize("groups", [2, 3, 4, 5])
@pytest.mark.parametrize("paired", [False, True])
def test_few_groups_never_pass_a_huge_change(rng, groups, paired):
    a, b = grouped(rng, groups, 3, 0), grouped(rng, groups, 3, 0 if paired else 100)
    b = b.with_columns(pl.col("column_0") + 100)
    if groups == 5 and not paired:
        assert compare(a, b, group="site").changed[0].name == "column_0"
    else:
        with pytest.raises(ValueError, match=f"{groups} and {groups} groups.* too few"):
            compare(a, b, group="site")


def test_seven_pairs_of_groups_are_enough(rng):
    a, b = grouped(rng, 7, 3, 0), grouped(rng, 7, 3, 0)
    assert compare(a, b.with_columns(pl.col("column_0") + 100), group="site").differ


def test_few_rows_never_pass_a_huge_change():
    with pytest.raises(ValueError, match="3 and 3 rows are too few"):
        compare(np.arange(3.0), np.arange(3.0) + 100)


@pytest.mark.slow
def test_one_changed_column_of_600_is_named_with_groups(rng):
    a, b = grouped(rng, 40, 600, 0), grouped(rng, 40, 600, 100)
    result = compare(a, b.with_columns(pl.col("column_77") + 2), group="site")
    assert [each.name for each in result.changed] == ["column_77"]
