"""One of the two variables, and the functions of it that are regressed on the conditions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from .._pair import Rows
from .._ranks import Ranks
from .basis import Basis, Columns
from .terms import is_heavy_tailed, principal_components, standardised

# A column is a number if no value holds more than this share of the rows. Taking a fitted value
# from any other would smear its few values into many.
_LARGEST_TIE = 0.05
_MOST_LEADING = 3  # columns, which stand for the variable in the costlier searches
_MOST_SEARCHED = 16  # columns; a wider variable is searched through its principal components
_MOST_DETAILED = 8  # columns; of a wider variable only the noise's trend and spread are read
_MOST_LEVELS = 64
_LEAST_ROWS_A_LEVEL = 5
_COSINES = 5  # of a rank; the first two are a trend and a spread already
# Nats by which the values, the compressed values and the scores must do better, to be chosen. Ranks
# have noise of their own, which a sharp dependence would not survive.
_HANDICAPS = np.array([0.0, 0.01, 0.05])
_QUANTILES = np.linspace(0.01, 0.99, 33)  # whose spacings give an entropy
# Where less than this share of a column is left, so little of a wave of it is noise that most of
# its residual would be the fit's own error.
_LEAST_LOOSE_SHARE = 0.05
DETERMINED_SHARE = 1e-10  # what rounding leaves of a column that the conditions fix


@dataclass(frozen=True)
class Variable:
    """A variable on some rows. What is read of it was settled on all the rows.

    Attributes:
        ranks: Its columns.
        values: The same, standardised.
        scores: Their normal scores, standardised.
        compressed: The values; but of a column with heavy tails, its logarithms or else its scores.
        summary: The scores; or their main principal components, if they are many.
        is_number: Which columns have no value that many rows share.
        levels: The column and the code of each common value, where values may be categories.
    """

    ranks: Ranks
    values: Columns
    scores: Columns
    compressed: Columns
    summary: Columns
    is_number: Bool[np.ndarray, " columns"]
    levels: Int[np.ndarray, "common 2"]

    @classmethod
    def of(cls, values: Shaped[np.ndarray, "rows given"], most_columns: int | None = None) -> Self:
        """The variable; or its principal components, if it has more than `most_columns`."""
        ranks = Ranks.of(values)
        if most_columns is not None and ranks.columns > most_columns:
            ranks = Ranks.of(principal_components(ranks.scores, most_columns))
        scores = standardised(ranks.scores)
        is_narrow = ranks.columns <= _MOST_SEARCHED
        summary = scores if is_narrow else principal_components(scores, _MOST_SEARCHED)
        counts = [np.bincount(codes) for codes in ranks.codes.T]
        is_number = np.array([each.max() <= max(_LARGEST_TIE * len(ranks), 2) for each in counts])
        levels = _common_levels(counts, ranks.may_be_categories)
        plain = standardised(ranks.values)
        others = np.where(ranks.values.min(axis=0) > 0, _logarithms(ranks.values), scores)
        compressed = np.where(is_heavy_tailed(plain, scores), others, plain)
        return cls(ranks, plain, scores, compressed, summary, is_number, levels)

    def take(self, rows: Rows) -> Self:
        return replace(
            self,
            ranks=self.ranks.take(rows, None),
            values=self.values[rows],
            scores=self.scores[rows],
            compressed=self.compressed[rows],
            summary=self.summary[rows],
        )

    @property
    def leading(self) -> Columns:
        return self.summary[:, :_MOST_LEADING]

    @property
    def locations(self) -> Columns:
        """The targets of the first regression, beside the `leading` ones."""
        if self.ranks.columns > _MOST_SEARCHED:
            return self.summary[:, _MOST_LEADING:]
        return np.hstack([self.scores[:, _MOST_LEADING:], self.compressed])

    @property
    def indicators(self) -> Columns:
        return self.ranks.codes[:, self.levels[:, 0]] == self.levels[:, 1]

    def noise(self, basis: Basis) -> Columns:
        """What the basis leaves of each column; zeros where it leaves nothing on some scale.

        Each column is taken on the scale on which its entropy falls most. That is the choice of
        Box and Cox, without their assumption of normal noise.
        """
        scales = np.array([self.values, self.compressed, self.scores])
        noises = np.array([basis.residuals(each) for each in scales])
        falls = _entropies(scales) - _entropies(noises) - _HANDICAPS[:, None]
        # Ties have no entropy to compare.
        best = np.where(self.is_number, falls.argmax(axis=0), len(scales) - 1)
        is_free = (noises**2).mean(axis=1).min(axis=0) > DETERMINED_SHARE
        return np.take_along_axis(noises, best[None, None], axis=0)[0] * is_free

    def features(self, basis: Basis) -> dict[str, Columns]:
        """Standardised functions of the variable and its noise, in families.

        All are bounded or light-tailed, so that no single row decides a covariance. A column that
        the basis determines gives zeros.
        """
        noise = self.noise(basis)
        is_free = _squares(noise) > 0
        of_noise = Ranks.of_all(noise)
        families = {
            "trend": np.where(self.is_number, of_noise.scores, self.scores) * is_free,
            "spread": np.abs(of_noise.scores)[:, self.is_number],
        }
        if self.ranks.columns <= _MOST_DETAILED:
            left = _squares(basis.residuals(self.scores))
            is_loose = is_free & (left > _LEAST_LOOSE_SHARE * self.scores.var(axis=0))
            has_shape = self.ranks.levels > 2
            own_spread = (np.abs(self.ranks.scores) * is_loose)[:, has_shape]
            own_waves = (_waves(self.ranks) * is_loose[:, None])[:, has_shape]
            families["spread"] = np.hstack([families["spread"], own_spread])
            families["noise wave"] = _waves(of_noise)[:, self.is_number].reshape(len(noise), -1)
            families["wave"] = own_waves.reshape(len(noise), -1)
        families["level"] = self.indicators * is_free[self.levels[:, 0]]
        return {name: standardised(each) for name, each in families.items()}


def _squares(columns: Columns) -> Float[np.ndarray, " columns"]:
    return (columns**2).mean(axis=0)


def _logarithms(values: Shaped[np.ndarray, "rows columns"]) -> Columns:
    return standardised(np.log(np.maximum(values, np.finfo(float).tiny, dtype=float)))


def _entropies(
    scales: Float[np.ndarray, "scales rows columns"],
) -> Float[np.ndarray, "scales columns"]:
    """Vasicek's estimate from spacings, up to a constant."""
    spacings = np.diff(np.quantile(scales, _QUANTILES, axis=1), axis=0)
    return np.log(spacings + np.finfo(float).tiny).mean(axis=0)


def _waves(ranks: Ranks) -> Float[np.ndarray, "rows columns waves"]:
    return ranks.cosines(slice(None), _COSINES).reshape(len(ranks), -1, _COSINES)[:, :, 2:]


def _common_levels(
    counts: list[Int[np.ndarray, " _levels"]], may_be_categories: Bool[np.ndarray, " columns"]
) -> Int[np.ndarray, "common 2"]:
    found = [
        (counts[column][code], column, code)
        for column in np.flatnonzero(may_be_categories)
        for code in np.argsort(-counts[column], stable=True)[:_MOST_LEVELS]
        if counts[column][code] >= _LEAST_ROWS_A_LEVEL
    ]
    commonest = sorted(found, reverse=True)[:_MOST_LEVELS]
    return np.array(commonest, int).reshape(-1, 3)[:, 1:]
