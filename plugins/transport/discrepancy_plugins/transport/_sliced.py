"""The sliced Wasserstein distance."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

import discrepancy_core as dc

from ._base import Transport, check_power, on_unit_scale, root
from ._line import line_costs


class SlicedWasserstein(Transport):
    """The p-th root of the mean of W_p^p along random directions."""

    p: float = eqx.field(default=1, static=True)
    projections: int = eqx.field(default=128, static=True)

    def __check_init__(self) -> None:
        check_power(self.p)
        dc.whole("projections", self.projections)

    @property
    def unit(self) -> str:
        return "data units"

    def bias_rate(self, columns: int) -> float:
        return 1 / 2

    @eqx.filter_jit
    def value(self, p: dc.Batch, q: dc.Batch, *, key: PRNGKeyArray) -> Scalar:
        p, q, unit = on_unit_scale(p, q)
        columns = p.values.shape[1]
        count = self.projections if columns > 1 else 1

        def costs(
            directions: Float[Array, "lines columns"], p: dc.Batch, q: dc.Batch
        ) -> Float[Array, " lines"]:
            x, y = (jnp.matmul(directions, each.values.T, precision="highest") for each in (p, q))
            return line_costs(x, y, p, q, self.p)

        rounds = -(-count * (len(p) + len(q)) // (1 << (21 if dc.on_cpu() else 26)))
        rounds += -rounds % dc.device_count()
        directions = _directions(count, columns, key).astype(p.values.dtype)
        if rounds == 1:
            return unit * root(costs(directions, p, q).mean(), self.p)
        lines = jnp.resize(directions, (rounds, -(-count // rounds), columns))
        found = dc.map_over_devices(costs, lines, p, q)
        return unit * root(found.ravel()[:count].mean(), self.p)


def _directions(count: int, columns: int, key: PRNGKeyArray) -> Float[Array, "count columns"]:
    """Each is uniform on the sphere. Sets at right angles give a steadier mean."""
    size = min(count, columns)
    frames, _ = jnp.linalg.qr(
        jax.random.normal(key, (-(-count // size), columns, size), jnp.float32)
    )
    return frames.mT.reshape(-1, columns)[:count]
