"""Kernels. Add two with `+`."""

import abc
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar, ScalarLike

import discrepancy_core as dc

Left, Right, Gram = Float[Array, "n columns"], Float[Array, "m columns"], Float[Array, "n m"]


class Kernel(eqx.Module):
    """Gives the kernel between every row of x and every row of y.

    Fields that are not numbers, arrays or kernels must be static.
    """

    @abc.abstractmethod
    def __call__(self, x: Left, y: Right) -> Gram: ...

    def with_bandwidth(self, median: Callable[[], ScalarLike]) -> "Kernel":
        """This kernel, with `median()` for any bandwidth that was left out."""
        return self

    @property
    def shift_invariant(self) -> bool:
        """Whether moving all rows alike leaves the MMD as it is."""
        return False

    def __add__(self, other: "Kernel") -> "Kernel":
        return Sum(self, other)


class _Radial(Kernel):
    bandwidth: ScalarLike | None = None

    def __check_init__(self) -> None:
        if self.bandwidth is not None:
            dc.positive("bandwidth", self.bandwidth)

    @abc.abstractmethod
    def _at_unit_bandwidth(self, x: Left, y: Right) -> Gram: ...

    @dc.checked
    def __call__(self, x: Left, y: Right) -> Gram:
        if self.bandwidth is None:
            raise ValueError("A kernel called on its own needs a bandwidth.")
        return self._at_unit_bandwidth(x / self.bandwidth, y / self.bandwidth)

    def with_bandwidth(self, median: Callable[[], ScalarLike]) -> Kernel:
        return type(self)(median()) if self.bandwidth is None else self

    @property
    def shift_invariant(self) -> bool:
        return True


class Gaussian(_Radial):
    """exp(-r²/2σ²), where σ is the bandwidth: by default the median distance."""

    def _at_unit_bandwidth(self, x: Left, y: Right) -> Gram:
        return jnp.exp(-dc.squared_distances(x, y) / 2)


class Laplace(_Radial):
    """exp(-r/σ), with r the Euclidean distance."""

    def _at_unit_bandwidth(self, x: Left, y: Right) -> Gram:
        return jnp.exp(-dc.distances(x, y))


class InverseMultiquadric(_Radial):
    """1/√(1 + r²/σ²), whose heavy tail still sees distant rows."""

    def _at_unit_bandwidth(self, x: Left, y: Right) -> Gram:
        return jax.lax.rsqrt(1 + dc.squared_distances(x, y))


class Distance(Kernel):
    """-r, whose MMD² is the energy distance."""

    @dc.checked
    def __call__(self, x: Left, y: Right) -> Gram:
        # Squares of units like 1e25 would overflow float32.
        unit = dc.largest(y) if x.dtype != jnp.float64 else 1.0
        return -unit * dc.distances(x / unit, y / unit)

    @property
    def shift_invariant(self) -> bool:
        return True


class Linear(Kernel):
    """x·y, whose MMD is the distance between the means."""

    @dc.checked
    def __call__(self, x: Left, y: Right) -> Gram:
        return jnp.matmul(x, y.T, precision="highest")

    @property
    def shift_invariant(self) -> bool:
        return True


class Polynomial(Kernel):
    """(scale · x·y + offset)^degree, where scale is 1/columns by default."""

    degree: int = eqx.field(default=3, static=True)
    scale: float | None = None
    offset: float = 1.0

    def __check_init__(self) -> None:
        if not isinstance(self.degree, int) or self.degree < 1:
            raise ValueError(f"degree must be a whole number from 1 up, not {self.degree!r}.")
        dc.positive("offset", self.offset, or_zero=True)
        dc.positive("scale", 1.0 if self.scale is None else self.scale)

    def __call__(self, x: Left, y: Right) -> Gram:
        scale = 1 / x.shape[1] if self.scale is None else self.scale
        return (scale * Linear()(x, y) + self.offset) ** self.degree


class Sum(Kernel):
    """What `first + second` gives."""

    first: Kernel
    second: Kernel

    def __call__(self, x: Left, y: Right) -> Gram:
        return self.first(x, y) + self.second(x, y)

    def with_bandwidth(self, median: Callable[[], ScalarLike]) -> Kernel:
        return Sum(self.first.with_bandwidth(median), self.second.with_bandwidth(median))

    @property
    def shift_invariant(self) -> bool:
        return self.first.shift_invariant and self.second.shift_invariant


class Custom(Kernel):
    """A symmetric, positive definite function of two rows, written with `jax.numpy`."""

    function: Callable[[Float[Array, " columns"], Float[Array, " columns"]], Scalar] = eqx.field(
        static=True
    )

    @dc.checked
    def __call__(self, x: Left, y: Right) -> Gram:
        return dc.pairwise(self.function, x, y, "kernel")
