"""SOAP: Adam in the eigenbasis of Shampoo's preconditioner.

A sharp conditional density makes a narrow valley for the weights. In as many steps, Adam ends up
to half a nat further from its floor.

References:
    Vyas et al. (2024), https://arxiv.org/abs/2409.11321
"""

from typing import Self

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

Matrices = Float[Array, "*stack rows columns"]

_MOMENTUM = 0.9
_MEMORY = 0.99
_EPSILON = 1e-8


class Soap(eqx.Module):
    """The optimiser's state for one weight matrix, or one stack of them.

    Attributes:
        mean: The moving average of the gradient G.
        squares: That of its squares, in the eigenbasis.
        left: That of G Gᵀ.
        right: That of Gᵀ G.
        left_axes: The eigenvectors of `left` when they were last computed.
        right_axes: Those of `right`.
    """

    mean: Matrices
    squares: Matrices
    left: Float[Array, "*stack rows rows"]
    right: Float[Array, "*stack columns columns"]
    left_axes: Float[Array, "*stack rows rows"]
    right_axes: Float[Array, "*stack columns columns"]

    @classmethod
    def start(cls, weights: Matrices) -> Self:
        *stack, rows, columns = weights.shape
        left, right = (
            jnp.broadcast_to(jnp.eye(size, dtype=weights.dtype), (*stack, size, size))
            for size in (rows, columns)
        )
        zeros = jnp.zeros_like(weights)
        return cls(zeros, zeros, _EPSILON**2 * left, _EPSILON**2 * right, left, right)

    def observe(self, gradient: Matrices) -> Self:
        """The state after one more gradient."""

        def remember(old: Array, new: Array) -> Array:
            return _MEMORY * old + (1 - _MEMORY) * new

        return type(self)(
            mean=_MOMENTUM * self.mean + (1 - _MOMENTUM) * gradient,
            squares=remember(self.squares, self._in_eigenbasis(gradient) ** 2),
            left=remember(self.left, gradient @ gradient.mT),
            right=remember(self.right, gradient.mT @ gradient),
            left_axes=self.left_axes,
            right_axes=self.right_axes,
        )

    def direction(self, step: Scalar) -> Matrices:
        """Which way is uphill, after so many gradients."""
        scale = jnp.sqrt(self.squares / (1 - _MEMORY**step)) + _EPSILON
        return self.left_axes @ (self._in_eigenbasis(self.mean) / scale) @ self.right_axes.mT

    def refreshed(self) -> Self:
        """The state in the present eigenbasis, into which the squares are carried over."""
        left_axes, right_axes = (jnp.linalg.eigh(each)[1] for each in (self.left, self.right))
        left_overlap = (left_axes.mT @ self.left_axes) ** 2
        right_overlap = (self.right_axes.mT @ right_axes) ** 2
        squares = left_overlap @ self.squares @ right_overlap
        return type(self)(self.mean, squares, self.left, self.right, left_axes, right_axes)

    def _in_eigenbasis(self, values: Matrices) -> Matrices:
        return self.left_axes.mT @ values @ self.right_axes
