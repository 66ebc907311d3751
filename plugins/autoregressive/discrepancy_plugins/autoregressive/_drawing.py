"""Drawing a block of rows, one column at a time.

The networks run on the device. The cells are made on the host, in double precision, so that a sum
or a copy of earlier cells is exact.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from ._conditionals import COMPONENTS, Conditional, Observed, features_of
from ._critic import Bins, quantised
from ._formulas import Formula, Table
from ._network import Network, log_likelihoods, predict
from ._quantiles import Values
from ._rules import Cells, Selection

# A cell that breaks a rule gets more tries, several at once. After the last its row is given up.
_MORE_TRIES = (7, 120)
_ALIGNMENT = 64  # bytes


def _by_members(function: Callable[..., PyTree]) -> Callable[..., PyTree]:
    """Compile a function of one network for an ensemble, whose members each take a strip of rows.

    `turn` moves the members along the strips, so that a row meets other ones in other columns.
    The inputs come cut into strips, and the function's last argument is cut here.
    """

    def of_ensemble(
        ensemble: Network, turn: int, inputs: Float[Array, "members inputs strip"], more: PyTree
    ) -> PyTree:
        members = len(ensemble.weights.first)
        turned = jax.tree.map(lambda each: each[(jnp.arange(members) + turn) % members], ensemble)
        strips = jax.tree.map(lambda each: each.reshape(*each.shape[:-1], members, -1), more)
        results = jax.vmap(function, (0, 0, -2), -2)(turned, inputs, strips)
        return jax.tree.map(lambda each: each.reshape(*each.shape[:-2], -1), results)

    return jax.jit(of_ensemble)


@_by_members
def _distribution(network: Network, inputs: Array, usable: Array) -> tuple[Array, Array, Array]:
    logits, means, log_scales = predict(network, inputs, usable)
    return jnp.exp(logits - logits.max(axis=0)), means, log_scales


@_by_members
def _log_likelihoods(network: Network, inputs: Array, observed: Observed) -> Array:
    return log_likelihoods(predict(network, inputs, observed.usable), observed)


class Block:
    """Rows under construction, each with an importance weight.

    Attributes:
        cells: The columns so far, and NaN in the others.
        log_weights: The log probability of each row's fixed cells; -inf if it breaks a rule.
    """

    def __init__(self, columns: int, features: int, rows: int, rng: np.random.Generator) -> None:
        self.cells = Cells(np.full((columns, rows), np.nan), np.zeros((columns, rows), np.int8))
        self.log_weights = np.zeros(rows)
        self._rng = rng
        # The last feature stays zero, for the inputs that only pad a network.
        self._features = np.empty((features + 1, rows), np.float32)
        self._features[-1] = 0
        self._filled = 0

    @property
    def table(self) -> Table:
        return self.cells.values

    def bins(self, features: Int[np.ndarray, " chosen"]) -> Bins:
        """Some of the features, as a critic reads them."""
        return quantised(self._features[features])

    def draw(self, conditional: Conditional, network: Network) -> None:
        """Add a column from its distribution, truncated to the values that obey its rules."""
        bases = conditional.bases(self.table)
        rows = self._look_up(conditional)
        if len(rows):
            self._draw_until_valid(conditional, network, bases, rows)
        self._add_features(conditional, bases)

    def fix(self, conditional: Conditional, network: Network, values: float | Values) -> None:
        """Add a column with given values, and weigh each row by how likely it makes them."""
        bases = conditional.bases(self.table)
        rows = self._look_up(conditional)
        tries = np.ones(len(self.log_weights))
        if len(rows):
            # Truncation divides by the chance of a valid draw. The tries that one takes are
            # geometric, and so an unbiased estimate of one over that chance.
            tries = self._draw_until_valid(conditional, network, bases, rows)
        _put(self.cells, conditional, slice(None), values)
        if len(rows):
            observed = conditional.observe(self.table)
            likelihoods = self._run(_log_likelihoods, conditional, network, observed)
            self.log_weights[rows] += (likelihoods + np.log(tries))[rows]
        self.log_weights[~conditional.is_valid(self.cells, slice(None))] = -np.inf
        self._add_features(conditional, bases)

    def solve(
        self, conditional: Conditional, network: Network, formula: Formula, result_step: float
    ) -> None:
        """Add a column with the value that a given result, the formula's first column, leaves."""
        margin = conditional.margin
        values = margin.grid.round(formula(self.table))
        self.fix(conditional, network, values)
        if not formula.is_sum:
            # The Jacobian: how many of the column's steps round to the same product.
            slopes = np.abs(formula.weights[0] * values / self.table[formula.columns[0]])
            steps = np.fmax(slopes * result_step / margin.step, 1 if margin.grid.step else 1e-300)
            self.log_weights += np.log(steps)

    def restore(self, conditional: Conditional, values: Values) -> None:
        """Add a column that another block drew."""
        _put(self.cells, conditional, slice(None), values)
        self._add_features(conditional, conditional.bases(self.table))

    def _look_up(self, conditional: Conditional) -> Int[np.ndarray, " open"]:
        """Fill in the cells that a lookup gives, and return the other rows that are still alive."""
        alive = self.log_weights > -np.inf
        if conditional.lookup is None:
            return np.flatnonzero(alive)
        results, known = conditional.lookup.look_up(self.table)
        _put(self.cells, conditional, slice(None), results)
        self.log_weights[known & ~conditional.is_valid(self.cells, slice(None))] = -np.inf
        return np.flatnonzero(alive & ~known)

    def _run(
        self,
        program: Callable[..., PyTree],
        conditional: Conditional,
        network: Network,
        more: PyTree,
    ) -> PyTree:
        members, _, size = network.weights.first.shape
        strips = self._features.reshape(len(self._features) * members, -1)
        chosen = conditional.padded_inputs(size) * members + np.arange(members)[:, None]
        inputs = _aligned((members, size, strips.shape[1]))
        strips.take(chosen, axis=0, out=inputs, mode="wrap")
        turn = int(self._rng.integers(members))
        return jax.device_get(program(network, turn, inputs, more))

    def _draw_until_valid(
        self,
        conditional: Conditional,
        network: Network,
        bases: Float[np.ndarray, "offsets rows"],
        rows: Int[np.ndarray, " open"],
    ) -> Values:
        """Returns how many tries each row of the block took."""
        odds, means, log_scales = self._run(_distribution, conditional, network, ~np.isnan(bases))
        possible = np.flatnonzero(conditional.possible())
        cumulative = odds[possible]
        for place in range(1, len(cumulative)):
            cumulative[place] += cumulative[place - 1]
        size = len(self.log_weights)

        def propose(some: Selection) -> Values:
            own = cumulative[:, some]
            threshold = (1 - self._rng.random(own.shape[1], np.float32)) * own[-1]
            outcomes = possible[(own < threshold).sum(axis=0, dtype=np.uint8)]
            scores = np.zeros(0)
            if conditional.margin.is_smooth:
                chosen = np.minimum(outcomes, COMPONENTS - 1) * size + np.arange(size)[some]
                noise = self._rng.standard_normal(len(chosen))
                scores = means.take(chosen) + np.exp(log_scales.take(chosen)) * noise
            return conditional.values(outcomes, scores, bases[:, some])

        proposed = propose(slice(None))
        some = slice(None) if len(rows) == size else rows
        _put(self.cells, conditional, some, proposed[some])
        rows = rows[~conditional.is_valid(self.cells, some)]
        tries = np.ones(size)
        for more in _MORE_TRIES:
            if not len(rows):
                break
            repeated = rows.repeat(more)
            trial = _copied(self.cells, conditional, repeated)
            _put(trial, conditional, slice(None), proposed := propose(repeated))
            valid = conditional.is_valid(trial, slice(None)).reshape(len(rows), more)
            first = valid.argmax(axis=1)
            _put(self.cells, conditional, rows, proposed[np.arange(len(rows)) * more + first])
            tries[rows] += np.where(valid.any(axis=1), first + 1, more)
            rows = rows[~valid.any(axis=1)]
        self.log_weights[rows] = -np.inf
        return tries

    def _add_features(
        self, conditional: Conditional, bases: Float[np.ndarray, "offsets rows"]
    ) -> None:
        margin = conditional.margin
        values = self.table[conditional.column]
        features = features_of(margin, conditional.offsets, values, bases)
        self._features[self._filled : self._filled + len(features)] = features
        self._filled += len(features)


def _aligned(shape: tuple[int, ...]) -> Float[np.ndarray, "..."]:
    """An empty array that XLA can read on a CPU without copying it."""
    size = 4 * math.prod(shape)
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % _ALIGNMENT :][:size].view(np.float32).reshape(shape)


def _put(cells: Cells, conditional: Conditional, rows: Selection, values: float | Values) -> None:
    column = conditional.column
    cells.values[column, rows] = values
    cells.tokens[column, rows] = conditional.margin.tokens(cells.values[column, rows])


def _copied(cells: Cells, conditional: Conditional, rows: Int[np.ndarray, " rows"]) -> Cells:
    """Some rows, of which only the columns that the conditional's rules read are filled in."""
    copy = Cells(*(np.empty((len(each), len(rows)), each.dtype) for each in cells))
    for column in {column for rule in conditional.rules for column in rule.columns}:
        copy.values[column] = cells.values[column].take(rows)
        copy.tokens[column] = cells.tokens[column].take(rows)
    return copy
