"""Which changes of dependence are more than the echo of a column's own change."""

import itertools
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtri, stdtr

from ._joint import Finding, Joint
from ._pooled import Pooled, middle_ranks
from ._results import RelationshipResult

_BATCHES, _FEWEST_A_BATCH = 16, 10
_LEAST_CHANGE = 0.1  # of a correlation


def relationships(
    columns: list[Pooled], joint: Joint, pairs: list[Finding], changed: set[int], level: float
) -> tuple[RelationshipResult, ...]:
    """`pairs` are the significant findings. `changed` columns upset their pooled ranks."""
    found = [each for each in pairs if changed.isdisjoint(each.columns)]
    if not (found or changed):
        return ()
    wanted = {place for each in found for place in each.columns}
    ordered = [n for n, each in enumerate(columns) if each.ordered and (changed or n in wanted)]
    sides = [_Side([columns[n] for n in ordered], joint, in_a) for in_a in (True, False)]

    def result(pair: tuple[int, ...], chance: float, strength: float) -> RelationshipResult:
        summary = "they depend on each other in another way"
        if set(pair) <= set(ordered):
            a, b = (side.correlations[*map(ordered.index, pair)] for side in sides)
            if abs(a - b) > strength / 3 * (1 - min(a, b, key=abs) ** 2):
                summary = f"rank correlation {a:.2f} to {b:.2f}"
        first, second = (columns[each].name for each in pair)
        return RelationshipResult((first, second), chance, strength, summary)

    results = [result(each.columns, each.p_value, each.strength) for each in found]
    for (i, j), chance, strength in _by_own_ranks(*sides) if changed else ():
        if chance <= level and not changed.isdisjoint(pair := (ordered[i], ordered[j])):
            results.append(result(pair, chance, strength))
    return tuple(sorted(results, key=lambda each: -each.strength))


class _Side:
    """Correlations of one table's own normal scores, on the rows where both cells are filled."""

    def __init__(self, columns: list[Pooled], joint: Joint, in_a: bool) -> None:
        own = joint.in_a == in_a
        rows = joint.rows[own]
        batches = np.repeat(np.arange(len(joint.sizes)), joint.sizes)[own] % _BATCHES
        scores = np.array([_scores(each.codes[rows]) for each in columns], np.float32)
        scores = scores.reshape(len(columns), len(rows)).T
        self.correlations = _correlations(scores)
        self.batches = [scores[batches == each] for each in range(_BATCHES)]


def _scores(codes: Int[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    shares = middle_ranks(np.bincount(codes)[1:])
    return ndtri(np.append(np.nan, shares)[codes])


def _correlations(
    scores: Float[np.ndarray, "rows columns"],
) -> Float[np.ndarray, "columns columns"]:
    filled, values = np.isfinite(scores).astype(np.float32), np.nan_to_num(scores)
    with np.errstate(all="ignore"):
        rows = filled.T @ filled
        means = values.T @ filled / rows
        variances = (values**2).T @ filled / rows - means**2
        found = (values.T @ values / rows - means * means.T) / np.sqrt(variances * variances.T)
    usable = (rows >= _FEWEST_A_BATCH) & (np.minimum(variances, variances.T) > 1e-4)
    return np.where(usable, found, np.nan)


def _by_own_ranks(a: _Side, b: _Side) -> Iterator[tuple[tuple[int, int], float, float]]:
    """Pairs whose correlation moved, by a t test between batches, with Bonferroni's adjustment."""
    batches = np.array([list(map(_correlations, side.batches)) for side in (a, b)])
    errors = np.sqrt(batches.var(axis=1, ddof=1).sum(axis=0) / _BATCHES) + 1e-6
    gaps, pairs = (
        np.abs(a.correlations - b.correlations),
        list(itertools.combinations(range(len(errors)), 2)),
    )
    for pair in pairs:
        if gaps[pair] > _LEAST_CHANGE:
            chance = 2 * len(pairs) * stdtr(_BATCHES - 1, -gaps[pair] / errors[pair])
            yield pair, float(chance), float(gaps[pair])
