"""Pairs of columns whose mutual information is known by quadrature.

A column is a function of one uniform number. The target's distribution is a function of the column.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats
from scipy.special import entr, expit, ndtri, softmax

GRID = (np.arange(20_000) + 0.5) / 20_000


@dataclass
class Classes:
    """A target whose classes have the `chances` that the column gives them."""

    column: Callable
    chances: Callable
    labels: bool = False
    numeric = False

    def sample(self, rows, rng):
        x = self.column(rng.random(rows))
        return x, (self.chances(x).cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)

    @cached_property
    def truth(self):
        chances = self.chances(self.column(GRID))
        return entr(chances.mean(axis=0)).sum() - entr(chances).sum(axis=1).mean()


@dataclass
class Numbers:
    """A target that is `mean` plus `spread` times noise; or with `sides`, plus or minus `mean`."""

    column: Callable
    mean: Callable
    spread: Callable | float = 1.0
    labels: bool = False
    noise: object = stats.norm()
    sides: tuple = (1,)
    numeric = True

    def spreads(self, x):
        return self.spread(x) if callable(self.spread) else np.full(len(x), self.spread)

    def sample(self, rows, rng):
        x = self.column(rng.random(rows))
        noise = self.noise.rvs(rows, random_state=rng)
        return x, rng.choice(self.sides, rows) * self.mean(x) + self.spreads(x) * noise

    @cached_property
    def truth(self):
        x, counts = np.unique(self.column((np.arange(4000) + 0.5) / 4000), return_counts=True)
        means, spreads = self.mean(x), self.spreads(x)
        reach = np.max(np.abs(means) + spreads * self.noise.ppf(1 - 1e-5))
        y, step = np.linspace(-reach, reach, 3000, retstep=True)
        given = sum(
            self.noise.pdf((y - side * means[:, None]) / spreads[:, None]) for side in self.sides
        ) / (len(self.sides) * spreads[:, None])
        shares = counts / counts.sum()
        return step * (entr(shares @ given).sum() - shares @ entr(given).sum(axis=1))


def normal(correlation):
    task = Numbers(ndtri, lambda x: correlation * x, np.sqrt(1 - correlation**2))
    task.truth = -np.log(1 - correlation**2) / 2
    return task


def odds(logit):
    return lambda x: np.column_stack([expit(-logit(x)), expit(logit(x))])


def effects(count, width=()):
    table = np.random.default_rng(count).normal(size=(count, *width))
    return lambda x: table[x.astype(int)]


def even(count):
    return lambda u: np.floor(u * count)


def zipf(count):
    return lambda u: np.floor((count + 1) ** u) - 1


def uniform(u):
    return 2 * u - 1


def poisson(u):
    return np.searchsorted(stats.poisson(3).cdf(np.arange(30)), u).astype(float)


def inflated(u):
    return np.where(u < 0.6, 0, -np.log((1 - u) / 0.4))


def rounded(u):
    return np.round(ndtri(u), 1)


def gappy(u):
    return np.where(u < 0.2, np.nan, ndtri(np.abs(u - 0.2) / 0.8))


TASKS = {
    "noise, class": Classes(ndtri, odds(lambda x: 0 * x - 1)),
    "weak number, class": Classes(ndtri, odds(lambda x: 0.3 * x)),
    "number, class": Classes(ndtri, odds(lambda x: 2 * x)),
    "sharp number, class": Classes(ndtri, odds(lambda x: 30 * (x - 0.3))),
    "number, rare class": Classes(ndtri, odds(lambda x: 1.5 * x - 4)),
    "wave, class": Classes(uniform, odds(lambda x: 2 * np.sin(20 * x))),
    "number, 10 classes": Classes(
        ndtri, lambda x: softmax(-((x[:, None] - np.linspace(-2, 2, 10)) ** 2) * 2, axis=1)
    ),
    "count, class": Classes(poisson, odds(lambda x: 0.5 * x - 2)),
    "zero-inflated, class": Classes(inflated, odds(lambda x: x - 1.5 * (x == 0))),
    "tied, class": Classes(rounded, odds(lambda x: x**2 - 1)),
    "missing, class": Classes(gappy, odds(lambda x: np.nan_to_num(x, nan=2))),
    "5 labels, class": Classes(even(5), odds(effects(5)), True),
    "200 labels, class": Classes(even(200), odds(effects(200)), True),
    "200 idle labels, class": Classes(even(200), odds(lambda x: 0 * x), True),
    "Zipf labels, class": Classes(zipf(500), odds(effects(500)), True),
    "20 labels, 10 classes": Classes(
        even(20), lambda x: softmax(1.5 * effects(20, (10,))(x), axis=1), True
    ),
    "noise, number": normal(0),
    "normal 0.2": normal(0.2),
    "normal 0.6": normal(0.6),
    "normal 0.9": normal(0.9),
    "normal 0.99": normal(0.99),
    "normal 0.9999": normal(0.9999),
    "parabola": Numbers(ndtri, np.square),
    "wave": Numbers(uniform, lambda x: np.sin(10 * x), 0.3),
    "spread": Numbers(ndtri, np.zeros_like, lambda x: np.exp(x / 2)),
    "circle": Numbers(lambda u: np.cos(np.pi * u), lambda x: np.sqrt(1 - x**2), 0.1, sides=(1, -1)),
    "uniform noise": Numbers(uniform, lambda x: x, 0.3, noise=stats.uniform(-1, 2)),
    "sawtooth": Numbers(uniform, lambda x: (2.5 * x) % 1, 0.1),
    "count, number": Numbers(poisson, np.sqrt, 0.5),
    "zero-inflated, number": Numbers(inflated, lambda x: x - (x == 0), 0.5),
    "tied, number": Numbers(rounded, lambda x: x, 0.3),
    "missing, number": Numbers(gappy, lambda x: np.nan_to_num(x, nan=1), 0.5),
    "5 labels, number": Numbers(even(5), effects(5), labels=True),
    "100 labels, number": Numbers(even(100), effects(100), labels=True),
    "100 sharp labels, number": Numbers(even(100), effects(100), 0.02, labels=True),
}

# No constant of the estimator was chosen on these.
UNSEEN = {
    "step, class": Classes(uniform, odds(lambda x: np.where(x > 0.37, 1.0, -1.0))),
    "narrow band, class": Classes(uniform, odds(lambda x: np.where(abs(x - 0.2) < 0.03, 2.0, -2))),
    "parity of a count, class": Classes(even(40), odds(lambda x: 2 * (x % 2) - 1)),
    "Cauchy, 3 classes": Classes(
        stats.cauchy.ppf, lambda x: softmax(np.tanh(x)[:, None] * [-1, 0, 2], axis=1)
    ),
    "capped, class": Classes(lambda u: np.clip(ndtri(u), -0.5, 1), odds(lambda x: 1.5 * x)),
    "50 labels, the same or any": Classes(
        even(50), lambda x: 0.01 + 0.5 * np.eye(50)[x.astype(int)], True
    ),
    "exponential noise": Numbers(ndtri, lambda x: x, 0.7, noise=stats.expon()),
    "Laplace noise": Numbers(ndtri, np.tanh, 0.4, noise=stats.laplace()),
    "cross": Numbers(uniform, lambda x: x, 0.1, sides=(1, -1)),
    "triangle": Numbers(lambda u: 0.1 + u, np.zeros_like, lambda x: x, noise=stats.uniform(-1, 2)),
    "funnel": Numbers(lambda u: 0.05 + u, lambda x: x, lambda x: 0.3 * x),
    "weak bump": Numbers(ndtri, lambda x: 0.5 * np.exp(-2 * x**2)),
    "Zipf labels, number": Numbers(zipf(100), effects(100), labels=True),
    "labels set the spread": Numbers(
        even(12), np.zeros_like, lambda x: np.exp(effects(12)(x) / 2), labels=True
    ),
}
