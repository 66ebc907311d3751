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
        u, v = (jnp.hstack([jnp.cos(z @ frequencies), jnp.sin(z @ frequencies)]) for z in (x, y))
        a, b = p.mass @ u / self.count**0.5, q.mass @ v / self.count**0.5
        # Taking out each row's pairing with itself makes the value unbiased.
        s, t = p.mass @ p.mass, q.mass @ q.mass
        return (a @ a - s) / (1 - s) + (b @ b - t) / (1 - t) - 2 * a @ b


def waves(*, count: int = 64) -> dc.Objective:
    """Distance between characteristic functions, in time linear in the rows."""
    return dc.Objective(Waves(dc.whole("count", count)))


@dc.hookimpl
def discrepancy_methods() -> dict[str, dc.Factory]:
    return {"waves": waves}
