import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from scipy import stats

import discrepancy_core as dc
from discrepancy_plugins.workbench.cli.main import main

COMMAND = Path(sys.executable).with_name("discrepancy")


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    big = rng.random(1000) < 0.3
    frame = pl.DataFrame(
        {
            "kind": np.where(big, "=big()", "small"),
            "mass\x1b[2J": (10 * big + rng.exponential(size=1000)).round(2),
            "count": pl.Series(rng.poisson(2, 1000)).scatter(range(200), None),
            "day": pl.Series(rng.integers(20_000, 21_000, 1000)).cast(pl.Date),
            "email": [f"user{n}@example.org" for n in range(1000)],
        }
    )
    frame.write_csv("data.csv")
    frame.filter(big).write_csv("big.csv")
    return frame


def test_compare_in_words_and_as_json(data, capsys):
    assert main(["compare", "data.csv", "big.csv"]) == 0
    words = capsys.readouterr().out
    assert words.startswith("The tables differ") and "\x1b" not in words
    assert main(["compare", "data.csv", "data.csv", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["p_value"] == 1 and found["relationships"] == []
    assert {each["name"]: each["p_value"] for each in found["columns"]}["kind"] == 1


def test_fit_then_sample_keeps_types_ranges_and_gaps(data, tmp_path):
    assert main(["fit", "data.csv", "--steps", "8", "--set", "members=1", "--out", "model"]) == 0
    assert main(["sample", "model", "-n", "3000", "--seed", "1", "--out", "new.csv"]) == 0
    new, mass = pl.read_csv("new.csv", try_parse_dates=True), data.columns[1]
    assert new.schema == data.schema and new["email"].is_unique().all()
    assert b"example.org" not in (tmp_path / "model").read_bytes()
    assert set(new["kind"]) == {"'=big()", "small"}
    assert data[mass].min() <= new[mass].min() < new[mass].max() <= data[mass].max()
    assert new["count"].null_count() / 3000 == pytest.approx(0.2, abs=0.05)
    assert ((new[mass] >= 10) == (new["kind"] != "small")).mean() > 0.85
    for name in ("new.parquet", "new.xlsx"):
        assert main(["sample", "model", "-n", "3000", "--seed", "1", "--out", name]) == 0
    assert pl.read_parquet("new.parquet").drop("kind").equals(new.drop("kind"))
    kinds = next(openpyxl.load_workbook("new.xlsx").active.iter_cols(min_row=2))
    assert {(each.value, each.data_type) for each in kinds} == {("=big()", "s"), ("small", "s")}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("big.csv --fail", 1),
        ("big.csv --min-effect 0.5", 1),
        ("big.csv --min-effect 9", 0),
        ("data.csv --fail", 0),
        ("absent.csv --fail", 2),
        ("narrow.csv --min-effect 9", 1),
        ("big.csv --fail --level 0.00001", 1),
        ("big.csv --fail --group kind", 2),
    ],
)
def test_a_difference_can_fail_a_job(data, arguments, status):
    data.drop("count").write_csv("narrow.csv")
    assert main(["compare", "data.csv", *arguments.split()]) == status


def test_estimate_agrees_with_scipy(data, capsys):
    x, y = np.random.default_rng(0).normal(size=(2, 300))
    np.save("x.npy", x)
    pl.DataFrame({"Column 1": 2 * y}).write_csv("y.csv")
    arguments = "estimate x.npy y.csv --method energy --set biased=true --json"
    assert main(arguments.split()) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["value"] == pytest.approx(stats.energy_distance(x, 2 * y) ** 2, rel=1e-4)


def test_mi_ranks_columns_against_a_target(data, capsys):
    assert main(["mi", "data.csv", "--y", "KIND", "--method", "ksg", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    first, *others = found["columns"]
    assert first["name"] == data.columns[1] and list(found["set_aside"]) == ["email"]
    assert first["value"] == pytest.approx(stats.entropy([0.3, 0.7]), abs=0.05)
    assert len(others) == 2 and max(each["value"] for each in others) < 0.05
    assert main(["mi", "data.csv", "--x", "count,day", "--y", "kind", "--bits"]) == 0
    assert "bits" in capsys.readouterr().out


def test_sample_from_a_model_fitted_in_python(data):
    fit = dc.fit(np.random.default_rng(0).normal(size=(50, 4)), "energy", steps=1)
    fit.save("model")
    assert main(["sample", "model", "-n", "7", "--seed", "0", "--out", "new.csv"]) == 0
    assert np.array_equal(pl.read_csv("new.csv").to_numpy(), fit.sample(7))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("compare data.csv absent.csv", "no file at absent.csv"),
        ("compare data.csv big.csv --report big.csv", "is the input"),
        ("estimate data.csv big.csv --method mi", "These do:"),
        ("mi data.csv --y knd", "Did you mean 'kind'"),
        ("fit data.csv --out ./data.csv", "is the input"),
        ("fit data.csv --method enrgy --out model", "Did you mean 'energy'"),
        ("sample data.csv -n 3 --out new.csv", "not a Discrepancy model"),
    ],
)
def test_errors_are_one_line_and_lose_nothing(data, tmp_path, capsys, arguments, cause):
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    assert main(arguments.split()) == 2
    out, error = capsys.readouterr()
    assert not out and cause in error and error.count("\n") == 1
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


def test_methods_lists_installed_plugins(capsys):
    assert main(["methods"]) == 0
    assert "discrepancy-plugins-mmd" in capsys.readouterr().out


@pytest.mark.parametrize("arguments", ["--help", "compare data.csv big.csv --report page.html"])
def test_help_and_comparing_tables_never_import_jax(data, arguments):
    watched = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    run = subprocess.run(
        [COMMAND, *arguments.split()], env=watched, capture_output=True, check=True
    )
    assert b" argparse\n" in run.stderr and b" jax\n" not in run.stderr


def test_sampling_twice_gives_new_rows_and_the_printed_seed_repeats_them(data, capsys):
    assert main(["fit", "data.csv", "--method", "energy", "--steps", "2", "--out", "model"]) == 0
    for name in ("first.csv", "second.csv"):
        assert main(["sample", "model", "-n", "20", "--out", name]) == 0
    seed = re.findall(r"--seed (\d+)", capsys.readouterr().out)[0]
    assert main(["sample", "model", "-n", "20", "--seed", seed, "--out", "again.csv"]) == 0
    first, second, again = (Path(f"{n}.csv").read_bytes() for n in ("first", "second", "again"))
    assert first == again != second


def test_a_table_on_standard_input(data):
    run = subprocess.run(
        [COMMAND, "compare", "data.csv", "-", "--fail"],
        input=Path("big.csv").read_bytes(),
        capture_output=True,
        check=False,
    )
    assert run.returncode == 1 and run.stdout.startswith(b"The tables differ")


@pytest.mark.parametrize(("other", "status"), [("data.csv", 0), ("big.csv", 1)])
def test_a_reader_that_has_left_changes_nothing(data, other, status):
    reading, writing = os.pipe()
    os.close(reading)
    arguments = [COMMAND, "compare", "data.csv", other, "--fail"]
    run = subprocess.run(arguments, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (run.returncode, run.stderr) == (status, b"")


@pytest.mark.parametrize("error", [pl.exceptions.PanicException, MemoryError, KeyError])
def test_no_failure_reads_as_a_difference(data, monkeypatch, capsys, error):
    def fail(*_, **__):
        raise error("inside a library")

    data.write_parquet("data.parquet")
    monkeypatch.setattr(pl, "scan_parquet", fail)
    assert main(["compare", "data.csv", "data.parquet", "--fail"]) == 2
    assert "data.parquet" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="It has no SIGINT to send.")
def test_ctrl_c_leaves_the_old_model(data, tmp_path):
    Path("model").write_bytes(b"the good one")
    before = set(tmp_path.iterdir())
    arguments = ["fit", "data.csv", "--method", "energy", "--steps", "1000000", "--out", "model"]
    watched = os.environ | {"JAX_LOG_COMPILES": "1"}
    with subprocess.Popen([COMMAND, *arguments], env=watched, stderr=subprocess.PIPE) as run:
        next(line for line in run.stderr if b"Finished XLA compilation" in line)
        run.send_signal(signal.SIGINT)
        run.communicate(timeout=60)
    assert run.returncode == 130
    assert Path("model").read_bytes() == b"the good one" and set(tmp_path.iterdir()) == before


@pytest.mark.slow
def test_an_interrupted_fit_gives_no_model(data, monkeypatch):
    fit = dc.fit

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(dc, "fit", lambda *a, **k: fit(*a, **k, callback=interrupt, report_every=1))
    assert main(["fit", "data.csv", "--method", "energy", "--steps", "2", "--out", "model"]) == 130
    assert not Path("model").exists()
