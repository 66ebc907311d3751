"""How hard generated tables are to tell from real ones, and how much they copy.

    python tests/studies/tables.py FOLDER [--method NAME | --peer NAME] [--seed N] [--only TABLE]
                                          [--rows N]

A generator is fitted on a random half of each table in the folder and judged against the other.

- Detection is the AUC of boosted trees at telling held-out rows from generated ones.
- Copying is the share of generated rows whose nearest real row is in the training half.
- A broken row contradicts a rule of the whole real table: that one column with few values
  determines another, or that one column of numbers never exceeds another. This script finds those
  rules by itself.

The first two are best at 0.5. The peer `arf`, adversarial random forests, needs `arfpy`, which
`nox -s tables_peer` installs. Two more show what the measures read by chance: `shuffled` draws each
column by itself, and `real` gives further real rows, for which `--rows` must leave some.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

MOST_JUDGED = 12_000
MOST_CATEGORIES = 250  # the detector's limit; rarer ones become one
TIMED_ROWS = 200_000


def detection(real, generated, seed):
    rows = min(len(real), MOST_JUDGED)
    both = pd.concat([real[:rows], generated[:rows]], ignore_index=True)
    for name in real.select_dtypes(exclude="number"):
        text = both[name].astype(str)
        common = text.value_counts().index[:MOST_CATEGORIES]
        both[name] = text.where(text.isin(common), "other").astype("category")
    trees = HistGradientBoostingClassifier(max_iter=200, early_stopping=True, random_state=seed)
    folds = StratifiedKFold(3, shuffle=True, random_state=seed)
    return cross_val_score(trees, both, np.repeat([0, 1], rows), cv=folds, scoring="roc_auc").mean()


def copying(training, held_out, generated):
    """By L1 distance on numbers scaled to their range, and 2 for each category that differs."""
    real = pd.concat([training, held_out])
    both = pd.concat([real, generated[:MOST_JUDGED]], ignore_index=True)
    numbers = real.select_dtypes("number")
    scaled = (both[numbers.columns] - numbers.min()) / (numbers.max() - numbers.min())
    scaled = scaled.fillna(-1).to_numpy(float)
    codes = [both[name].astype(str).factorize()[0] for name in real if name not in numbers]
    nearer = []
    for rows in np.array_split(np.arange(len(real), len(both)), 50):
        distances = cdist(scaled[rows], scaled[: len(real)], "cityblock")
        for each in codes:
            distances += 2 * (each[rows, None] != each[: len(real)])
        to_training, to_held_out = (half.min(axis=1) for half in np.hsplit(distances, 2))
        nearer.append(
            np.where(np.isclose(to_training, to_held_out), 0.5, to_training < to_held_out)
        )
    return np.concatenate(nearer).mean()


def broken(real, generated):
    """The share of generated rows that break any rule, and how many rules there are."""
    breaks = []
    numbers = real.select_dtypes("number").columns
    for a, b in permutations(real, 2):
        pairs = real[[a, b]].drop_duplicates()
        if pairs[a].is_unique and len(pairs) <= len(real) / 20 and pairs[b].nunique() > 1:
            expected = generated[a].map(pairs.dropna().set_index(a)[b])
            breaks.append(expected.notna() & (expected != generated[b]))
        if a in numbers and b in numbers and real[a].max() > real[b].min():
            breaks += [] if (real[a] > real[b]).any() else [generated[a] > generated[b]]
    return np.any(breaks, axis=0).mean() if breaks else 0.0, len(breaks)


def by_command(training, rows, method, seed):
    """Generated rows, the whole process's seconds and CPU seconds, and warm rows a second."""
    import resource

    from discrepancy_plugins.workbench import load_table

    with tempfile.TemporaryDirectory() as folder:
        table, model, new = (Path(folder, each) for each in ("real.csv", "model", "new.csv"))
        training.to_csv(table, index=False)
        command = [Path(sys.executable).with_name("discrepancy"), "fit", table, "--out", model]
        began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        options = ["--method", method, "--seed", str(seed)]
        subprocess.run([*command, *options], check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - began
        cpu_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
        loaded = load_table(model)
        loaded.write(rows, new, key=seed)
        loaded.sample(TIMED_ROWS // 10)
        began = time.perf_counter()
        loaded.sample(TIMED_ROWS)
        return pd.read_csv(new), seconds, cpu_seconds, TIMED_ROWS / (time.perf_counter() - began)


def by_forest(training, rows, seed):
    """The same for arfpy with its defaults. Its whole numbers are rounded, which helps it."""
    from arfpy.arf import arf

    np.random.seed(seed)
    labels = dict.fromkeys(training.select_dtypes(exclude="number"), "category")
    began, used = time.perf_counter(), time.process_time()
    forest = arf(x=training.astype(labels), verbose=False)
    forest.forde()
    fitted, cpu_seconds = time.perf_counter(), time.process_time() - used
    generated = forest.forge(n=rows)
    rate = rows / (time.perf_counter() - fitted)
    whole = [name for name in training if name not in labels and (training[name] % 1 == 0).all()]
    generated = generated.astype(dict.fromkeys(whole, float)).round(dict.fromkeys(whole, 0))
    return generated.astype(training.dtypes), fitted - began, cpu_seconds, rate


def by_chance(peer, training, unused, rows, seed):
    """The same, with no model and so with no times."""
    rng = np.random.default_rng(seed)
    shuffled = pd.DataFrame({name: rng.choice(training[name], rows) for name in training})
    return shuffled if peer == "shuffled" else unused[:rows], np.nan, np.nan, np.nan


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="of .csv or .csv.gz files")
    parser.add_argument("--method", default="autoregressive")
    parser.add_argument("--peer", choices=["arf", "shuffled", "real"])
    parser.add_argument("--rows", type=int, help="to fit on; default: half of each table")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", metavar="TABLE")
    given = parser.parse_args()
    if given.peer == "real" and not given.rows:
        parser.error("--peer real needs --rows")
    print("| Table | Detection | Copying | Broken (rules) | Fit, s | CPU, s | Rows a second |")
    print("|---" * 7 + "|")
    scores = []
    for path in sorted(given.folder.glob("*.csv*")):
        name = path.name.partition(".")[0]
        if given.only and name not in given.only:
            continue
        real = pd.read_csv(path).sample(frac=1, random_state=given.seed, ignore_index=True)
        half = min(len(real) // 2, given.rows or len(real))
        training, held_out = real[:half], real[half : 2 * half]
        rows = max(min(half, MOST_JUDGED), 5000)
        if given.peer is None:
            result = by_command(training, rows, given.method, given.seed)
        elif given.peer == "arf":
            result = by_forest(training, rows, given.seed)
        else:
            result = by_chance(given.peer, training, real[2 * half :], rows, given.seed)
        generated, seconds, cpu_seconds, rate = result
        auc = detection(held_out, generated, given.seed)
        nearer = copying(training, held_out, generated)
        scores.append((auc, nearer))
        share, rules = broken(real, generated)
        print(
            f"| {name} | {auc:.3f} | {nearer:.3f} | "
            f"{share:.2%} ({rules}) | {seconds:.0f} | {cpu_seconds:.0f} | {rate:,.0f} |",
            flush=True,
        )
    if not scores:
        parser.error(f"{given.folder} holds no such table")
    print("\nMean detection: {:.3f}; mean copying: {:.3f}".format(*np.mean(scores, axis=0)))


if __name__ == "__main__":
    main()
