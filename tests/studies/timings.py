"""Every method through every verb, and every command: first call and warm, at two sizes.

Caches are cleared before each first call. Arguments select methods or commands by name.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import jax
import numpy as np

import discrepancy_core as dc

SMALL, LARGE, COLUMNS = 1500, 15_000, 7
# These solve or estimate once a permutation, or are cubic, so they get a fifth of the rows.
COSTLY = {"wasserstein", "sinkhorn"}
SOLVING = COSTLY | {"sliced-wasserstein", "ksg"}


def samples(rows):
    x, y = np.random.default_rng(rows).standard_t(5, size=(2, rows, COLUMNS))
    y[:, :2] += np.abs(x[:, :2])
    return x, y


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def call_of(verb, name, rows):
    x, y = samples(rows // 5 if name in COSTLY else rows)
    if name == "ksg":
        x, y = x[:, :2], y[:, :2]
    if verb == "fit":
        return partial(dc.fit, x, name, steps=100)
    few = {"permutations": 19} if verb.endswith("test") and name in SOLVING else {}
    return partial(getattr(dc, verb), x, y, name, **few)


def methods(names):
    print(
        "| Method | Verb | First call, s | Warm, s | Warm at ten times the rows, s |\n"
        + "|---" * 5
        + "|"
    )
    for name in names:
        for verb in dc.methods()[name].verbs:
            jax.clear_caches()
            small, large = call_of(verb, name, SMALL), call_of(verb, name, LARGE)
            times = [seconds(small), seconds(small)]
            if verb != "fit":  # its time is set by the steps
                # The first call at this size may compile, which matters little in a long one.
                first = seconds(large)
                times.append(first if first > 5 else seconds(large))
            print(
                f"| {name} | {verb} | {' | '.join(f'{each:.2g}' for each in times)} |", flush=True
            )


def commands():
    print("\n| Command | Whole process, s | At ten times the rows, s |\n" + "|---" * 3 + "|")
    program, header = Path(sys.executable).with_name("discrepancy"), ",".join("abcdefg")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (SMALL, LARGE):
            for name, values in zip("xy", samples(rows), strict=True):
                np.savetxt(
                    f"{folder}/{name}{rows}.csv", values, "%.5f", ",", header=header, comments=""
                )
        for line in (
            "--help",
            "methods",
            "compare x{0}.csv y{0}.csv",
            "estimate x{0}.csv y{0}.csv",
            "mi y{0}.csv --x a,b --y c",
            "mi y{0}.csv --y c",
            "fit x{0}.csv --out model",
            "sample model -n {0} --out new.csv",
        ):
            run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
            times = [
                seconds(partial(run, [program, *line.format(n).split()])) for n in (SMALL, LARGE)
            ]
            print(f"| `{line.format('N')}` | {times[0]:.2g} | {times[1]:.2g} |", flush=True)


if __name__ == "__main__":
    chosen = sys.argv[1:] or [*dc.methods(), "commands"]
    methods([name for name in chosen if name != "commands"])
    if "commands" in chosen:
        commands()
