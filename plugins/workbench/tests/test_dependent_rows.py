"""`compare` on series, on copies, and on several rows a customer."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

from discrepancy_core import extend
from discrepancy_plugins.workbench import compare
from discrepancy_plugins.workbench.cli.main import main


def readings(seed, rows=1500):
    rng = np.random.default_rng(seed)
    level, state = lfilter([0.19**0.5], [1, -0.9], rng.normal(size=(2, rows + 100)))[:, 100:]
    mode = np.array(["low", "usual", "high"])[np.digitize(state, [-1, 1])]
    return pl.DataFrame({"level": 50 + level, "mode": mode, "noise": rng.normal(size=rows)})


def visits(seed, name="customer_id", rows=800, people=80):
    rng = np.random.default_rng(seed)
    owners = rng.integers(people, size=rows)
    spend = rng.normal(size=people)[owners] + rng.normal(size=rows) / 2
    return pl.DataFrame({name: owners + people * seed, "spend": spend, "wait": rng.random(rows)})


def doubled(seed):
    return visits(seed, rows=150).drop("customer_id").sample(600, with_replacement=True, seed=seed)


def changed(result):
    return [each.name for each in result.changed]


@pytest.mark.slow
@pytest.mark.parametrize("draw", [readings, visits, doubled])
def test_the_level_holds(draw):
    pairs = [(draw(2 * n), draw(2 * n + 1)) for n in range(20)]
    assert sum(compare(*pair).differ for pair in pairs) <= 3
    assert sum(compare(*pair, independent=True).differ for pair in pairs) >= 10


def test_changes_and_faults_in_a_series_are_still_found():
    a, b = readings(0), readings(1)
    assert changed(compare(a, b.with_columns(pl.col("level") + 1.5))) == ["level"]
    assert changed(compare(a, b.with_columns(pl.col("noise") + 0.2))) == ["noise"]
    stuck = pl.when(pl.int_range(pl.len()).is_between(700, 720)).then(-999).otherwise("level")
    (finding,) = compare(a, b.with_columns(level=stuck)).findings
    assert finding.kind == "placeholder"


@pytest.mark.parametrize("name", ["customer_id", "subject"])
def test_a_repeating_identifier_names_the_groups(name):
    result = compare(visits(0, name), visits(1, name).with_columns(pl.col("spend") + 1))
    assert (result.dependence["kind"], result.dependence["columns"]) == ("identifier", (name,))
    assert changed(result) == ["spend"]


def test_a_category_and_a_random_split_make_no_groups():
    a, b = (visits(0, "store").sample(fraction=1, shuffle=True, seed=n)[:400] for n in (0, 1))
    assert compare(a, b).dependence is None
    table = visits(0)
    assert compare(table[:400], table[400:]).dependence is None


def test_rows_left_out_between_blocks_are_counted_in_a_note():
    a, b = (readings(seed, 600).select("level") for seed in (0, 1))
    found = extend.find_dependence(a.to_numpy(), b.to_numpy(), fewest=2)
    lost = sum(int((~each).sum()) for each in found.kept)
    assert lost and f"leave out {lost:,} rows" in str(compare(a, b))


def test_too_few_blocks_are_said_and_not_refused():
    result = compare(readings(0, 200).drop("noise"), readings(1, 200).drop("noise"), level=1e-4)
    assert any("cannot tell at level" in note for note in result.notes)


def test_every_output_says_so_and_the_flag_turns_it_off(tmp_path, capsys):
    paths = [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    for seed, path in enumerate(paths):
        readings(seed).write_csv(path)
    main(["compare", *paths, "--report", str(tmp_path / "page.html")])
    assert "blocks of about" in capsys.readouterr().out
    assert "blocks of about" in (tmp_path / "page.html").read_text()
    main(["compare", *paths, "--json"])
    assert json.loads(capsys.readouterr().out)["dependence"]["columns"] == ["level", "mode"]
    main(["compare", *paths, "--json", "--independent"])
    assert json.loads(capsys.readouterr().out)["dependence"] is None
    with pytest.raises(ValueError, match="only one"):
        compare(*paths, group="mode", independent=True)
