"""How steep a trained critic is: what can be seen, and what can be proven."""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray, Scalar

from .._backend.checks import checked
from .._backend.keys import Seed, as_key
from .._backend.streams import host_rng
from .._data.batch import Batch
from .._data.reading import read_pair
from .._data.scaling import working_dtype
from .._pieces.constraints.penalty import between
from .._pieces.lipschitz import slope_bound
from .._pieces.modules import slopes
from .._pieces.protocols import Critic

_ROWS_A_CALL = 512


@dataclass(frozen=True)
class Audit:
    """A critic's Lipschitz constant lies between these two.

    Attributes:
        largest_slope: The steepest gradient seen on the rows and between them.
        bound: The product of the layers' operator norms, in float64. It is `None` unless the
            critic is an `MLP` or a `Sequential` of dense layers, zero-padded convolutions and
            common activations.
    """

    largest_slope: float
    bound: float | None


@checked
def audit(critic: Critic, x: Any, y: Any, *, key: Seed = 0, labels: Any = None) -> Audit:
    """Find a critic's largest slope around two samples, and prove a bound where possible.

    Give the samples as the critic takes them: for `fit.critic`, through `fit.scaling.forward`.
    A conditional critic also needs `labels`, one-hot rows for x; y is then paired with x.
    """
    p, q = (sample.values.astype(working_dtype()) for sample in read_pair(x, y))
    if labels is not None and not len(p) == len(q) == len(labels):
        raise ValueError("With labels, x, y and labels must have the same number of rows.")
    critic, key = eqx.nn.inference_mode(critic), as_key(key)
    order = host_rng(key).permutation(max(len(p), len(q)))

    def batches(start: int) -> list[Batch]:
        rows = np.resize(order[start : start + _ROWS_A_CALL], _ROWS_A_CALL)
        hot = None if labels is None else jnp.asarray(np.asarray(labels)[rows], p.dtype)
        return [Batch(jnp.asarray(each[rows % len(each)]), labels=hot) for each in (p, q)]

    starts = range(0, len(order), _ROWS_A_CALL)
    seen = [_steepest(critic, *batches(each), key=jax.random.fold_in(key, each)) for each in starts]
    return Audit(float(np.max(seen)), slope_bound(critic, batches(0)[0]))


@eqx.filter_jit
def _steepest(critic: Critic, p: Batch, q: Batch, *, key: PRNGKeyArray) -> Scalar:
    return jnp.stack([slopes(critic, at, key=key) for at in (p, q, between(p, q, key=key))]).max()
