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
    assert result.p_value <= 0.01 and changed(result) == [column]


def test_a_changed_relationship_flags_no_column():
    b = table(1)
    result = compare(table(0), b.assign(weight=b.weight.to_numpy()[::-1]))
    assert result.p_value <= 0.01 and changed(result) == []


def test_files_and_frames_in_any_order_and_case_agree(tmp_path):
    a, b = table(0), table(1)
    expected = compare(a, b)
    assert expected.set_aside == {"user_id": "identifiers"}
    a.to_csv(tmp_path / "a.csv")
    b = b.assign(colour=b.colour.str.upper()).rename(columns=str.upper).iloc[:, ::-1]
    b.to_csv(tmp_path / "b.csv", sep=";", decimal=",", index=False, date_format="%d.%m.%Y")
    assert compare(tmp_path / "a.csv", tmp_path / "b.csv") == expected
    assert compare(pl.read_csv(tmp_path / "a.csv", try_parse_dates=True), b) == expected


def test_columns_that_cannot_be_compared():
    a, b = table(0), table(1)
    assert compare(a, b.assign(extra=1), ignore=["USER_ID"]).set_aside == {"extra": "only in b"}
    with pytest.raises(ValueError, match="number values in a but category"):
        compare(a, b.assign(size="big"))
    with pytest.raises(ValueError, match="share no column"):
        compare(a[["size"]], b[["weight"]])
    with pytest.raises(ValueError, match="no column named 'sise'"):
        compare(a, b, ignore=["sise"])
