"""The default generator of tables: conditions, types, rules and privacy."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from safetensors.numpy import load_file

from discrepancy_plugins.autoregressive import autoregressive
from discrepancy_plugins.workbench import fit_table, load_table
from discrepancy_plugins.workbench.cli.main import main

QUICK = autoregressive(members=1)
ROWS = 400


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    plan = rng.choice(["Basic", "<=Plus", "none"], ROWS)
    days = pl.Series(19_000 + rng.integers(300, size=ROWS)).cast(pl.Date)
    return pl.DataFrame(
        {
            "plan": plan,
            "fee": np.where(plan == "none", np.nan, rng.lognormal(3, 1, ROWS).round(2)),
            "paid": np.where(rng.random(ROWS) < np.where(plan == "Basic", 0.9, 0.1), "Yes", "No"),
            "day": days.dt.strftime("%d/%m/%Y"),
            "mail": [f"user{n}@example.org" for n in range(ROWS)],
        }
    )


@pytest.fixture(scope="module")
def model(table):
    return fit_table(table, QUICK, steps=6)


def test_conditions_may_be_typed_or_written(model):
    assert model.sample(50, given={"fee": None})["plan"].unique().to_list() == ["none"]
    for day in ("03/04/2022", "2022-04-03", dt.date(2022, 4, 3)):
        rows = model.sample(20, given={"Day": day, "plan": "basic", "paid": True, "fee": "20.5"})
        assert rows.drop("mail").unique().rows() == [("Basic", 20.5, "Yes", "03/04/2022")]
    basic = model.sample(2000, given={"paid": "Yes"})["plan"] == "Basic"
    assert basic.mean() == pytest.approx(0.9 / 1.1, abs=0.1)
    assert "plan determines whether fee is empty" in model.rules


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"plam": "Basic"}, "Did you mean 'plan'"),
        ({"plan": "Basik"}, "such as 'Basic'"),
        ({"plan": None}, "never empty"),
        ({"fee": 1e6}, "never gives column 'fee'"),
        ({"fee": "much"}, "is no number"),
        ({"day": "soon"}, "is no date"),
        ({"mail": "user1@example.org"}, "did not learn"),
        ({"plan": "none", "fee": 20}, "no rows"),
    ],
)
def test_a_condition_that_cannot_be_met_is_an_error(model, given, message):
    with pytest.raises(ValueError, match=message):
        model.sample(5, given=given)


def test_conditions_on_the_command_line(model, tmp_path):
    model.save(tmp_path / "model")
    command = ["sample", str(tmp_path / "model"), "-n", "30", "--out", str(tmp_path / "new.csv")]
    assert main([*command, "--given", "plan=<=Plus", "--given", "paid=No"]) == 0
    assert main([*command, "--given", "plan=Basic", "--given", "fee="]) == 2
    assert pl.read_csv(tmp_path / "new.csv")["plan", "paid"].rows() == [("<=Plus", "No")] * 30


@pytest.mark.slow
def test_an_adversarial_model_meets_conditions_by_rejection(table):
    model = fit_table(table, "energy", steps=2)
    assert model.sample(40, given={"plan": "Basic", "fee": None})["plan", "fee"].n_unique() == 1
    with pytest.raises(ValueError, match="one in a thousand"):
        model.sample(5, given={"fee": 20.123})


@pytest.mark.slow
def test_a_polars_frame_comes_back_with_its_types(rng, tmp_path):
    small = pl.Series(rng.integers(3, size=ROWS))
    labels = pl.Series(["low", "mid", "high"]).gather(small)
    moments = pl.Series(rng.integers(1.6e9, 1.7e9, ROWS) * 1000)
    table = pl.DataFrame(
        {
            "small": small.cast(pl.UInt8),
            "whole": small.shuffle(0).cast(pl.Float32),
            "level": labels.cast(pl.Enum(["low", "mid", "high"])),
            "kind": labels.shuffle(1).cast(pl.Categorical),
            "at": moments.cast(pl.Datetime("ms", "Europe/Oslo")),
            "took": (moments % 7919).cast(pl.Duration("ms")),
            "price": [Decimal(int(n)) / 100 for n in rng.integers(9999, size=ROWS)],
            "flag": small.shuffle(2) > 0,
        }
    )
    fit_table(table, QUICK, steps=1).save(tmp_path / "model")
    assert load_table(tmp_path / "model").sample(50).schema == table.schema


@pytest.mark.slow
def test_a_pandas_frame_comes_back_with_its_types(rng, tmp_path):
    small = rng.integers(3, size=ROWS)
    moments = pd.to_datetime(rng.integers(1.6e9, 1.7e9, ROWS), unit="s", utc=True)
    table = pd.DataFrame(
        {
            7: small.astype("int16"),
            "gaps": pd.array([None if n else 2**53 + 1 for n in small], "Int64"),
            "single": rng.normal(size=ROWS).astype("float32"),
            "level": pd.Categorical.from_codes(small, ["low", "mid", "high"], ordered=True),
            "grade": pd.Categorical.from_codes(small, [30, 10, 20]),
            "word": rng.choice(["a", "b"], ROWS),
            "flag": pd.array([[True, False, None][n] for n in small], "boolean"),
            "at": moments.tz_convert("Asia/Tokyo"),
            "fixed": moments.tz_convert("+05:30"),
            "took": pd.to_timedelta(rng.integers(999, size=ROWS), "s"),
            "month": moments.tz_localize(None).to_period("M"),
        }
    )
    fit_table(table, QUICK, steps=1).save(tmp_path / "model")
    sample = load_table(tmp_path / "model").sample(200)
    assert sample.dtypes.to_dict() == table.dtypes.to_dict()
    assert set(sample["gaps"].dropna()) == {2**53 + 1}
    assert set(zip(sample[7], sample["grade"], strict=True)) == {(0, 30), (1, 10), (2, 20)}
    assert sample["at"].between(moments.min(), moments.max()).all()


def test_no_rare_or_personal_value_is_anywhere_in_the_file(rng, tmp_path):
    phones = 2 * 10**9 + rng.integers(7 * 10**9, size=20)
    who = rng.integers(20, size=ROWS)
    amounts = rng.lognormal(8, 1, ROWS)
    kinds = ["hermit"] * 2 + ["a", "b"] * (ROWS // 2 - 1)
    table = pl.DataFrame(
        {"n": phones[who], "team": who, "amount": amounts, "twice": 2 * amounts, "kind": kinds}
    ).cast({"kind": pl.Enum(["a", "b", "hermit"])})
    model = fit_table(table, QUICK, steps=1)
    model.save(path := tmp_path / "model")
    numbers = np.concatenate([each.ravel() for each in load_file(path).values()])
    secrets = np.concatenate([phones, amounts, 2 * amounts])
    assert not np.isin(secrets, numbers).any()
    assert not any(
        str(each).encode() in path.read_bytes() for each in ["hermit", *phones, *amounts]
    )
    assert set(model.sample(2000)["kind"]) == {"a", "b"}


@pytest.mark.slow
def test_codes_that_were_integers_stay_integers(rng):
    codes = np.where(rng.random(ROWS) < 0.5, 80331, rng.integers(10_000, 80_000, ROWS))
    model = fit_table(pl.DataFrame({"zip_code": codes}), QUICK, steps=1)
    assert set(model.sample(200)["zip_code"]) == {0, 80331}
    assert "In zip_code, 0 stands for every rare value." in model.notes


@pytest.mark.slow
def test_fit_ends_with_a_line_that_tells_a_good_model_from_a_bad_one(rng, tmp_path, capsys):
    def last_line(table, *options):
        table.write_csv(path := tmp_path / "table.csv")
        assert main(["fit", str(path), "--out", str(tmp_path / "model"), *options]) == 0
        return capsys.readouterr().out.splitlines()[-1]

    x = rng.normal(size=900)
    table = pl.DataFrame({"x": x, "y": rng.normal(x, 0.05), "z": rng.normal(-x, 0.05)})
    good = last_line(table, "--steps", "2", "--set", "members=1")
    assert "no better than chance" in good and "training rows" in good
    assert "easily" in last_line(table, "--steps", "1", "--method", "energy")
    assert "not judged" in last_line(table[:20], "--steps", "1", "--set", "members=1")
