"""Time and memory of `fit_table` on a long table and on a wide one.

    python tests/studies/table_sizes.py [ROWS COLUMNS [STEPS]]

Columns are noisy views of five factors: normal, log-normal, counts and categories in turn.
"""

import resource
import subprocess
import sys
import time

import numpy as np
import polars as pl

from discrepancy_plugins.workbench import fit_table

SIZES = ((1_000_000, 20), (20_000, 300))
SAMPLED = 50_000


def table(rows, columns):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(rows, 5))
    kinds = (
        lambda z: pl.Series(z.round(3)),
        lambda z: pl.Series(np.exp(2 * z).round(2)),
        lambda z: pl.Series(rng.poisson(np.exp(z / 2))),
        lambda z: "k" + pl.Series((2 * z).astype(int)).cast(pl.String),
    )
    views = (factors @ rng.normal(0, 0.4, 5) + rng.normal(0, 0.5, rows) for _ in range(columns))
    return pl.DataFrame({f"x{n}": kinds[n % len(kinds)](z) for n, z in enumerate(views)})


def measure(rows, columns, steps=None):
    real = table(rows, columns)
    began, used = time.perf_counter(), time.process_time()
    model = fit_table(real, steps=steps)
    seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - used
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    model.sample(SAMPLED // 10)
    began = time.perf_counter()
    model.sample(SAMPLED)
    rate = SAMPLED / (time.perf_counter() - began)
    print(
        f"| {rows:,} | {columns} | {seconds:.0f} | {cpu_seconds:.0f} | {memory:.1f} | {rate:,.0f} |"
    )


if len(sys.argv) > 1:
    measure(*map(int, sys.argv[1:]))
else:
    print(
        "| Rows | Columns | Fit, s | CPU, s | Peak, GiB | Rows a second |\n" + "|---" * 6 + "|",
        flush=True,
    )
    for size in SIZES:
        # A process each, so that each has a peak of its own.
        subprocess.run([sys.executable, __file__, *map(str, size)], check=True)
