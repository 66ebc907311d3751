"""Decorrelated columns, each of which stays as near as it can to its own original (ZCA)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from ._margins import Rows

# Only so many principal components are rescaled. Wider rows keep the rest as they are.
_MOST_COMPONENTS = 64
# Added to each component's variance, so that a near copy of a column does not magnify noise.
_RIDGE = 0.01
# Normal scores spread less than this only where nearly all are tied. Those are not scaled up more.
_LEAST_DEVIATION = 0.25


@dataclass(frozen=True, eq=False)
class Whitening:
    """A map of normal scores to columns of about unit variance and no correlation.

    Attributes:
        mean: Of the scores.
        scale: One over their standard deviation.
        directions: The leading principal axes of the scaled scores, the strongest first.
        gains: One over the standard deviation along each.
        rest: The same for all other directions together.
    """

    mean: Float[np.ndarray, " columns"]
    scale: Float[np.ndarray, " columns"]
    directions: Float[np.ndarray, "columns components"]
    gains: Float[np.ndarray, " components"]
    rest: Float[np.ndarray, ""]

    @classmethod
    def fit(cls, scores: Rows) -> Self:
        count, columns = scores.shape
        mean, scale = scores.mean(axis=0), 1 / np.maximum(scores.std(axis=0), _LEAST_DEVIATION)
        scaled = ((scores - mean) * scale).astype(np.float64)
        variances, directions = _principal_axes(scaled)

        # Ledoit and Wolf's shrinkage towards no correlation, with the noise of normal rows.
        departure = np.sum((variances - 1) ** 2) + columns - len(variances)
        shrinkage = min(columns * (columns - 1) / count / max(departure, _RIDGE), 1)
        kept = min(len(variances), _MOST_COMPONENTS, count // 2)
        rest = variances[kept:].sum() / (columns - kept) if kept < columns else 1
        shrunk = (1 - shrinkage) * np.append(variances[:kept], rest) + shrinkage
        gains = (shrunk + _RIDGE) ** -0.5
        parts = mean, scale, directions[:, :kept], gains[:-1], gains[-1]
        return cls(*(np.array(each, np.float32, order="C") for each in parts))

    def standardised(self, scores: Rows) -> Rows:
        return (scores - self.mean) * self.scale

    def __call__(self, standardised: Rows) -> tuple[Rows, Float[np.ndarray, "*rows components"]]:
        """The whitened columns, and the leading components at unit variance."""
        components = standardised @ self.directions
        correction = (components * (self.gains - self.rest)) @ self.directions.T
        return standardised * self.rest + correction, components * self.gains

    def lengths(self) -> Float[np.ndarray, " columns"]:
        """How long a unit step in each column is after whitening."""
        return np.sqrt(self.rest**2 + self.directions**2 @ (self.gains**2 - self.rest**2))


def _principal_axes(
    rows: Rows,
) -> tuple[Float[np.ndarray, " axes"], Float[np.ndarray, "columns axes"]]:
    """The variances, from the largest, and their axes; by the smaller of the two Gram matrices."""
    is_wide = rows.shape[1] > len(rows)
    variances, axes = np.linalg.eigh((rows @ rows.T if is_wide else rows.T @ rows) / len(rows))
    if is_wide:
        axes = np.linalg.qr(rows.T @ axes[:, : -_MOST_COMPONENTS - 1 : -1])[0][:, ::-1]
    return variances[::-1].clip(min=0), axes[:, ::-1]
