"""Whether two variables depend on each other."""

from typing import Any, SupportsIndex

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Float, PRNGKeyArray

from .._backend.checks import checked, whole
from .._backend.devices import off_mesh, replicated
from .._backend.keys import Seed, as_key
from .._backend.streams import host_rng
from .._data.reading import read_paired
from .._data.results import TestResult
from .._data.sample import Sample
from .._pieces.information import Information, PairCritic
from .._pieces.protocols import IndependenceTester
from .._training.early_stopping import Sides
from .information import for_pairs, is_constant, measure, shuffled_rows
from .on_mesh import on_mesh
from .pair_critic import scaled, train_pair_judge
from .registry import resolve
from .resampling import p_value

_BLOCK = 128


@checked
def independence_test(
    x: Any,
    y: Any,
    method: Any,
    *,
    permutations: SupportsIndex = 999,
    key: Seed = 0,
    critic: PairCritic | None = None,
    mesh: Mesh | None = None,
) -> TestResult:
    """Test whether paired x and y are independent. The level is exact for any method.

    A method with a critic trains it on half of the rows and shuffles y within the other half.
    The arguments are those of `mutual_information` and `two_sample_test`.
    """
    found, key = for_pairs(resolve(method, "independence_test"), critic), as_key(key)
    count, (p, q) = whole("permutations", permutations), read_paired(x, y)
    if is_constant(p) or is_constant(q):
        return TestResult(0.0, 1.0, 0.0)
    found, critic, key = off_mesh((found, critic, key))
    with on_mesh(mesh, found, key, p.values, q.values):
        if isinstance(found, IndependenceTester):
            return found.independence_test(p.flat(), q.flat(), permutations=count, key=key)
        if isinstance(found, Information):
            information, values = _held_out(found, critic, p, q, count, key)
        else:
            rng = host_rng(key, 1)
            orders = (rng.permutation(len(q)) if n else np.arange(len(q)) for n in range(count + 1))
            values = np.array([measure(found, None, p, q.take(each), key).value for each in orders])
            information = float(values[0])
    return TestResult.of_dependence(information, p_value(values, 1e-9 * np.abs(values).max()))


def _held_out(
    method: Information,
    critic: PairCritic | None,
    x: Sample,
    y: Sample,
    count: int,
    key: PRNGKeyArray,
) -> tuple[float, Float[np.ndarray, " shuffles"]]:
    """The critic's score, and the sum of its scores on the pairs as given and as shuffled."""
    scoring, stopping, training = np.split(
        shuffled_rows(len(x), key), [len(x) // 2, 5 * len(x) // 8]
    )
    judge = train_pair_judge(method, critic, scaled(x, y, training), training, stopping, key)
    every, rng, sums = Information(judge.method.objective), host_rng(key, 1), np.zeros(count + 1)
    # Shuffling within blocks is as exact, and its cost is linear in the rows.
    for rows, sides in judge.blocks(scoring, _BLOCK):
        scores = np.asarray(_matrix(every, judge.critic, sides, key), np.float64)
        orders = np.tile(np.arange(rows), (count + 1, 1))
        rng.permuted(orders[1:], axis=1, out=orders[1:])
        sums += scores[np.arange(rows), orders].sum(axis=1)
    return judge.score(scoring[: 8 * judge.rows_a_call], key).value, sums


@eqx.filter_jit
def _matrix(
    method: Information, critic: PairCritic, sides: Sides, key: PRNGKeyArray
) -> Float[Array, "rows rows"]:
    p, q = method.outputs(*sides, critic=critic, key=key)
    # In reading order, the diagonal's entries are one more than a row apart.
    runs = jnp.column_stack([p.values[:-1], q.values.reshape(-1, len(p))])
    return replicated(jnp.append(runs, p.values[-1]).reshape(len(p), len(p)))
