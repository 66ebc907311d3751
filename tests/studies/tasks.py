"""Pairs of samples for the power and level studies. Each function takes a NumPy generator."""

from functools import cache, partial

import numpy as np
from sklearn import datasets

N = 500


def mixture(rng, sigma):
    """Four unit Gaussians at (±20, ±20); in y one has standard deviation sigma."""
    centres = 20 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])

    def side(spreads):
        which = rng.integers(4, size=N)
        return centres[which] + np.array(spreads)[which, None] * rng.normal(size=(N, 2))

    return side([1, 1, 1, 1]), side([sigma, 1, 1, 1])


def perturbed(rng, d, amplitude):
    """The uniform density against one with two bumps up and two down along each axis."""

    def bump(t):
        inside = np.abs(t) < 1
        return inside * np.exp(-1 / np.where(inside, 1 - t**2, 1))

    signs, points = rng.choice([-1, 1], size=(2,) * d), rng.random((6 * N, d))
    cell = (2 * points).astype(int)
    t = 2 * points - cell - 1
    waves = (bump(4 * t + 3) - bump(4 * t + 1)).prod(axis=1)
    density = 1 + amplitude * np.e**d * signs[tuple(cell.T)] * waves
    return rng.random((N, d)), points[rng.random(6 * N) * (1 + amplitude) < density][:N]


def normal(rng, d, change):
    return rng.normal(size=(N, d)), change(rng.normal(size=(N, d)))


def correlated(rng, d, rho):
    x, y = rng.normal(size=(2, N, d))
    y[:, 1] = rho * y[:, 0] + np.sqrt(1 - rho**2) * y[:, 1]
    return x, y


def blobs(rng):
    """A grid of nine Gaussians, tilted in y."""
    x, y = correlated(rng, 2, 0.3)
    return x + 8 * rng.integers(3, size=(N, 2)), y + 8 * rng.integers(3, size=(N, 2))


def heavier_tails(rng):
    return rng.normal(size=(N, 5)), rng.standard_t(10, size=(N, 5)) * np.sqrt(0.8)


def new_cluster(rng):
    x, y = rng.normal(size=(2, N, 10))
    moved = rng.random(N) < 0.04
    y[moved] = 0.3 * y[moved] + np.resize([0.9, -0.9], 10)
    return x, y


def skewed(rng):
    x, y = rng.normal(size=(2, N, 6))
    y[:, 0] = (rng.gamma(5, size=N) - 5) / np.sqrt(5)
    return x, y


def ring(rng):
    def side(noise):
        angle = rng.uniform(0, 2 * np.pi, N)
        return np.c_[np.cos(angle), np.sin(angle)] * (1 + noise * rng.normal(size=(N, 1)))

    return side(0.1), side(0.125)


def cauchy_shift(rng):
    return rng.standard_cauchy((N, 4)), rng.standard_cauchy((N, 4)) + 0.17


def binary(rng):
    return rng.random((N, 30)) < 0.1, rng.random((N, 30)) < np.r_[[0.14] * 6, [0.1] * 24]


@cache
def _load(name):
    return getattr(datasets, f"load_{name}")(return_X_y=True)


def fewer_of_a_class(rng, name, label, keep, n):
    """Disjoint rows of a real table, with one class thinned in y."""
    rows, labels = _load(name)
    order = rng.permutation(len(rows))
    rest = order[n:]
    rest = rest[(labels[rest] != label) | (rng.random(len(rest)) < keep)]
    return rows[order[:n]], rows[rest[:n]]


# Task, and the best power in the MMD-FUSE paper's result files.
PUBLISHED = {
    "mixture, σ = 0.7": (partial(mixture, sigma=0.7), 0.51),
    "mixture, σ = 1.4": (partial(mixture, sigma=1.4), 0.25),
    "mixture, σ = 1.6": (partial(mixture, sigma=1.6), 0.675),
    "perturbed, d = 1": (partial(perturbed, d=1, amplitude=0.3), 0.605),
    "perturbed, d = 2": (partial(perturbed, d=2, amplitude=0.6), 0.485),
}
# The design of mmd-adaptive was tuned on these.
DESIGN = {
    "shift of all 100 columns": partial(
        normal, d=100, change=lambda y: y + 0.035 * np.resize([1, -1], 100)
    ),
    "shift in 1 dimension": partial(normal, d=1, change=lambda y: y + 0.16),
    "scale of 20 columns": partial(normal, d=20, change=lambda y: y * 1.03),
    "one correlation of 10 columns": partial(correlated, d=10, rho=0.25),
    "tilted blobs": blobs,
    "a small new cluster": new_cluster,
    "digits, fewer eights": partial(fewer_of_a_class, name="digits", label=8, keep=0.3, n=N),
}
# Nothing was tuned on these.
RESERVED = {
    "shift of 1 of 100 columns": partial(normal, d=100, change=lambda y: y + 0.28 * np.eye(100)[7]),
    "heavier tails": heavier_tails,
    "a skewed column of 6": skewed,
    "a wider ring": ring,
    "shifted Cauchy": cauchy_shift,
    "30 binary columns": binary,
    "tumours, fewer malignant": partial(
        fewer_of_a_class, name="breast_cancer", label=0, keep=0.55, n=220
    ),
}
NULLS = {
    "normal": lambda rng: rng.normal(size=(2, 100, 3)),
    "ties": lambda rng: rng.integers(3, size=(2, 100, 2)),
    "heavy tails": lambda rng: rng.standard_cauchy((2, 100, 3)),
    "rare binary columns": lambda rng: rng.random((2, 100, 10)) < 0.02,
    "12 rows against 600": lambda rng: (rng.lognormal(size=(12, 3)), rng.lognormal(size=(600, 3))),
}
