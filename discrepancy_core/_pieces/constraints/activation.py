"""A function on the critic's raw output."""

from jaxtyping import Array, Float

from ..._backend.checks import checked
from ..protocols import Activation, Constraint


class DomainActivation(Constraint):
    """Maps the critic's raw output v to T = function(v), in the range that a discrepancy may read.

    It takes the place of an f-divergence's own activation. With `IPM`, `jax.nn.sigmoid` gives
    total variation.

    Args:
        function: An elementwise function, written with `jax.numpy`.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """

    function: Activation

    @checked
    def __init__(self, function: Activation) -> None:
        self.function = function

    def __call__(self, raw: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
        return self.function(raw)
