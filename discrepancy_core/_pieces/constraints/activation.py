"""A function on the critic's raw output."""

from jaxtyping import Array, Float

from ..._backend.checks import checked
from ..protocols import Activation, Constraint


class DomainActivation(Constraint):
    """Maps the critic's raw output into the range that a discrepancy may read.

    It takes the place of an f-divergence's own activation. With `IPM`, `jax.nn.sigmoid` gives
    total variation.
    """

    function: Activation

    @checked
    def __init__(self, function: Activation) -> None:
        self.function = function

    def __call__(self, raw: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
        return self.function(raw)
