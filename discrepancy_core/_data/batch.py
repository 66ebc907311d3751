"""Rows on a device, as discrepancies and constraints see them."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar


class Batch(eqx.Module):
    """Examples, or a critic's outputs on them, with optional weights and one-hot labels."""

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
        """A point amid the rows that an outlier does not move. It passes no gradient."""
        some = jax.lax.stop_gradient(self.values[:: -(-len(self) // 9)])
        return jnp.sort(some, axis=0)[None, len(some) // 2]

    def mean(self, scores: Float[Array, " rows"]) -> Scalar:
        """The weighted mean of one score a row."""
        return scores.mean() if self.weights is None else (self.mass * scores).sum()

    def holding(self, values: Float[Array, "rows ..."]) -> "Batch":
        """The same weights and labels on other values."""
        return Batch(values, self.weights, self.labels)


def padded(
    values: Float[np.ndarray, "rows *example"], weights: Float[np.ndarray, " rows"], size: int
) -> Batch:
    """`size` rows, the extra ones repeats without weight: one compiled shape serves many sizes."""
    return Batch(
        jnp.asarray(np.resize(values, (size, *values.shape[1:]))),
        jnp.asarray(np.pad(weights, (0, size - len(weights)))),
    )
