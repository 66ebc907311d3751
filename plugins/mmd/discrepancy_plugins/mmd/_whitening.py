"""The pooled covariance of the adaptive test's features, factored so as to whiten their means."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from ._features import Features

# A column's terms can repeat each other, as a binary column's value and square do. A ridge of
# this share of each term's variance gives the repeats next to no weight.
_TERM_RIDGE = 1e-3
# The least ridge on a spectrum, as a share of its largest variance: above float32's rounding.
_SPECTRUM_RIDGE = 1e-5


class Spectrum(NamedTuple):
    """The eigenvalues of a covariance matrix, in ascending order, and its eigenvectors."""

    variances: Float[Array, "*sets size"]
    axes: Float[Array, "*sets size size"]

    def ridged(self, rank: int | None) -> Float[Array, " size"]:
        """One set's variances with a ridge that whitens about `rank` axes and fades out the rest.

        With `None`, all axes are whitened.
        """
        floor = _SPECTRUM_RIDGE * self.variances[-1] + 1e-12
        return self.variances + floor + (0 if rank is None else self.variances[-rank - 1])


class Whitener(NamedTuple):
    """What whitens each family of `Features`.

    Attributes:
        mean: The pooled mean of every feature.
        columns: For each column, the inverse Cholesky factor of its terms' covariance. That is
            Gram-Schmidt: each term less what the earlier ones explain.
        pairs: The inverse standard deviation of each product.
        linear: The spectrum of the directions.
        local: That of the local features at each bandwidth.
    """

    mean: Features
    columns: Float[Array, "columns orders orders"]
    pairs: Float[Array, " pairs"]
    linear: Spectrum
    local: Spectrum


@jax.jit
def fit_whitener(examples: Features, mask: Float[Array, " rows"]) -> Whitener:
    """From the features of single pooled rows. `mask` is one for those, and zero for padding."""
    mass = mask / mask.sum()

    def mean_of(values: Float[Array, "rows *shape"]) -> Float[Array, "*shape"]:
        # Measured from the first row, so that a constant feature centres to exactly zero.
        return values[0] + jnp.tensordot(mass, values - values[:1], 1)

    def weighted_deviations(values: Float[Array, "rows *shape"], mean: Array) -> Array:
        return scale_rows(jnp.sqrt(mass), values - mean[None])

    mean = jax.tree.map(mean_of, examples)
    deviations = jax.tree.map(weighted_deviations, examples, mean)
    # The small constants here and below keep a constant feature at zero instead of NaN.
    return Whitener(
        mean=mean,
        columns=_inverse_cholesky(_covariances(deviations.columns.mT)),
        pairs=jax.lax.rsqrt((deviations.pairs**2).sum(axis=0) + 1e-6),
        linear=_spectrum(deviations.linear.T @ deviations.linear),
        local=_spectrum(_covariances(deviations.local)),
    )


def scale_rows(
    factors: Float[Array, " rows"], values: Float[Array, "#rows *shape"]
) -> Float[Array, "rows *shape"]:
    return factors.reshape(-1, *[1] * (values.ndim - 1)) * values


def _covariances(deviations: Float[Array, "rows sets size"]) -> Float[Array, "sets size size"]:
    by_set = deviations.transpose(1, 2, 0)
    return by_set @ by_set.mT


def _inverse_cholesky(
    covariances: Float[Array, "sets size size"],
) -> Float[Array, "sets size size"]:
    ridge = _TERM_RIDGE * jnp.diagonal(covariances, axis1=1, axis2=2) + 1e-8
    identity = jnp.eye(covariances.shape[1], dtype=covariances.dtype)
    identities = jnp.broadcast_to(identity, covariances.shape)
    lower = jnp.linalg.cholesky(covariances + ridge[:, None, :] * identities)
    return jax.scipy.linalg.solve_triangular(lower, identities, lower=True)


def _spectrum(covariances: Float[Array, "*sets size size"]) -> Spectrum:
    variances, axes = jnp.linalg.eigh(covariances)
    return Spectrum(jnp.maximum(variances, 0), axes)
