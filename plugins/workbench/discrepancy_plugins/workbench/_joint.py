"""Exact tests of how the columns go together: in pairs, and in any other way."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float, Int

import discrepancy_core as dc

from ._pooled import Pooled
from ._shuffles import Shuffles

Rows = Float[np.ndarray, "rows features"]
Scores = Float[np.ndarray, "labellings terms"]

MOST_FEATURES = 160
_ROWS, _VALUES, _WAVE_ROWS, _WAVES = 200_000, 40_000_000, 40_000, 256


@dataclass(frozen=True)
class Finding:
    """One way in which the tables may differ jointly."""

    columns: tuple[int, ...]  # none, where it is spread over many
    p_value: float
    strength: float  # in standard deviations
    leaning: Float[np.ndarray, " rows"]  # of each row read: above zero where it is more like A's


@dataclass(frozen=True)
class Joint:
    """Some of the pooled rows as standardised features, a unit of the shuffles after another."""

    rows: Int[np.ndarray, " rows"]
    features: Rows
    owners: Int[np.ndarray, " features"]  # the column of each
    sizes: Int[np.ndarray, " units"]
    labels: Float[np.ndarray, "labellings units"]

    @classmethod
    def of(cls, columns: list[Pooled], shuffles: Shuffles, rng: np.random.Generator) -> Self:
        units = shuffles.some_rows(min(_ROWS, _VALUES // len(columns)), rng)
        rows, each = np.concatenate(units), max(1, MOST_FEATURES // len(columns))
        found = [
            (place, (feature - feature.mean()) / spread)
            for place, column in enumerate(columns)
            for feature in column.features(rows)[:each]
            if (spread := feature.std()) > 1e-6
        ]
        features = np.array([own for _, own in found], np.float32).reshape(-1, len(rows)).T
        owners, sizes = (
            np.array([place for place, _ in found], int),
            np.array(list(map(len, units))),
        )
        return cls(rows, features, owners, sizes, shuffles.labels)

    def pairs(self, reportable: float) -> list[Finding]:
        """Changes in the correlation of two columns' features, adjusted over all pairs."""
        i, j = np.nonzero(self.owners[:, None] < self.owners)
        if len(i) == 0:
            return []
        grams = np.array([each.T @ each for each in self._by_unit(self.features)])
        correlations = grams.sum(axis=0)[i, j] / len(self.rows)
        # Less what a change of either column's spread would do.
        scores = self._scores(grams[:, i, j] - correlations * (grams[:, i, i] + grams[:, j, j]) / 2)
        # A column's first feature is the likeliest to matter.
        price = 1.5 * (np.diff(self.owners, prepend=-1) == 0).astype(np.float32)
        evidence = scores**2 - (price[i] + price[j])
        largest, found = evidence.max(axis=1), {}
        for term in np.argsort(-evidence[0]):
            chance = dc.p_value(np.append(evidence[0, term], largest[1:]), 1e-3)
            if found and chance > reportable:
                break
            if (pair := (int(self.owners[i[term]]), int(self.owners[j[term]]))) not in found:
                u, v = self.features[:, i[term]], self.features[:, j[term]]
                values = u * v - correlations[term] * (u**2 + v**2) / 2
                found[pair] = self._finding(pair, chance, values)
        return list(found.values())

    def rest(self, rng: np.random.Generator) -> Finding:
        """Small moves in many columns, and random waves along a few features or along all."""
        width = len(self.owners)
        if width == 0:
            return Finding((), 1.0, 0.0, np.zeros(len(self.rows)))
        used = rng.random((width, _WAVES)).argsort(axis=0) < np.resize([3, 3, 2, width], _WAVES)
        lengths = np.exp(rng.uniform(-0.3, 1.1, _WAVES)) / np.sqrt(used.sum(axis=0))
        directions = (rng.normal(size=used.shape) * used * lengths).astype(np.float32)

        def terms(rows: Rows) -> Rows:
            angles = rows @ directions
            return np.hstack([rows, np.cos(angles), np.sin(angles)])

        # Each unit's first rows stand for it.
        share, units = _WAVE_ROWS / len(self.rows), self._by_unit(self.features)
        sums = [
            terms(each[: int(share * len(each)) + 1]).mean(axis=0) * len(each) for each in units
        ]
        scores = self._scores(np.array(sums))
        linear, waves = np.split(scores**2, [width], axis=1)
        kinds = np.column_stack([linear.mean(axis=1), waves.mean(axis=1), waves.max(axis=1)])
        kinds = (kinds - kinds.mean(axis=0)) / (kinds.std(axis=0) + 1e-3)
        weights = scores[0] * (np.abs(scores[0]) >= np.abs(scores[0]).max() / 2)
        chance = dc.p_value(kinds.max(axis=1), 1e-3)
        return self._finding((), chance, np.concatenate([terms(each) @ weights for each in units]))

    @property
    def in_a(self) -> np.ndarray:
        return np.repeat(self.labels[0] > 0, self.sizes)

    def _by_unit(self, rows: Rows) -> list[Rows]:
        return np.split(rows, self.sizes.cumsum()[:-1])

    def _scores(self, sums: Float[np.ndarray, "units terms"]) -> Scores:
        """Each term's excess in A under each labelling, in its standard deviations."""
        sums = (sums - np.outer(self.sizes / self.sizes.sum(), sums.sum(axis=0))).astype(np.float32)
        excess = self.labels @ sums
        # The floor silences a term that only rounding moves.
        return excess / (excess.std(axis=0) + 1e-3 * len(self.rows) ** 0.5)

    def _finding(self, columns: tuple[int, ...], chance: float, values: np.ndarray) -> Finding:
        values = (values - values.mean()) / (values.std() + 1e-12)
        gap = float(values[self.in_a].mean() - values[~self.in_a].mean())
        return Finding(columns, chance, abs(gap), gap * values)
