"""The streams on which monitors are compared. NumPy only, so that a peer's environment reads it.

Each family is a linear map of independent columns. A change acts before or after that map.
"""

import numpy as np

REFERENCE_ROWS = 2000
RUN_LENGTH = 1000
# The rows of a stream before its change. A run that alarms among them is not counted.
QUIET_ROWS = 100
# Name: (columns, correlation of neighbouring columns, degrees of freedom or None for normal).
FAMILIES = {
    "normal, 5 columns": (5, 0.0, None),
    "normal, 20 columns": (20, 0.0, None),
    "correlated Student's t, 10 columns": (10, 0.5, 4),
}
CHANGES = "shift in one", "shift in all", "spread", "correlation", "new cluster"


def draw(family, change, rows, rng):
    """Rows of a family, after a change or with `None` before it."""
    columns, neighbours, freedom = FAMILIES[family]
    shape = rows, columns
    values = rng.normal(size=shape) if freedom is None else rng.standard_t(freedom, shape)
    if change == "correlation":
        values[:, 1::2] = 0.6 * values[:, :-1:2] + 0.8 * values[:, 1::2]
    lags = np.abs(np.subtract.outer(*[np.arange(columns)] * 2))
    values = values @ np.linalg.cholesky(neighbours**lags).T
    if change == "shift in one":
        values[:, 0] += 1
    elif change == "shift in all":
        values += 0.3
    elif change == "spread":
        values *= 1.3
    elif change == "new cluster":
        joins = rng.random(rows) < 0.1
        centre = 4 * (-1) ** np.arange(columns) / columns**0.5
        values[joins] = centre + 0.3 * values[joins]
    return values


def reference(family, seed=0):
    return draw(family, None, REFERENCE_ROWS, np.random.default_rng([seed, 1]))


def stream(family, change, run, rows=8 * RUN_LENGTH):
    rng = np.random.default_rng([run, 2])
    return np.concatenate([draw(family, None, QUIET_ROWS, rng), draw(family, change, rows, rng)])


def measure(first_alarm, family, runs=100, quiet_runs=150):
    """The run length with no change, and the mean delay after each change.

    `first_alarm(rows)` gives the rows that a fresh monitor saw until its alarm, or `None`.
    """

    def mean_wait(change, runs, start):
        streams = (stream(family, change, run) for run in range(runs))
        alarms = [(first_alarm(rows), len(rows)) for rows in streams]
        waits = [(alarm or rows) - start for alarm, rows in alarms if (alarm or rows) > start]
        # A run with no alarm adds its rows but no event, as for a censored exponential.
        return round(sum(waits) / max(len(waits) - sum(a is None for a, _ in alarms), 1), 1)

    delays = {change: mean_wait(change, runs, QUIET_ROWS) for change in CHANGES}
    return {"run length": mean_wait(None, quiet_runs, 0), **delays}


def autoregression(rows, columns, correlation, rng):
    """Series of unit variance, from their stationary state."""
    values = rng.normal(size=(rows, columns))
    innovation = np.sqrt(1 - np.square(correlation))
    for row in range(1, rows):
        values[row] = correlation * values[row - 1] + innovation * values[row]
    return values


def embeddings(rows, rng, columns=384, topics=30):
    """Unit vectors around topics of very unequal size."""
    centres = np.random.default_rng(0).normal(size=(topics, columns))
    shares = 1 / np.arange(1, topics + 1)
    values = centres[rng.choice(topics, rows, p=shares / shares.sum())]
    values += rng.normal(size=values.shape) * 6 / np.arange(1, columns + 1) ** 0.4
    return values / np.linalg.norm(values, axis=1, keepdims=True)


def mixed(rows, rng):
    """Counts, flags, a mostly zero amount, a rounded value and a constant."""
    amount = (rng.random(rows) < 0.2) * rng.lognormal(0, 2, rows)
    flags = rng.random((rows, 3)) < [0.5, 0.02, 0.001]
    rounded = rng.normal(size=rows).round()
    return np.column_stack([rng.poisson(2, rows), flags, amount, rounded, np.ones(rows)])


def clusters(rows, rng):
    """Tight clusters, some too rare for a reference to show."""
    centres = 10 * np.random.default_rng(0).normal(size=(60, 8))
    return centres[np.minimum(rng.geometric(0.15, rows), 59)] + rng.normal(size=(rows, 8)) / 10


def cycle(rows, rng):
    phase = 2 * np.pi * (np.arange(rows) + rng.integers(24)) / 24
    return np.sin(phase)[:, None] * [2, 1, 0] + rng.normal(size=(rows, 3))


# Streams with no change. Name: (rows of the reference, a function of a row count and a generator).
QUIET = {
    "normal, 1 column": (2000, lambda n, rng: rng.normal(size=(n, 1))),
    "normal, 5 columns": (2000, lambda n, rng: rng.normal(size=(n, 5))),
    "normal, 20 columns": (2000, lambda n, rng: rng.normal(size=(n, 20))),
    "Cauchy, 5 columns": (2000, lambda n, rng: rng.standard_cauchy((n, 5))),
    "joint Student's t(2), 10 columns": (
        2000,
        lambda n, rng: rng.normal(size=(n, 10)) / rng.chisquare(2, (n, 1)) ** 0.5,
    ),
    "one coin": (2000, lambda n, rng: rng.integers(2, size=(n, 1))),
    "counts, flags and zeros": (2000, mixed),
    "40 rare flags": (2000, lambda n, rng: rng.random((n, 40)) < np.geomspace(1e-4, 0.1, 40)),
    "tight clusters": (2000, clusters),
    "embeddings, 384 columns": (2000, embeddings),
    "normal, reference of 200": (200, lambda n, rng: rng.normal(size=(n, 5))),
    "log-normal, reference of 50": (50, lambda n, rng: rng.lognormal(size=(n, 3))),
    "series, correlation 0.1": (2000, lambda n, rng: autoregression(n, 5, 0.1, rng)),
    "series, correlation 0.5": (2000, lambda n, rng: autoregression(n, 5, 0.5, rng)),
    "series, correlation 0.9": (2000, lambda n, rng: autoregression(n, 5, 0.9, rng)),
    "one slow series, 0.99, of 5": (
        2000,
        lambda n, rng: autoregression(n, 5, np.array([0.99, 0, 0, 0, 0]), rng),
    ),
    "calm and wild spells": (
        2000,
        lambda n, rng: rng.normal(size=(n, 3)) * np.exp(autoregression(n, 1, 0.97, rng) / 2),
    ),
    "a daily cycle": (2000, cycle),
    "every row three times": (2000, lambda n, rng: rng.normal(size=(n, 4)).repeat(3, axis=0)[:n]),
}
