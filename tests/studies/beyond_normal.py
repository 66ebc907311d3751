"""Error and warm time on the Beyond Normal tasks, from the files that the peer's script saved."""

import sys
import time
from pathlib import Path

import numpy as np

import discrepancy_core as dc

tasks = {path.stem: np.load(path) for path in sorted(Path(sys.argv[1]).glob("*.npz"))}
truths = np.array([task["truth"] for task in tasks.values()])
found = {"benchmark-mi's InfoNCE": np.array([task["peer"] for task in tasks.values()])}
intervals = []
for method in sys.argv[2:] or ("mi", "infonce"):
    rows, shapes = [], set()
    for task in tasks.values():
        x, y = task["x"], task["y"]
        for _ in range(1 if (x.shape, y.shape) in shapes else 2):
            start = time.perf_counter()
            result = dc.mutual_information(x, y, method)
        rows.append((result.value, time.perf_counter() - start))
        if method == "mi":
            intervals.append(result.interval)
        shapes.add((x.shape, y.shape))
    found[method] = np.array(rows)

not_normal = ("student", "spiral", "additive", "swissroll")
normal = np.array([not any(word in name for word in not_normal) for name in tasks])
timed = np.isfinite(found["benchmark-mi's InfoNCE"][:, 0])
groups = {"all": normal | ~normal, "normal in ranks": normal, "the rest": ~normal, "timed": timed}
print(
    "| Method | Tasks | Mean error | Largest | Within 0.1 | Seconds a task |\n" + "|---" * 6 + "|"
)
for method, (values, seconds) in ((name, each.T) for name, each in found.items()):
    for group, chosen in groups.items():
        errors = np.abs(values - truths)[chosen]
        if np.isfinite(errors).all():
            print(
                f"| {method} | {group} | {errors.mean():.3f} | {errors.max():.3f} | "
                f"{(errors <= 0.1).sum()} of {chosen.sum()} | {seconds[chosen].mean():.2f} |"
            )

low, high = np.transpose(intervals)
print(
    f"Intervals of mi: {np.isfinite(high).sum()} finite, median width {np.median(high - low):.3f}, "
    f"{((low <= truths) & (truths <= high)).sum()} cover the truth."
)
