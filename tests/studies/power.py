"""Power and level of the four kernel tests at 0.05. Draws docs/pictures/power.png.

Name parts to run only those: published, design, reserved, level, curves.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import tasks
from matplotlib.figure import Figure

import discrepancy_core as dc

TESTS = "mmd-adaptive", "mmd-fuse", "mmd", "energy"
FIRST_SEED = 10_000  # past those used in design


def rate(draw, test, repeats):
    seeds = range(FIRST_SEED, FIRST_SEED + repeats)
    found = (
        dc.two_sample_test(*draw(np.random.default_rng(s)), test, permutations=199, key=s)
        for s in seeds
    )
    return np.mean([each.p_value <= 0.05 for each in found])


def table(title, draws, repeats):
    print(f"\n| {title}, {repeats} repeats | " + " | ".join(TESTS) + " |\n" + "|---" * 5 + "|")
    rates = []
    for name, draw in draws.items():
        rates.append([rate(draw, test, repeats) for test in TESTS])
        print(f"| {name} | " + " | ".join(f"{each:.3f}" for each in rates[-1]) + " |", flush=True)
    print("| mean | " + " | ".join(f"{each:.3f}" for each in np.mean(rates, axis=0)) + " |")


def curves():
    panels = {
        "standard deviation of one of four clusters": ((1, 1.2, 1.4, 1.6, 1.8), tasks.mixture),
        "height of ripples on a square": (
            (0, 0.4, 0.6, 0.8, 1),
            lambda rng, a: tasks.perturbed(rng, 2, a),
        ),
        "one correlation among 10 columns": (
            (0, 0.2, 0.3, 0.4, 0.6),
            lambda rng, r: tasks.correlated(rng, 10, r),
        ),
    }
    figure = Figure((11, 3.2), layout="constrained")
    for axes, (label, (sizes, draw)) in zip(
        figure.subplots(1, 3, sharey=True), panels.items(), strict=True
    ):
        for test in TESTS:
            rates = [rate(lambda rng, s=size, d=draw: d(rng, s), test, 100) for size in sizes]
            axes.plot(sizes, rates, marker="o", label=test)
        axes.axhline(0.05, color="grey", linestyle=":")
        axes.set_xlabel(label)
    figure.axes[0].set_ylabel("power, 500 rows a side")
    figure.axes[0].legend(frameon=False)
    figure.savefig(Path(__file__).parents[2] / "docs/pictures/power.png", dpi=90)


PARTS = {
    "published": partial(
        table, "Published", {name: draw for name, (draw, _) in tasks.PUBLISHED.items()}, 400
    ),
    "design": partial(table, "Design", tasks.DESIGN, 200),
    "reserved": partial(table, "Reserved", tasks.RESERVED, 200),
    "level": partial(table, "No difference", tasks.NULLS, 1000),
    "curves": curves,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
