"""The error and the coverage of `mi`. Arguments choose among the parts `coverage high wide`."""

import sys
from functools import cache

import dependence
import numpy as np
import pairs

import discrepancy_core as dc

ROWS = (200, 500, 1000, 2000, 5000, 10_000)
# Larger samples take longer, so they are drawn less often.
CHANCES = np.array([4, 4, 4, 3, 1, 1]) / 17
NATS = (0, 0.3, 0.6, 1, 1.5, 2, 4, 7, 10)
LEAST_NATS = {pairs.student: 0.6, pairs.sparse_student: 0.6, pairs.mixed: 1.5}
LEAST_COLUMNS = {pairs.spiral: 2, pairs.coupled: 2}

FEW = [
    pairs.gaussian, pairs.cubed, pairs.uniform, pairs.student, pairs.bent, pairs.spiral,
    pairs.coupled, pairs.wrapped, pairs.signed, pairs.mixed,
]  # fmt: skip
MANY = [
    pairs.sparse,
    pairs.sparse_signed,
    pairs.sparse_sum,
    pairs.factors,
    pairs.waves,
    pairs.dense,
]
# These played no part in the design.
FEW_RESERVED = [pairs.leaky, pairs.radial, pairs.chained, pairs.exponential]
MANY_RESERVED = [pairs.network, pairs.sparse_student, pairs.sparse_in_factors]


def drawn(widths, most_nats=10):
    """A trial of a family from `pairs`, at a random width and information."""

    def trial(family, rows, rng):
        columns = max(int(rng.choice(widths)), LEAST_COLUMNS.get(family, 1))
        nats = rng.choice([n for n in NATS if LEAST_NATS.get(family, 0) <= n <= most_nats])
        return *family(rng, rows, columns, max(nats, 1e-9)), nats

    return trial


known = cache(dependence.truth)


def fixed(family, rows, rng):
    return *family(rng, rows)[:2], known(family)


few, many = drawn((1, 2, 3, 5)), drawn((20, 50, 100, 500), 4)
KINDS = {
    "1 to 5 columns a side": (few, FEW, 5),
    "20 to 500 columns a side": (many, MANY, 3),
    "one column from up to 20": (fixed, dependence.DESIGN, 2),
    "100 or 400 categories": (drawn((100, 400), 4), [pairs.category, pairs.two_categories], 4),
    "1 to 5 columns, reserved": (few, FEW_RESERVED, 6),
    "20 to 500 columns, reserved": (many, MANY_RESERVED, 4),
    "one column from up to 15, reserved": (fixed, dependence.RESERVED, 4),
}


def coverage():
    print("| Pairs | Runs | Covered | Finite | Of those, covered | Their median width |")
    print("|---" * 6 + "|")
    for place, (kind, (trial, families, repeats)) in enumerate(KINDS.items()):
        found = []
        for run, family in enumerate(families * repeats):
            rng = np.random.default_rng([11, place, run])
            x, y, truth = trial(family, rng.choice(ROWS, p=CHANCES), rng)
            result = dc.mutual_information(x, y, "mi")
            print(family.__name__, np.shape(x), f"{truth:.2f}:", result, file=sys.stderr)
            found.append((*result.interval, truth))
        low, high, truth = np.transpose(found)
        covered, finite = (low <= truth) & (truth <= high), np.isfinite(high)
        width = f"{np.median((high - low)[finite]):.2f}" if finite.any() else ""
        cells = [len(found), covered.sum(), finite.sum(), covered[finite].sum(), width]
        print(f"| {kind} | {' | '.join(map(str, cells))} |", flush=True)


def errors(rows, cases):
    print("| Family | Columns | Truth | Value | Interval |\n" + "|---" * 5 + "|")
    for family, columns, nats in cases:
        x, y = family(np.random.default_rng(11), rows, columns, nats)
        result = dc.mutual_information(x, y, "mi")
        name = family.__name__.replace("_", " ")
        name += " (reserved)" * (family in FEW_RESERVED + MANY_RESERVED)
        low, high = result.interval
        interval = f"{low:.2f} to {high:.2f}" if np.isfinite(high) else f"at least {low:.2f}"
        print(f"| {name} | {columns} | {nats} | {result.value:.2f} | {interval} |", flush=True)


def high():
    cases = [(family, 3, 9) for family in [*FEW[1:], *FEW_RESERVED]]
    cases += [(pairs.gaussian, columns, 10) for columns in (1, 2, 5)]
    errors(10_000, cases + [(each, 5, 8) for each in (pairs.uniform, pairs.spiral, pairs.coupled)])


def wide():
    cases = [(family, 500, 1) for family in MANY + MANY_RESERVED]
    errors(2000, [*cases, (pairs.category, 400, 4.5), (pairs.two_categories, 400, 4.5)])


if __name__ == "__main__":
    for part in (coverage, high, wide):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
