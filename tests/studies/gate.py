"""`compare` as a gate, on real tables: false alarms on random halves, and breakages that it names.

Give the folder of the tables, as CSV files or gzipped ones, and then the number of splits.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from discrepancy_plugins.workbench import compare

BREAKS_EACH = 5
MIN_EFFECT = 0.2


def in_some(share, change):
    def broken(table, name, rng):
        chosen = pl.Series(rng.random(len(table)) < share)
        return table.with_columns(
            pl.when(chosen).then(change(pl.col(name))).otherwise(name).alias(name)
        )

    return broken


def in_all(change):
    return lambda table, name, _: table.with_columns(change(pl.col(name)).alias(name))


OF_NUMBERS = {
    "1% are -999": in_some(0.01, lambda _: pl.lit(-999)),
    "1% are 100 times too large": in_some(0.01, lambda column: column * 100),
    "1% are 1,000 times too small": in_some(0.01, lambda column: column / 1000),
    "3% are the column's mean": in_some(0.03, lambda column: column.mean()),
    "0.2% are `unknown`": in_some(0.002, lambda _: pl.lit("unknown")),
    "10% are empty": in_some(0.1, lambda _: pl.lit(None)),
    "all are in cents": in_all(lambda column: column * 100),
    "all are zero": in_all(lambda column: column * 0),
    "all are half a deviation higher": in_all(lambda column: column + column.std() / 2),
    "the column is gone": lambda table, name, _: table.drop(name),
}
OF_CATEGORIES = {
    "0.5% have a new spelling": in_some(0.005, lambda column: column + "."),
    "all are the commonest": in_all(lambda column: column.mode().first()),
    "all are codes": in_all(lambda column: column.rank("dense")),
}


def halves(table, seed):
    shuffled = table.sample(fraction=1, shuffle=True, seed=seed)
    return shuffled[: len(table) // 2], shuffled[len(table) // 2 :]


def caught(table, name, breakage, seed):
    """Whether the gate fails, and the broken column is the first that it names."""
    a, b = halves(table, seed)
    result = compare(a, breakage(b, name, np.random.default_rng(seed)), key=seed)
    named = [each.column for each in result.findings] + [each.name for each in result.changed]
    return result.fails(MIN_EFFECT) and named[:1] == [name]


def main(folder, splits="200"):
    tables = {
        path.name.split(".")[0]: pl.read_csv(path, infer_schema_length=None)
        for path in sorted(Path(folder).glob("*.csv*"))
    }
    rows = defaultdict(list)
    for title, table in tables.items():
        results = [compare(*halves(table, n), key=n) for n in range(int(splits))]
        rows["false alarms"].append(f"{sum(it.fails() for it in results)} of {splits}")
        rows["of them with a finding"].append(str(sum(bool(it.findings) for it in results)))
        rng = np.random.default_rng(0)
        numbers = [each.name for each in table if each.dtype.is_numeric() and each.n_unique() > 50]
        categories = [each.name for each in table if each.dtype == pl.String]
        for breakages, names in ((OF_NUMBERS, numbers), (OF_CATEGORIES, categories)):
            for label, breakage in breakages.items():
                chosen = rng.permutation(names)[:BREAKS_EACH].tolist()
                missed = [it for n, it in enumerate(chosen) if not caught(table, it, breakage, n)]
                rows[label].append(
                    f"{len(chosen) - len(missed)} of {len(chosen)}" if chosen else ""
                )
                if missed:
                    print(f"Missed in {title}: {label}, in {', '.join(missed)}", file=sys.stderr)
    print(f"| | {' | '.join(tables)} |\n" + "|---" * (len(tables) + 1) + "|")
    for label, cells in rows.items():
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
