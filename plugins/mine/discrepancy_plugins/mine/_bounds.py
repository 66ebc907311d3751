"""Two variations on Donsker and Varadhan's formula."""

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray, Scalar, ScalarLike

import discrepancy_core as dc


class MINE(dc.DonskerVaradhan):
    """The gradient of log E[e^v] divides by a moving average, since one batch's mean biases it."""

    decay: ScalarLike = 0.9

    def __check_init__(self) -> None:
        if isinstance(self.decay, int | float) and not 0 <= self.decay < 1:
            raise ValueError(f"decay is a rate from 0 to below 1, not {self.decay}.")

    def first_memory(self) -> Scalar:
        """The logarithm of the average; a new critic's scores are near zero."""
        return jnp.zeros(())

    def remembering_loss(
        self, memory: Scalar, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray
    ) -> tuple[Scalar, Scalar]:
        gain = p.mean(p.values)
        price = gain - self.value(p, q, key=key)
        fixed = jax.lax.stop_gradient(price)
        memory = jnp.logaddexp(memory + jnp.log(self.decay), fixed + jnp.log1p(-self.decay))
        # Its value is minus the formula's, so that held-out rows can compare critics by it.
        return fixed + jnp.exp(fixed - memory) * (price - fixed) - gain, memory


class SMILE(dc.DonskerVaradhan):
    """Mismatched scores are held within ±`clip`, which trades variance for bias."""

    clip: ScalarLike = 5.0

    def __check_init__(self) -> None:
        dc.positive("clip", self.clip)

    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        return super().value(p, q.holding(jnp.clip(q.values, -self.clip, self.clip)), key=key)
