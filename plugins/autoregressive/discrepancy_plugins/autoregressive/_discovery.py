"""Finding the rules of a table. Each is suggested by a sample, and confirmed on all the rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.special import entr

from ._columns import Column
from ._formulas import Formula, Table, is_exact, regress
from ._margins import FIRST_SPIKE, Margin
from ._quantiles import Values
from ._rules import Cells, Equation, Exclusion, Lookup, Order, keys_of

# A formula that leaves less of the variance than this says in which order to draw its columns.
_TIGHT = 1e-4
# A lookup may leave this share of its source's values open, such as a label for "all others".
_MOST_IMPURE = 0.2
# What a lookup must save, in nats, beyond twice the cost of writing it down.
_LEAST_EVIDENCE = 10.0
_MOST_LOOKUPS = 4
# A lookup is tried if its target changes less than this share as often as in random order.
_MOST_CHANGES = 0.15
# With a smaller share of rows that repeat a value, the source's neighbouring values are compared.
_FEWEST_REPEATS = 0.05
# A pair of values is impossible if it never occurs where independence would give this many rows.
_LEAST_EXPECTED = 8.0
_MOST_ORDERS = 8


def find_formulas(
    sample: Table, margins: Sequence[Margin], related: Sequence[Sequence[int]]
) -> list[tuple[int, Formula]]:
    """Columns with a formula that nearly or wholly gives them, totals before their parts."""
    found = []
    for target, margin in enumerate(margins):
        if margin.is_category:
            continue
        numbers = [each for each in related[target] if not margins[each].is_category]
        fits = [regress(sample, target, numbers, each, margin) for each in ("sum", "product")]
        for formula, left in filter(None, fits):
            inexact = not is_exact(formula, sample, target, margin)
            if left < _TIGHT or not inexact:
                subtracts = min(formula.weights) < 0
                found.append(((inexact, subtracts, -np.nanvar(sample[target])), target, formula))
    return [(target, formula) for _, target, formula in sorted(found, key=lambda each: each[0])]


def confirm_equation(
    table: Table, target: int, formula: Formula, margin: Margin
) -> Equation | None:
    """The formula as a rule, if no row breaks it."""
    if not is_exact(formula, table, target, margin):
        return None
    is_empty, has_no_result = np.isnan(table[target]), np.isnan(formula(table))
    return Equation(
        target,
        formula,
        tolerance=0.501 * margin.step,
        always_filled=bool(has_no_result[is_empty].all()),
        needs_parts=bool(is_empty[has_no_result].all()),
    )


class _Groups(NamedTuple):
    """Rows by their value of a source: each value, its first row, and each row's value."""

    keys: Float[np.ndarray, " keys"]
    first_rows: Int[np.ndarray, " keys"]
    of_rows: Int[np.ndarray, " rows"]
    sizes: Int[np.ndarray, " keys"]


def _grouped(values: Values, period: float = 0.0) -> _Groups:
    return _Groups(*np.unique_all(keys_of(values, period)))


def find_lookups(
    table: Table, sample: Table, margins: Sequence[Margin], columns: Sequence[Column]
) -> list[Lookup]:
    """The functional dependencies between pairs of columns, those that cover most rows first."""
    targets = [(each, False) for each, column in enumerate(columns) if not column.private]
    targets += [(each, True) for each, margin in enumerate(margins) if margin.has_empty]

    def outcomes(rows: Table, target: int, of_emptiness: bool) -> Values:
        return np.isnan(rows[target]).astype(float) if of_emptiness else rows[target]

    codes = np.array([_grouped(outcomes(sample, *each)).of_rows for each in targets], np.int32)
    found: dict[tuple[int, bool], list[tuple[int, Lookup]]] = {each: [] for each in targets}
    for source, margin in enumerate(margins if targets else ()):
        for period in (0.0, *margin.periods):
            groups = None
            for place in _promising(_grouped(sample[source], period), codes):
                target, of_emptiness = each = targets[place]
                if target == source or len(found[each]) >= _MOST_LOOKUPS:
                    continue
                groups = groups or _grouped(table[source], period)
                steps = _steps(groups, outcomes(table, *each), columns[target], of_emptiness)
                if steps is not None:
                    lookup = Lookup(source, target, period, *steps, of_emptiness)
                    found[each].append((int(lookup.look_up(table)[1].sum()), lookup))
    ranked = [each for own in found.values() for each in own]
    # A flag and the emptiness of a column may determine each other. The flag should come first.
    ranked.sort(key=lambda each: (-each[0], not each[1].of_emptiness))
    return [lookup for _, lookup in ranked]


def _promising(groups: _Groups, codes: Int[np.ndarray, "targets rows"]) -> list[int]:
    """Targets that seldom change within a group, or from one lone row to the next."""
    order = groups.of_rows.argsort(stable=True)
    changes = np.diff(codes[:, order]) != 0
    by_chance = np.diff(codes) != 0
    within = np.diff(groups.of_rows[order]) == 0
    # One large group, such as that of all rare labels, must not outvote the others.
    sizes = groups.sizes[groups.of_rows[order][1:]]
    votes = within / sizes if within.mean() > _FEWEST_REPEATS else ~within
    rates = changes @ votes.astype(np.float32) / votes.sum()
    return np.flatnonzero(rates < _MOST_CHANGES * by_chance.mean(axis=1)).tolist()


def _steps(
    groups: _Groups, outcomes: Values, column: Column, of_emptiness: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """A lookup's edges, results and known steps, if it is far shorter than what it explains."""
    coded = _grouped(outcomes)
    results = coded.of_rows[groups.first_rows]
    pure = np.bincount(groups.of_rows, coded.of_rows != results[groups.of_rows]) == 0
    if 1 - pure.mean() > _MOST_IMPURE:
        return None
    results = np.where(pure, results, -1)
    starts = np.flatnonzero(np.append(True, np.diff(results) != 0))
    sizes = np.add.reduceat(groups.sizes, starts)
    # A label is stored in any case, but a number only if enough rows share it.
    fewest = 2 if of_emptiness or column.kind == "category" else column.fewest
    known = pure[starts] & (sizes >= fewest)

    # Minimum description length: a result for every key, or else an edge and a result a step.
    shares = coded.sizes / len(outcomes)
    saved = -(sizes * np.log(shares[results[starts]]))[known].sum()
    entropy = entr(shares).sum()
    by_key = len(pure) * (entropy + entr(np.array([pure.mean(), 1 - pure.mean()])).sum())
    by_step = len(starts) * (entropy + 1 + np.log(len(pure) / len(starts)))
    if saved < 2 * min(by_key, by_step) + _LEAST_EVIDENCE:
        return None
    edges = groups.keys[starts[1:] - 1] / 2 + groups.keys[starts[1:]] / 2
    values = np.where(known, outcomes[groups.first_rows[starts]], 0)
    return np.minimum(edges, np.finfo(float).max), values, known


def find_orders(table: Table, sample: Table, column: int, earlier: list[int]) -> Iterator[Order]:
    """The inequalities between a column and earlier ones that chance would break most often."""
    own, others = sample[column], sample[earlier]
    # The rows are in random order, so moving one column along shows what independence would do.
    shifted = np.roll(own, 1)
    candidates = []
    for sign in (1, -1):
        never = ~(sign * others > sign * own).any(axis=1)
        by_chance = (sign * others >= sign * shifted).sum(axis=1)
        by_chance -= (others == own).sum(axis=1)
        for place in np.flatnonzero(never & (by_chance > 0)):
            candidates.append((by_chance[place], (earlier[place], column)[::sign]))
    for _, (lesser, greater) in sorted(candidates, reverse=True)[:_MOST_ORDERS]:
        compared = table[lesser] <= table[greater]
        if compared.sum() >= _LEAST_EXPECTED and not (table[lesser] > table[greater]).any():
            yield Order(lesser, greater, not (table[lesser] == table[greater]).any())


def find_exclusion(
    cells: Cells, first: int, second: int, margins: Sequence[Margin]
) -> Exclusion | None:
    """The pairs of two columns' tokens that are absent far beyond chance, if there are any."""
    height, width = (FIRST_SPIKE + len(margins[each].spikes) for each in (first, second))
    pairs = cells.tokens[first].astype(int) * width + cells.tokens[second]
    counts = np.bincount(pairs, minlength=height * width).reshape(height, width)
    absent = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum() * (counts == 0)
    excluded = absent >= _LEAST_EXPECTED
    for axis in (0, 1):
        # A token that goes with just one other excludes all the rest, however rare each is.
        single = (counts > 0).sum(axis=axis, keepdims=True) == 1
        excluded |= (
            single & (absent.sum(axis=axis, keepdims=True) >= _LEAST_EXPECTED) & (absent > 0)
        )
    return Exclusion(first, second, ~excluded) if excluded.any() else None
