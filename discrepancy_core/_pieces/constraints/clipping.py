"""Weight clipping."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import ScalarLike

from ..._backend.checks import positive
from ..modules import split_parameters
from ..protocols import Constraint, Critic


class WeightClipping(Constraint):
    """Clips every parameter to ±`limit` after each update.

    That makes the critic Lipschitz, with a constant that is not known.

    Attributes:
        limit: The largest size of a parameter.

    References:
        Arjovsky, Chintala and Bottou (2017), https://arxiv.org/abs/1701.07875
    """

    limit: ScalarLike = 0.01

    def __check_init__(self) -> None:
        positive("limit", self.limit)

    def project(self, critic: Critic) -> Critic:
        parameters, rest = split_parameters(critic)
        if not jax.tree.leaves(parameters):
            raise ValueError("WeightClipping finds no parameters. Give an equinox module.")
        # jnp.clip would halve the gradient of a weight that sits at the limit.
        clipped = jax.tree.map(
            lambda w: jnp.where(jnp.abs(w) > self.limit, jnp.sign(w) * self.limit, w), parameters
        )
        return eqx.combine(clipped, rest)
