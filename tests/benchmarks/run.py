"""Times each case beside its peer. Each side has a process of its own, for a true first call
and a true peak of memory. Arguments select cases by the start of their names.
"""

import multiprocessing
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from cases import CASES


def measure(name, side):
    call, times = CASES[name][side](), []
    while len(times) < 2 or (sum(times[1:]) < 4 and len(times) < 100):
        start = time.perf_counter()
        note = call()
        times.append(time.perf_counter() - start)
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(each).ru_maxrss for each in whose)
    return (
        times[0],
        statistics.median(times[1:]),
        peak / (2**20 if sys.platform == "darwin" else 2**10),
        note,
    )


def isolated(name, side):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, name, side).result()


if __name__ == "__main__":
    print(
        "| Case | Side | First call, s | Warm, s | Peak, MiB | Times ours | Note |\n"
        + "|---" * 7
        + "|"
    )
    for name in CASES:
        if name.startswith(tuple(sys.argv[1:])) or not (sys.argv[1:] or "accelerator" in name):
            found = {side: isolated(name, side) for side in CASES[name]}
            for side, (first, warm, peak, note) in found.items():
                times = f"{first:.3g} | {warm:.3g} | {peak:.0f} | {warm / found['ours'][1]:.2f}"
                print(f"| {name} | {side} | {times} | {note or ''} |", flush=True)
