"""A broken table fails the gate and is named; a sound one passes."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from scipy import stats

from discrepancy_plugins.workbench import compare

ROWS = 2000


def orders(seed, rows=ROWS):
    rng = np.random.default_rng(seed)
    tail = 1 / np.arange(1, 301)
    return pl.DataFrame(
        {
            "order_id": seed * rows + np.arange(rows),
            "price": rng.lognormal(3, 0.8, rows).round(2),
            "age": rng.integers(18, 90, rows),
            "balance": rng.normal(0, 2000, rows).round(2),
            "product": [f"p{n}" for n in rng.choice(300, rows, p=tail / tail.sum())],
            "channel": rng.choice(["web", "shop"], rows),
            "born": pl.Series(rng.integers(-9000, 12_000, rows)).cast(pl.Date),
        }
    )


def with_every(table, step, name, change):
    chosen = pl.int_range(pl.len()) % step == 0
    return table.with_columns(pl.when(chosen).then(change).otherwise(name).alias(name))


def only_finding(b, a=None, **options):
    result = compare(orders(0, len(b)) if a is None else a, b, **options)
    assert result.fails(min_effect=1e9)
    [finding] = result.findings
    assert finding.summary in str(result)
    return finding, result


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("price", -999),
        ("price", 0),
        ("price", 31.415),
        ("age", -1),
        ("age", 999),
        ("balance", -999),
    ],
)
def test_a_placeholder_in_one_row_of_a_hundred(name, value):
    finding, result = only_finding(with_every(orders(1), 100, name, value))
    assert (finding.column, finding.kind, finding.values) == (name, "placeholder", (value,))
    assert finding.share == 0.01 and result.changed[0].name == name


@pytest.mark.parametrize("factor", [100, 0.01, -1])
@pytest.mark.parametrize("rows", [1000, 20_000])
def test_one_price_in_a_hundred_is_wild(factor, rows):
    b = with_every(orders(1, rows), 100, "price", pl.col("price") * factor)
    finding, _ = only_finding(b)
    assert (finding.column, finding.kind) == ("price", "wild")
    assert finding.share == pytest.approx(0.01, abs=0.002)
    assert (b["price"].max() if factor > 1 else b["price"].min()) in finding.values


def test_a_cap_in_both_tables_hides_no_wild_values():
    a, b = (with_every(orders(n), 25, "price", 1000) for n in (0, 1))
    finding, _ = only_finding(with_every(b, 151, "price", 100 * pl.col("price") + 1000), a)
    assert (finding.kind, finding.share) == ("wild", 14 / ROWS)


def test_a_finding_comes_before_a_larger_shift():
    b = with_every(orders(1), 100, "price", -999).with_columns(pl.col("balance") + 4000)
    assert [each.name for each in only_finding(b)[1].changed] == ["price", "balance"]


def test_five_placeholders_are_the_fewest_that_can_tell():
    # All five fall in B with a chance of 1/32, and four with 1/16.
    a, b = orders(0, 500), orders(1, 500)
    assert only_finding(with_every(b, 100, "price", -999), a)[0].p_value > 1 / 32
    assert not compare(a, with_every(b, 125, "price", -999)).findings


def test_a_date_for_no_end_is_a_placeholder_and_reaches_the_report(tmp_path):
    a, b = (orders(n).with_columns(pl.col("born").cast(pl.Datetime)) for n in (0, 1))
    with_every(b, 100, "born", datetime.max).write_csv(path := tmp_path / "b.csv")
    finding, result = only_finding(pl.read_csv(path), a)
    result.save_report(tmp_path / "page.html")
    assert finding.kind == "placeholder" and finding.values == ("9999-12-31 23:59:59",)
    assert finding.summary.replace("'", "&#39;") in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "kind", "change"),
    [
        ("age", "vanished", lambda b: b.drop("age")),
        ("order_id", "vanished", lambda b: b.drop("order_id")),
        ("order_id", "emptied", lambda b: b.with_columns(order_id=None)),
        ("order_id", "emptied", lambda b: with_every(b, 20, "order_id", None)),
        ("price", "emptied", lambda b: b.with_columns(price=pl.lit("N/A"))),
        ("price", "type", lambda b: b.with_columns(price=pl.col("channel"))),
        ("price", "type", lambda b: b.with_columns(price=pl.col("born"))),
        ("price", "type", lambda b: b.with_columns(price=pl.concat_list("price"))),
        ("channel", "type", lambda b: b.with_columns(channel=pl.col("age"))),
        ("born", "type", lambda b: b.with_columns(born=pl.col("age"))),
        ("price", "type", lambda b: b.with_columns(pl.col("price").cast(int))),
        ("age", "fractions", lambda b: with_every(b, 50, "age", pl.col("age") + 0.5)),
        ("age", "placeholder", lambda b: with_every(b, 50, "age", pl.col("age").mean())),
        ("price", "placeholder", lambda b: b.with_columns(price=20.0)),
        ("order_id", "repeated", lambda b: pl.concat([b[:-50], b[:50]])),
        ("channel", "unseen", lambda b: with_every(b, 100, "channel", pl.lit("fax"))),
    ],
)
def test_a_broken_column(name, kind, change):
    finding, _ = only_finding(change(orders(1)))
    assert (finding.column, finding.kind) == (name, kind)


@pytest.mark.parametrize("word", ["unknown", "inf", "#DIV/0!"])
def test_text_among_numbers_is_found_and_the_numbers_are_still_compared(word):
    b = orders(1).with_columns((pl.col("balance") + 1000).cast(pl.String))
    finding, result = only_finding(with_every(b, 200, "balance", pl.lit(word)))
    assert (finding.kind, finding.values, finding.share) == ("text", (word,), 0.005)
    assert result.effect_size == pytest.approx(0.5, abs=0.1)


def test_rare_categories_replaced_by_new_ones():
    a, b = orders(0), orders(1)
    rare = pl.col("product").str.slice(1).cast(int) >= 100
    b = b.with_columns(product=pl.when(rare).then("new " + pl.col("product")).otherwise("product"))
    finding, _ = only_finding(b)
    assert finding.kind == "unseen"
    assert finding.share == (~b["product"].is_in(a["product"].implode())).mean()


def test_a_new_column_is_reported_and_passes():
    result = compare(orders(0), orders(1).with_columns(extra=1))
    assert not result.fails() and "Left out extra: only in b." in str(result)


@pytest.mark.parametrize(
    "drift",
    [
        pl.col("balance") + 10_000,
        pl.col("balance") * 4,
        pl.col("price") * 1.3,
        pl.col("price") - 3,
        pl.col("age") - 20,
    ],
)
def test_drift_is_no_finding(drift):
    result = compare(orders(0), orders(1).with_columns(drift))
    assert result.differ and not result.findings and not result.fails(min_effect=9)


@pytest.mark.slow
def test_findings_do_not_fire_by_chance_on_awkward_columns():
    rng = np.random.default_rng(0)
    rows, splits = 1200, 80
    table = pl.DataFrame(
        {
            "cauchy": rng.standard_cauchy(rows),
            "mostly zero": np.where(rng.random(rows) < 0.97, 0, rng.lognormal(0, 3, rows)),
            "placeholders": np.where(np.arange(rows) < 6, -999, rng.random(rows)),
            "text": ["unknown"] * 3 + [str(n) for n in rng.normal(size=rows - 3)],
            "long tail": [f"c{n}" for n in rng.zipf(1.3, rows) % 5000],
            "sparse": [1.5, 2.5] + [None] * (rows - 2),
        }
    )
    alarms = 0
    for split in range(splits):
        shuffled = table.sample(fraction=1, shuffle=True, seed=split)
        alarms += compare(shuffled[: rows // 2], shuffled[rows // 2 :], key=split).fails()
    assert stats.binomtest(alarms, splits, 0.05, "greater").pvalue > 0.01


def test_one_odd_group_is_no_finding_but_many_are():
    a, b = (orders(n).with_columns(user=pl.col("order_id") // 50) for n in (0, 1))
    odd = pl.when(pl.col("user") == 40).then(-999).otherwise("price")
    assert compare(a, b.with_columns(price=odd), independent=True).findings
    assert not compare(a, b.with_columns(price=odd), group="user").findings
    b = with_every(with_every(b, 50, "price", -999), 50, "channel", pl.lit("fax"))
    assert {each.kind for each in compare(a, b, group="user").findings} == {"placeholder", "unseen"}


def test_a_rare_key_of_json_lines_may_be_absent_by_chance(tmp_path):
    a, b = tmp_path / "a.jsonl", tmp_path / "b.jsonl"
    b.write_text('{"x": 1}\n{"x": 2}\n' * 50)
    a.write_text(b.read_text() + '{"x": 1, "rare": 3}\n')
    assert not compare(a, b).fails()
    a.write_text(b.read_text().replace("}", ', "always": 3}'))
    assert [each.kind for each in compare(a, b).findings] == ["vanished"]
