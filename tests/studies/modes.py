"""`rpgan` with its defaults on a grid, a ring, a spiral and real columns. Draws their picture."""

import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import KDTree

import discrepancy_core as dc

ROOT, NOISE = Path(__file__).parents[2], 0.05


def points(numbers):
    return np.c_[numbers.real, numbers.imag]


line, turn = np.arange(-4, 5, 2), np.linspace(1, 4 * np.pi, 20_000)
grid = (line[:, None] + 1j * line).ravel()
SHAPES = {
    "grid": points(grid),
    "grid, turned and moved": points(grid * np.exp(0.6j) + 300 - 40j),
    "ring of eight": points(2 * np.exp(2j * np.pi * np.arange(8) / 8)),
    "spiral": points(turn * np.exp(1j * turn) / 4),
}

if __name__ == "__main__":
    figure = Figure((12, 2.6), layout="constrained")
    panels = iter(figure.subplots(1, 5))
    for seed, (name, centres) in enumerate(SHAPES.items(), start=100):
        rng = np.random.default_rng(seed)
        data = rng.choice(centres, 20_000) + NOISE * rng.normal(size=(20_000, 2))
        start = time.perf_counter()
        samples = dc.fit(data, "rpgan", key=seed).sample(20_000)
        seconds = time.perf_counter() - start
        gaps, nearest = KDTree(centres).query(samples)
        good = gaps < 3 * NOISE
        line = f"{name}: {good.mean():.1%} high quality, {seconds:.0f} s"
        if len(centres) <= 25:
            modes = [samples[good & (nearest == each)] for each in range(len(centres))]
            spreads = [each.var(axis=0).mean() for each in modes if len(each) >= 100]
            line += f", {len(spreads)} modes, spread {np.mean(spreads) ** 0.5:.4f}"
        print(line, flush=True)
        axes = next(panels)
        axes.scatter(*samples[:4000].T, s=1)
        axes.set(title=name, xticks=[], yticks=[])

    rows = np.genfromtxt(ROOT / "examples/data/penguins.csv", delimiter=",", usecols=(2, 3, 4, 5))
    rows = np.random.default_rng(0).permutation(rows[np.isfinite(rows).all(axis=1)])
    training, held_out, unit = rows[:240], rows[240:], rows.std(axis=0)
    samples = dc.fit(training, "rpgan").sample(2000)
    for name, other in (("samples", samples), ("training rows", training)):
        print(
            f"penguins, held-out rows to {name}:",
            dc.estimate(held_out / unit, other / unit, "energy"),
        )
    axes = next(panels)
    axes.scatter(*samples[:, :2].T, s=1)
    axes.scatter(*held_out[:, :2].T, s=4, color="black")
    axes.set(title="penguins; held out in black", xticks=[], yticks=[])
    figure.savefig(ROOT / "docs/pictures/modes.png", dpi=90)
