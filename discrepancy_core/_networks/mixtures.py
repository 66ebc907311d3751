"""Mixtures of normal distributions on the line: the output of a mixture density network."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.scipy.stats import norm
from jaxtyping import Array, Float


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
