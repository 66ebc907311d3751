"""Exact tests of how the columns go together: in pairs, and in any other way."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int

import discrepancy_core as dc

from .binned import Binned
from .relabelling import Labels, Relabelling

Rows = Float[np.ndarray, "rows features"]
Scores = Float[np.ndarray, "labellings terms"]

# Past this many features, as with embeddings, there are too many pairs to test or to name.
_MOST_FEATURES = 160
_MOST_ROWS = 200_000
_MOST_VALUES = 40_000_000
_FOURIER_ROWS = 40_000
_FOURIER_FEATURES = 256
_WIDE_PERMUTATIONS = 1999
# Taken off a squared score for each of a pair's features that is not its column's first, since
# the first is the likeliest to matter.
_LATER_FEATURE_PRICE = 1.5


@dataclass(frozen=True)
class JointChange:
    """One way in which the tables may differ jointly.

    Attributes:
        columns: The places of the two columns, or none where the change is spread over many.
        p_value: Adjusted within its test.
        strength: In standard deviations.
        witness: For each row read, above zero where it is more like A's.
    """

    columns: tuple[int, ...]
    p_value: float
    strength: float
    witness: Float[np.ndarray, " rows"]


@dataclass(frozen=True)
class Joint:
    """Some of the pooled rows as standardised features, one bin of the relabelling after another.

    Attributes:
        rows: Their places among the pooled rows.
        features: What they hold.
        owners: The column of each feature.
        sizes: How many of them each bin has.
        relabelling: How the bins may be dealt to A and B.
    """

    rows: Int[np.ndarray, " rows"]
    features: Rows
    owners: Int[np.ndarray, " features"]
    sizes: Int[np.ndarray, " units"]
    relabelling: Relabelling

    @classmethod
    def of(cls, columns: list[Binned], relabelling: Relabelling, rng: np.random.Generator) -> Self:
        """The features of as many rows as are worth reading."""
        width = max(len(columns), 1)
        by_bin = relabelling.some_rows(min(_MOST_ROWS, _MOST_VALUES // width), rng)
        rows = np.concatenate(by_bin)
        owners, features = [], []
        for place, column in enumerate(columns):
            for feature in column.features(rows)[: max(1, _MOST_FEATURES // width)]:
                if (spread := feature.std()) > 1e-6:
                    owners.append(place)
                    features.append((feature - feature.mean()) / spread)
        stacked = np.array(features, np.float32).reshape(-1, len(rows)).T
        sizes = np.array(list(map(len, by_bin)))
        return cls(rows, stacked, np.array(owners, int), sizes, relabelling)

    @property
    def is_wide(self) -> bool:
        """Whether there are too many features for `pairs`."""
        return len(self.owners) > _MOST_FEATURES

    @property
    def in_a(self) -> Bool[np.ndarray, " rows"]:
        """Which of the rows are A's."""
        return np.repeat(self.relabelling.labels[0] > 0, self.sizes)

    def pairs(self, level: float, changed: list[int]) -> list[JointChange]:
        """Changes in the correlation of two columns' features: all at `level`, or the strongest."""
        i, j = np.nonzero(self.owners[:, None] < self.owners)
        if len(i) == 0:
            return []
        grams = np.array([each.T @ each for each in self._by_bin(self.features)])
        correlations = grams.sum(axis=0)[i, j] / len(self.rows)
        # Less what a change of either column's spread would do.
        scores = self._scores(grams[:, i, j] - correlations * (grams[:, i, i] + grams[:, j, j]) / 2)
        is_later = self._is_later
        price = np.float32(_LATER_FEATURE_PRICE) * np.add(is_later[i], is_later[j], dtype="f4")

        def evidence(labels: Labels) -> Scores:
            return scores(labels) ** 2 - price

        unexplained = ~np.isin(self.owners[i], changed) & ~np.isin(self.owners[j], changed)
        p_values = self.relabelling.max_t(evidence, level, unexplained)
        found: dict[tuple[int, int], JointChange] = {}
        for term in np.argsort(-evidence(self.relabelling.labels[:1])[0]):
            if found and p_values[term] > level:
                break
            pair = int(self.owners[i[term]]), int(self.owners[j[term]])
            if pair not in found:
                u, v = self.features[:, i[term]], self.features[:, j[term]]
                values = u * v - correlations[term] * (u**2 + v**2) / 2
                found[pair] = self._change(pair, float(p_values[term]), values)
        return list(found.values())

    def spread(self, level: float, rng: np.random.Generator, *, needed: bool) -> JointChange:
        """Small moves in many columns, and random Fourier features of a few columns or of all.

        Unless `needed`, because nothing else was found, no work is spent on reaching a low level.
        """
        width = len(self.owners)
        if width == 0:
            return JointChange((), 1.0, 0.0, np.zeros(len(self.rows)))
        directions = _fourier_directions(self._is_later, rng)

        def terms(rows: Rows) -> Rows:
            angles = rows @ directions
            return np.hstack([rows, np.cos(angles), np.sin(angles)])

        # Each bin's first rows stand for it.
        share = _FOURIER_ROWS / len(self.rows)
        bins = self._by_bin(self.features)
        means = [terms(each[: int(share * len(each)) + 1]).mean(axis=0) for each in bins]
        scores = self._scores(np.array(means) * self.sizes[:, None])

        def summaries(labels: Labels) -> Scores:
            linear, fourier = np.split(scores(labels) ** 2, [width], axis=1)
            return np.column_stack([linear.mean(axis=1), fourier.mean(axis=1), fourier.max(axis=1)])

        null = summaries(self.relabelling.labels)
        p_values = self.relabelling.max_t(
            lambda labels: (summaries(labels) - null.mean(axis=0)) / (null.std(axis=0) + 1e-3),
            level,
            needed,
        )
        if p_values.min() > level and not self.is_wide:
            return JointChange((), float(p_values.min()), 0.0, np.zeros(len(self.rows)))
        observed = scores(self.relabelling.labels[:1])[0]
        weights = observed * (np.abs(observed) >= np.abs(observed).max() / 2)
        values = np.concatenate([terms(each) @ weights for each in bins])
        return self._change((), float(p_values.min()), values)

    def wide(
        self, level: float, groups: Int[np.ndarray, " pooled"] | None, spread: JointChange
    ) -> JointChange:
        """The test for embeddings, in place of the pairs. It takes `spread`'s witness."""
        # Imported late: it needs JAX, which takes longer to start than most comparisons take.
        from discrepancy_plugins.mmd import mmd_adaptive

        sides = self.in_a, ~self.in_a
        ids = "independent" if groups is None else [groups[self.rows[side]] for side in sides]
        x, y = (self.features[side] for side in sides)

        def test(permutations: int) -> dc.TestResult:
            key = self.relabelling.seed
            return dc.two_sample_test(
                x, y, mmd_adaptive(), permutations=permutations, key=key, groups=ids
            )

        found = test(_WIDE_PERMUTATIONS)
        if level < found.p_value <= 2 / (_WIDE_PERMUTATIONS + 1):
            found = test(int(2 / level))
        return replace(spread, p_value=found.p_value, strength=found.effect_size)

    @property
    def _is_later(self) -> Bool[np.ndarray, " features"]:
        """Which features are not their column's first."""
        return np.diff(self.owners, prepend=-1) == 0

    def _by_bin(self, rows: Rows) -> list[Rows]:
        return np.split(rows, self.sizes.cumsum()[:-1])

    def _scores(self, sums: Float[np.ndarray, "units terms"]) -> Callable[[Labels], Scores]:
        """Each term's excess in A under a labelling, in its standard deviations."""
        expected = np.outer(self.sizes / self.sizes.sum(), sums.sum(axis=0))
        centred = (sums - expected).astype(np.float32)
        first_labels = self.relabelling.labels
        first = first_labels @ centred
        # The floor silences a term that only rounding moves.
        deviation = first.std(axis=0) + 1e-3 * len(self.rows) ** 0.5
        return lambda labels: (first if labels is first_labels else labels @ centred) / deviation

    def _change(
        self, columns: tuple[int, ...], p_value: float, values: Float[np.ndarray, " rows"]
    ) -> JointChange:
        values = (values - values.mean()) / (values.std() + 1e-12)
        gap = float(values[self.in_a].mean() - values[~self.in_a].mean())
        return JointChange(columns, p_value, abs(gap), gap * values)


def _fourier_directions(
    is_later: Bool[np.ndarray, " width"], rng: np.random.Generator
) -> Float[np.ndarray, "width terms"]:
    """Most mix two or three features and a quarter mix all, at frequencies of about 0.7 to 3."""
    width = len(is_later)
    mixed = np.resize([3, 3, 2, width], _FOURIER_FEATURES)
    # Three features that matter are seldom drawn together, so favour each column's first.
    order = rng.random((width, _FOURIER_FEATURES)) + is_later[:, None] / 2
    used = order.argsort(axis=0).argsort(axis=0) < mixed
    frequencies = np.exp(rng.uniform(-0.3, 1.1, _FOURIER_FEATURES)) / np.sqrt(used.sum(axis=0))
    return (rng.normal(size=used.shape) * used * frequencies).astype(np.float32)
