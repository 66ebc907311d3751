"""Ranking columns by what they add: to given columns, or step by step to those chosen so far."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np
from tqdm import tqdm

import discrepancy_core as dc

from .features import TERMS
from .gains import Gains
from .interactions import interactions
from .results import RankedColumn

_MOST_CHOSEN = 30
_LEAST_GAIN = 5e-4  # nats; networks differ by about this much by luck, however many rows they have
_FALSE_CHOICE = 0.01  # The chance that sampling noise makes the gain of any idle column clear.
_PROPOSALS = 3  # pairs and columns that the search for interactions puts forward at each step
_FALSE_PROPOSAL = 0.5  # The chance of any, where nothing is left to find. Networks then judge it.
_REDUNDANT = (
    0.5  # A column that adds nothing comes last if the chosen ones explain this share of it.
)


def by_gain(
    gains: Gains, alone: Mapping[str, dc.Estimate], given: tuple[str, ...]
) -> list[RankedColumn]:
    """Each column of `alone`, by what it adds to the given ones."""
    gains.condition_on(given)
    names = tqdm(alone, unit="column", disable=None, leave=False)
    found = [RankedColumn(name, gains.of([name]), given, alone[name]) for name in names]
    return sorted(found, key=lambda each: (-each.estimate.value, gains.redundancy(each.name)))


def stepwise(
    gains: Gains,
    alone: Mapping[str, dc.Estimate],
    given: tuple[str, ...],
    rng: np.random.Generator,
) -> list[RankedColumn]:
    """Forward selection, and then the columns that add nothing clear, the most redundant last."""
    search = _Search(gains, alone, given)
    ranked: list[RankedColumn] = []
    with tqdm(unit="column", disable=None, leave=False) as progress:
        while search.left and len(ranked) < _MOST_CHOSEN and (names := search.best(rng)):
            for name in names:
                ranked.append(
                    RankedColumn(name, search.gain(name), search.known, alone[name], True)
                )
                search.choose(name)
                progress.update()
    rest = [RankedColumn(it, search.gain(it), search.known, alone[it], False) for it in search.left]

    def order(column: RankedColumn) -> tuple[float, float]:
        redundancy = 0 if search.is_clear(column.estimate) else gains.redundancy(column.name)
        return redundancy * (redundancy > _REDUNDANT), -column.estimate.value

    return ranked + sorted(rest, key=order)


class _Search:
    """The columns that are known and left, and the gains measured since the last was chosen."""

    def __init__(
        self, gains: Gains, alone: Mapping[str, dc.Estimate], given: tuple[str, ...]
    ) -> None:
        self._gains = gains
        self.known = given
        # Each column's latest gain, which is seldom less than its next.
        self.left = {name: each.value for name, each in alone.items()}
        self._measured = {} if given else dict(alone)
        z_scores = [NormalDist().inv_cdf(it) for it in (_FALSE_CHOICE / len(alone), 0.025)]
        self._half_widths = z_scores[0] / z_scores[1]
        if given:
            gains.condition_on(given)

    def gain(self, name: str) -> dc.Estimate:
        """What a column adds to those that are known."""
        if name not in self._measured:
            self._measured[name] = self._gains.of([name])
            self.left[name] = self._measured[name].value
        return self._measured[name]

    def is_clear(self, gain: dc.Estimate) -> bool:
        """Whether a gain is beyond chance, by Bonferroni's correction for all the columns."""
        low, _ = gain.interval
        return low > 0 and gain.value > max(self._half_widths * (gain.value - low), _LEAST_GAIN)

    def choose(self, name: str) -> None:
        """Make a column known."""
        self._gains.condition_on([name])
        self.known += (name,)
        self._measured = {}
        del self.left[name]

    def best(self, rng: np.random.Generator) -> Sequence[str]:
        """The column that adds most, or a pair that adds more for each; none if none is clear."""
        proposals = self._proposals(rng)
        for names in proposals:
            for name in names:
                self.gain(name)
        best, most = list[str](), 0.0
        # Minoux's lazy greedy search: a column whose last gain is beaten is not measured again.
        for name in sorted(self.left, key=lambda each: -self.left[each]):
            if best and self.left[name] <= most:
                break
            if self.is_clear(gain := self.gain(name)) and gain.value > most:
                best, most = [name], gain.value
        for pair in (names for names in proposals if len(names) == 2):
            if self.is_clear(gain := self._gains.of(pair)) and gain.value / 2 > most:
                best, most = sorted(pair, key=lambda each: -self.left[each]), gain.value / 2
        return best

    def _proposals(self, rng: np.random.Generator) -> list[list[str]]:
        """Columns that seem to matter beside known ones, and pairs that do beside each other."""
        gains, names = self._gains, [*self.left, *self.known]
        columns = [gains.columns[name] for name in names]
        squares = np.triu(interactions(columns, gains.rows, gains.target, gains.chances, rng))
        squares = squares[: len(self.left)]
        tests = TERMS**3 * math.comb(len(names) + 1, 2)
        least = NormalDist().inv_cdf(_FALSE_PROPOSAL / tests / 2) ** 2
        strongest = np.argsort(-squares, axis=None)[:_PROPOSALS]
        return [
            [names[each] for each in sorted({first, second}) if each < len(self.left)]
            for first, second in zip(*np.unravel_index(strongest, squares.shape), strict=True)
            if squares[first, second] > least
        ]
