"""An exact test of each column's own distribution."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from .binned import Binned
from .exact import fisher_tail
from .relabelling import Labels, Relabelling, Relabellings

Statistics = Float[np.ndarray, " labellings"]

# Shuffles at least as extreme, after which more would change little.
_ENOUGH = 50
_FIRST_SHUFFLES, _MOST_SHUFFLES = 500, 200_000
# The part of a column's level that goes to Fisher's test, which reaches below any shuffling.
_FISHER_SHARE = 0.1
_SLIGHT_TIE = 0.5  # of a bin's rows


@dataclass(frozen=True)
class Margins:
    """Each column's p-value, adjusted over the columns, and the least that one could have had."""

    p_values: Float[np.ndarray, " columns"]
    least: float


def compare_margins(
    columns: list[Binned], relabellings: Relabellings, level: float, rng: np.random.Generator
) -> Margins:
    """Test every column, at `level` for all of them together.

    Those tested by groups and those tested by rows get half of the level each.
    """
    p_values = np.zeros(len(columns))
    own = [relabellings.for_distribution(each.column) for each in columns]
    least = []
    for grouped in (True, False):
        places = [place for place, each in enumerate(own) if each.grouped == grouped]
        if places:
            some = [columns[place] for place in places]
            share = 1 if len(some) == len(columns) else 0.5
            found = _alike(some, own[places[0]], level * share, rng)
            p_values[places] = found.p_values / share
            least.append(found.least / share)
    return Margins(p_values, min(least, default=0.0))


def _alike(
    columns: list[Binned], relabelling: Relabelling, level: float, rng: np.random.Generator
) -> Margins:
    if relabelling.grouped:
        return _by_groups(columns, relabelling, level)
    shuffles = _RowShuffles(level / len(columns), rng)
    p_values = _holm(np.array([shuffles.p_value(column) for column in columns]))
    return Margins(p_values, len(columns) * relabelling.least_p_value / (1 - _FISHER_SHARE))


class _RowShuffles:
    """Shuffling rows only deals out the counts of the bins, so these are drawn directly."""

    def __init__(self, threshold: float, rng: np.random.Generator) -> None:
        self._threshold = threshold
        self._rng = rng
        most = np.clip(_ENOUGH / threshold, 8 * _FIRST_SHUFFLES, _MOST_SHUFFLES)
        self._rounds = np.diff(np.geomspace(_FIRST_SHUFFLES, most, 4).astype(int), prepend=0)
        # Columns with few ties all have the same totals, and share their draws.
        self._drawn: dict[tuple[bool, bytes, int], Statistics] = {}

    def p_value(self, binned: Binned) -> float:
        ordered = binned.column.ordered
        bound = _fisher_bound(binned.counts, ordered) / _FISHER_SHARE
        if bound <= self._threshold / _ENOUGH:
            return bound
        counts = self._evened(binned)
        observed = _statistics(counts[:1], counts.sum(axis=0), ordered)[0]
        shuffled = _besag_clifford(observed, self._draws(counts, ordered))
        return min(bound, shuffled / (1 - _FISHER_SHARE), 1.0)

    def _evened(self, binned: Binned) -> Int[np.ndarray, "2 bins"]:
        """The counts, in bins of one size if ties are slight, so that such columns share draws.

        A tie at the end of a bin is split at random, which keeps the test exact.
        """
        column, bins = binned.column, binned.counts.shape[1] - 1
        filled = int(column.totals.sum())
        if not (column.ordered and filled) or column.totals.max() * bins > _SLIGHT_TIE * filled:
            return binned.counts
        ends = np.arange(1, bins + 1) * filled // bins
        running = column.counts[:, 1:].cumsum(axis=1)
        places = running.sum(axis=0).searchsorted(ends)
        beyond = running[:, places].sum(axis=0) - ends
        tied_a, tied_b = column.counts[:, places + 1]
        in_a = running[0, places] - self._rng.hypergeometric(tied_a, tied_b, beyond)
        return np.hstack([column.counts[:, :1], np.diff([in_a, ends - in_a], prepend=0)])

    def _draws(self, counts: Int[np.ndarray, "2 bins"], ordered: bool) -> Iterator[Statistics]:
        totals = counts.sum(axis=0)
        for place, size in enumerate(self._rounds):
            name = ordered, totals.tobytes(), place
            if name not in self._drawn:
                dealt = self._rng.multivariate_hypergeometric(totals, counts[0].sum(), size)
                self._drawn[name] = _statistics(dealt, totals, ordered)
            yield self._drawn[name]


def _besag_clifford(observed: float, blocks: Iterator[Statistics]) -> float:
    """Their sequential p-value, which stops early where there is nothing to find."""
    reached = np.zeros(0, bool)
    for block in blocks:
        reached = np.append(reached, block >= observed * (1 - 1e-9) - 1e-12)
        if reached.sum() >= _ENOUGH:
            return _ENOUGH / float(np.flatnonzero(reached)[_ENOUGH - 1] + 1)
    return float(1 + reached.sum()) / (1 + len(reached))


def _fisher_bound(counts: Int[np.ndarray, "2 bins"], ordered: bool) -> float:
    """Fisher's test of the bin or the cut that differs most, adjusted by Bonferroni for all."""
    rows_a, rows_b = counts.sum(axis=1).tolist()
    marked = np.hstack([counts[:, :1], counts[:, 1:].cumsum(axis=1)]) if ordered else counts
    excess = marked[1] / rows_b - marked[0] / rows_a
    totals = marked.sum(axis=0)
    cut = np.argmax(excess**2 / np.maximum(totals * (rows_a + rows_b - totals), 1))
    in_a, in_b = marked[:, cut].tolist()
    if excess[cut] > 0:
        return 2 * len(totals) * fisher_tail((in_a, in_b), (rows_a, rows_b))
    return 2 * len(totals) * fisher_tail((in_b, in_a), (rows_b, rows_a))


def _by_groups(columns: list[Binned], relabelling: Relabelling, level: float) -> Margins:
    """One set of relabellings for all columns, so that their number costs no resolution."""
    tests = [
        _GroupTest(
            relabelling.counts(each.bins[each.column.codes]), each.column.ordered, relabelling
        )
        for each in columns
    ]

    def evidence(labels: Labels) -> Float[np.ndarray, "labellings tests"]:
        return np.column_stack([test.evidence(labels) for test in tests])

    # How far would a column get that tells the tables apart perfectly?
    sizes = tests[0].counts.sum(axis=1)
    in_a = relabelling.labels[0]
    perfect = _GroupTest(np.column_stack([sizes * in_a, sizes * (1 - in_a)]), False, relabelling)
    rivals = np.max([test.evidence(relabelling.labels) for test in (*tests, perfect)], axis=0)
    least = np.mean(rivals[1:] >= perfect.evidence(relabelling.labels)[0] - 1e-3)
    return Margins(relabelling.max_t(evidence, level), max(float(least), relabelling.least_p_value))


class _GroupTest:
    """One column's evidence on a scale that all share: minus the logarithm of its own p-value.

    Relabelling resolves a p-value only so far. Among those that reach that floor, the statistic
    as a multiple of its mean decides.
    """

    def __init__(
        self, counts: Float[np.ndarray, "units bins"], ordered: bool, relabelling: Relabelling
    ) -> None:
        self.counts = counts
        self._ordered = ordered
        self._first_labels = relabelling.labels
        self._first = self._statistics(relabelling.labels)
        self._null = np.sort(self._first)
        self._floor = 2 * max(relabelling.least_p_value, 1 / len(self._null))

    def evidence(self, labels: Labels) -> Statistics:
        is_first = labels is self._first_labels
        statistics = self._first if is_first else self._statistics(labels)
        # A labelling reaches its own statistic, whether or not it is among the first.
        reached = (
            len(self._null) - self._null.searchsorted(statistics * (1 - 1e-9)) + (not is_first)
        )
        p_values = np.maximum(reached / len(self._null), self._floor)
        multiples = statistics / (self._null.mean() + 1e-12)
        return -np.log(p_values) + multiples * (p_values == self._floor)

    def _statistics(self, labels: Labels) -> Statistics:
        in_a = (labels @ self.counts).astype(float)
        return _statistics(in_a, self.counts.sum(axis=0, dtype=float), self._ordered)


def _statistics(
    in_a: Float[np.ndarray, "labellings bins"], totals: Float[np.ndarray, " bins"], ordered: bool
) -> Statistics:
    """Pearson's for categories; otherwise Anderson and Darling's, and the share of empty cells."""
    rows = totals.sum()
    share = in_a.sum(axis=1, keepdims=True) / rows
    excess = (in_a - totals * share) / np.sqrt(share * (1 - share))
    if not ordered:
        return (excess**2 / np.maximum(totals, 1)).sum(axis=1)

    def squared_scores(gaps: np.ndarray, sizes: np.ndarray, among: float) -> np.ndarray:
        return gaps**2 * among / np.maximum(sizes * (among - sizes), 1)

    present = max(totals[1:].sum(), 1)
    gaps = np.cumsum(excess[:, 1:] + excess[:, :1] * totals[1:] / present, axis=1)
    values = squared_scores(gaps, np.cumsum(totals[1:]), present).sum(axis=1)
    cuts = max(np.count_nonzero(totals[1:]) - 1, 1)
    return values / cuts + squared_scores(excess[:, 0], totals[0], rows) / 2


def _holm(p_values: Float[np.ndarray, " tests"]) -> Float[np.ndarray, " tests"]:
    order = p_values.argsort()
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted
