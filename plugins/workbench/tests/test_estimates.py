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
    assert main(["mi", table, "--y", "target", "--method", "mi"]) == 0
    assert capsys.readouterr().out.count("Split in blocks.") == 1


@pytest.fixture
def calls(monkeypatch):
    """The arguments of each call to the core's verbs, which then do nothing."""
    seen = []

    def record(*samples, **settings):
        seen.append((samples, settings))
        return dc.Estimate(1.0, (0.5, 1.5), "estimate", "nats")

    monkeypatch.setattr(dc, "mutual_information", record)
    monkeypatch.setattr(dc, "estimate", record)
    return seen


def test_given_columns_reach_the_core(table, calls, capsys):
    assert main(["mi", table, "--x", "noise", "--y", "target", "--given", "double", "--json"]) == 0
    [((x, y, method), settings)] = calls
    assert method == "mi" and np.allclose(settings["given"], 2 * y) and not np.allclose(x, y)
    assert json.loads(capsys.readouterr().out)["given"] == ["double"]


@pytest.mark.slow
def test_a_common_cause_explains_a_dependence(tmp_path, capsys):
    cause, a, b = np.random.default_rng(0).normal(size=(3, 2000))
    path = str(tmp_path / "table.csv")
    pl.DataFrame({"a": 2 * cause + a, "b": 2 * cause + b, "cause": cause}).write_csv(path)
    values = []
    for given in ([], ["--given", "cause"]):
        assert main(["mi", path, "--x", "a", "--y", "b", "--json", *given]) == 0
        values.append(json.loads(capsys.readouterr().out)["value"])
    assert values == pytest.approx([-np.log(1 - 0.8**2) / 2, 0], abs=0.06)


@pytest.mark.parametrize("command", ["mi TABLE --x a,b --y c", "estimate TABLE TABLE"])
def test_groups_and_independence_reach_the_core(tmp_path, calls, command):
    a, b, c = np.random.default_rng(0).normal(size=(3, 60))
    shops = np.arange(60) % 6
    pl.DataFrame({"a": a, "b": b, "c": c, "shop": shops}).write_csv(tmp_path / "table.csv")
    words = [str(tmp_path / "table.csv") if it == "TABLE" else it for it in command.split()]
    for more in (["--group", "shop"], ["--independent"], []):
        assert main([*words, *more]) == 0
    grouped, independent, default = (settings["groups"] for _, settings in calls)
    for labels in np.atleast_2d(grouped):
        assert np.array_equal(labels[:, None] == labels, shops[:, None] == shops)
    assert independent == "independent" and default is None
