"""`compare` says for which rows a change holds, and keeps quiet where it holds for all or none."""

import json
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.signal import lfilter

from discrepancy_plugins.workbench import compare
from discrepancy_plugins.workbench.cli.main import main

slow = pytest.mark.slow
AGE, PRICE, WEST = pl.col("age"), pl.col("price"), pl.col("region") == "West"


def orders(seed, rows=4000, west=0.2):
    """West is dearer, and price goes with weight."""
    rng = np.random.default_rng(seed)
    region = rng.choice(["West", "East", "North", "South"], rows, p=[west, *[(1 - west) / 3] * 3])
    weight = rng.lognormal(0, 0.5, rows)
    price = 40 * weight**0.4 * rng.lognormal(0, 0.25, rows) * np.where(region == "West", 1.4, 1)
    return pl.DataFrame(
        {
            "region": region,
            "weight": weight,
            "price": price,
            "age": rng.integers(18, 80, rows),
            "channel": rng.choice(["web", "app", "phone"], rows, p=[0.6, 0.3, 0.1]),
            "rating": np.where(rng.random(rows) < 0.15, np.nan, rng.integers(1, 6, rows)),
        }
    ).fill_nan(None)


def changed(table, where, name, value):
    return table.with_columns(pl.when(where).then(value).otherwise(name).alias(name))


def named(result):
    return [(each.where, each.columns) for each in result.segments]


def every(nth):
    return pl.int_range(pl.len()) % nth == 0


def test_a_segment_is_named_in_every_output_with_the_tables_own_figures(tmp_path, capsys):
    a, b = orders(0), changed(orders(1), WEST, "price", PRICE * 1.25)
    before, after = (each.filter(WEST)["price"].mean() for each in (a, b))
    result = compare(a, b)
    (segment,) = result.segments
    assert (segment.where, segment.columns, segment.by) == (
        "region = West",
        ("price",),
        ("region",),
    )
    assert segment.rows == (len(a.filter(WEST)), len(b.filter(WEST))) and not result.mix
    assert segment.changes[0].inside == pytest.approx((before, after))
    assert segment.changes[0].elsewhere[1] == pytest.approx(b.filter(~WEST)["price"].mean())
    drawn = {each.label: each for each in segment.changes[0].profile.slices}
    assert drawn["West"].named and drawn["West"].b.value == pytest.approx(after)
    words = f"here region = West, price rose by {after / before - 1:.0%}"
    assert words in segment.summary and words in str(result) and words in result._repr_html_()

    a.write_csv(first := tmp_path / "a.csv")
    b.write_csv(second := tmp_path / "b.csv")
    assert main(["compare", str(first), str(second), "--json", "--fail"]) == 1
    (found,) = json.loads(capsys.readouterr().out)["segments"]
    assert (found["where"], found["columns"]) == ("region = West", ["price"])


@pytest.mark.parametrize(
    ("where", "name", "value", "words", "measure"),
    [
        ((AGE >= 60) & every(2), "channel", pl.lit("phone"), "age >= 60", "share"),
        (pl.col("rating").is_null(), "age", AGE / 3 + 32, "rating is empty", "standard deviation"),
        (WEST & (AGE < 40), "weight", None, "region = West and age < 40", "empty"),
        pytest.param(
            AGE.is_between(30, 39), "price", PRICE * 2, "30 <= age < 40", "mean", marks=slow
        ),
        pytest.param(WEST & every(3), "price", 0.0, "region = West", "share", marks=slow),
    ],
)
def test_each_form_of_segment_and_of_change(where, name, value, words, measure):
    result = compare(orders(0), changed(orders(1), where, name, value))
    assert named(result) == [(words, (name,))]
    assert result.segments[0].changes[0].measure == measure


@slow
def test_changes_that_cancel_are_both_named():
    b = changed(orders(1), WEST, "price", PRICE * 1.25)
    result = compare(orders(0), changed(b, pl.col("region") == "East", "price", PRICE * 0.75))
    assert sorted(named(result)) == [(f"region = {it}", ("price",)) for it in ("East", "West")]


@pytest.mark.parametrize(
    "change",
    [
        lambda b: b.with_columns(PRICE * 1.5),
        pytest.param(lambda b: b.with_columns(PRICE + 30), marks=slow),
        pytest.param(lambda b: b.with_columns(PRICE**2), marks=slow),
        pytest.param(lambda b: b.with_columns(PRICE.shuffle(0)), marks=slow),
        pytest.param(lambda b: changed(b, every(3), "price", None), marks=slow),
        pytest.param(lambda b: changed(b, every(3), "region", pl.lit("West")), marks=slow),
    ],
)
def test_a_change_in_all_rows_alike_is_no_segments(change):
    result = compare(orders(0, 20_000), change(orders(1, 20_000)))
    assert result.differ and not result.segments and not result.mix


@slow
def test_a_shift_onto_zero_is_no_segments():
    a, b = (orders(seed).with_columns(PRICE // 4 + 100 * (AGE > 75)) for seed in (0, 1))
    assert not compare(a, b.with_columns(PRICE - 15)).segments


def test_another_mix_is_told_from_a_change_within():
    a, b = orders(0), orders(1, west=0.45)
    result = compare(a, b)
    (mix,) = result.mix
    assert not result.segments and (mix.where, mix.columns) == ("region = West", ("price",))
    assert mix.share == pytest.approx([each.select(WEST.mean()).item() for each in (a, b)])
    assert mix.effects[0].only and "only because region = West grew from" in str(result)

    both = compare(a, changed(b, WEST, "price", PRICE * 1.3))
    assert named(both) == [("region = West", ("price",))] and "only because" not in str(both)


@slow
def test_simpsons_paradox():
    (mix,) = compare(orders(0), orders(1, west=0.7).with_columns(PRICE * 0.92)).mix
    assert mix.effects[0].explained > 1 and "it moved the other way" in mix.summary


@slow
def test_a_segment_alone_decides_the_verdict_and_the_gate():
    """A change in 2% of the rows hardly shows in any column or pair."""
    decided = 0
    for seed in range(3):
        where = (pl.col("channel") == "phone") & WEST
        b = changed(orders(2 * seed + 1, 10_000), where, "weight", pl.col("weight") * 1.35)
        result = compare(orders(2 * seed, 10_000), b)
        if result.segments:
            assert result.differ and result.fails(min_effect=0.4)
            decided += not result.changed and not result.relationships
    assert decided


def as_groups(seed):
    table = orders(seed, 150)[np.repeat(range(150), 8)]
    noise = np.random.default_rng(seed).normal(size=len(table))
    return table.with_columns(PRICE + noise, customer_id=np.repeat(range(150), 8) + 150 * seed)


def as_series(seed):
    course = lfilter([1], [1, -0.9], np.random.default_rng(seed).normal(size=1500))
    return orders(seed, 1500).sort("region", "price")[course.argsort().argsort()]


@slow
@pytest.mark.parametrize("draw", [lambda seed: orders(seed, 1000), as_groups, as_series])
def test_equal_tables_give_none(draw):
    results = [compare(draw(2 * n), draw(2 * n + 1), key=n) for n in range(30)]
    assert not any(each.segments or each.mix for each in results)
    assert stats.binomtest(sum(it.differ for it in results), 30, 0.05, "greater").pvalue > 0.01


@slow
def test_a_segment_is_found_among_paired_groups():
    a, b = (orders(seed).with_columns(shop=pl.int_range(pl.len()) % 60) for seed in (0, 1))
    result = compare(a, changed(b, WEST, "price", PRICE * 1.3), group="shop")
    assert named(result) == [("region = West", ("price",))]


def test_no_personal_value_names_a_segment():
    people = {"West": "maria.garcia@example.org", "East": "james.smith@example.org"}
    b = changed(orders(1), WEST, "price", PRICE * 1.5)
    result = compare(
        *(each.with_columns(pl.col("region").replace(people)) for each in (orders(0), b))
    )
    assert result.differ
    assert "example.org" not in str(result) + result._repr_html_() + json.dumps(asdict(result))
