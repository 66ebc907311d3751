"""Runs in benchmark-mi's own environment: saves its 40 tasks, and times its InfoNCE on them."""

import sys
import time
from pathlib import Path

import bmi
import numpy as np

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for place, (name, task) in enumerate(bmi.benchmark.BENCHMARK_TASKS.items()):
    x, y = map(np.asarray, task.sample(10_000, seed=7))
    start, peer = time.perf_counter(), np.nan
    if place % int(sys.argv[2]) == 0:
        peer = bmi.estimators.InfoNCEEstimator(verbose=False).estimate(x, y)
    seconds = time.perf_counter() - start
    np.savez(folder / f"{name}.npz", x=x, y=y, truth=task.mutual_information, peer=[peer, seconds])
