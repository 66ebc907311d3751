"""Mixtures of normal distributions on the line: the output of a mixture density network."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.scipy.special import erfc
from jax.scipy.stats import norm
from jaxtyping import Array, Float

# Below this half-width in standard deviations, or this probability, a difference of two tail
# probabilities has too few digits left in single precision.
_NARROW = 0.005
_LEAST_TAIL = 1e-12


class GaussianMixture(eqx.Module):
    """A mixture of normal distributions for each entry of a batch.

    Attributes:
        log_weights: Each component's log probability.
        means: Each component's mean.
        log_scales: The logarithm of each component's standard deviation.

    References:
        Bishop (1994), Mixture Density Networks, Aston University report NCRG/94/004.
    """

    log_weights: Float[Array, "*batch components"]
    means: Float[Array, "*batch components"]
    log_scales: Float[Array, "*batch components"]

    @classmethod
    def from_outputs(cls, outputs: Float[Array, "*batch outputs"]) -> Self:
        """Read a network's outputs as logits, means and log scales, a third each."""
        logits, means, log_scales = jnp.split(outputs, 3, axis=-1)
        return cls(jax.nn.log_softmax(logits), means, log_scales)

    def log_density(self, values: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
        """The log density of each mixture at its own value."""
        standardised = (values[..., None] - self.means) * jnp.exp(-self.log_scales)
        of_components = norm.logpdf(standardised) - self.log_scales
        return jax.nn.logsumexp(self.log_weights + of_components, axis=-1)

    def log_masses(
        self, starts: Float[Array, "*batch #components"], widths: Float[Array, "*batch #components"]
    ) -> Float[Array, "*batch components"]:
        """The log probability of choosing each component and then falling in an interval.

        This is the likelihood of a rounded or censored value. The interval is given by its width,
        which must be positive, since its two ends may be equal in single precision.
        """
        precisions = jnp.exp(-self.log_scales)
        half = widths * precisions / 2
        # By symmetry the interval is put above the mean, where erfc keeps its precision.
        middle = jnp.abs((starts - self.means) * precisions + half)
        tails = erfc((middle - half) / 2**0.5) - erfc((middle + half) / 2**0.5)
        by_difference = (half > _NARROW) & (tails > _LEAST_TAIL)
        # Elsewhere the log density is as good as a straight line, from the interval's nearer end.
        nearest = jnp.maximum(middle - half, 0)
        fall = jnp.maximum(2 * half * nearest, _NARROW**2)
        by_density = norm.logpdf(nearest) + jnp.log(2 * half) + jnp.log(-jnp.expm1(-fall) / fall)
        exact = jnp.log(jnp.where(by_difference, tails, 1) / 2)
        return self.log_weights + jnp.where(by_difference, exact, by_density)
