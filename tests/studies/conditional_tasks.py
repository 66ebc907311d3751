"""Families of (x, y, z) whose conditional dependence is known. Each takes a generator and a size.

`RESERVED_NULLS` and `RESERVED_KNOWN` played no part in the design.
"""

import numpy as np
from scipy.special import entr, expit


def additive(mean, columns=1, noise=1.0, draw="normal", other=None):
    """x and y follow functions of z, each in noise of its own."""

    def family(rng, n):
        z = DRAWS[draw](rng, (n, columns))
        first, second = noise * rng.normal(size=(2, n))
        return mean(z.T) + first, (other or mean)(z.T) + second, z

    return family


def built(make, columns=1):
    """x and y are each made by `make(rng, z's columns)`."""

    def family(rng, n):
        z = rng.normal(size=(n, columns))
        return make(rng, z.T), make(rng, z.T), z

    return family


DRAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.uniform(-2, 2, shape),
    "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "log-normal": lambda rng, shape: rng.lognormal(0, 2, shape),
    "binary": lambda rng, shape: rng.integers(2, size=shape) * 2.0 - 1,
    "correlated": lambda rng, shape: 0.7 * (rng.normal(size=shape) + rng.normal(size=(shape[0], 1))),
}


def noise(rng, z):
    return rng.normal(size=z.shape[1])


def index(z):
    return z.sum(axis=0) / len(z) ** 0.5


def classes(rng, logits):
    return np.argmax(logits + rng.gumbel(size=logits.shape), axis=0)


def categories(levels):
    def family(rng, n):
        z = rng.integers(levels, size=n)
        effect = rng.normal(size=levels)[z]
        return effect + rng.normal(size=n), rng.poisson(np.exp(effect / 2)), z[:, None]

    return family


def slopes_by_category(rng, n):
    label, number = rng.integers(6, size=n), rng.normal(size=n)
    mean = rng.normal(size=6)[label] * number
    z = np.column_stack([label, number, rng.normal(size=(n, 3))])
    return mean + rng.normal(size=n), mean + rng.normal(size=n), z


def all_categories(rng, n):
    z = rng.integers(4, size=(n, 3))
    logits = 1.5 * rng.normal(size=(3, 4, 4, 4))[:, z[:, 0], z[:, 1], z[:, 2]]
    return classes(rng, logits), classes(rng, logits), z


def network(columns, used):
    def family(rng, n):
        z = rng.normal(size=(n, columns))
        weights = 1.5 * rng.normal(size=(used, 8)) / used**0.5
        mean = np.tanh(z[:, :used] @ weights + rng.normal(size=8)) @ rng.normal(size=8)
        mean /= mean.std()
        return mean + 0.5 * rng.normal(size=n), mean + 0.5 * rng.normal(size=n), z

    return family


def chain(rng, n):
    x = rng.normal(size=n)
    z = np.column_stack([x**2 + 0.5 * rng.normal(size=n), np.tanh(2 * x) + rng.normal(size=n)])
    return x, np.sin(z[:, 0]) + z[:, 1] + 0.5 * rng.normal(size=n), z


def several_columns(rng, n):
    z = rng.normal(size=(n, 5))
    means = np.column_stack([z[:, 0] * z[:, 1], np.sin(2 * z[:, 2]), np.abs(z[:, 3])])
    return means + rng.normal(size=(n, 3)), means + rng.normal(size=(n, 3)), z


NULLS = {
    "linear": additive(index, 3),
    "curved": additive(lambda z: np.sin(2 * z[0]) + z[0] ** 2 / 2, noise=0.3),
    "fast wave": additive(lambda z: np.sin(6 * z[0]), 5, noise=0.5),
    "step": additive(lambda z: 3.0 * (z[0] > 0.3), 3),
    "little noise": additive(lambda z: np.tanh(z[0]) + z[1], 2, noise=0.02),
    "spread": built(lambda rng, z: np.exp(z[0]) * noise(rng, z)),
    "spread by a product, of 20": built(lambda rng, z: (0.2 + abs(z[0] * z[1])) * noise(rng, z), 20),
    "counts": built(lambda rng, z: rng.poisson(np.exp(z[0] - z[1] ** 2 / 2 + 0.5)), 2),
    "classes": built(lambda rng, z: classes(rng, 2 * np.array([z[0], z[1], z[0] * z[1]])), 3),
    "rare events": built(lambda rng, z: rng.random(z.shape[1]) < expit(z[0] - 4.3), 3),
    "zero-inflated": built(lambda rng, z: np.maximum(z[0] + noise(rng, z), 0) ** 2, 3),
    "5 categories": categories(5),
    "200 categories": categories(200),
    "all categories": all_categories,
    "slopes by category": slopes_by_category,
    "product, of 30": additive(lambda z: z[0] * z[1], 30, noise=0.5),
    "triple product, of 30": additive(lambda z: z[0] * z[1] * z[2], 30, noise=0.5),
    "sine of a product, of 30": additive(lambda z: np.sin(2 * z[0] * z[1]), 30, noise=0.5),
    "parity, of 12": additive(lambda z: z[0] * z[1] * z[2], 12, draw="binary"),
    "cosine of a sum of 10": additive(lambda z: np.cos(1.5 * index(z)), 10, noise=0.5),
    "weak squares of 30": additive(lambda z: index(z**2) / 3, 30),
    "post-nonlinear": built(lambda rng, z: (index(z) + 0.5 * noise(rng, z)) ** 3, 5),
    "heavy-tailed noise": built(lambda rng, z: 2 * z[0] + rng.standard_cauchy(z.shape[1]), 3),
    "heavy-tailed cause": additive(lambda z: z[0] + z[1], 3, draw="cauchy"),
    "logarithm": additive(lambda z: np.log(z[0] + z[1]), 3, noise=0.5, draw="log-normal"),
    "largest of 3": additive(lambda z: z[:3].max(axis=0), 10, noise=0.3),
    "network of 4, of 10": network(10, 4),
    "chain": chain,
    "three columns a side": several_columns,
    "no noise": additive(lambda z: np.abs(z[0] * z[1]), 2, noise=0.0, other=lambda z: abs(z[0])),
}

RESERVED_NULLS = {
    "ring": additive(lambda z: np.sin(3 * np.hypot(z[0], z[1])), 6, noise=0.5),
    "chequerboard": additive(lambda z: np.sign(z[0] * z[1]), 25, noise=0.7, draw="uniform"),
    "ratio": additive(lambda z: z[0] / (0.5 + z[1] ** 2), 15, noise=0.5, draw="correlated"),
    "Friedman's": additive(
        lambda z: 2 * np.sin(z[0] * z[1]) + z[2] ** 2 + z[3], 20, draw="uniform"
    ),
    "two products": additive(
        lambda z: z[0] * z[1] + z[2] * z[3], 40, other=lambda z: np.tanh(z[0] * z[1]) - z[2] * z[3]
    ),
    "skew": built(lambda rng, z: np.tanh(2 * z[0]) * (rng.exponential(size=z.shape[1]) - 1), 4),
    "two modes": built(lambda rng, z: rng.choice([-2, 2], z.shape[1]) * z[0] + noise(rng, z), 3),
    "overdispersed counts": built(lambda rng, z: rng.negative_binomial(2, expit(-z[0] * z[1])), 8),
    "ratings": built(lambda rng, z: np.clip(np.round(2 * index(z) + noise(rng, z)), -2, 2), 6),
    "network of 8": network(8, 8),
}


def dependent(link, columns=1, mean=lambda z: z[0]):
    """y is `link(x's noise, its own noise, x, z)` beside a common function of z."""

    def family(rng, n):
        z = rng.normal(size=(n, columns))
        first, second = rng.normal(size=(2, n))
        x = mean(z.T) + first
        return x, mean(z.T) + link(first, second, x, z.T), z

    return family


def correlated(rho):
    return lambda a, b, x, z: rho * a + (1 - rho**2) ** 0.5 * b


def weak_label(rng, n):
    z = rng.normal(size=(n, 2))
    x = z[:, 0] + rng.normal(size=n)
    return x, rng.random(n) < expit(z[:, 0] + 0.2 * x), z


def weak_spread(rng, n):
    z = rng.normal(size=(n, 1))
    shared = np.exp(0.3 * rng.normal(size=n))
    return *(z[:, 0] + shared * rng.normal(size=(2, n))), z


ALTERNATIVES = {
    "partial correlation 0.15": dependent(correlated(0.15), 3, index),
    "0.15, curved cause": dependent(correlated(0.15), 1, lambda z: np.sin(2 * z[0])),
    "0.15, product, of 30": dependent(correlated(0.15), 30, lambda z: z[0] * z[1]),
    "partial correlation 0.08": dependent(correlated(0.08)),
    "0.08, of 5": dependent(correlated(0.08), 5, index),
    "tanh of x": dependent(lambda a, b, x, z: 0.2 * np.tanh(x) + b),
    "sine of x": dependent(lambda a, b, x, z: 0.2 * np.sin(2 * x) + b),
    "square of x": dependent(lambda a, b, x, z: 0.05 * x**2 + b),
    "square of its noise": dependent(lambda a, b, x, z: 0.08 * a**2 + b),
    "spread by x's noise": dependent(lambda a, b, x, z: np.exp(0.1 * a) * b),
    "spread by the size of x": dependent(lambda a, b, x, z: (1 + 0.15 * abs(x)) * b),
    "a shared spread": weak_spread,
    "sign set by z": dependent(lambda a, b, x, z: 0.15 * np.sign(z[0]) * a + b),
    "a label": weak_label,
}


def gaussian_nats(rho):
    return -np.log1p(-(rho**2)) / 2


def label_nats(logit_given_z, slope):
    """I(X; Y | Z) by Monte Carlo and quadrature, where Y's logit gains `slope` times X's noise."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    weights /= weights.sum()
    chances = expit(logit_given_z[:, None] + slope * nodes)

    def entropy(p):
        return entr(p) + entr(1 - p)

    return float(np.mean(entropy(chances @ weights) - entropy(chances) @ weights))


def known(rho, columns, mean, spread=lambda z: 1, sign=lambda z: 1, warp=lambda v: v):
    """Normal noises with a correlation of ±rho, moved, scaled and warped by the conditions."""

    def family(rng, n):
        z = rng.normal(size=(columns, n))
        a, b = rng.normal(size=(2, n))
        b = sign(z) * rho * a + (1 - rho**2) ** 0.5 * b
        x, y = (warp(mean(z) + spread(z) * each) for each in (a, b))
        return x, y, z.T, gaussian_nats(rho)

    return family


def null(name):
    return lambda rng, n: (*(NULLS | RESERVED_NULLS)[name](rng, n), 0.0)


def collider(noise, columns):
    def family(rng, n):
        x, y, third = rng.normal(size=(3, n))
        z = np.column_stack([x + y + noise * third, rng.normal(size=(n, columns - 1))])
        return x, y, z, gaussian_nats(1 / (1 + noise**2))

    return family


def exclusive_or(rng, n):
    x, y = rng.integers(2, size=(2, n))
    z = np.column_stack([x ^ y ^ (rng.random(n) < 0.1), rng.normal(size=(n, 20))])
    return x, y, z, float(np.log(2) - entr(0.1) - entr(0.9))


def label(rng, n):
    z = rng.normal(size=(n, 30))
    a, mean = rng.normal(size=n), z[:, 0] * z[:, 1] + np.sin(2 * z[:, 2])
    y = rng.random(n) < expit(2 * mean + 3 * a)
    return mean + a, y, z, label_nats(2 * mean, 3)


def many_categories(rng, n):
    z = rng.integers(300, size=n)
    a, b = rng.normal(size=(2, n))
    effect = 2 * rng.normal(size=300)[z]
    return effect + a, effect + 0.7 * a + 0.51**0.5 * b, z[:, None], gaussian_nats(0.7)


def three_a_side(rng, n):
    z = rng.normal(size=(n, 20))
    means = np.column_stack([z[:, 0] * z[:, 1], np.sin(2 * z[:, 2]), np.abs(z[:, 3])])
    a, b = rng.normal(size=(2, n, 3))
    return 2 * means + a, 2 * means + 0.6 * a + 0.8 * b, z, 3 * gaussian_nats(0.6)


def curves(z):
    return 2 * z[0] * z[1] + 2 * np.sin(2 * z[2]) + z[3] ** 2


KNOWN = {
    "linear, of 5": known(0.6, 5, index),
    "curves, of 30": known(0.8, 30, curves),
    "curves, of 30, 2.3 nats": known(0.995, 30, curves),
    "spread, of 30": known(0.7, 30, curves, spread=lambda z: np.exp(z[4] / 2)),
    "warped, of 10": known(0.7, 10, curves, warp=lambda v: np.exp(v / 2)),
    "stretched, of 10": known(0.7, 10, curves, warp=lambda v: np.sinh(v / 2)),
    "squashed, of 10": known(0.3, 10, curves, warp=lambda v: np.tanh(v / 6)),
    "sign set by z, of 30": known(0.8, 30, lambda z: z[1], sign=lambda z: np.sign(z[0])),
    "collider, of 30": collider(0.3, 30),
    "exclusive or, of 21": exclusive_or,
    "label, of 30": label,
    "300 categories": many_categories,
    "three a side, of 20": three_a_side,
    **{f"zero: {name}": null(name) for name in ("triple product, of 30", "counts", "classes")},
    **{f"zero: {name}": null(name) for name in ("spread by a product, of 20", "little noise")},
}

RESERVED_KNOWN = {
    "ring, of 25": known(0.5, 25, lambda z: 3 * np.sin(2 * np.hypot(z[0], z[1]))),
    "sign of a product, of 12": known(0.7, 12, index, sign=lambda z: np.sign(z[0] * z[1])),
    "rounded, of 8": known(0.6, 8, lambda z: 3 * np.tanh(z[0] * z[1]), warp=lambda v: v.round(1)),
    "cubed, uneven": known(0.9, 15, index, lambda z: 0.3 + abs(z[0]), warp=lambda v: v**3),
    "tight collider": collider(0.05, 3),
    **{f"zero: {name}": null(name) for name in ("two modes", "ratings", "overdispersed counts")},
}
