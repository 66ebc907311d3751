"""The ranking of columns: its errors beside scikit-learn's, its intervals, and its time.

python tests/studies/ranking.py known [ROWS [DRAWS]]    # single columns of known information
python tests/studies/ranking.py unseen [ROWS [DRAWS]]   # the same, on tasks that shaped nothing
python tests/studies/ranking.py large                   # five tasks at a million rows
python tests/studies/ranking.py dependent [DRAWS]       # repeated rows, groups and series
python tests/studies/ranking.py stepwise [ROWS [DRAWS]] # near-copies, and pairs among noise
python tests/studies/ranking.py time TABLE COLUMN       # whole processes, on a table of numbers
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from ranking_tasks import TASKS, UNSEEN
from scipy.signal import lfilter
from scipy.special import entr
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from discrepancy_plugins.workbench import rank_columns

LARGE = ("noise, class", "number, class", "Zipf labels, class", "normal 0.6", "wave")
PEER = """
import sys, pandas
from sklearn.feature_selection import mutual_info_classif
table = pandas.read_csv(sys.argv[1])
target = table.pop(sys.argv[2])
print(sorted(zip(mutual_info_classif(table, target, n_jobs=int(sys.argv[3])), table), reverse=True))
"""


def one_column(x, y, categories=(), **more):
    table = pl.DataFrame({"x": x, "y": y, **more})
    found = rank_columns(table, "y", categories=categories, keep=["x"])
    return next(each.estimate for each in found.columns if each.name == "x")


def summary(estimates, truth):
    """The error, the shares of intervals that cover and that are finite, and their width."""
    values = np.array([each.value for each in estimates])
    low, high = np.array([each.interval for each in estimates]).T
    covered = np.mean((low <= truth + 1e-9) & (truth - 1e-9 <= high))
    error = np.sqrt(np.mean((values - truth) ** 2))
    return error, covered, np.isfinite(high).mean(), np.median(high - low), values.mean() - truth


def accuracy(tasks, rows=1000, draws=20):
    """scikit-learn is told which columns are labels or counts, and gets -9 for an empty cell."""
    print(f"{'':28} truth   peer   ours  cover finite  width   bias")
    lines = []
    for place, (name, task) in enumerate(tasks.items()):
        peer = mutual_info_regression if task.numeric else mutual_info_classif
        labels = ["x"] * task.labels + ["y"] * (not task.numeric)
        ours, theirs = [], []
        for draw in range(draws):
            x, y = task.sample(rows, np.random.default_rng([1, place, rows, draw]))
            ours.append(one_column(x, y, labels))
            filled = np.nan_to_num(x, nan=-9)[:, None]
            is_discrete = task.labels or "count" in name
            theirs.append(peer(filled, y, discrete_features=is_discrete, random_state=0)[0])
        error = np.sqrt(np.mean((np.array(theirs) - task.truth) ** 2))
        lines.append((error, *summary(ours, task.truth)))
        print(f"{name:27}", *(f"{each:6.3f}" for each in (task.truth, *lines[-1])), flush=True)
    theirs, ours, covered, finite = np.array(lines).T[:4]
    print(
        f"mean error {ours.mean():.4f} against {theirs.mean():.4f}; median ratio "
        f"{np.median(ours / theirs):.2f}; lower in {np.sum(ours < theirs)} of {len(ours)}; "
        f"coverage {covered.mean():.3f}, least {covered.min():.2f}; finite {finite.mean():.2f}"
    )


def dependent_rows(rng):
    """Pairs of independent standard normal columns, each with any further columns."""
    yield "each row 5 times", rng.normal(size=(2, 400))[:, rng.permutation(2000) % 400], {}
    for memory in (0.9, 0.98):
        series = lfilter([1], [1, -memory], rng.normal(size=(2, 6000)))[:, 1000:]
        yield f"series, {memory}", series * np.sqrt(1 - memory**2), {}
    for count in (20, 200):
        customers = rng.integers(count, size=2000)
        mixed = 0.8 * rng.normal(size=(2, count))[:, customers] + 0.6 * rng.normal(size=(2, 2000))
        yield f"{count} customers, with an id", mixed, {"customer_id": customers}
    yield "200 customers, adjacent", mixed[:, np.argsort(customers, kind="stable")], {}
    fixed = rng.normal(size=(2, 200))[:, customers]
    yield "200 customers' own values", fixed, {"visit": rng.normal(size=2000)}


def dependent(draws=20):
    print(f"{'':32} truth  error  cover finite  width   bias")
    for correlation in (0.0, 0.6):
        found = {}
        for draw in range(draws):
            for name, (x, noise), more in dependent_rows(np.random.default_rng([2, draw])):
                y = correlation * x + np.sqrt(1 - correlation**2) * noise
                found.setdefault(name, []).append(one_column(x, y, **more))
        truth = -np.log(1 - correlation**2) / 2
        for name, estimates in found.items():
            print(f"{name:31}", *(f"{it:6.3f}" for it in (truth, *summary(estimates, truth))))


def stepwise(rows=2000, draws=1):
    """Among 40 columns of noise: a and b matter, and `copy` is a with a little noise."""
    for draw in range(draws):
        rng = np.random.default_rng([3, draw])
        a, b, error, *noise = rng.normal(size=(43, rows))
        flips = rng.random(rows) < 0.1
        grid = np.linspace(-8, 8, 1601)
        normal = np.exp(-(grid**2) / 2) / np.exp(-(grid**2) / 2).sum()
        targets = {
            "sum": (a + 0.7 * b + 0.5 * error, np.log(0.74 / 0.25) / 2),
            "XOR": ((a > 0) ^ (b > 0) ^ flips, np.log(2) - entr([0.1, 0.9]).sum()),
            "product": (a * b + 0.5 * error, normal @ np.log1p(4 * grid**2) / 2),
        }
        columns = {f"noise {place}": each for place, each in enumerate(noise)}
        columns |= {"a": a, "b": b, "copy": a + 0.05 * rng.normal(size=rows)}
        for name, (y, truth) in targets.items():
            start = time.process_time()
            found = rank_columns(pl.DataFrame({**columns, "y": y}), "y", stepwise=True, key=draw)
            chosen = [each.name for each in found.columns if each.chosen]
            idle = [each.estimate for each in found.columns if each.name.startswith("noise")]
            twin = max(found.names.index(each) for each in ("a", "copy"))
            print(
                f"{name:8} chose {chosen}; the second adds {found.columns[1].estimate.value:.3f} "
                f"of {truth:.3f}; the twin is {twin + 1} of 43; noise adds up to "
                f"{max(it.value for it in idle):.3f}, and {sum(it.interval[0] > 0 for it in idle)} "
                f"of 40 intervals miss 0; {time.process_time() - start:.0f} CPU s",
                flush=True,
            )


def timing(table, target):
    commands = {
        "discrepancy mi": [
            Path(sys.executable).with_name("discrepancy"),
            "mi",
            table,
            "--y",
            target,
        ],
        "scikit-learn": [sys.executable, "-c", PEER, table, target, "1"],
        "scikit-learn, all cores": [sys.executable, "-c", PEER, table, target, "-1"],
    }
    seconds = {name: [] for name in commands}
    for _ in range(5):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            seconds[name].append(time.perf_counter() - start)
    for name, taken in seconds.items():
        print(f"{name:24} {np.median(taken):.2f} s")


if __name__ == "__main__":
    study, *arguments = sys.argv[1:]
    if study == "time":
        timing(*arguments)
    elif study in ("known", "unseen"):
        accuracy(TASKS if study == "known" else UNSEEN, *map(int, arguments))
    elif study == "large":
        accuracy({name: TASKS[name] for name in LARGE}, 1_000_000, 1)
    else:
        {"dependent": dependent, "stepwise": stepwise}[study](*map(int, arguments))
