"""False alarms and power at level 0.05, where rows are not independent or only look so.

    python tests/studies/dependent_rows.py [SECTION ...] [--repeats FACTOR] [--only FAMILY ...]

Each cell is the percentage of trials with p ≤ 0.05. Families marked * played no part in the design.
"""

import argparse
import time
from functools import partial

import numpy as np
import polars as pl
from scipy.signal import lfilter

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_plugins.workbench import compare

BURN_IN = 1000


def normal(rng, rows, columns):
    return rng.normal(size=(rows, columns))


def autoregressive(rng, rows, columns, phi, lag=1, noise=normal):
    poles = np.zeros(lag + 1)
    poles[[0, lag]] = 1, -phi
    return lfilter([(1 - phi**2) ** 0.5], poles, noise(rng, rows + BURN_IN, columns), axis=0)[
        -rows:
    ]


def one_column(rng, rows, columns):
    return np.hstack([autoregressive(rng, rows, 1, 0.9), normal(rng, rows, columns - 1)])


def moving_average(rng, rows, columns):
    return lfilter(np.ones(10) / 10**0.5, 1, normal(rng, rows + 10, columns), axis=0)[10:]


def garch(rng, rows, columns):
    values, variance = normal(rng, rows + 100, columns), 1.0
    for row in values:
        row *= np.sqrt(variance)
        variance = 0.05 + 0.15 * row**2 + 0.8 * variance
    return values[100:]


def cycle(rng, rows, columns):
    return np.sin(np.arange(rows) * np.pi / 12)[:, None] + autoregressive(rng, rows, columns, 0.5)


def panel(rng, rows, columns):
    return normal(rng, rows // 10, columns).repeat(10, axis=0) + normal(rng, rows, columns)


def panel_by_time(rng, rows, columns):
    return np.tile(normal(rng, 20, columns), (rows // 20, 1)) + normal(rng, rows, columns)


def copies(rng, rows, columns):
    return rng.permutation(normal(rng, rows // 5, columns).repeat(5, axis=0))


def resampled(rng, rows, columns):
    return rng.choice(normal(rng, rows // 3, columns), rows)


def arma(rng, rows, columns):
    return lfilter([1, 0.4], [1, -1.1, 0.3], normal(rng, rows + 100, columns), axis=0)[100:]


def regimes(rng, rows, columns):
    states = (rng.random((rows, columns)) < 0.1).cumsum(axis=0) + rng.integers(2, size=columns)
    return 2 * (states % 2) + normal(rng, rows, columns)


def counts(rng, rows, columns):
    return rng.poisson(np.exp(autoregressive(rng, rows, columns, 0.8)))


def uneven_panel(rng, rows, columns):
    owners = np.repeat(np.arange(rows), rng.geometric(0.2, rows))[:rows]
    return normal(rng, rows, columns)[owners] + normal(rng, rows, columns) / 2


def students(rng, rows, columns):
    return rng.standard_t(3, (rows, columns))


DEPENDENT = {
    "independent": normal,
    **{f"AR {phi}": partial(autoregressive, phi=phi) for phi in (0.2, 0.5, 0.9)},
    "AR 0.9, one column": one_column,
    "moving average": moving_average,
    "seasonal AR": partial(autoregressive, phi=0.7, lag=12),
    "cycle and AR": cycle,
    "GARCH": garch,
    "panel": panel,
    "panel by time": panel_by_time,
    "5 copies, shuffled": copies,
    "resampled": resampled,
    "ARMA *": arma,
    "regimes *": regimes,
    "serial counts *": counts,
    "uneven panel": uneven_panel,
    "AR 0.8, t noise *": partial(autoregressive, phi=0.8, noise=students),
}


def correlated(rng, rows, columns):
    return (normal(rng, rows, columns) + normal(rng, rows, 1)) / 2**0.5


def by(order):
    def draw(rng, rows, columns):
        values = correlated(rng, rows, columns)
        return values[order(values)]

    return draw


def by_label(rng, rows, columns):
    means = np.random.default_rng(0).normal(size=(8, columns))
    return means[np.sort(rng.integers(8, size=rows))] + normal(rng, rows, columns)


def on_grid(rng, rows, columns):
    places = np.linspace(0, 6, rows)[:, None]
    return np.sin(places + np.arange(columns)) + normal(rng, rows, columns) / 3


LOOKALIKES = {
    "unsorted": correlated,
    "by a column, descending": by(lambda values: np.argsort(-values[:, 0])),
    "by several": lambda *shape: np.array(sorted(correlated(*shape).round(1).tolist())),
    "by several labels": lambda *shape: np.array(sorted(correlated(*shape).round().tolist())),
    "by four unseen labels": by(lambda values: np.lexsort(values.round().T)),
    "by an unseen column": by(lambda values: np.argsort(values.sum(axis=1))),
    "by an unseen label": by_label,
    "on a grid": on_grid,
    "binary": lambda *shape: correlated(*shape) > 0,
    "counts": lambda rng, *shape: rng.poisson(np.exp(correlated(rng, *shape))),
    "zero-inflated": lambda *shape: correlated(*shape).clip(0.5),
    "rounded": lambda *shape: correlated(*shape).round(1),
    "ratings, by total *": lambda *shape: np.array(
        sorted(correlated(*shape).round().clip(-2, 2).tolist(), key=sum)
    ),
    "log prices *": lambda *shape: np.log(np.exp(correlated(*shape)).round(2) + 0.01),
}


class Gaussian:
    """The information of normal variables with the same correlations, which is quick to shuffle."""

    uses_groups = True

    def mutual_information(self, x, y, *, key):
        u, v = (each.values - each.values.mean(axis=0) for each in (x, y))
        squares = (u.T @ v) ** 2 / (np.outer((u**2).sum(axis=0), (v**2).sum(axis=0)) + 1e-12)
        value = float(squares.sum() / 2)
        return dc.Estimate(value, (0.0, np.inf), "estimate", "nats")


def two_sample(method, draw, rng, rows, columns, shift=0.0, **settings):
    x, y = draw(rng, rows, columns), draw(rng, rows, columns) + shift
    key = int(rng.integers(2**31))
    if method == "compare":
        return compare(x, y, key=key).p_value <= 0.05
    return dc.two_sample_test(x, y, method, permutations=199, key=key, **settings).p_value <= 0.05


def independence(method, draw, rng, rows, columns, signal=0.0):
    x, y = np.split(draw(rng, rows, 2 * columns), 2, axis=1)
    key = int(rng.integers(2**31))
    return dc.independence_test(x, y + signal * x, method, permutations=99, key=key).p_value <= 0.05


def customers(rng, rows, columns, first, shift=0.0):
    owners = rng.integers(rows // 8, size=rows)
    values = normal(rng, rows, columns)[owners] + normal(rng, rows, columns) + shift
    plans = rng.choice(["basic", "plus", "pro"], rows)[owners]
    names = [f"C{first + each:05}" for each in owners]
    return pl.DataFrame(values).with_columns(plan=plans, customer_id=pl.Series(names))


def table(title, heads, lines, repeats):
    """`lines` has a name and a trial for each head. A trial takes a generator."""
    start = time.process_time()
    print(f"\n{title}; {repeats} trials a cell\n\n| | " + " | ".join(heads) + " |")
    print("|---" * (len(heads) + 1) + "|")
    for place, (name, trials) in enumerate(lines):
        if ARGUMENTS.only and not any(each in name for each in ARGUMENTS.only):
            continue
        rng = np.random.default_rng([ARGUMENTS.seed, place])
        rates = [100 * np.mean([trial(rng) for _ in range(repeats)]) for trial in trials]
        print(f"| {name} | " + " | ".join(f"{each:.0f}" for each in rates) + " |", flush=True)
    print(f"\n({time.process_time() - start:.0f} CPU seconds)")


def by_shape(title, test, families, shapes, repeats):
    lines = [
        (name, [partial(test, draw, rows=rows, columns=columns) for rows, columns in shapes])
        for name, draw in families.items()
    ]
    heads = [f"{rows} x {columns}" for rows, columns in shapes]
    table(title, heads, lines, round(repeats * ARGUMENTS.repeats))


def some(*names):
    return {name: DEPENDENT[name] for name in names}


def level():
    shapes = (200, 1), (200, 20), (1000, 4)
    by_shape("False alarms of energy", partial(two_sample, "energy"), DEPENDENT, shapes, 100)


def pairs():
    shapes = (200, 1), (200, 10), (1000, 2), (5000, 1)
    test = partial(independence, Gaussian())
    by_shape("False alarms of shuffled correlations", test, DEPENDENT, shapes, 100)


def methods():
    families = some("AR 0.9", "panel", "5 copies, shuffled")
    for method, shapes, repeats in (
        ("mmd-adaptive", [(200, 20), (1000, 4), (5000, 2)], 40),
        ("mmd-fuse", [(200, 4)], 40),
        ("sliced-wasserstein", [(200, 1)], 20),
        ("wgan-gp", [(1500, 2)], 8),
    ):
        by_shape(
            f"False alarms of {method}", partial(two_sample, method), families, shapes, repeats
        )
    test = partial(independence, "infonce")
    by_shape("False alarms of infonce", test, families, [(1500, 2)], 8)


def tables():
    test = partial(two_sample, "compare")
    by_shape("False alarms of compare", test, DEPENDENT, [(200, 4), (2000, 4)], 25)

    def trial(rng, rows, shift):
        a, b = customers(rng, rows, 3, 0), customers(rng, rows, 3, rows, shift)
        return compare(a, b).p_value <= 0.05

    lines = [
        (f"shift {shift}", [partial(trial, rows=rows, shift=shift) for rows in (200, 2000)])
        for shift in (0, 0.5)
    ]
    table("compare, 8 rows a customer", ["200", "2000"], lines, round(40 * ARGUMENTS.repeats))


def power():
    def is_flagged(draw, rng, rows, paired):
        x, y = np.split(draw(rng, rows, 4), 2, axis=1)
        if paired:
            return "dependence" in dc.mutual_information(x, y, Gaussian()).diagnostics
        x, y = draw(rng, rows, 4), draw(rng, rows, 4) + 0.1
        return extend.find_dependence(x, y) is not None

    cases = [(rows, paired) for paired in (False, True) for rows in (200, 2000)]
    heads = [f"{'paired' if paired else 'two samples'}, {rows}" for rows, paired in cases]
    lines = [
        (name, [partial(is_flagged, draw, rows=rows, paired=paired) for rows, paired in cases])
        for name, draw in LOOKALIKES.items()
    ]
    repeats = round(100 * ARGUMENTS.repeats)
    table("Independent rows taken as dependent; the rest keep their results", heads, lines, repeats)

    families = some("AR 0.5", "AR 0.9", "GARCH", "panel", "5 copies, shuffled")
    shapes = (200, 2), (1000, 2)
    test = partial(two_sample, "energy", shift=0.7)
    by_shape("Power of energy against a shift of 0.7", test, families, shapes, 30)
    test = partial(independence, Gaussian(), signal=0.5)
    by_shape("Power of shuffled correlations against y + x/2", test, families, shapes, 30)


def intervals():
    def covers(method, draw, rng, rows, columns):
        x, y = draw(rng, rows, columns), draw(rng, rows, columns) + 1
        low, high = dc.estimate(x, y, method).interval
        # For normal rows of unit variance in one column, a shift of 1 apart.
        return low <= {"energy": 0.5418, "wasserstein": 1.0}[method] <= high

    def is_near_zero(draw, rng, rows, columns):
        x, y = np.split(draw(rng, rows, 2 * columns), 2, axis=1)
        result = dc.mutual_information(x, y, "infonce")
        return result.value < 0.05 and result.interval[0] <= 0 <= result.interval[1]

    families = some("independent", "AR 0.9", "moving average", "5 copies, shuffled")
    for method, repeats in (("energy", 100), ("wasserstein", 30)):
        shapes = (200, 1), (1000, 1)
        by_shape(f"Coverage of {method}", partial(covers, method), families, shapes, repeats)
    families = some("AR 0.9", "5 copies, shuffled")
    by_shape("infonce under 0.05 nats and covering 0", is_near_zero, families, [(1500, 3)], 4)


SECTIONS = {each.__name__: each for each in (level, pairs, methods, tables, power, intervals)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS))
    parser.add_argument("--repeats", type=float, default=1)
    parser.add_argument("--only", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    ARGUMENTS = parser.parse_args()
    for section in ARGUMENTS.sections:
        SECTIONS[section]()
