"""A critic's Lipschitz constant: what can be observed, and what can be proven."""

from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray, Scalar

from .._backend.checks import checked
from .._backend.keys import Seed, as_key
from .._backend.precision import working_dtype
from .._backend.streams import host_rng
from .._data.batch import Batch
from .._data.reading import Data, read_pair
from .._pieces.constraints.penalty import interpolates
from .._pieces.lipschitz import lipschitz_bound
from .._pieces.modules import gradient_norms
from .._pieces.protocols import Critic

_ROWS_A_CALL = 512


@dataclass(frozen=True)
class Audit:
    """A critic's Lipschitz constant lies between these two.

    Attributes:
        largest_slope: The largest gradient norm seen on the rows and between them.
        bound: The product of the layers' operator norms, in float64. It is `None` unless the
            critic is an `MLP` or a `Sequential` of dense layers, zero-padded convolutions and
            common activations.
    """

    largest_slope: float
    bound: float | None


@checked
def audit(critic: Critic, x: Data, y: Data, *, key: Seed = 0, labels: Data | None = None) -> Audit:
    """Bracket a critic's Lipschitz constant, between max ‖∇critic‖ on data and Π ‖layer‖.

    Args:
        critic: Any module that takes one example.
        x: A sample, as the critic takes it: for `fit.critic`, through `fit.scaling.forward`.
        y: Another. Gradients are taken on both, and at random points between them.
        key: A JAX key or an integer.
        labels: For a conditional critic, a one-hot row for each row of x. Each row of y then has
            the label of the same row of x.

    Returns:
        The largest gradient norm seen, and a proven bound if every layer is of a known kind.

    Examples:
        >>> import discrepancy_core as dc
        >>> dc.audit(lambda x: 3 * x[0] + 4 * x[1], [[0, 0], [1, 1]], [[2, 2], [3, 3]])
        Audit(largest_slope=5.0, bound=None)

    References:
        Sedghi, Gupta and Long (2019), on convolutions' norms, https://arxiv.org/abs/1805.10408
    """
    p, q = (sample.values.astype(working_dtype()) for sample in read_pair(x, y))
    one_hot = None if labels is None else np.asarray(labels)
    if one_hot is not None and not len(p) == len(q) == len(one_hot):
        raise ValueError("With labels, x, y and labels must have the same number of rows.")
    critic = eqx.nn.inference_mode(critic)
    key = as_key(key)
    order = host_rng(key).permutation(max(len(p), len(q)))

    def batches(start: int) -> list[Batch]:
        rows = np.resize(order[start : start + _ROWS_A_CALL], _ROWS_A_CALL)
        own = None if one_hot is None else jnp.asarray(one_hot[rows], p.dtype)
        return [Batch(jnp.asarray(each[rows % len(each)]), labels=own) for each in (p, q)]

    seen = [
        _largest_norm(critic, *batches(start), key=jax.random.fold_in(key, start))
        for start in range(0, len(order), _ROWS_A_CALL)
    ]
    return Audit(float(np.max(seen)), lipschitz_bound(critic, batches(0)[0]))


@eqx.filter_jit
def _largest_norm(critic: Critic, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
    places = (p, q, interpolates(p, q, key=key))
    return jnp.stack([gradient_norms(critic, each, key=key) for each in places]).max()
