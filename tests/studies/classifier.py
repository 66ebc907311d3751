"""How near `classifier` comes to known divergences, and how often its intervals cover them.

    python tests/studies/classifier.py coverage [REPEATS] [FIRST_SEED] [FAMILY ...]
    python tests/studies/classifier.py reserved [REPEATS] [FIRST_SEED]
    python tests/studies/classifier.py ratios [REPEATS] [FIRST_SEED]
    python tests/studies/classifier.py time

Every truth comes from the two log densities, on 200,000 rows. No setting was tuned on the
reserved families.
"""

import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import logsumexp, ndtr

import discrepancy_core as dc
from discrepancy_plugins.ratio import density_ratio

TRUTH_ROWS = 200_000
DIVERGENCES = {
    "KL": dc.KL(),
    "reverse KL": dc.ReverseKL(),
    "Hellinger": dc.Hellinger(),
    "Jensen-Shannon": dc.JensenShannon(),
    "total variation": dc.TotalVariation(),
    "Pearson": dc.Pearson(),
}


class Law(NamedTuple):
    draw: Callable  # (rng, rows) -> a table
    log_density: Callable


def independent(law, columns=1):
    log_density = law.logpdf if hasattr(law.dist, "pdf") else law.logpmf
    return Law(
        lambda rng, rows: law.rvs((rows, columns), random_state=rng).astype(float),
        lambda x: log_density(x).sum(axis=1),
    )


def joint(law):
    return Law(lambda rng, rows: law.rvs(rows, random_state=rng).reshape(rows, -1), law.logpdf)


def normal(covariance, mean=0.0):
    return joint(stats.multivariate_normal(np.zeros(len(covariance)) + mean, covariance))


def mixture(shares, laws):
    def draw(rng, rows):
        parts = zip(laws, rng.multinomial(rows, shares), strict=True)
        return rng.permutation(np.concatenate([law.draw(rng, n + 2)[:n] for law, n in parts]))

    def log_density(x):
        return logsumexp([law.log_density(x) for law in laws], axis=0, b=np.c_[list(shares)])

    return Law(draw, log_density)


def by_category(shares, means, spreads=1.0):
    """A code, and normal columns whose means and spreads depend on it."""
    spreads = spreads + 0 * means

    def draw(rng, rows):
        codes = rng.choice(len(shares), rows, p=shares)
        return np.column_stack([codes, rng.normal(means[codes], spreads[codes])])

    def log_density(x):
        codes = x[:, 0].astype(int)
        numbers = stats.norm.logpdf(x[:, 1:], means[codes], spreads[codes])
        return np.log(shares[codes]) + numbers.sum(axis=1)

    return Law(draw, log_density)


def tilted(base, log_acceptance):
    """`base`, with rows kept with this log probability."""
    kept = np.exp(log_acceptance(base.draw(np.random.default_rng(0), 2 * TRUTH_ROWS))).mean()

    def draw(rng, rows):
        x = base.draw(rng, int(1.3 * rows / kept) + 200)
        return x[np.log(rng.random(len(x))) < log_acceptance(x)][:rows]

    return Law(draw, lambda x: base.log_density(x) + log_acceptance(x) - np.log(kept))


def autoregressive(correlation, columns):
    return correlation ** np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))


# A family makes P and Q for a strength from 0 to 1, in at most so many columns.


def shift(rng, strength, columns):
    return independent(stats.norm((20 * strength**3) ** 0.5)), independent(stats.norm())


def dense_shift(rng, strength, columns):
    size = (20 * strength**3 / columns) ** 0.5
    return independent(stats.norm(size), columns), independent(stats.norm(), columns)


def no_difference(rng, strength, columns):
    return independent(stats.norm()), independent(stats.norm())


def scale(rng, strength, columns):
    spread = np.exp(rng.choice([-1.5, 1.3]) * strength)
    return independent(stats.norm(0, spread)), independent(stats.norm())


def correlations(rng, strength, columns):
    columns = np.clip(columns, 2, 50)
    correlation = min(np.sqrt(1 - np.exp(-20 * strength**2 / (columns - 1))), 0.95)
    return normal(autoregressive(correlation, columns)), normal(np.eye(columns))


def covariances(rng, strength, columns):
    columns = np.clip(columns, 2, 50)
    root = np.eye(columns) + rng.normal(size=(columns, columns)) * 1.5 * strength / columns
    mixing = np.linalg.cholesky(autoregressive(0.7, columns))
    return normal(mixing @ root @ root.T @ mixing.T), normal(mixing @ mixing.T)


def student(rng, strength, columns):
    shape = np.eye(min(columns, 5))
    laws = (stats.multivariate_t(size * shape[0], shape, df=3) for size in (5 * strength, 0))
    return tuple(map(joint, laws))


def tails(rng, strength, columns):
    columns = min(columns, 3)
    return independent(stats.norm(), columns), independent(stats.t(1 + 6 * (1 - strength)), columns)


def modes(rng, strength, columns):
    unit = np.eye(min(columns, 2))
    halves = [normal(unit * (1 - 0.9 * strength), sign * strength**0.5) for sign in (-1, 1)]
    return mixture([0.5, 0.5], halves), normal(unit)


def new_cluster(rng, strength, columns):
    old, new = independent(stats.norm()), independent(stats.norm(2 + 4 * strength, 0.5))
    share = rng.uniform(0.03, 0.3)
    return mixture([1 - share, share], [old, new]), old


def categories(rng, strength, columns):
    levels = rng.choice([4, 12, 40])
    shares = rng.dirichlet(np.full(levels, 8.0), 2)
    means = rng.normal(size=(levels, 2))
    moved = means + 1.5 * strength * rng.normal(size=means.shape)
    return by_category(shares[0], moved), by_category(shares[1], means)


def many_levels(rng, strength, columns):
    shares = np.exp(1.5 * strength * rng.normal(size=200))
    laws = (shares / shares.sum(), np.full(200, 1 / 200))
    return tuple(by_category(each, np.zeros((200, 1))) for each in laws)


def waves(rng, strength, columns):
    base = independent(stats.norm(), min(columns, 2))
    return tilted(base, lambda x: np.log((1 + strength * np.sin(2 * x.sum(axis=1))) / 2)), base


def gamma(rng, strength, columns):
    columns = min(columns, 4)
    return independent(stats.gamma(2 + 3 * strength), columns), independent(stats.gamma(2), columns)


def laplace(rng, strength, columns):
    columns = min(columns, 3)
    return independent(stats.laplace(4 * strength), columns), independent(stats.laplace(), columns)


def counts(rng, strength, columns):
    columns = min(columns, 6)
    return tuple(independent(stats.poisson(rate), columns) for rate in (3 + 3 * strength, 3))


def beta(rng, strength, columns):
    columns = min(columns, 3)
    return tuple(independent(stats.beta(a, 2), columns) for a in (1.5 + 8 * strength, 1.5))


def common_factor(rng, strength, columns):
    unit = np.eye(np.clip(columns, 2, 40))
    return normal(unit + 0.4 * strength * (1 - unit)), normal(unit)


def quadrants(rng, strength, columns):
    base = independent(stats.norm(), 2)
    return tilted(base, lambda x: -3 * strength * (x[:, 0] * x[:, 1] > 0)), base


def category_spreads(rng, strength, columns):
    shares, means = rng.dirichlet(np.full(8, 4.0)), rng.normal(size=(8, 3))
    spreads = np.exp(0.6 * strength * rng.normal(size=means.shape))
    return by_category(shares, means, spreads), by_category(shares, means)


def clusters(rng, strength, columns):
    unit = np.eye(min(columns, 6))
    laws = [normal(unit, 2 * rng.normal(size=len(unit))) for _ in range(5)]
    shares = np.exp(2 * strength * rng.normal(size=5))
    return mixture(shares / shares.sum(), laws), mixture([0.2] * 5, laws)


DESIGN = [no_difference, shift, dense_shift, scale, correlations, covariances, student, tails]
DESIGN += [modes, new_cluster, categories, many_levels, waves]
RESERVED = [gamma, laplace, counts, beta, common_factor, quadrants, category_spreads, clusters]
WARPS = [np.asarray, np.asarray, lambda x: np.exp(np.minimum(x, 30) + np.arcsinh(x) / 9), np.cbrt]
SIZES = [
    (200, 200),
    (500, 500),
    (300, 3000),
    (3000, 300),
    (2000, 2000),
    (2000, 2000),
    (10_000,) * 2,
]
COLUMNS = [1, 2, 2, 5, 5, 10, 10, 50, 50, 500]


def padded(rng, table, columns):
    """With normal columns that carry no difference."""
    return np.hstack([table, rng.normal(size=(len(table), max(columns - table.shape[1], 0)))])


def trial(family, seed):
    """One random task of the family: its description, and each divergence's truth and estimate."""
    rng = np.random.default_rng([seed, *family.__name__.encode()])
    sizes, columns = SIZES[rng.integers(len(SIZES))], int(rng.choice(COLUMNS))
    warp = rng.integers(len(WARPS))
    p, q = family(rng, rng.random(), columns)
    x, y = (
        WARPS[warp](padded(rng, law.draw(rng, rows), columns))
        for law, rows in zip((p, q), sizes, strict=True)
    )
    many = [law.draw(rng, TRUTH_ROWS // (1 + columns // 50)) for law in (p, q)]
    logs = [(p.log_density(each) - q.log_density(each)).clip(-600, 600) for each in many]
    ratio = density_ratio(x, y, key=seed)
    results = {
        name: (each.monte_carlo(np.asarray, np.zeros_like, *logs).value, ratio.divergence(each))
        for name, each in DIVERGENCES.items()
    }
    return f"{family.__name__} {seed}: {sizes} rows, {x.shape[1]} columns, warp {warp}", results


def summary(name, results):
    truth, value, low, high = np.transpose([(t, e.value, *e.interval) for t, e in results])
    finite = np.isfinite(high)
    covered = (low <= truth + 1e-12) & (truth <= high)
    width = np.median((high - low)[finite]) if finite.any() else np.inf
    cells = (
        f"{covered.mean():.0%} | {finite.mean():.0%} | {covered[finite].sum()} of {finite.sum()}"
    )
    print(
        f"| {name} | {len(truth)} | {cells} | {width:.3f} | {np.median(abs(value - truth)):.3f} |"
    )


def coverage(families, seeds):
    found = {family.__name__: [] for family in families}
    for seed in seeds:
        for family in families:
            task, results = trial(family, seed)
            found[family.__name__].append(results)
            for name, (truth, estimate) in results.items():
                low, high = estimate.interval
                verdict = "covered" if low <= truth + 1e-12 <= high else "missed"
                line = (
                    f"{name} {truth:.3f} {verdict} by {estimate.value:.3f}, {low:.3f} to {high:.3f}"
                )
                print(f"{task}; {line}; {estimate.diagnostics['models']}", file=sys.stderr)
    print("| Family | Tasks | Covered | Finite | Finite, covered | Median width | Median error |")
    print("|---" * 7 + "|")
    for name, results in found.items():
        summary(f"KL, {name.replace('_', ' ')}", [each["KL"] for each in results])
    for name in DIVERGENCES:
        summary(f"{name}, all", [each[name] for results in found.values() for each in results])


def calibrated_trees(x, y, points, codes):
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.ensemble import HistGradientBoostingClassifier

    trees = HistGradientBoostingClassifier(
        categorical_features=codes or None, early_stopping=True, random_state=0
    )
    model = CalibratedClassifierCV(trees).fit(
        np.vstack([x, y]), np.repeat([1, 0], [len(x), len(y)])
    )
    of_q, of_p = model.predict_proba(points).T
    return np.log(of_p / of_q * len(y) / len(x))


def two_categories(rng, strength, columns):
    """The ratio has a step and a wave whose sizes depend on two categories."""
    sizes, pairs = rng.normal(size=(2, 10)), rng.normal(size=(10, 6))
    base = Law(
        lambda rng, rows: np.c_[rng.integers([10, 6], size=(rows, 2)), rng.normal(size=(rows, 2))],
        lambda x: np.zeros(len(x)),
    )

    def log_acceptance(x):
        a, b = x[:, :2].astype(int).T
        score = pairs[a, b] + sizes[0, a] * np.sign(x[:, 2]) + sizes[1, b] * np.sin(2 * x[:, 3])
        return np.log(0.05 + 0.95 * ndtr(strength * score))

    return tilted(base, log_acceptance), base


def ratios(seeds):
    """The mean absolute error of the log ratio, on new rows of both samples."""
    codes = {categories: [0], many_levels: [0], two_categories: [0, 1], category_spreads: [0]}
    codes |= {each: [] for each in (shift, scale, covariances, modes, waves, gamma)}
    print("| Family | Rows a side | `density_ratio` | Calibrated trees |\n" + "|---" * 4 + "|")
    for family, own_codes in codes.items():
        for rows in (1000, 5000):
            errors = []
            for seed in seeds:
                rng = np.random.default_rng(seed)
                p, q = family(rng, 0.45, 4)
                x, y, *new = (law.draw(rng, rows) for law in (p, q, p, q))
                truth = p.log_density(np.vstack(new)) - q.log_density(np.vstack(new))
                x, y, points = (padded(rng, each, 5) for each in (x, y, np.vstack(new)))
                ours = density_ratio(x, y, key=seed).log_ratio(points)
                theirs = calibrated_trees(x, y, points, own_codes)
                errors.append([np.abs(each - truth).mean() for each in (ours, theirs)])
            ours, theirs = np.mean(errors, axis=0)
            name = family.__name__.replace("_", " ")
            print(f"| {name} | {rows:,} | {ours:.3f} | {theirs:.3f} |", flush=True)


def timings():
    """Seconds for a second call, which compiles nothing."""
    rng = np.random.default_rng(0)
    tasks = [(shift, 2000, 2), (shift, 10_000, 10), (categories, 5000, 5), (shift, 2000, 500)]
    for family, rows, columns in tasks:
        x, y = (padded(rng, law.draw(rng, rows), columns) for law in family(rng, 0.4, columns))
        density_ratio(x, y)
        wall, cpu = time.perf_counter(), time.process_time()
        density_ratio(x, y)
        spent = f"{time.perf_counter() - wall:.2f} s, {time.process_time() - cpu:.2f} CPU s"
        print(f"{family.__name__}, {rows} rows, {columns} columns: {spent}")


if __name__ == "__main__":
    study, *arguments = sys.argv[1:] or ["coverage"]
    numbers = [int(each) for each in arguments if each.isdigit()]
    repeats, first = numbers + [10, 0][len(numbers) :]
    seeds = range(first, first + repeats)
    if study == "time":
        timings()
    elif study == "ratios":
        ratios(seeds)
    else:
        named = [each for each in DESIGN + RESERVED if each.__name__ in arguments]
        coverage(named or {"coverage": DESIGN, "reserved": RESERVED}[study], seeds)
