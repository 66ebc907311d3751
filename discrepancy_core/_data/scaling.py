"""Moving data between its own units and the unit scale that networks work in."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float, Shaped

from .chunks import over_chunks
from .images import is_image
from .sample import Sample

Values = Shaped[np.ndarray, "rows *example"]

SCALING_ROWS = 2048  # of a sample, enough to scale a critic's inputs by
_TAIL = 5.0  # spreads from the centre; a normal column passes it once in two million rows
_WITHIN_ONE_DEVIATION = 2 / 3  # about this share of a normal sample


@dataclass(frozen=True)
class Scaling:
    """The map from the data's units to a network's: (data - centre) / spread, in float64.

    Attributes:
        centre: What is subtracted from each entry of an example.
        spread: What each is divided by. It is zero for a constant column, which is only centred.
    """

    centre: Float[np.ndarray, "*example"]
    spread: Float[np.ndarray, "*example"]

    def forward(self, values: Shaped[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
        """From the data's units to the networks'.

        Args:
            values: Examples in the data's units.

        Returns:
            (values - centre) / spread.
        """
        return (values - self.centre) / np.where(self.spread > 0, self.spread, 1)

    def compress_tails(self, values: Shaped[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
        """`forward`, with what lies beyond five spreads drawn in by arcsinh.

        The map is a bijection, so it changes no f-divergence and no mutual information.

        Args:
            values: Examples in the data's units.

        Returns:
            Scaled examples, in which no outlier is large enough to dominate a network's training.
        """
        scaled = self.forward(values)
        inside = scaled.clip(-_TAIL, _TAIL)
        return inside + np.arcsinh(scaled - inside) if (scaled != inside).any() else scaled

    def inverse(self, values: Float[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
        """From the networks' units to the data's.

        Args:
            values: Scaled examples.

        Returns:
            values · spread + centre.
        """
        return values * self.spread + self.centre

    @classmethod
    def identity(cls, example: tuple[int, ...]) -> Self:
        """The scaling that leaves examples of the shape `example` as they are."""
        return cls(np.zeros(example), np.ones(example))

    @classmethod
    def standard(cls, values: Values, mass: Float[np.ndarray, " rows"] | None = None) -> Self:
        """The scaling of each column to mean 0 and variance 1.

        Args:
            values: The examples. A memory map is read in chunks.
            mass: Weights that sum to one; equal by default.
        """
        weights = Sample(values, mass).mass

        def moment(about: Float[np.ndarray, "*example"], power: int) -> Float[np.ndarray, "..."]:
            def of_chunk(start: int, chunk: Values) -> Float[np.ndarray, "..."]:
                return np.tensordot(
                    weights[start : start + len(chunk)], (chunk - about) ** power, 1
                )

            return over_chunks(of_chunk, values).sum(axis=0)

        # Measured from a row, so that a constant column comes out exact.
        first = values[weights.argmax()].astype(np.float64)
        centre = first + moment(first, 1)
        return cls(centre, np.sqrt(moment(centre, 2)))

    @classmethod
    def unit_range(cls, values: Values) -> Self:
        """The scaling of all the pixels of `values` together to the range from -1 to 1."""
        ends = over_chunks(lambda _, chunk: (chunk.min(), chunk.max()), values)
        low, high = ends.min(), ends.max()
        example = values.shape[1:]
        return cls(np.full(example, (low + high) / 2), np.full(example, (high - low) / 2))

    @classmethod
    def robust(cls, values: Values) -> Self:
        """The scaling of each column of `values` by its median and typical deviation from that."""
        values = values.astype(np.float64)
        centre = np.median(values, axis=0)
        deviations = np.abs(values - centre)
        spread = np.quantile(deviations, _WITHIN_ONE_DEVIATION, axis=0)
        return cls(centre, np.where(spread > 0, spread, deviations.max(axis=0)))

    def common(self) -> Self:
        """The same with one spread for all columns, which keeps the ratios of distances."""
        spread = np.sqrt(np.mean(self.spread**2)) or 1.0
        return type(self)(self.centre, np.full_like(self.spread, spread))


def critic_scaling(values: Values) -> Scaling:
    """How a critic's inputs are scaled: each column on its own, or all of an image's alike."""
    return (
        Scaling.standard(values).common() if is_image(values.shape[1:]) else Scaling.robust(values)
    )
