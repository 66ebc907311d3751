"""The commands that print estimates say what the library says."""

import json

import numpy as np
import polars as pl
import pytest

import discrepancy_core as dc
from discrepancy_plugins.workbench.cli.main import main


@pytest.fixture
def table(tmp_path):
    target, noise = np.random.default_rng(0).normal(size=(2, 200))
    path = tmp_path / "table.csv"
    pl.DataFrame({"target": target, "double": 2 * target, "noise": noise}).write_csv(path)
    return str(path)


def test_a_saturated_column_has_no_upper_limit(table, capsys):
    command = ["mi", table, "--y", "target", "--method", "ksg"]
    assert main(command) == 0
    _, double, noise = capsys.readouterr().out.splitlines()
    assert "at least" in double and "95% interval" in noise

    assert main([*command, "--json", "--bits"]) == 0
    double, noise = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)["columns"]
    assert double["interval"][1] is None and noise["interval"][1] < 1


def test_a_note_about_every_column_is_printed_once(table, capsys, monkeypatch):
    noted = dc.Estimate(1.0, (0.5, 1.5), "estimate", "nats", {"note": "Split in blocks."})
    monkeypatch.setattr(dc, "mutual_information", lambda *_, **__: noted)
    assert main(["mi", table, "--y", "target"]) == 0
    assert capsys.readouterr().out.count("Split in blocks.") == 1
