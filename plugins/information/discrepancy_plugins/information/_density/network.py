"""A conditional density q(y | x) that is sharp enough for ten nats.

Each side is first straightened by a learned map of its own. Then each column of y is predicted from
x and the columns before it, by a mixture density network. All functions take batches.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from discrepancy_core import extend

from .scores import KNOTS

Points = Float[Array, "rows columns"]
Terms = Float[Array, " rows"]
Flag = Bool[Array | np.ndarray, ""]  # an array, so that both values share one compiled program

_WIDTH = 48
_COMPONENTS = 6
_HIDDEN_GAIN = 1.5
_OUTPUT_GAIN = 0.01  # so that each map starts as the identity and each density as a normal one
_FAR = 1e3  # beyond any normal score
_TINY = 1e-9
# The components start side by side, and together about as wide as a standard normal.
_START = np.concatenate(
    [np.zeros(_COMPONENTS), np.linspace(-1, 1, _COMPONENTS), np.full(_COMPONENTS, -0.5)]
).tolist()


class _Perceptron(eqx.Module):
    """Two hidden layers and a linear term, or a stack of such. A matrix's last row is its bias."""

    layers: tuple[Float[Array, "*stack _inputs _outputs"], ...]

    def __init__(
        self, inputs: int, outputs: int, rng: np.random.Generator, stack: tuple[int, ...] = ()
    ) -> None:
        sizes = (
            (inputs, _WIDTH, _HIDDEN_GAIN),
            (_WIDTH, _WIDTH, _HIDDEN_GAIN),
            (_WIDTH + inputs, outputs, _OUTPUT_GAIN),
        )
        self.layers = tuple(
            jnp.asarray(rng.normal(0, gain / (fan_in + 1) ** 0.5, (*stack, fan_in + 1, fan_out)))
            for fan_in, fan_out, gain in sizes
        )

    def __call__(self, inputs: Float[Array, "... inputs"]) -> Float[Array, "... outputs"]:
        def affine(layer: Array, values: Array) -> Array:
            return values @ layer[..., :-1, :] + layer[..., -1:, :]

        first, second, last = self.layers
        hidden = jax.nn.silu(affine(second, jax.nn.silu(affine(first, inputs))))
        return affine(last, jnp.concatenate([hidden, inputs], axis=-1))


class Warp(eqx.Module):
    """An increasing broken line for each column, then a residual network of them all.

    The lines undo the sampling noise in the ranks, which is larger than what ten nats leave
    unexplained. The network need not be one to one. If it folds, the warped points only lose
    information, but the change of variables no longer gives a density of the points themselves.
    """

    log_slopes: Float[Array, "columns pieces"]
    residual: _Perceptron

    def __init__(self, columns: int, rng: np.random.Generator) -> None:
        self.log_slopes = jnp.asarray(np.zeros((columns, len(KNOTS) - 1)))
        self.residual = _Perceptron(columns, columns, rng)

    def __call__(self, points: Points) -> Points:
        stretched, _ = self._stretch(points)
        return stretched + self.residual(stretched)

    def with_log_determinant(self, points: Points, may_fold: Flag) -> tuple[Points, Terms]:
        """The warped points and log |det J|. Unless it `may_fold`, the network is left out."""
        stretched, log_slopes = self._stretch(points)
        bent, along = jax.linearize(lambda each: each + may_fold * self.residual(each), stretched)
        axes = jnp.eye(points.shape[1], dtype=points.dtype)
        jacobian = jax.vmap(lambda axis: along(jnp.broadcast_to(axis, points.shape)).T)(axes)
        return bent, log_slopes + _log_determinant(jacobian)

    def _stretch(self, points: Points) -> tuple[Points, Terms]:
        starts = np.array([-_FAR, *KNOTS[1:-1]])
        ends = np.array([*KNOTS[1:-1], _FAR])
        values = points[..., None]
        covered = jnp.clip(values, starts, ends) - np.clip(0, starts, ends)
        is_inside = (starts <= values) & (values < ends)
        stretched = (covered * jnp.exp(self.log_slopes)).sum(axis=-1)
        return stretched, (is_inside * self.log_slopes).sum(axis=(-1, -2))


def _log_determinant(vectors: Float[Array, "columns columns rows"]) -> Terms:
    """log |det| for each row by Gram-Schmidt, which for such small matrices outruns LAPACK."""
    total = jnp.zeros(vectors.shape[-1], vectors.dtype)
    for _ in range(len(vectors)):
        first, rest = vectors[0], vectors[1:]
        squared_norm = (first**2).sum(axis=0) + _TINY
        total += jnp.log(squared_norm) / 2
        vectors = rest - first * (rest * first).sum(axis=1, keepdims=True) / squared_norm
    return total


class ConditionalDensity(eqx.Module):
    """q(y | x). With x all zeros it is a density of y alone."""

    x_warp: Warp
    y_warp: Warp
    heads: _Perceptron

    def __init__(self, x_columns: int, y_columns: int, rng: np.random.Generator) -> None:
        self.x_warp = Warp(x_columns, rng)
        self.y_warp = Warp(y_columns, rng)
        # Beside its mixture, each head gives a shift and a log scale for all of the components.
        self.heads = _Perceptron(x_columns + y_columns, 2 + len(_START), rng, (y_columns,))

    def __call__(self, x: Points, y: Points, may_fold: Flag) -> Terms:
        """log q(y | x). It is sure to integrate to one only if y's warp may not fold."""
        warped, log_determinant = self.y_warp.with_log_determinant(y, may_fold)
        return self.of_warped(self.x_warp(x), warped) + log_determinant

    def of_warped(self, x: Points, y: Points) -> Terms:
        """The log density of the warped y, given the warped x."""
        columns = y.shape[1]
        is_earlier = np.tri(columns, k=-1, dtype=bool)[:, None]
        conditions = jnp.broadcast_to(x, (columns, *x.shape)), jnp.where(is_earlier, y, 0)
        outputs = self.heads(jnp.concatenate(conditions, axis=-1))
        shifts, log_scales = outputs[..., 0], outputs[..., 1]
        mixtures = extend.GaussianMixture.from_outputs(outputs[..., 2:] + np.array(_START))
        residuals = (y.T - shifts) * jnp.exp(-log_scales)
        return (mixtures.log_density(residuals) - log_scales).sum(axis=0)
