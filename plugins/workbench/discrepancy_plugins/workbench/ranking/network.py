"""Small networks that give the chances of a target's bins, each for rows that it never saw."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from discrepancy_core import extend

from .features import Features, Target
from .variables import Labels

#: Each network is scored on one fold, and stopped early on half of the next.
FOLDS = 4
# Chosen on sums, products, waves and XORs of a few columns, at 500 and 2,000 rows.
_WIDTH, _BATCH, _RATE, _WEIGHT_DECAY = 24, 128, 0.03, 0.1
_CHECKS, _MOST_VALIDATED = 20, 2048
_AVERAGING = 0.9
# A group lasso on each input's weights switches idle inputs off. Times √rows, it grows between
# these, since at first an input that matters only beside others looks idle too.
_LASSOS = 0.2, 1.0
_RIDGE = 15  # over the rows: a normal prior on all output weights but those of a linear mean
_ROWS_A_STEP, _FEWEST_STEPS, _MOST_STEPS = 20, 500, 1200
_FIRST_WEIGHTS = 0.3
_TINY = 1e-12
# Inputs are padded to this times a power of four, so that few programs compile.
_FEWEST_INPUTS = 16
_FLOOR = 1e-3  # The target's own distribution gets this share, so that no one row decides a mean.


class _Network(eqx.Module):
    """Two gated layers beside a linear one. Their outputs start at zero."""

    first: Float[Array, "inputs gates"]
    first_bias: Float[Array, " gates"]
    second: eqx.nn.Linear
    last: Float[Array, "hidden outputs"]
    linear: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    def __init__(self, inputs: int, outputs: int, key: PRNGKeyArray) -> None:
        first_key, bias_key, second_key = jax.random.split(key, 3)
        self.first = _FIRST_WEIGHTS * jax.random.normal(first_key, (inputs, 2 * _WIDTH))
        self.first_bias = _FIRST_WEIGHTS * jax.random.normal(bias_key, (2 * _WIDTH,))
        self.second = eqx.nn.Linear(_WIDTH, 2 * _WIDTH, key=second_key)
        self.last = jnp.zeros((_WIDTH, outputs))
        self.linear = jnp.zeros((inputs, outputs))
        self.bias = jnp.zeros(outputs)

    def __call__(self, row: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        hidden = _gated(row @ self.first + self.first_bias)
        hidden += _gated(self.second(hidden))
        return hidden @ self.last / _WIDTH**0.5 + row @ self.linear + self.bias


# A network, the moving average of its weights, and the optimiser's state.
_State = tuple[PyTree, PyTree, optax.OptState]
# The rows and the lasso of one step, or of several.
_Lessons = tuple[Int[Array, "*steps batch"], Float[Array, "*steps"]]


def _gated(both: Float[Array, " gates"]) -> Float[Array, " hidden"]:
    gates, values = jnp.split(both, 2)
    return jax.nn.soft_sign(gates) * values


class _Bins(eqx.Module):
    """`Target` on the device."""

    shares: Float[Array, " bins"]
    scores: Float[Array, " bins"]
    is_smooth: Bool[Array, " bins"]
    shapes: Float[Array, "shapes bins"]

    def log_chances(
        self, network: _Network, rows: Float[Array, "rows inputs"]
    ) -> Float[Array, "rows bins"]:
        """A normal in the bins' scores, tilted by the shapes. Zero outputs give the shares."""
        outputs = jax.vmap(network)(rows)
        mean, sharpness, tilts = outputs[:, :1], outputs[:, 1:2], outputs[:, 2:]
        distances = (self.scores - mean) * jnp.exp(4 * jax.nn.soft_sign(sharpness / 4))
        normal = (self.scores**2 - distances**2) / 2
        # The normal moves chance among the smooth bins, and leaves their total as it is.
        weights = jnp.where(self.is_smooth, self.shares, _TINY)
        total = jax.nn.logsumexp(normal, axis=1, b=weights / weights.sum(), keepdims=True)
        normal = jnp.where(self.is_smooth, normal - total, 0)
        return jax.nn.log_softmax(jnp.log(self.shares) + normal + tilts @ self.shapes)


def held_out_chances(
    features: Features, target: Target, units: Labels, key: PRNGKeyArray
) -> Float[np.ndarray, "rows bins"]:
    """Each row's chances, from a network trained on other folds.

    With one key, networks start alike and see the same batches, whatever their inputs. So two
    sets of inputs differ by their information more than by luck.

    Args:
        features: Centred inputs.
        target: What to predict.
        units: Each row's group, numbered from 0 in a random order. There are at least `FOLDS`.
        key: It fixes the first weights and the batches.
    """
    rows, width = features.shape
    padded = _FEWEST_INPUTS
    while padded < width:
        padded *= 4
    inputs = jnp.asarray(np.pad(features, ((0, 0), (0, padded - width))), jnp.float32)
    bins = _Bins(*map(jnp.asarray, (target.shares, target.scores, target.is_smooth, target.shapes)))
    steps = int(np.clip(rows // _ROWS_A_STEP, _FEWEST_STEPS, _MOST_STEPS))
    rng = extend.host_rng(key)
    folds = units % FOLDS
    chances = np.empty((rows, len(target.shares)), np.float32)
    for fold in range(FOLDS):
        validates = units % (2 * FOLDS) == (fold + 1) % FOLDS
        trains = (folds != fold) & ~validates
        batches = rng.choice(np.flatnonzero(trains), (_CHECKS, steps // _CHECKS, _BATCH))
        # Rows are repeated up to one size for all folds, which share a program.
        validation = rng.permutation(np.flatnonzero(validates))
        validation = np.resize(validation, min(rows // FOLDS, _MOST_VALIDATED))
        test = np.resize(np.flatnonzero(folds == fold), np.bincount(folds).max())
        own_key = jax.random.fold_in(key, fold)
        chances[test] = _fitted(inputs, target.bins, bins, batches, validation, test, own_key)
    return (1 - _FLOOR) * chances + _FLOOR * target.shares


@jax.jit
def _fitted(
    inputs: Float[Array, "rows inputs"],
    truths: Int[Array, " rows"],
    bins: _Bins,
    batches: Int[Array, "checks steps batch"],
    validation: Int[Array, " validated"],
    test: Int[Array, " tested"],
    key: PRNGKeyArray,
) -> Float[Array, "tested bins"]:
    """Train with a moving average of the weights, and keep the average that validates best."""
    steps = batches.shape[0] * batches.shape[1]
    lassos = jnp.linspace(*_LASSOS, steps).reshape(batches.shape[:2]) / len(inputs) ** 0.5
    schedule = optax.cosine_decay_schedule(_RATE, steps)
    optimiser = optax.chain(
        optax.clip_by_global_norm(1.0), optax.adamw(schedule, weight_decay=_WEIGHT_DECAY)
    )

    def loss(network: _Network, rows: Int[Array, " some"]) -> Float[Array, ""]:
        log_chances = bins.log_chances(network, inputs[rows])
        return -jnp.take_along_axis(log_chances, truths[rows, None], axis=1).mean()

    def penalised(
        network: _Network, rows: Int[Array, " some"], lasso: Float[Array, ""]
    ) -> Float[Array, ""]:
        norms = jnp.sqrt(jnp.sum(network.first**2, axis=1) + 1e-8).sum()
        norms += jnp.sqrt(network.linear**2 + 1e-6).sum() / 2
        squares = jnp.sum(network.last**2) + jnp.sum(network.linear[:, 1:] ** 2)
        return loss(network, rows) + lasso * norms + _RIDGE * squares / len(inputs)

    def step(state: _State, lesson: _Lessons) -> tuple[_State, None]:
        network, average, moments = state
        updates, moments = optimiser.update(jax.grad(penalised)(network, *lesson), moments, network)
        network = eqx.apply_updates(network, updates)
        return (network, optax.incremental_update(network, average, 1 - _AVERAGING), moments), None

    def check(state: _State, lessons: _Lessons) -> tuple[_State, tuple[_Network, Float[Array, ""]]]:
        state, _ = jax.lax.scan(step, state, lessons)
        return state, (state[1], loss(state[1], validation))

    first: PyTree = _Network(inputs.shape[1], 2 + len(bins.shapes), key)
    state = first, first, optimiser.init(first)
    _, (averages, losses) = jax.lax.scan(check, state, (batches, lassos))
    best = jax.tree.map(lambda each: each[jnp.nanargmin(losses)], averages)
    return jnp.exp(bins.log_chances(best, inputs[test]))
