"""Pairs of variables whose mutual information is known.

Each family draws `(x, y, log p(y|x))`. The information is E log p(y|x) plus the entropy of y,
which a fine histogram of millions of draws gives to about 0.002 nats.
"""

import numpy as np
from scipy import special, stats


def _noisy(rng, x, mean, spread):
    noise = rng.normal(size=len(x))
    return x, mean + spread * noise, stats.norm.logpdf(noise) - np.log(spread)


def _labelled(rng, x, logits):
    chances = special.log_softmax(logits, axis=1)
    y = (chances + rng.gumbel(size=chances.shape)).argmax(axis=1)
    return x, y, chances[np.arange(len(y)), y]


def sine(rng, n):
    x = rng.uniform(-3, 3, (n, 1))
    return _noisy(rng, x, np.sin(4 * x[:, 0]), 0.15)


def square(rng, n):
    x = rng.normal(size=(n, 1))
    return _noisy(rng, x, x[:, 0] ** 2, 0.3)


def product(rng, n):
    x = rng.normal(size=(n, 4))
    return _noisy(rng, x, x[:, 0] * x[:, 1], 0.3)


def changing_variance(rng, n):
    x = rng.normal(size=(n, 3))
    return _noisy(rng, x, 0, np.exp(x[:, 0]))


def irrelevant_columns(rng, n):
    x = rng.normal(size=(n, 20))
    return _noisy(rng, x, np.cos(2 * x[:, 7]), 0.3)


def friedman(rng, n):
    x = rng.uniform(size=(n, 10))
    a, b, c, d, e = x.T[:5]
    return _noisy(rng, x, 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e, 1.0)


def ten_labels(rng, n):
    x = rng.normal(size=(n, 8))
    return _labelled(rng, x, 1.5 * x @ np.random.default_rng(1).normal(size=(8, 10)))


def exclusive_or(rng, n):
    x = rng.normal(size=(n, 6))
    return _labelled(rng, x, np.outer(np.sign(x[:, 0] * x[:, 1]), [0, 3]))


def coded_groups(rng, n):
    x = np.column_stack([rng.integers(30, size=n), rng.normal(size=(n, 2))])
    means = np.random.default_rng(2).normal(size=30)
    return _noisy(rng, x, means[x[:, 0].astype(int)] + 0.5 * x[:, 1], 0.4)


def skewed_sum(rng, n):
    x = rng.exponential(size=(n, 6))
    return _noisy(rng, x, x.sum(axis=1), 0.3)


def ripples(rng, n):
    x = rng.normal(size=(n, 5))
    return _noisy(rng, x, np.sin(3 * np.hypot(x[:, 0], x[:, 1])), 0.3)


def gated(rng, n):
    x = np.column_stack([rng.integers(2, size=n), rng.lognormal(size=(n, 7))])
    return _noisy(rng, x, np.where(x[:, 0], np.log(x[:, 1]), -np.sqrt(x[:, 2])), 0.3)


def variance_of_a_sum(rng, n):
    x = rng.uniform(-1, 1, (n, 12))
    return _noisy(rng, x, x[:, 3], 0.1 + np.abs(x[:, :3].sum(axis=1)))


def chessboard(rng, n):
    x = rng.uniform(0, 4, (n, 3))
    return _labelled(rng, x, np.outer(np.floor(x[:, :2]).sum(axis=1) % 2 - 0.5, [0, 5]))


def rare_label(rng, n):
    x = rng.standard_t(3, (n, 15))
    return _labelled(rng, x, np.outer(3 * np.abs(x[:, 0] - x[:, 1]) - 12, [0, 1]))


def largest_column(rng, n):
    x = rng.normal(size=(n, 8))
    return _noisy(rng, x, x[:, :4].max(axis=1), 0.2)


def counts(rng, n):
    x = rng.normal(size=(n, 4))
    rate = np.exp(1.5 + np.sin(2 * x[:, 0]) + 0.5 * x[:, 1])
    y = rng.poisson(rate)
    return x, y, stats.poisson.logpmf(y, rate)


def three_way(rng, n):
    x = rng.uniform(-1, 1, (n, 6))
    return _noisy(rng, x, x[:, :3].prod(axis=1), 0.08)


DESIGN = [
    sine, square, product, changing_variance, irrelevant_columns, friedman, ten_labels,
    exclusive_or, coded_groups, skewed_sum,
]  # fmt: skip
# These played no part in the design.
RESERVED = [
    ripples, gated, variance_of_a_sum, chessboard, rare_label, largest_column, counts, three_way,
]  # fmt: skip


def truth(family, draws=2_000_000):
    _, y, log_density = family(np.random.default_rng(99), draws)
    if y.dtype.kind == "i":
        return log_density.mean() + stats.entropy(np.bincount(y))
    # Bins of equal mass, in a scale on which long tails are short.
    edges = np.quantile(np.arcsinh(y), np.linspace(0, 1, 2001))
    entropy = np.log(2000 * np.diff(edges)).mean() + np.log(np.hypot(1, y)).mean()
    return log_density.mean() + entropy
