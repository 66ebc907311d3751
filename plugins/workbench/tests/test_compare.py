import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from discrepancy_plugins.workbench import compare


def table(seed, rows=600):
    rng = np.random.default_rng(seed)
    size = rng.normal(size=rows)
    return pd.DataFrame(
        {
            "user_id": seed * rows + np.arange(rows),
            "size": size,
            "weight": 1e-6 * (size + rng.normal(size=rows)),
            "income": np.where(rng.random(rows) < 0.1, np.nan, 1e9 * rng.lognormal(size=rows)),
            "colour": rng.choice(["red", "green", None], rows),
            "member": rng.random(rows) < 0.3,
            "joined": pd.Timestamp("2026-01-01")
            + pd.to_timedelta(rng.integers(300, size=rows), "D"),
        }
    )


def changed(result):
    return [each.name for each in result.columns if each.p_value <= 0.05]


def test_false_alarms_are_rare():
    alarms = sum(
        compare(table(2 * n, 100), table(2 * n + 1, 100), key=n).p_value <= 0.05 for n in range(60)
    )
    assert stats.binomtest(alarms, 60, 0.05, "greater").pvalue > 0.01


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("weight", lambda c: c + 5e-7),
        ("colour", lambda c: c.where(c.index % 12 > 0, "blue")),
        ("income", lambda c: c.where(c.index % 6 > 0)),
        ("joined", lambda c: c + pd.Timedelta(days=40)),
        ("size", lambda c: c * np.nan),
    ],
)
def test_a_change_is_found_in_its_column(column, change):
    b = table(1)
    result = compare(table(0), b.assign(**{column: change(b[column])}))
    assert result.p_value <= 0.01 and changed(result) == [column] and not result.relationships


def test_effect_sizes_are_in_a_columns_own_units():
    a, b = table(0), table(1)
    b = b.assign(size=3 * b["size"], joined=b.joined + pd.Timedelta(days=200), member=True)
    found = {each.name: each for each in compare(a, b).columns}
    assert found["size"].effect_size == pytest.approx(
        stats.wasserstein_distance(a["size"], b["size"])
    )
    assert found["size"].summary.startswith("standard deviation")
    assert found["joined"].effect_size == pytest.approx(
        (b.joined.mean() - a.joined.mean()).days, abs=1
    )
    assert found["member"].effect_size == pytest.approx(1 - a.member.mean())
    assert sum(bar.a for bar in found["income"].bars) == pytest.approx(1)


@pytest.mark.slow
def test_columns_with_slight_ties_get_even_p_values():
    rng = np.random.default_rng(0)
    pairs = rng.normal(size=(200, 2, 400, 1)).round(2)
    alarms = sum(compare(*pair, level=0.9).columns[0].p_value <= 0.5 for pair in pairs)
    # Columns get half of the 80% that the findings leave, and shuffles get nine tenths of that.
    assert stats.binomtest(alarms, 200, 0.5 * 0.5 * 0.8 * 0.9).pvalue > 0.01


def test_typical_rows_show_the_change():
    a, b = table(0), table(1)
    b.loc[::10, "colour"] = "blue"
    of_a, of_b = compare(a, b).typical_rows
    assert [(b.colour[each.row - 1], each.values) for each in of_b] == [
        ("blue", {"colour": "blue"})
    ] * 3
    assert len(of_a) == 3 and compare(a, a).typical_rows == ((), ())


@pytest.mark.parametrize("shift", [0, 1e-6])
def test_a_changed_relationship_is_named_and_flags_no_column(shift):
    b = table(1)
    result = compare(table(0), b.assign(weight=b.weight.to_numpy()[::-1] + shift))
    assert result.p_value <= 0.01 and changed(result) == ["weight"] * (shift > 0)
    assert result.relationships == (("size", "weight"),)


def test_dependence_that_no_correlation_shows():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 1500, 5))
    bent, tied = b.copy(), b.copy()
    bent[:, 1] = np.sort(b[:, 1])[np.abs(b[:, 0]).argsort().argsort()]
    assert compare(a, bent).relationships == (("column 1", "column 2"),)
    tied[:, 2] = np.abs(b[:, 2]) * np.sign(b[:, 0] * b[:, 1])
    result = compare(a, tied)
    assert result.p_value <= 0.01 and not changed(result) and "spread over" in str(result)


def test_rows_of_one_group_move_together():
    tables = [table(seed, 60).loc[np.repeat(range(60), 20)] for seed in range(30)]
    pairs = list(zip(tables[::2], tables[1::2], strict=True))
    alarms = sum(compare(*pair, group="user id").differ for pair in pairs)
    assert stats.binomtest(alarms, len(pairs), 0.05, "greater").pvalue > 0.01
    a, b = pairs[-1]
    assert compare(a, b, independent=True).p_value <= 0.01
    assert changed(compare(a, b.assign(size=b["size"] + 1.2), group="user id")) == ["size"]


def test_embeddings_with_a_small_move_in_every_column():
    a, b = np.random.default_rng(0).normal(size=(2, 500, 200))
    assert compare(a, b).p_value > 0.05 and compare(a, b + 0.06).p_value <= 0.01


def test_identifiers_are_set_aside_unless_chosen():
    a, b = (
        table(n).assign(
            ticket=600 * n + np.arange(600), note=[f"a note, {n} {m}" for m in range(600)]
        )
        for n in (0, 1)
    )
    result = compare(a, b)
    assert not result.differ and set(result.set_aside) == {"note", "ticket", "user_id"}
    assert changed(compare(a, b, columns=["ticket", "size"])) == ["ticket"]


@pytest.mark.parametrize("cells", [[1.0, 1.0], ["x", None], [True, False], [None, 5.0]])
def test_the_smallest_tables(cells):
    frame = pl.DataFrame({"only": cells})
    assert compare(frame, frame).p_value == 1


def test_files_and_frames_in_any_order_and_case_agree(tmp_path):
    a, b = table(0), table(1)
    expected = compare(a, b)
    assert expected.set_aside == {"user_id": "identifiers"}
    a.to_csv(tmp_path / "a.csv")
    b = b.assign(colour=b.colour.str.upper()).rename(columns=str.upper).iloc[:, ::-1]
    b.to_csv(tmp_path / "b.csv", sep=";", decimal=",", index=False, date_format="%d.%m.%Y")
    assert compare(tmp_path / "a.csv", tmp_path / "b.csv") == expected
    assert compare(pl.read_csv(tmp_path / "a.csv", try_parse_dates=True), b) == expected
    a.set_index(a.index[::-1] ** 2).to_parquet(tmp_path / "a.parquet")
    b.to_excel(tmp_path / "b.xlsx", startrow=2, startcol=1, index=False)
    found = compare(tmp_path / "a.parquet", tmp_path / "b.xlsx")
    # A workbook keeps 16 digits.
    assert [(c.name, c.p_value, c.summary) for c in found.columns] == [
        (c.name, c.p_value, c.summary) for c in expected.columns
    ]


def test_day_numbers_and_decomposed_accents_read_the_same():
    a, b = (table(n).assign(colour=lambda t: t.colour.replace("red", "ros\u00e9")) for n in (0, 1))
    serials = (b.joined - pd.Timestamp("1899-12-30")).dt.days
    other = b.assign(joined=serials, colour=b.colour.replace("ros\u00e9", "rose\u0301"))
    assert compare(a, other) == compare(a, b)
    assert [each.kind for each in compare(a, b.assign(joined=serials % 7)).findings] == ["type"]


def test_columns_that_cannot_be_compared():
    a, b = table(0), table(1)
    assert compare(a, b.assign(extra=1), ignore=["USER_ID"]).set_aside == {"extra": "only in b"}
    lists = [each.assign(tags=[[1, 2]] * 600) for each in (a, b)]
    assert compare(*lists).set_aside["tags"] == "lists or other nested values"
    with pytest.raises(ValueError, match="share no column"):
        compare(a[["size"]], b[["weight"]])
    with pytest.raises(ValueError, match="no column named 'sise'"):
        compare(a, b, ignore=["sise"])
