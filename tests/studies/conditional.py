"""`given=`: false alarms, power, errors and time. Name parts after `--` to run only those.

levels, power, values, time and rows. `--peer` adds causal-learn's KCI to levels and power.
"""

import argparse
import time
import tracemalloc

import numpy as np
from causallearn.utils.cit import CIT
from conditional_tasks import ALTERNATIVES, KNOWN, NULLS, RESERVED_KNOWN, RESERVED_NULLS

import discrepancy_core as dc

ROWS = 1000


def ours(x, y, z):
    return dc.independence_test(x, y, "mi", given=z).p_value


def kci(x, y, z):
    table = np.column_stack([x, y, z]).astype(float)
    return CIT(table, "kci")(0, 1, list(range(2, table.shape[1])))


def draws(name, family, trials, rows=ROWS):
    return (family(np.random.default_rng([trial, *name.encode()]), rows) for trial in range(trials))


def rejections(families, options):
    rates = []
    for name, family in families.items():
        is_narrow = np.ndim(family(np.random.default_rng(0), 20)[0]) == 1
        tests = [ours, kci] if options.peer and is_narrow else [ours]
        p_values = [[test(*it) for test in tests] for it in draws(name, family, options.trials)]
        found = np.mean(np.array(p_values) <= 0.05, axis=0)
        rates.append(found[0])
        print(f"| {name} |", *(f"{each:.2f} |" for each in found), flush=True)
    print(f"mean {np.mean(rates):.3f}, highest {max(rates):.2f}\n")


def levels(options):
    rejections(NULLS, options)
    rejections(RESERVED_NULLS, options)


def power(options):
    rejections(ALTERNATIVES, options)


def values(_):
    for name, family in (KNOWN | RESERVED_KNOWN).items():
        [(x, y, z, truth)] = draws(name, family, 1, 10_000)
        found = dc.mutual_information(x, y, "mi", given=z)
        low, high = found.interval
        print(f"| {name} | {truth:.3f} | {found.value:.3f} | {low:.3f} to {high:.3f} |", flush=True)


def seconds(test, data):
    start = time.perf_counter()
    test(*data)
    return time.perf_counter() - start


def times(_):
    for name in ("curved", "linear", "classes", "product, of 30", "network of 4, of 10"):
        samples = list(draws(name, NULLS[name], 7))
        own, peer = (np.median([seconds(test, each) for each in samples]) for test in (ours, kci))
        print(f"| {name} | {own:.3f} s | {peer:.3f} s | {peer / own:.1f} |", flush=True)


def rows(_):
    ours(*NULLS["classes"](np.random.default_rng(0), ROWS))
    for count in (10_000, 100_000, 1_000_000):
        [data] = draws("rows", NULLS["classes"], 1, count)
        tracemalloc.start()
        took = seconds(ours, data)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        print(f"| {count:,} | {took:.1f} s | {peak:.0f} MiB |", flush=True)


PARTS = {"levels": levels, "power": power, "values": values, "time": times, "rows": rows}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--peer", action="store_true")
    options = parser.parse_args()
    for part in options.parts:
        PARTS[part](options)
