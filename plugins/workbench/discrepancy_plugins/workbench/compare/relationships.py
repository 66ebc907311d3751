"""Which changes of dependence are more than the echo of a column's own change."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import ndtri, stdtr

from discrepancy_core.extend import middle_ranks

from ..schema.coded import Coded
from .joint import Joint, JointChange
from .results import RelationshipResult

Correlations = Float[np.ndarray, "columns columns"]

#: The summary of a pair whose change no correlation shows.
ANOTHER_WAY = "they depend on each other in another way"

_BATCHES = 16
_FEWEST_A_BATCH = 10
_LEAST_CHANGE = 0.1  # of a correlation


def relationships(
    columns: list[Coded], joint: Joint, pairs: list[JointChange], changed: set[int], level: float
) -> tuple[RelationshipResult, ...]:
    """The pairs of columns to name, the strongest first.

    Args:
        columns: All that were compared.
        joint: The rows that the test of pairs read.
        pairs: The changes that it found significant.
        changed: The places of the columns that changed by themselves. That upsets their pooled
            ranks, so their pairs are judged by ranks within each table instead.
        level: The p-value up to which such a pair is named.
    """
    found = [each for each in pairs if changed.isdisjoint(each.columns)]
    if not (found or changed):
        return ()
    wanted = {place for each in found for place in each.columns}
    ordered = [n for n, each in enumerate(columns) if each.ordered and (changed or n in wanted)]
    a, b = (_Side([columns[n] for n in ordered], joint, own) for own in (joint.in_a, ~joint.in_a))

    def result(pair: tuple[int, ...], p_value: float, strength: float) -> RelationshipResult:
        summary = ANOTHER_WAY
        if set(pair) <= set(ordered):
            before, after = (side.correlations[*map(ordered.index, pair)] for side in (a, b))
            # Whether the correlations account for a good part of the strength.
            if abs(before - after) > strength / 3 * (1 - min(before, after, key=abs) ** 2):
                summary = f"rank correlation {before:.2f} to {after:.2f}"
        first, second = (columns[each].name for each in pair)
        return RelationshipResult((first, second), p_value, strength, summary)

    results = [result(each.columns, each.p_value, each.strength) for each in found]
    for (i, j), p_value, strength in _moved_correlations(a, b) if changed else ():
        pair = ordered[i], ordered[j]
        if p_value <= level and not changed.isdisjoint(pair):
            results.append(result(pair, p_value, strength))
    return tuple(sorted(results, key=lambda each: -each.strength))


class _Side:
    """Correlations of one table's own normal scores, on the rows where both cells are filled."""

    def __init__(self, columns: list[Coded], joint: Joint, own: Bool[np.ndarray, " rows"]) -> None:
        rows = joint.rows[own]
        scores = np.array([_normal_scores(each.codes[rows]) for each in columns], np.float32)
        self._scores = scores.reshape(len(columns), len(rows)).T
        self._batches = np.repeat(np.arange(len(joint.sizes)), joint.sizes)[own] % _BATCHES
        self.correlations = _correlations(self._scores)

    def variances(self) -> Correlations:
        """Those of the correlations, by the method of batch means."""
        batches = [_correlations(self._scores[self._batches == each]) for each in range(_BATCHES)]
        return np.var(batches, axis=0, ddof=1) / _BATCHES


def _normal_scores(codes: Int[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    shares = middle_ranks(np.bincount(codes)[1:])
    return ndtri(np.append(np.nan, shares)[codes])


def _correlations(scores: Float[np.ndarray, "rows columns"]) -> Correlations:
    filled = np.isfinite(scores).astype(np.float32)
    values = np.nan_to_num(scores)
    with np.errstate(all="ignore"):
        rows = filled.T @ filled
        means = values.T @ filled / rows
        variances = (values**2).T @ filled / rows - means**2
        found = (values.T @ values / rows - means * means.T) / np.sqrt(variances * variances.T)
    usable = (rows >= _FEWEST_A_BATCH) & (np.minimum(variances, variances.T) > 1e-4)
    return np.where(usable, found, np.nan)


def _moved_correlations(a: _Side, b: _Side) -> Iterator[tuple[tuple[int, int], float, float]]:
    """Each pair with its p-value and its change, by a t test with Bonferroni's adjustment."""
    gaps = np.abs(a.correlations - b.correlations)
    moved = np.argwhere(np.triu(gaps > _LEAST_CHANGE, 1)).tolist()
    if moved:
        errors = np.sqrt(a.variances() + b.variances()) + 1e-6
        two_sided_tests = len(gaps) * (len(gaps) - 1)
        for i, j in moved:
            p_value = two_sided_tests * stdtr(_BATCHES - 1, -gaps[i, j] / errors[i, j])
            yield (i, j), float(p_value), float(gaps[i, j])
