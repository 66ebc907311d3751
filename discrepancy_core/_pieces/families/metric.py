"""Discrepancies that are a distance when the critic is 1-Lipschitz."""

from collections.abc import Sequence

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float

from ..._data.results import Kind
from ..._data.scaling import Scaling, Values
from ..layers import Cone, Reshape
from ..protocols import Constraint, Critic
from .base import Calibration, Family, Validation


class LipschitzMetric(Family):
    """A value that grows with the critic's Lipschitz constant, and is a distance where that is 1.

    The difference of means is one: by Kantorovich-Rubinstein duality it is then at most W1. All
    columns share one scale, which keeps distances. No constraint holds the constant at exactly 1,
    so the value is divided by the one proven or observed. It never saturates.

    References:
        Arjovsky, Chintala and Bottou (2017), https://arxiv.org/abs/1701.07875
    """

    @property
    def description(self) -> str:
        return "a metric through a Lipschitz critic"

    def check_trainable(self, constraints: Sequence[Constraint], name: str) -> None:
        if not constraints:
            raise ValueError(
                f"{name} with no constraint is unbounded: the critic would only grow. Add "
                "GradientPenalty, SpectralNorm or WeightClipping."
            )

    def closed_form_critics(
        self, p: Float[np.ndarray, "n *example"], q: Float[np.ndarray, "m *example"]
    ) -> list[Critic]:
        """A linear and a radial critic: the best ones for a shift, and for a move along rays.

        With many columns, a network needs far more rows than they do to find the same.
        """
        p = p.reshape(len(p), -1)
        q = q.reshape(len(q), -1)
        shift = p.mean(axis=0) - q.mean(axis=0)
        outwards = np.linalg.norm(p, axis=1).mean() - np.linalg.norm(q, axis=1).mean()
        origin = jax.device_put(np.zeros_like(p[0]))
        return [
            eqx.nn.Sequential([Reshape((-1,)), _linear(shift)]),
            eqx.nn.Sequential([Reshape((-1,)), Cone(origin), _linear(np.array([outwards]))]),
        ]

    def scaling(self, values: Values) -> Scaling:
        return Scaling.standard(values).common()

    def inputs(self, scaling: Scaling, values: Values) -> Float[np.ndarray, "..."]:
        return scaling.forward(values)

    def calibrate(self, validation: Validation) -> Calibration:
        spread = validation.scaling.spread.flat[0]
        # A flat critic scores zero whatever it is divided by.
        return Calibration(factor=float(spread / (validation.lipschitz_constant() or 1)))

    def kind(self, declared: Kind, *, certified: bool) -> Kind:
        return "lower-bound" if certified else declared


def _linear(weight: Float[np.ndarray, " inputs"]) -> eqx.nn.Linear:
    layer = eqx.nn.Linear(len(weight), 1, use_bias=False, key=jax.random.key(0))
    return eqx.tree_at(lambda each: each.weight, layer, jax.device_put(weight[None]))
