"""Moving data between its own units and the unit scale that networks work in."""

from dataclasses import dataclass
from typing import Self

import jax
import numpy as np
from jaxtyping import Float, Shaped

from .reading import over_pieces

Values = Shaped[np.ndarray, "rows *example"]
_TAIL = 5.0


def working_dtype() -> np.dtype:
    return jax.dtypes.canonicalize_dtype(np.float64)


@dataclass(frozen=True)
class Scaling:
    """scaled = (data - centre) / spread, in float64. A constant column has spread zero."""

    centre: Float[np.ndarray, "*example"]
    spread: Float[np.ndarray, "*example"]

    def forward(self, values: Shaped[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
        """From the data's units to the networks'."""
        return (values - self.centre) / np.where(self.spread > 0, self.spread, 1)

    def tamed(self, values: Shaped[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
        """`forward` with outliers drawn in. That is a bijection, so it hides no difference."""
        scaled = self.forward(values)
        inside = scaled.clip(-_TAIL, _TAIL)
        return inside + np.arcsinh(scaled - inside) if (scaled != inside).any() else scaled

    def inverse(self, values: Float[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
        """From the networks' units to the data's."""
        return values * self.spread + self.centre

    @classmethod
    def identity(cls, example: tuple[int, ...]) -> Self:
        return cls(np.zeros(example), np.ones(example))

    @classmethod
    def standard(cls, values: Values, mass: Float[np.ndarray, " rows"]) -> Self:
        """Each column to mean 0 and variance 1."""

        def moment(about: Float[np.ndarray, "*example"], power: int) -> Float[np.ndarray, "..."]:
            return over_pieces(
                lambda at, piece: np.tensordot(
                    mass[at : at + len(piece)], (piece - about) ** power, 1
                ),
                values,
            ).sum(axis=0)

        # Measured from a row, so that a constant column comes out exact.
        first = values[mass.argmax()].astype(np.float64)
        centre = first + moment(first, 1)
        return cls(centre, np.sqrt(moment(centre, 2)))

    @classmethod
    def unit_range(cls, values: Values) -> Self:
        """All pixels together to the range from -1 to 1."""
        ends = over_pieces(lambda _, piece: (piece.min(), piece.max()), values)
        low, high, example = ends.min(), ends.max(), values.shape[1:]
        return cls(np.full(example, (low + high) / 2), np.full(example, (high - low) / 2))

    @classmethod
    def robust(cls, values: Values) -> Self:
        """Each column by its median and typical deviation, which outliers do not move."""
        values = values.astype(np.float64)
        centre = np.median(values, axis=0)
        deviations = np.abs(values - centre)
        # A third of a normal sample lies beyond one standard deviation.
        spread = np.quantile(deviations, 2 / 3, axis=0)
        return cls(centre, np.where(spread > 0, spread, deviations.max(axis=0)))

    def common(self) -> Self:
        """One spread for all columns, which keeps the ratios of distances."""
        spread = np.sqrt(np.mean(self.spread**2)) or 1.0
        return type(self)(self.centre, np.full_like(self.spread, spread))
