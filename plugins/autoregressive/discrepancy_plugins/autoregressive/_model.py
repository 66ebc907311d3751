"""The trained model: sampling from it, with or without conditions."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

import discrepancy_core as dc
from discrepancy_core import extend

from ._conditionals import Conditional, features_of
from ._critic import Bins, Critic
from ._drawing import Block
from ._formulas import Formula, Table
from ._margins import Margin
from ._network import Network
from ._quantiles import Values
from ._reservoir import Reservoir
from ._rules import Equation, Lookup, Order, Rule
from ._saving import flatten
from ._threads import in_threads

# Rows are drawn in blocks of one of these sizes: few programs, and little overhead a row.
_SMALL_BLOCK, _BLOCK = 512, 8192
_MOST_BLOCKS_AT_ONCE = 16
# Conditions are met by weighing proposals: up to this many cells, or this many rows for each one
# wanted if that is more.
_MOST_PROPOSED_CELLS = 30_000_000
_MOST_PROPOSED_A_ROW = 50
# Values that no proposal in this many blocks can reach are taken to break a rule.
_MOST_FRUITLESS_BLOCKS = 12
_FEWEST_KEPT = 200  # proposals, however few rows are wanted
# The least effective sample size that still stands for a distribution.
_FEWEST_EFFECTIVE = 20
# Drawing is given up when this many rows have broken a rule, and this many more for each one kept.
_MOST_FAILURES, _MOST_TRIED_A_ROW = 50_000, 100


class UnmetConditionError(ValueError):
    """The model has no rows, or far too few, with the values that were given.

    Attributes:
        column: The place of a column whose value is impossible by itself, if there is one.
    """

    def __init__(self, message: str, column: int | None = None) -> None:
        super().__init__(message)
        self.column = column


@dataclass(frozen=True, repr=False)
class AutoregressiveModel(extend.Model):
    """The product of each column's distribution given the earlier ones.

    Attributes:
        conditionals: The columns, in the order in which they are drawn.
        networks: The ensemble of each.
        critic: What decides which of the drawn rows are kept.
        example: The shape of one example. Its entries are the columns, in row-major order.
    """

    conditionals: tuple[Conditional, ...]
    networks: tuple[Network, ...]
    critic: Critic
    example: tuple[int, ...]

    def rules(self, names: Sequence[str] | None = None) -> tuple[str, ...]:
        """The equations, dependencies and orders that were found, and that every sample obeys.

        Args:
            names: What to call the columns; by default `x0`, `x1` and so on.

        Returns:
            Each rule in words. Pairs of values that never occur together are not listed.
        """
        names = names or [f"x{place}" for place in range(len(self.conditionals))]
        kinds = (Equation, Lookup, Order)
        words = (r.describe(names) for k in kinds for r in self._rules if isinstance(r, k))
        return tuple(dict.fromkeys(words))

    def sample(
        self,
        n: int,
        *,
        key: dc.Seed = 0,
        labels: Int[np.ndarray, " n"] | None = None,
        given: Mapping[int, float] | None = None,
    ) -> Float[np.ndarray, "n *example"]:
        """Draw new examples.

        Args:
            n: How many.
            key: A JAX key or an integer.
            labels: Refused. Make the class a column, and give that.
            given: The value of some columns, by their place. The others then follow their
                conditional distribution, whether they are drawn before these or after.

        Returns:
            One example a row.

        Raises:
            UnmetConditionError: The model gives `given` no chance, or too small a one to sample.
        """
        if labels is not None:
            raise ValueError("autoregressive takes no labels. Use given= for a column of classes.")
        if not isinstance(given, Mapping | None):
            raise TypeError(f"given maps places to values, such as {{0: 2}}, not {given!r:.80}.")
        n = dc.whole("n", n, 0)
        seed = int(extend.host_rng(key).integers(2**63))
        samples = self.table(n, seed, self._encoded(given or {}))
        for each in self.conditionals:
            samples[each.column] = each.margin.decode(samples[each.column])
        return samples.T.reshape(n, *self.example)

    def bins_of(self, table: Table) -> Bins:
        """Rows in the plugin's own numbers, as its critic reads them."""

        def of_block(first: int) -> Bins:
            own = table[:, first : first + _BLOCK]
            block = self._block(own.shape[1])
            for each in self.conditionals:
                block.restore(each, own[each.column])
            return block.bins(np.flatnonzero(self._is_judged))

        return np.hstack(in_threads(of_block, range(0, table.shape[1], _BLOCK)))

    def table(self, n: int, seed: int, fixed: Mapping[int, float]) -> Table:
        """New rows in the plugin's own numbers, with some columns `fixed`."""
        samples = np.empty((len(self.conditionals), n))
        tables = self._tables(n, fixed, seed)
        filled = 0
        while filled < n:
            table = next(tables)[:, : n - filled]
            samples[:, filled : filled + table.shape[1]] = table
            filled += table.shape[1]
        return samples

    def arrays(self) -> Mapping[str, np.ndarray]:
        return self._saved[0]

    def description(self) -> Mapping[str, Any]:
        return self._saved[1]

    @property
    def _rules(self) -> list[Rule]:
        return [rule for each in self.conditionals for rule in each.rules]

    @property
    def _margins(self) -> dict[int, Margin]:
        return {each.column: each.margin for each in self.conditionals}

    @cached_property
    def _saved(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        return flatten({each.name: getattr(self, each.name) for each in fields(self)})

    @cached_property
    def _is_judged(self) -> Bool[np.ndarray, " features"]:
        """For each feature of all the columns, whether the critic reads it."""
        nothing = np.zeros((len(self.conditionals), 0))
        judged = []
        for each in self.conditionals:
            size = len(features_of(each.margin, each.offsets, nothing[0], each.bases(nothing)))
            judged += np.isin(range(size), each.margin.essential_features).tolist()
        return np.array(judged)

    def _encoded(self, given: Mapping[int, float]) -> dict[int, float]:
        margins = self._margins
        fixed = {}
        for column, value in given.items():
            if column not in margins:
                raise ValueError(
                    f"given names column {column!r}. Give places from 0 to {len(margins) - 1}."
                )
            margin = margins[column]
            encoded = margin.encode(np.array([value], float))
            rounded = margin.grid.round(encoded)
            on_grid = np.isclose(rounded, encoded, rtol=1e-12, atol=0, equal_nan=True)
            with np.errstate(over="ignore"):
                on_grid |= rounded.astype(np.float32) == encoded  # as a float32 sample has it
            if not (np.isfinite(value) and on_grid[0] and margin.allows(rounded)[0]):
                raise UnmetConditionError(
                    f"The model never draws {value!r} in column {column}. Give a value like those "
                    "in the data.",
                    column,
                )
            fixed[column] = float(rounded[0])
        return fixed

    def _tables(self, n: int, fixed: Mapping[int, float], seed: int) -> Iterator[Table]:
        """Valid rows without end, in lots of about as many as are still wanted."""
        places = [place for place, each in enumerate(self.conditionals) if each.column in fixed]
        done = max(places, default=-1) + 1
        made = tried = 0
        for lot in count():
            # A few more than are wanted, since some rows run into a rule that they cannot obey.
            wanted = int((n - made) * 1.02 / self.critic.least_kept) + 32
            if fixed:
                starts = self._conditioned(wanted, fixed, done, (seed, lot))
            else:
                starts = np.empty(
                    (len(self.conditionals), min(wanted, _BLOCK * _MOST_BLOCKS_AT_ONCE))
                )
            for table in self._finished(starts, done, (seed, lot)):
                made += table.shape[1]
                yield table
            tried += max(starts.shape[1], _SMALL_BLOCK)
            if tried > _MOST_FAILURES + _MOST_TRIED_A_ROW * made:
                raise UnmetConditionError(
                    "The model finds hardly any row that obeys the data's rules. Give fewer "
                    "conditions, or fit it on more rows."
                )

    def _block(self, rows: int, *stream: int) -> Block:
        rng = np.random.default_rng(stream)
        return Block(len(self.conditionals), len(self._is_judged), rows, rng)

    def _finished(self, starts: Table, done: int, stream: tuple[int, ...]) -> list[Table]:
        """The rows that are kept, after drawing all but the first `done` columns of `starts`."""
        size = _BLOCK if starts.shape[1] > _BLOCK // 2 else _SMALL_BLOCK

        def finish(first: int) -> Table:
            own = starts[:, first : first + size]
            block = self._block(size, *stream, 0, first)
            # Neighbours in a block share their members of the ensembles, so they are scattered.
            rng = np.random.default_rng([*stream, 3, first])
            places = rng.permutation(size)
            for each in self.conditionals[:done]:
                block.restore(each, own[each.column].take(places, mode="wrap"))
            for each, network in zip(self.conditionals[done:], self.networks[done:], strict=True):
                block.draw(each, network)
            chances = self.critic.log_chances(block.bins(np.flatnonzero(self._is_judged)))
            kept = block.log_weights + chances > -rng.standard_exponential(size)
            rows = places.argsort()[: own.shape[1]]
            return block.table.take(rows[kept[rows]], axis=1)

        return in_threads(finish, range(0, starts.shape[1], size))

    def _conditioned(
        self, n: int, fixed: Mapping[int, float], done: int, stream: tuple[int, ...]
    ) -> Table:
        """Rows with their first `done` columns, by likelihood weighting and resampling."""
        solved = self._solved(fixed)

        def propose(number: int) -> tuple[Table, Values]:
            block = self._block(_BLOCK, *stream, 1, number)
            for column, value in fixed.items():
                block.table[column] = value
            for each, network in zip(self.conditionals[:done], self.networks, strict=False):
                if each.column in fixed:
                    block.fix(each, network, fixed[each.column])
                elif each.column in solved:
                    formula = solved[each.column]
                    block.solve(each, network, formula, self._margins[formula.columns[0]].step)
                else:
                    block.draw(each, network)
            return block.table, block.log_weights

        rng = np.random.default_rng([*stream, 2])
        reservoir = Reservoir(max(n, _FEWEST_KEPT), len(self.conditionals), rng)
        most = max(_MOST_PROPOSED_CELLS // done, _MOST_PROPOSED_A_ROW * n) // _BLOCK + 1
        proposed = 0
        while proposed < most and not reservoir.suffices_for(n):
            more = min(max(proposed // 2, n // _BLOCK + 1), _MOST_BLOCKS_AT_ONCE)
            for proposal in in_threads(propose, range(proposed, proposed + more)):
                reservoir.add(*proposal)
            proposed += more
            if not reservoir.effective_size and proposed >= _MOST_FRUITLESS_BLOCKS:
                break
        if reservoir.effective_size < _FEWEST_EFFECTIVE:
            raise UnmetConditionError(
                "The model has no rows, or too few to sample, with all the given values. Give "
                "fewer of them, or values that occur together in the data."
            )
        if reservoir.effective_size < n / 2:
            warnings.warn(
                "The given values are so rare that the sample is worth only about "
                f"{reservoir.effective_size:,.0f} different rows. Give fewer of them.",
                stacklevel=2,
            )
        return reservoir.resample(n)

    def _solved(self, fixed: Mapping[int, float]) -> dict[int, Formula]:
        """For each given result, its last free part as a formula. Chance would never hit it."""
        order = [each.column for each in self.conditionals]
        solved = {}
        for rule in self._rules:
            if isinstance(rule, Equation) and not np.isnan(fixed.get(rule.target, np.nan)):
                free = [each for each in rule.formula.columns if each not in fixed]
                last = max(free, key=order.index, default=None)
                if last is not None and rule.formula.has_one_solution(
                    last, fixed[rule.target], self._margins[last]
                ):
                    solved[last] = rule.formula.solved_for(last, rule.target)
        return solved
