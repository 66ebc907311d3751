"""Rows on a device, as discrepancies and constraints see them."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar

_CENTRE_ROWS = 9  # few enough that sorting them costs nothing


class Batch(eqx.Module):
    """Examples on a device, or a critic's outputs on them, as discrepancies read them.

    Attributes:
        values: One example, score or vector of features a row.
        weights: A weight for each row; only their ratios matter. A row of weight zero is padding.
        labels: A one-hot class for each row.
    """

    values: Float[Array, "rows *example"]
    weights: Float[Array, " rows"] | None = None
    labels: Float[Array, "rows classes"] | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def mass(self) -> Float[Array, " rows"]:
        """The weights, normalised to sum to one."""
        if self.weights is None:
            return jnp.full(len(self), 1 / len(self), self.values.dtype)
        return self.weights / self.weights.sum()

    @property
    def centre(self) -> Float[Array, "1 *example"]:
        """The median of a few rows: a point amid the data that an outlier does not move.

        It passes no gradient.
        """
        stride = math.ceil(len(self) / _CENTRE_ROWS)
        some = jax.lax.stop_gradient(self.values[::stride])
        return jnp.sort(some, axis=0)[None, len(some) // 2]

    def mean(self, scores: Float[Array, " rows"]) -> Scalar:
        """An expectation over this batch: Σ wᵢsᵢ / Σ wᵢ.

        Args:
            scores: One number sᵢ for each row.

        Returns:
            Their weighted mean.
        """
        return scores.mean() if self.weights is None else (self.mass * scores).sum()

    def holding(self, values: Float[Array, "rows ..."]) -> "Batch":
        """The same weights and labels on other values.

        Args:
            values: A value for each row, such as a critic's outputs.

        Returns:
            A new batch.
        """
        return Batch(values, self.weights, self.labels)


def padded(
    values: Float[np.ndarray, "rows *example"], weights: Float[np.ndarray, " rows"], size: int
) -> Batch:
    """`size` rows, the extra ones repeats without weight: one compiled shape serves many sizes."""
    return Batch(
        jnp.asarray(np.resize(values, (size, *values.shape[1:]))),
        jnp.asarray(np.pad(weights, (0, size - len(weights)))),
    )
