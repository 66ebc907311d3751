"""Kernels. Add two with `+`."""

import abc
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar, ScalarLike

import discrepancy_core as dc
from discrepancy_core import extend

Left = Float[Array, "n columns"]
Right = Float[Array, "m columns"]
Gram = Float[Array, "n m"]
RowKernel = Callable[[Float[Array, " columns"], Float[Array, " columns"]], Scalar]


class Kernel(eqx.Module):
    """A symmetric function k(x, y) of two rows, which the MMD compares samples by.

    A subclass defines `__call__`. Its fields that are not numbers, arrays or kernels must be
    static. The sum of two kernels, `first + second`, is a kernel.
    """

    @abc.abstractmethod
    def __call__(self, x: Left, y: Right) -> Gram:
        """The Gram matrix.

        Args:
            x: Some rows.
            y: Other rows, with the same columns.

        Returns:
            The matrix with k(x[i], y[j]) at row i and column j.
        """

    def with_bandwidth(self, median: Callable[[], ScalarLike]) -> "Kernel":
        """This kernel, with `median()` for any bandwidth that was left out.

        Args:
            median: Gives the median distance between rows. It is called only if it is needed.

        Returns:
            A kernel that can be called.
        """
        return self

    @property
    def shift_invariant(self) -> bool:
        """Whether moving all rows alike leaves the MMD as it is."""
        return False

    def __add__(self, other: "Kernel") -> "Kernel":
        return Sum(self, other)


class _Radial(Kernel):
    """A function of the Euclidean distance over a bandwidth."""

    bandwidth: ScalarLike | None = None

    def __check_init__(self) -> None:
        if self.bandwidth is not None:
            extend.positive("bandwidth", self.bandwidth)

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
    """The Gaussian kernel, k(x, y) = exp(-‖x - y‖²/2σ²).

    Attributes:
        bandwidth: The length σ, in the data's units; by default the median distance between rows.
    """

    def _at_unit_bandwidth(self, x: Left, y: Right) -> Gram:
        return jnp.exp(-extend.squared_distances(x, y) / 2)


class Laplace(_Radial):
    """The Laplace kernel, k(x, y) = exp(-‖x - y‖/σ), with the Euclidean norm.

    Attributes:
        bandwidth: The length σ, in the data's units; by default the median distance between rows.
    """

    def _at_unit_bandwidth(self, x: Left, y: Right) -> Gram:
        return jnp.exp(-extend.distances(x, y))


class InverseMultiquadric(_Radial):
    """The kernel k(x, y) = 1/√(1 + ‖x - y‖²/σ²), whose heavy tail still sees distant rows.

    Attributes:
        bandwidth: The length σ, in the data's units; by default the median distance between rows.
    """

    def _at_unit_bandwidth(self, x: Left, y: Right) -> Gram:
        return jax.lax.rsqrt(1 + extend.squared_distances(x, y))


class Distance(Kernel):
    """The negated Euclidean distance, k(x, y) = -‖x - y‖, whose MMD² is the energy distance.

    References:
        Sejdinovic et al. (2013), https://arxiv.org/abs/1207.6076
    """

    @dc.checked
    def __call__(self, x: Left, y: Right) -> Gram:
        # Squares of units like 1e25 would overflow float32.
        unit = extend.largest(y) if x.dtype != jnp.float64 else 1.0
        return -unit * extend.distances(x / unit, y / unit)

    @property
    def shift_invariant(self) -> bool:
        return True


class Linear(Kernel):
    """The linear kernel, k(x, y) = x·y, whose MMD is the distance between the means."""

    @dc.checked
    def __call__(self, x: Left, y: Right) -> Gram:
        return jnp.matmul(x, y.T, precision="highest")

    @property
    def shift_invariant(self) -> bool:
        return True


class Polynomial(Kernel):
    """The polynomial kernel, k(x, y) = (scale · x·y + offset)^degree.

    Attributes:
        degree: The highest order of the moments that the MMD compares.
        scale: The factor on the dot product; by default one over the number of columns.
        offset: Zero or more. At zero, only the moments of order `degree` count.
    """

    degree: int = eqx.field(default=3, static=True)
    scale: float | None = None
    offset: float = 1.0

    def __check_init__(self) -> None:
        if not isinstance(self.degree, int) or self.degree < 1:
            raise ValueError(f"degree must be a whole number from 1 up, not {self.degree!r}.")
        extend.positive("offset", self.offset, or_zero=True)
        extend.positive("scale", 1.0 if self.scale is None else self.scale)

    def __call__(self, x: Left, y: Right) -> Gram:
        scale = 1 / x.shape[1] if self.scale is None else self.scale
        return (scale * Linear()(x, y) + self.offset) ** self.degree


class Sum(Kernel):
    """The sum of two kernels, as `first + second` gives it. Its MMD² is the sum of theirs."""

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
    """A kernel from a function of two rows.

    Attributes:
        function: Takes two vectors to one number. It must be symmetric and positive definite,
            and written with `jax.numpy`.
    """

    function: RowKernel = eqx.field(static=True)

    @dc.checked
    def __call__(self, x: Left, y: Right) -> Gram:
        return extend.pairwise(self.function, x, y, "kernel")


def anchored(kernel: Kernel, x: Left, y: Right) -> Gram:
    """The kernel centred at the origin: k(x, y) - k(x, 0) - k(0, y) + k(0, 0).

    Terms in one row alone cancel from MMD² and from HSIC, but on the way they would swamp the
    digits of the rest. Anchored, the negated distance is positive definite too.
    """
    origin = jnp.zeros_like(x[:1])
    return kernel(x, y) - kernel(x, origin) - kernel(origin, y) + kernel(origin, origin)
