"""Ranking columns: known values, honest intervals, and what a column adds to others."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats
from scipy.signal import lfilter
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.metrics import mutual_info_score

from discrepancy_plugins.workbench import information_scores, rank_columns
from discrepancy_plugins.workbench.cli.main import main
from discrepancy_plugins.workbench.ranking.fourfold import evidence

NOISY_BIT = math.log(2) - stats.entropy([0.1, 0.9])  # one bit, flipped a tenth of the time


def normal_information(correlation):
    return -math.log(1 - correlation**2) / 2


def estimate(x, y, **options):
    [column] = rank_columns(pl.DataFrame({"x": x, "y": y}), "y", **options).columns
    return column.estimate


def covers(found, truth):
    return found.interval[0] <= truth + 1e-9 and truth <= found.interval[1]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("rows", "in_x", "in_y"), [(2, 1, 1), (7, 3, 2), (26, 13, 13), (40, 20, 20), (900, 850, 30)]
)
def test_a_table_holds_nothing_on_average_by_chance(rows, in_x, in_y):
    both = np.arange(max(in_x + in_y - rows, 0), min(in_x, in_y) + 1)
    counts = np.array([rows - in_x - in_y + both, in_y - both, in_x - both, both], float)
    chances = stats.hypergeom(rows, in_x, in_y).pmf(both)
    assert chances @ evidence(counts).nats == pytest.approx(0, abs=0.003)


def test_few_labels_in_many_rows_give_the_plain_formula(rng):
    x = rng.integers(5, size=20_000)
    y = (x + rng.geometric(0.5, size=20_000)) % 4
    found = estimate(x, y, categories=["x", "y"])
    assert found.value == pytest.approx(mutual_info_score(x, y), abs=0.001)


@pytest.mark.parametrize("correlation", [0, 0.2, 0.8, 0.995])
def test_normal_pairs_in_any_units(rng, correlation):
    x, noise = rng.normal(size=(2, 5000))
    found = estimate(np.exp(3 * x), correlation * x + math.sqrt(1 - correlation**2) * noise)
    truth = normal_information(correlation)
    assert found.value == pytest.approx(truth, abs=0.003 + 0.04 * correlation)
    assert covers(found, truth) and found.interval[1] - found.interval[0] < 0.01 + 0.2 * correlation


@pytest.mark.parametrize("kind", ["empty", "zero", "parity", "labels", "wave"])
def test_every_kind_of_column_may_carry_a_bit(rng, kind):
    bit, numbers = rng.random(4000) < 0.5, rng.integers(100, size=4000)
    x = {
        "empty": np.where(bit, np.nan, rng.normal(size=4000)),
        "zero": np.where(bit, 0, rng.normal(size=4000)),
        "parity": 2 * (numbers % 20) + bit,
        "labels": [f"kind {each}" for each in rng.permutation(200)[2 * numbers + bit]],
        "wave": 2 * (numbers % 8) + bit + rng.random(4000),
    }[kind]
    found = estimate(x, bit ^ (rng.random(4000) < 0.1))
    assert found.value == pytest.approx(NOISY_BIT, abs=0.03) and found.interval[1] < 0.45


def test_weak_columns_are_measured_better_than_by_scikit_learn(rng):
    y = rng.random(1000) < 0.5
    x = (y[:, None] ^ (rng.random((1000, 30)) < 0.42)) + rng.random((1000, 30))
    truth = math.log(2) - stats.entropy([0.42, 0.58])
    ours, theirs = information_scores(x, y), mutual_info_classif(x, y, random_state=0)
    assert np.mean((ours - truth) ** 2) < np.mean((theirs - truth) ** 2) / 2


def test_identifiers_noise_and_constants_rank_below_a_weak_column(rng):
    y = rng.random(3000) < 0.5
    table = {
        "y": y,
        "weak": y ^ (rng.random(3000) < 0.4),
        "email": [f"user{each}@example.org" for each in range(3000)],
        "ticket": [f"T{each}" for each in rng.permutation(3000)],
        "town": [f"town {each}" for each in rng.integers(600, size=3000)],
        "noise": rng.normal(size=3000),
        "constant": np.ones(3000),
    }
    found = rank_columns(pd.DataFrame(table), "y", keep=["ticket"])
    estimates = {each.name: each.estimate for each in found.columns}
    assert found.names[0] == "weak" and list(found.set_aside) == ["email"]
    assert all(covers(estimates[name], 0) for name in found.names[1:])
    assert estimates["ticket"].interval[1] == math.inf and estimates["constant"].interval == (0, 0)


@pytest.mark.parametrize("values", [3, None])
def test_a_column_saturates_against_itself(rng, values):
    x = rng.integers(values, size=1000) if values else rng.normal(size=1000)
    found = estimate(x, x)
    assert found.saturated and found.interval[1] == math.inf
    assert found.value == pytest.approx(math.log(3), abs=0.01) if values else found.value > 4


@pytest.mark.parametrize("kind", ["copies", "series", "identifier", "named", "own values"])
def test_rows_that_depend_on_each_other_show_no_false_information(rng, kind):
    owners = rng.integers(100, size=3000)
    x, y = rng.normal(size=(2, 100))[:, owners]
    more, options = {}, {}
    if kind == "series":
        x, y = lfilter([1], [1, -0.99], rng.normal(size=(2, 3000)))
    elif kind == "own values":
        more = {"visit": rng.normal(size=3000)}
    elif kind != "copies":
        x, y = (x, y) + 0.05 * rng.normal(size=(2, 3000))
        more = {"customer_id": owners} if kind == "identifier" else {"shop": owners}
        options = {"group": "shop"} if kind == "named" else {}
    table = pl.DataFrame({"x": x, "y": y, **more})
    found = {it.name: it.estimate for it in rank_columns(table, "y", **options).columns}
    assert covers(found["x"], 0) and found["x"].value < 0.1
    assert (
        rank_columns(table, "y", columns=["x", "y"], independent=True)
        .columns[0]
        .estimate.interval[0]
        > 0.05
    )


@pytest.mark.slow
@pytest.mark.parametrize(("correlation", "repeats"), [(0, 1), (0.3, 1), (0.9, 1), (0.6, 4)])
def test_intervals_cover(rng, correlation, repeats):
    hits = 0
    for _ in range(100):
        x, noise = rng.normal(size=(2, 500)).repeat(repeats, axis=1)
        found = estimate(x, correlation * x + math.sqrt(1 - correlation**2) * noise)
        hits += covers(found, normal_information(correlation)) and found.interval[1] < math.inf
    assert hits >= 90


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("target", ["number", "text"])
def test_select_k_best_takes_the_scores(rng, form, target):
    x = rng.normal(size=(400, 5)) * (rng.random((400, 5)) < 0.6)
    y = abs(x[:, 1]) + abs(x[:, 3]) + 0.2 * rng.normal(size=400)
    y = y if target == "number" else np.where(y > 1, "high", "low")
    chosen = SelectKBest(information_scores, k=2).fit(form(x), y)
    assert chosen.get_support(indices=True).tolist() == [1, 3]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame])
def test_scores_of_a_frame_with_text_and_gaps(rng, form):
    y = rng.random(1000) < 0.5
    colour = np.where(y ^ (rng.random(1000) < 0.1), "red", "blue").tolist()
    emails = [f"user{each}@example.org" for each in range(1000)]
    frame = form({"colour": colour, "email": emails, "gaps": np.where(y, np.nan, rng.random(1000))})
    assert information_scores(frame, y) == pytest.approx([NOISY_BIT, 0, math.log(2)], abs=0.05)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda table: rank_columns(table, "y", given="y"), "both given and measured"),
        (lambda table: rank_columns(table, []), "No target"),
        (lambda table: rank_columns(table[:19], "y"), "at least 20"),
        (lambda table: rank_columns(table, "y", stepwise=True, method="ksg"), "leave out"),
        (lambda table: rank_columns(table, "y", group="a", independent=True), "only one"),
        (lambda table: rank_columns(table, "y", group="shop"), "no column named 'shop'"),
        (lambda table: rank_columns(table, table["y"].to_numpy()), "use information_scores"),
        (lambda table: information_scores(table, [0, 1]), "each of 40 rows"),
        (lambda table: information_scores(table["a"], table["y"]), "a column a feature"),
        (lambda table: information_scores(table, table["y"], groups=[1] * 40), "2 groups"),
    ],
)
def test_bad_input_is_named(rng, call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call(pl.DataFrame(rng.normal(size=(40, 3)), ["a", "b", "y"]))


def test_the_command_ranks_with_no_heavy_library(rng, tmp_path):
    a, b = rng.normal(size=(2, 500))
    pl.DataFrame({"a": a, "b\x1b[2J": b, "y": b > 0}).write_csv(tmp_path / "table.csv")
    command = [Path(sys.executable).with_name("discrepancy"), "mi", tmp_path / "table.csv"]
    watched = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    run = subprocess.run([*command, "--y", "y"], env=watched, capture_output=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.decode().splitlines()}
    assert "numpy" in imported and not imported & {"jax", "scipy", "sklearn"}
    assert run.stdout.splitlines()[1].startswith(rb"b\x1b[2J")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["XOR", "product"])
def test_a_pair_that_matters_only_together_is_found_among_noise(rng, kind):
    a, b, error, *noise = rng.normal(size=(23, 2000))
    y = (a > 0) ^ (b > 0) ^ (rng.random(2000) < 0.1) if kind == "XOR" else a * np.sign(b) + error
    table = pl.DataFrame(
        {f"noise {n}": it for n, it in enumerate(noise)} | {"a": a, "b": b, "y": y}
    )
    found = rank_columns(table, "y", stepwise=True)
    assert {each.name for each in found.columns if each.chosen} == {"a", "b"}
    together = sum(each.estimate.value for each in found.columns[:2])
    assert together == pytest.approx(NOISY_BIT if kind == "XOR" else math.log(2) / 2, abs=0.07)


@pytest.mark.slow
def test_a_near_copy_falls_to_the_bottom_and_adds_nothing(rng, tmp_path, capsys):
    a, b, noise, error, blur = rng.normal(size=(5, 2000))
    table = {"copy": a + 0.1 * blur, "a": a, "b": b, "noise": noise, "y": 2 * a + b + error}
    pl.DataFrame(table).write_csv(tmp_path / "table.csv")

    def ranked(*more):
        assert main(["mi", str(tmp_path / "table.csv"), "--y", "y", "--json", *more]) == 0
        return {each["name"]: each for each in json.loads(capsys.readouterr().out)["columns"]}

    assert set(list(ranked())[:2]) == {"a", "copy"}
    first, *middle, last = ranked("--stepwise")
    assert {first, last} == {"a", "copy"} and middle == ["b", "noise"]
    found = ranked("--given", "a", "--bits")
    assert found["b"]["value"] == pytest.approx(0.5, abs=0.07) and next(iter(found)) == "b"
    assert found["copy"]["value"] < 0.01 and found["copy"]["interval"] == [0, None]
    assert found["copy"]["alone"]["value"] > 0.6


@pytest.mark.slow
def test_a_wave_and_labels_add_to_a_given_column(rng):
    known, x = rng.random((2, 2000))
    shop = rng.integers(8, size=2000)
    wave, flips = np.sin(8 * np.pi * x) > 0, rng.random(2000) < 0.1
    table = pl.DataFrame({"known": known, "x": x, "shop": [f"shop {each}" for each in shop]})
    for name, y in {"x": wave, "shop": (shop % 2 == 0) ^ (known > 0.5)}.items():
        first, _ = rank_columns(table.with_columns(y=y ^ flips), "y", given="known").columns
        assert first.name == name and first.estimate.value == pytest.approx(NOISY_BIT, abs=0.07)


@pytest.mark.slow
def test_the_interval_allows_for_a_density_that_ends_abruptly(rng):
    truth = math.log(2) + 0.15 - math.log(0.6)  # a trapezoid's entropy, less the noise's
    pairs = rng.uniform(-1, 1, size=(20, 2, 2000))
    assert sum(covers(estimate(x, x + 0.3 * noise), truth) for x, noise in pairs) >= 17
