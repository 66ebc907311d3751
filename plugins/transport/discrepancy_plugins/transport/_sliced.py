"""The sliced Wasserstein distance."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

import discrepancy_core as dc
from discrepancy_core import extend

from ._base import Transport, check_power, on_unit_scale, root
from ._line import line_costs

# The projected values that a device sorts at once. More directions are taken in rounds.
_CPU_VALUES_A_ROUND = 2**21
_ACCELERATOR_VALUES_A_ROUND = 2**26


class SlicedWasserstein(Transport):
    """The sliced Wasserstein distance, (E[W_p^p(θ·X, θ·Y)])^(1/p) over unit directions θ.

    Attributes:
        p: The order, at least 1.
        projections: The number of random directions in the mean.

    References:
        Bonneel et al. (2015), https://doi.org/10.1007/s10851-014-0506-3
    """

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

        values_a_round = _CPU_VALUES_A_ROUND if extend.on_cpu() else _ACCELERATOR_VALUES_A_ROUND
        rounds = math.ceil(count * (len(p) + len(q)) / values_a_round)
        rounds += -rounds % extend.device_count()
        directions = _directions(count, columns, key).astype(p.values.dtype)
        if rounds == 1:
            return unit * root(costs(directions, p, q).mean(), self.p)
        # The rounds are filled up with repeated directions, which the mean leaves out.
        by_round = jnp.resize(directions, (rounds, math.ceil(count / rounds), columns))
        all_costs = dc.map_over_devices(costs, by_round, p, q).ravel()
        return unit * root(all_costs[:count].mean(), self.p)


def _directions(count: int, columns: int, key: PRNGKeyArray) -> Float[Array, "count columns"]:
    """Orthogonal Monte Carlo: random orthonormal frames, which give a mean of less variance.

    Each direction is uniform on the sphere, up to a sign that no distance depends on.
    """
    frame_size = min(count, columns)
    shape = (math.ceil(count / frame_size), columns, frame_size)
    frames, _ = jnp.linalg.qr(jax.random.normal(key, shape, jnp.float32))
    return frames.mT.reshape(-1, columns)[:count]
