"""Samples come back as the table was written, and nothing is lost on the way."""

import gzip
import json
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

import discrepancy_core as dc
from discrepancy_plugins.workbench import fit_table, load_table
from discrepancy_plugins.workbench.io.writing import write_table

FORMAT_1 = Path(__file__).parent / "format-1"
CODES = {
    "postcode": ["00501", "01067", "80331"],
    "account": [str(2**53 + n) for n in (1, 3, 5)],
    "country": ["ZA", "NA", "BW"],
    "member": ["Yes", "No"],
}
PATTERNS = {"day": "%Y%m%d", "month": "%Y-%m", "opens": "%H:%M", "seen": "%Y-%m-%dT%H:%M:%S+05:30"}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    rng = np.random.default_rng(0)
    moments = pl.Series(rng.integers(1.6e15, 1.7e15, 200)).cast(pl.Datetime)
    table = pl.DataFrame(
        {name: rng.choice(values, 200) for name, values in CODES.items()}
        | {name: moments.dt.strftime(pattern) for name, pattern in PATTERNS.items()}
    )
    table.write_csv(path := tmp_path_factory.mktemp("fitted") / "codes.csv")
    fit_table(path, "energy", steps=2).save(path.with_name("model"))
    return table, path, path.with_name("model")


def test_codes_and_dates_come_back_as_they_were_written(fitted, tmp_path):
    table, _, model = fitted
    load_table(model).write(1000, tmp_path / "new.csv")
    new = pl.read_csv(tmp_path / "new.csv", infer_schema=False)
    assert {name: set(new[name]) for name in CODES} == {n: set(v) for n, v in CODES.items()}
    for name, pattern in PATTERNS.items():
        assert all(datetime.strptime(each, pattern).strftime(pattern) == each for each in new[name])
        assert table[name].min() <= new[name].min() < new[name].max() <= table[name].max()


def test_a_frame_comes_back_with_its_zone_and_its_large_integers(rng):
    moments = pl.Series(rng.integers(1.6e15, 1.7e15, 200)).cast(pl.Datetime("us", "Asia/Tokyo"))
    table = pl.DataFrame({"at": moments, "code": 2**53 + rng.integers(3, size=200)})
    sample = fit_table(table, "energy", steps=2).sample(200)
    assert sample.schema == table.schema and set(sample["code"]) == set(table["code"])


def test_the_suffix_gives_the_format(fitted, tmp_path):
    model = load_table(fitted[2])
    for name in ("a.csv", "a.json", "a.jsonl", "a.csv.gz", "a.xlsx"):
        model.write(20, tmp_path / name)
    rows = pl.read_csv(tmp_path / "a.csv", infer_schema=False).to_dicts()
    assert json.loads((tmp_path / "a.json").read_text()) == rows
    assert list(map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())) == rows
    assert (
        gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == (tmp_path / "a.csv").read_bytes()
    )
    first = next(openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows(2, values_only=True))
    assert list(first[:3]) == list(rows[0].values())[:3]
    with pytest.raises(ValueError, match=r"format \.xml"):
        model.write(20, tmp_path / "a.xml")


def test_the_table_that_was_fitted_is_never_written_over(fitted, tmp_path):
    _, table, model = fitted
    (copy := tmp_path / "moved.csv").write_bytes(before := table.read_bytes())
    for path in (table, copy):
        with pytest.raises(ValueError, match="fitted on"):
            load_table(model).write(5, path)
        assert path.read_bytes() == before
    assert str(table.parent).encode() not in model.read_bytes()


def test_text_too_long_for_a_workbook_is_refused_by_name(tmp_path):
    with pytest.raises(ValueError, match="'essay' holds text longer"):
        write_table(pl.DataFrame({"essay": ["x" * 32_768]}), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_the_core_names_the_function_that_opens_a_tables_model(fitted):
    for path in (fitted[2], FORMAT_1 / "orders.safetensors"):
        with pytest.raises(ValueError, match=r"workbench\.load_table"):
            dc.load(path).sample(3)


def test_a_model_in_format_1_gives_the_rows_that_its_release_gave(tmp_path):
    """Both files were written by release 0.2.0. Never rewrite them."""
    released = pl.read_csv(FORMAT_1 / "orders-seed-3.csv")
    load_table(FORMAT_1 / "orders.safetensors").save(tmp_path / "again")
    for path in (FORMAT_1 / "orders.safetensors", tmp_path / "again"):
        load_table(path).write(200, tmp_path / "new.csv", key=3)
        new = pl.read_csv(tmp_path / "new.csv")
        # Another processor may round a score to the other side of a boundary.
        assert new.schema == released.schema
        assert all(new[name].eq_missing(released[name]).mean() >= 0.98 for name in new.columns)


def test_a_model_in_format_2_keeps_its_schema(tmp_path):
    """Never rewrite the file. Its table had masses from 10 to 11, and days of March 2026."""
    load_table(FORMAT_1.with_name("format-2") / "orders.safetensors").write(300, tmp_path / "a.csv")
    new = pl.read_csv(tmp_path / "a.csv", schema_overrides={"zip": pl.String})
    assert new["mail"][0] == "mail 1" and new["mass"].is_between(10, 11).all()
    assert set(new["zip"]) == {"00501", "80331"} and set(new["paid"]) == {"Yes", "No"}
    assert new["seen"].str.contains(r"^\d\d\.03\.2026 10:00 \+0100$").all()


def test_made_up_codes_are_no_formulas(tmp_path):
    codes = {"=private": [f"0{n:06}" for n in range(30)], "=rare": [f"0{n:03}" for n in range(300)]}
    table = pl.DataFrame({name: np.resize(values, 600) for name, values in codes.items()})
    fit_table(table, "energy", steps=2).write(20, tmp_path / "new.csv")
    assert all(each.str.starts_with("'=").all() for each in pl.read_csv(tmp_path / "new.csv"))


def test_a_model_in_format_3_keeps_its_types_its_rules_and_its_rows(tmp_path):
    """Never rewrite the files. The model holds every kind of record that `autoregressive` saves."""
    folder = FORMAT_1.with_name("format-3")
    model = load_table(folder / "orders.safetensors")
    model.write(100, tmp_path / "new.csv", key=3)
    new, released = pl.read_csv(tmp_path / "new.csv"), pl.read_csv(folder / "orders-seed-3.csv")
    # Another processor may round a score to the other side of a boundary.
    assert all(new[name].eq_missing(released[name]).mean() >= 0.9 for name in new.columns)
    rows = model.sample(500, given={"region": "north"})
    assert (rows["region"].dtype, rows["items"].dtype) == (pl.Enum(["south", "north"]), pl.UInt8)
    np.testing.assert_allclose(rows["total"], rows["net"] + rows["tip"])
    assert (rows["ordered"] < rows["shipped"]).all() and rows["ordered"].dt.weekday().max() == 5
