"""A distance between characteristic functions, as a Discrepancy plugin."""

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray, Scalar

import discrepancy_core as dc


class Waves(dc.Discrepancy):
    """The mean squared gap between how two samples answer random waves."""

    count: int

    @property
    def reads_features(self) -> bool:
        return True

    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        x, y = (each.values - p.mass[None] @ p.values for each in (p, q))
        variance = p.mean((x**2).sum(axis=1)) + q.mean((y**2).sum(axis=1))
        unit = jax.lax.stop_gradient(jnp.sqrt(jnp.where(variance > 0, variance, 1)))
        frequencies = 2 * jax.random.normal(key, (x.shape[1], self.count), x.dtype) / unit
        a, b = p.mass @ jnp.exp(1j * x @ frequencies), q.mass @ jnp.exp(1j * y @ frequencies)
        # Taking out each row's pairing with itself makes the value unbiased.
        own = [(each.mass**2).sum() for each in (p, q)]
        within = sum(((m * m.conj()).real - s) / (1 - s) for m, s in zip((a, b), own, strict=True))
        return (within - 2 * (a * b.conj()).real).mean()


def waves(*, count: int = 64) -> dc.Objective:
    """Distance between characteristic functions, in time linear in the rows."""
    return dc.Objective(Waves(dc.whole("count", count)))


@dc.hookimpl
def discrepancy_methods() -> dict[str, dc.Factory]:
    return {"waves": waves}
