"""Two variations on Donsker and Varadhan's formula."""

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray, Scalar, ScalarLike

import discrepancy_core as dc
from discrepancy_core import extend


class MINE(dc.DonskerVaradhan):
    """E_P[v] - log E_Q[e^v], with a moving average in the gradient of the second term.

    That gradient is E_Q[∇v e^v]/E_Q[e^v]. One batch's mean in the denominator would bias it, so
    an exponential moving average over the batches stands there instead.

    Attributes:
        decay: The share of the average that each update keeps, from 0 to below 1.

    References:
        Belghazi et al. (2018), https://arxiv.org/abs/1801.04062
    """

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
        """The critic's loss, and the logarithm of the moving average after this batch."""
        joint_mean = p.mean(p.values)
        log_partition = joint_mean - self.value(p, q, key=key)
        detached = jax.lax.stop_gradient(log_partition)
        log_average = jnp.logaddexp(
            memory + jnp.log(self.decay), detached + jnp.log1p(jnp.negative(self.decay))
        )
        # This equals the log partition function, so that validation rows can compare critics by
        # the loss. Only its gradient is rescaled, from the batch's mean to the moving average.
        surrogate = detached + jnp.exp(detached - log_average) * (log_partition - detached)
        return surrogate - joint_mean, log_average


class SMILE(dc.DonskerVaradhan):
    """E_P[v] - log E_Q[e^clip(v, -τ, τ)]: Donsker-Varadhan with less variance and more bias.

    Attributes:
        clip: The limit τ on the scores of mismatched pairs.

    References:
        Song and Ermon (2020), https://arxiv.org/abs/1910.06222
    """

    clip: ScalarLike = 5.0

    def __check_init__(self) -> None:
        extend.positive("clip", self.clip)

    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        clipped = jnp.clip(q.values, jnp.negative(self.clip), self.clip)
        return super().value(p, q.holding(clipped), key=key)
