"""An exact test of each column's own distribution."""

from collections.abc import Callable, Iterator

import numpy as np
from jaxtyping import Float, Int

from ._pooled import Pooled
from ._shuffles import Shuffles

Counts = Int[np.ndarray, "labellings bins"]
Statistics = Float[np.ndarray, " labellings"]

_ENOUGH = 50  # shuffles at least as extreme, after which more would change little


def column_p_values(
    columns: list[Pooled], groups: Shuffles | None, rng: np.random.Generator
) -> Float[np.ndarray, " columns"]:
    """Adjusted over the columns by Holm's method."""
    # Enough that the least p-value survives its adjustment.
    most = int(np.clip(4000 * len(columns), 8000, max(200_000, 200 * len(columns))))
    rounds = np.diff(np.geomspace(500, most, 4).astype(int), prepend=0)
    known: dict[tuple[bool, bytes, int], Statistics] = {}

    def of_rows(column: Pooled) -> Iterator[Statistics]:
        """Shuffling rows only deals out the counts of the bins, so these are drawn directly."""
        totals = column.binned.sum(axis=0)
        yield _statistics(column.binned[:1], totals, column.ordered)
        for place, size in enumerate(rounds):
            # Columns without ties all have the same totals.
            if (name := (column.ordered, totals.tobytes(), place)) not in known:
                dealt = rng.multivariate_hypergeometric(totals, column.in_a, size)
                known[name] = _statistics(dealt, totals, column.ordered)
            yield known[name]

    def of_groups(column: Pooled) -> Iterator[Statistics]:
        assert groups is not None
        counts = groups.counts(column.bins[column.codes])
        for labels in np.split(groups.labels, [1, 500]):
            yield _statistics(labels @ counts, counts.sum(axis=0), column.ordered)

    test: Callable[[Pooled], Iterator[Statistics]] = of_rows if groups is None else of_groups
    return _holm(np.array([_sequential(test(column)) for column in columns]))


def _sequential(blocks: Iterator[Statistics]) -> float:
    """Besag and Clifford's p-value, which stops early where there is nothing to find."""
    observed, reached = next(blocks)[0], np.zeros(0, bool)
    for block in blocks:
        reached = np.append(reached, block >= observed * (1 - 1e-9) - 1e-12)
        if reached.sum() >= _ENOUGH:
            return _ENOUGH / float(np.flatnonzero(reached)[_ENOUGH - 1] + 1)
    return float(1 + reached.sum()) / (1 + len(reached))


def _statistics(in_a: Counts, totals: Int[np.ndarray, " bins"], ordered: bool) -> Statistics:
    rows = totals.sum()
    share = in_a.sum(axis=1, keepdims=True) / rows
    excess = (in_a - totals * share) / np.sqrt(share * (1 - share))
    if not ordered:
        return (excess**2 / np.maximum(totals, 1)).sum(axis=1)

    def squared_scores(gaps: np.ndarray, sizes: np.ndarray, among: int) -> np.ndarray:
        return gaps**2 * among / np.maximum(sizes * (among - sizes), 1)

    # Anderson and Darling's statistic on the values present, and the share missing.
    present = max(totals[1:].sum(), 1)
    gaps = np.cumsum(excess[:, 1:] + excess[:, :1] * totals[1:] / present, axis=1)
    values = squared_scores(gaps, np.cumsum(totals[1:]), present).sum(axis=1)
    cuts = max(np.count_nonzero(totals[1:]) - 1, 1)
    return values / cuts + squared_scores(excess[:, 0], totals[0], rows) / 2


def _holm(p_values: Float[np.ndarray, " tests"]) -> Float[np.ndarray, " tests"]:
    order, adjusted = p_values.argsort(), np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted
