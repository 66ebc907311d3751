"""What `evaluate` says of generators whose faults are known.

    python tests/studies/evaluation.py faults FOLDER [--tables 20] [--seed 1] [--only fresh]
    python tests/studies/evaluation.py coverage
    python tests/studies/evaluation.py size ROWS COLUMNS

`faults` deals each of some CSV files into training, held-out and fresh rows, and makes the
synthetic tables from the first and the last.
"""

import argparse
import resource
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import norm

from discrepancy_plugins.workbench import evaluate


def noisy(rows, rng):
    """Noise of a hundredth of a standard deviation, on every number with over 20 values."""
    return rows.with_columns(
        each + rng.normal(0, each.std() / 100, len(each))
        for each in rows
        if each.dtype.is_numeric() and each.n_unique() > 20
    )


def partly(copies, fresh):
    count = len(fresh) // 20
    return pl.concat([copies[:count], fresh[count:]], how="vertical_relaxed")


def shuffled(rows, rng):
    return rows.with_columns(each.shuffle(int(rng.integers(2**31))) for each in rows)


def without_a_fifth(rows):
    """The rows furthest along the first principal component of the ranks are dropped."""
    ranks = rows.select(pl.all().rank().fill_null(0)).to_numpy()
    ranks = ranks - ranks.mean(axis=0)
    along = ranks @ np.linalg.svd(ranks, full_matrices=False)[2][0]
    return rows[along.argsort()[: len(rows) * 4 // 5]]


GENERATORS = {
    "fresh": lambda train, fresh, rng: fresh,
    "copies": lambda train, fresh, rng: train,
    "5% copies": lambda train, fresh, rng: partly(train, fresh),
    "noisy copies": lambda train, fresh, rng: noisy(train, rng),
    "5% noisy copies": lambda train, fresh, rng: partly(noisy(train, rng), fresh),
    "drops a fifth": lambda train, fresh, rng: without_a_fifth(fresh),
    "shuffles": lambda train, fresh, rng: shuffled(train, rng),
}


def some_tables(given, rng):
    """Tables of at least 900 rows and 4 columns, one of them with over 20 different numbers."""
    for path in rng.permutation(sorted(given.folder.rglob("*.csv*"))):
        if not 20_000 < path.stat().st_size < 5_000_000:
            continue
        table = pl.read_csv(path, null_values="NA", infer_schema_length=None)
        table = table.drop("", "rownames", strict=False)
        varied = any(each.dtype.is_numeric() and each.n_unique() > 20 for each in table)
        if len(table) >= 900 and 4 <= table.width <= 40 and varied:
            yield path.name, table[rng.permutation(len(table))[: 3 * given.rows]]


def faults(given):
    rng = np.random.default_rng(given.seed)
    found = defaultdict(list)
    for _, (name, table) in zip(range(given.tables), some_tables(given, rng), strict=False):
        train, holdout, fresh = (table.gather_every(3, start) for start in range(3))
        print(name, train.shape)
        for generator in given.only or GENERATORS:
            synthetic = GENERATORS[generator](train, fresh, rng)
            for held_out in (holdout, None):
                result = evaluate(train, synthetic, held_out)
                found[generator, held_out is not None].append(result)
                if result.copying.copies != ("copies" in generator) or result.passed != (
                    generator == "fresh"
                ):
                    kinds = [each.kind for each in result.problems]
                    print(f"  {generator}, holdout {held_out is not None}: {kinds}", flush=True)
    print("generator, holdout: tables, any problem, copying, recall; least and median AUC")
    for (generator, held_out), results in found.items():
        kinds = [{each.kind for each in result.problems} for result in results]
        counts = [sum(kind in each for each in kinds) for kind in ("copying", "recall")]
        aucs = np.quantile([each.detection.auc for each in results], [0, 0.5]).round(3)
        print(f"{generator}, {held_out}:", len(results), sum(map(bool, kinds)), *counts, aucs)


def coverage(given):
    """How often the intervals hold 0.5 for fresh rows, and the best AUC for a shifted column."""
    rng = np.random.default_rng(given.seed)
    held = defaultdict(list)
    for _ in range(given.tables):
        real, holdout, fresh = (rng.normal(size=(given.rows, 4)) for _ in range(3))
        result = evaluate(real, fresh, holdout[: given.rows // 2])
        intervals = {
            "detection": result.detection.interval,
            "nearer": result.copying.nearer.interval,
            "recall": np.add(result.support.recall.interval, 0.5),
            "precision": np.add(result.support.precision.interval, 0.5),
        }
        for name, (low, high) in intervals.items():
            held[name].append(low <= 0.5 <= high)
        low, high = evaluate(real[:, :1], fresh[:, :1] + 2).detection.interval
        held["detection, shifted"].append(low <= norm.cdf(2**0.5) <= high)
        held["passed"].append(result.passed)
    print({name: float(np.mean(each)) for name, each in held.items()})


def size(given):
    """Fresh rows but for 5% noisy copies, and for one column that lost its tie to another."""
    rng = np.random.default_rng(0)

    def table():
        values = rng.standard_normal((given.rows, given.columns), np.float32)
        values[:, 1] += values[:, 0]
        return pl.DataFrame(values).with_columns(
            ("k" + pl.Series(rng.zipf(1.3, given.rows) % 5000).cast(str)).alias("column_2")
        )

    real, holdout, fresh = table(), table()[: given.rows // 4], table()
    synthetic = partly(noisy(real, rng), fresh.with_columns(fresh["column_1"].shuffle(0)))
    wall, cpu = time.perf_counter(), time.process_time()
    print(evaluate(real, synthetic, holdout, target="column_1"))
    print(f"{time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} CPU s")
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB at most")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    parsers = {run: commands.add_parser(run.__name__) for run in (faults, coverage, size)}
    for run, own in parsers.items():
        own.set_defaults(run=run)
    for run, tables, rows in ((faults, 20, 1000), (coverage, 200, 300)):
        parsers[run].add_argument("--tables", type=int, default=tables)
        parsers[run].add_argument("--rows", type=int, default=rows)
        parsers[run].add_argument("--seed", type=int, default=1)
    parsers[faults].add_argument("folder", type=Path)
    parsers[faults].add_argument("--only", action="append", choices=GENERATORS)
    parsers[size].add_argument("rows", type=int)
    parsers[size].add_argument("columns", type=int)
    arguments = parser.parse_args()
    arguments.run(arguments)
