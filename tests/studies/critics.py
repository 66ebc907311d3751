"""Wasserstein critics as meters of W1, at 20,000 rows a side.

Each y is a move of standard normal rows along non-crossing rays, so W1 is its mean length.
"""

import sys

import numpy as np

import discrepancy_core as dc

METHODS = sys.argv[1:] or ["wgan-certified", "wgan", "wgan-gp", "wgan-sn"]


def outwards(z, apex):
    return z + 0.5 * (z - apex) / np.linalg.norm(z - apex, axis=1, keepdims=True)


MOVES = {
    "shift by 0.5": lambda z, u: z + 0.5 * u,
    "scale by 1.5 and shift": lambda z, u: 1.5 * z + u,
    "0.5 away from a point": lambda z, u: outwards(z, 2 * u),
    "1 away from a plane": lambda z, u: z + np.sign(z @ u)[:, None] * u,
}

if __name__ == "__main__":
    print("| Estimate / W1 | " + " | ".join(METHODS) + " |\n" + "|---" * (len(METHODS) + 1) + "|")
    rng = np.random.default_rng(1)
    for columns in (2, 16, 64):
        for name, move in MOVES.items():
            (x, z), u = rng.normal(size=(2, 20_000, columns)), rng.normal(size=columns)
            y = move(z, u / np.linalg.norm(u))
            truth = np.linalg.norm(y - z, axis=1).mean()
            cells = " | ".join(f"{dc.estimate(x, y, each).value / truth:.2f}" for each in METHODS)
            print(f"| {columns} columns, {name} | {cells} |", flush=True)
