"""Segments that half of the rows suggest and the other half confirm."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...schema.coded import Coded
from ..joint import Joint
from ..results import Mix, RelationshipResult, Segment
from .aspects import Aspect, aspects_of
from .conditions import Cuts, Members, members
from .describing import Confirmed, describe_segments, drawn
from .mix import find_mix
from .pool import Pool
from .rivals import Trial
from .search import FEWEST_ROWS, Candidate, Grid, Scan, standardised

# Limits on the work. In a wider table the columns with the fewest values make the conditions, and
# those that changed most are followed.
_MOST_CONDITION_COLUMNS, _MOST_FOLLOWED, _MOST_ASPECTS, _MOST_SHARES = 48, 48, 160, 12
_MOST_PRODUCTS = 1e9  # of one scan of all aspects
_MOST_SEARCHED, _MOST_A_COLUMN, _MOST_CHANGED = 8, 4, 16
_MOST_PROFILES, _ROWS_A_PROFILE = 48, 40_000
# A segment is tested from the first score, which chance often reaches. So only a few columns are
# searched for one, and only once each, unless they reach the second.
_FAINT, _CLEAR, _ALWAYS_SEARCHED = 0.0, 8.0, 2
_LEAST_CLARITY = 1.0  # on the half that proposes it
# A confirmed segment may be redrawn on all the rows, if they share this much of their rows.
_LEAST_OVERLAP = 0.5


@dataclass(frozen=True)
class Location:
    """What was found. `p_value` is exact, and 1 unless it alone shows that the tables differ."""

    segments: tuple[Segment, ...] = ()
    mix: tuple[Mix, ...] = ()
    p_value: float = 1.0


@dataclass(frozen=True)
class _Proposal:
    """A candidate's trial, the rows that played no part in it, and its share of the level."""

    trial: Trial
    unseen: Members
    weight: float


class Locator:
    """The search for segments in these columns, on the rows that the joint tests read.

    Args:
        columns: All that are compared.
        changed: The names of those whose own change is significant, the strongest first.
        joint: The rows, in the bins that may be dealt to A and B.
        rng: For the split into halves.
    """

    def __init__(
        self, columns: list[Coded], changed: Sequence[str], joint: Joint, rng: np.random.Generator
    ) -> None:
        self._cuts = {each.name: Cuts(each) for each in columns}
        self._changed = [self._cuts[name] for name in changed[:_MOST_CHANGED]]
        self._pool = Pool.of(joint, self._changed, rng)
        self._first_half = self._pool.first_half(rng)
        self._seed = joint.relabelling.seed

    def locate(self, level: float, share: float | None, broken: Collection[str]) -> Location:
        """The segments and the changes of mix.

        Args:
            level: The p-value up to which a segment is confirmed.
            share: If no other test found a difference, the part of `level` that is left for an
                exact test of the segments. None is named unless one passes that too, so the
                overall level holds.
            broken: The names of the columns with a finding, which no mix explains or causes.
        """
        fewest = min(self._pool.in_b.sum(), (~self._pool.in_b).sum())
        if len(self._cuts) < 2 or fewest < 4 * FEWEST_ROWS:
            return Location()
        halves = self._first_half, ~self._first_half
        proposals = [it for half in halves for it in self._proposals(half, exact=share is not None)]
        confirmed = list(self._confirmed(proposals, level))
        p_value = 1.0
        if share is not None and confirmed:
            p_value = min(self._exact_p_value(each, level * share) for _, each in confirmed) / share
            if p_value > level:
                return Location()
        segments = describe_segments([each for each, _ in confirmed])
        sound = [each for each in self._changed if each.column.name not in broken]
        spared = {name for each in segments for name in each.columns}
        return Location(segments, find_mix(self._pool, sound, spared), p_value)

    def drawn(self, results: Sequence[RelationshipResult]) -> tuple[RelationshipResult, ...]:
        """Changed relationships, the first few dozen each with its profile."""
        rows = self._pool.rows[:_ROWS_A_PROFILE]
        first = results[:_MOST_PROFILES]
        found = (drawn(it, self._cuts[it.names[0]], self._cuts[it.names[1]], rows) for it in first)
        return *found, *results[_MOST_PROFILES:]

    @cached_property
    def _scan(self) -> Scan:
        simplest = sorted(self._cuts.values(), key=lambda each: len(each.column.levels))
        varied = [each for each in simplest if np.count_nonzero(each.column.counts.sum(0)) > 1]
        return Scan.of(Grid((varied or simplest)[:_MOST_CONDITION_COLUMNS]), self._pool.rows)

    @cached_property
    def _aspects(self) -> list[list[Aspect]]:
        most = int(np.clip(_MOST_ASPECTS // min(len(self._cuts), _MOST_FOLLOWED), 1, _MOST_SHARES))
        return [own for each in self._cuts.values() if (own := aspects_of(each.column, most))]

    def _candidates(self, half: Members) -> list[Candidate]:
        """What one half suggests, the best first."""
        scan = self._scan[half]
        aspects = _followed(self._aspects, scan)
        if not aspects:
            return []
        most_rows = int(_MOST_PRODUCTS / (2 * len(aspects) * scan.grid.offsets[-1]))
        promise = scan[:most_rows].promise(aspects)
        best: dict[str, Aspect] = {}
        for place in np.argsort(-promise, stable=True):
            if promise[place] >= (_FAINT if len(best) < _ALWAYS_SEARCHED else _CLEAR):
                best.setdefault(aspects[place].column.name, aspects[place])
        searched = list(best.values())[:_MOST_SEARCHED]
        found = [each for aspect in searched for each in _peeled(scan, aspect)]
        return sorted(found, key=lambda each: -each.score)

    def _proposals(self, half: Members, *, exact: bool) -> list[_Proposal]:
        """Those candidates with their weights in Bonferroni's inequality, which sum to a half.

        Echoes of other changes are weeded out first, so that they take none of the level. That
        reads the margins of both halves, which an `exact` test forbids.
        """
        trials = [Trial(self._pool, each) for each in self._candidates(half)]
        if not exact:
            rated = [(each.clarity(half), each) for each in trials]
            rated.sort(key=lambda each: -each[0])
            trials = [each for clarity, each in rated if clarity > _LEAST_CLARITY]
        weights = 1 / np.arange(1, len(trials) + 1)
        weights /= 2 * weights.sum()
        return [_Proposal(it, ~half, own) for it, own in zip(trials, weights.tolist(), strict=True)]

    def _confirmed(
        self, proposals: list[_Proposal], level: float
    ) -> Iterator[tuple[Confirmed, _Proposal]]:
        """The clearest first. A later one must hold on the rows that its column has left."""
        rows, every = self._pool.rows, np.ones(len(self._pool.rows), bool)
        named: list[Candidate] = []
        for proposal in sorted(proposals, key=lambda each: -each.trial.clarity(every)):
            candidate = proposal.trial.candidate
            # A change in a column makes every condition on it pick other rows than before.
            moved = {each.aspect.column.name for each in named}
            taken = [it.where for it in named if it.aspect.column is candidate.aspect.column]
            left = ~np.any([~every, *(members(each, rows) for each in taken)], axis=0)
            if (
                _rests_on(candidate, moved)
                or members(candidate.where, rows[left]).sum() < FEWEST_ROWS
            ):
                continue
            pool, unseen = self._pool[left], proposal.unseen[left]
            p_value = Trial(pool, candidate).p_value(unseen) / proposal.weight
            if p_value > level:
                continue
            for redrawn in self._redrawn(candidate, left, named):
                trial = Trial(pool, redrawn)
                holds = trial.p_value(unseen) <= level and trial.clarity(every[left]) > 0
                if holds and not _rests_on(redrawn, moved):
                    named.append(redrawn)
                    yield Confirmed(redrawn, p_value), proposal
                    break

    def _redrawn(
        self, candidate: Candidate, left: Members, named: list[Candidate]
    ) -> list[Candidate]:
        """Segments of nearly the same rows, the best on all the rows first.

        One that is already named for another column costs no choice, and so tends to win.
        """
        scan, aspect = self._scan[left], candidate.aspect
        options = [scan.rated(aspect, candidate.where), scan.best(aspect)]
        for each in named:
            rated = scan.rated(aspect, each.where)
            if not _rests_on(rated, {aspect.column.name}):
                options.append(replace(rated, score=rated.score + scan.grid.price(each.where)))
        inside = members(candidate.where, scan.rows)

        def is_alike(other: Candidate) -> bool:
            theirs = members(other.where, scan.rows)
            shared = (inside & theirs).sum()
            fewer = min(inside.sum(), theirs.sum())
            return other.sign == candidate.sign and shared >= _LEAST_OVERLAP * fewer

        alike = [each for each in options if each and np.isfinite(each.score) and is_alike(each)]
        return sorted(alike, key=lambda each: -each.score)

    def _exact_p_value(self, proposal: _Proposal, level: float) -> float:
        candidate, rows = proposal.trial.candidate, self._pool.rows
        values = candidate.sign * candidate.aspect.values(rows)
        inside, threshold = members(candidate.where, rows), level * proposal.weight
        found = self._pool.permutation_p_value(
            values, inside, proposal.unseen, threshold, self._seed
        )
        return float(found / proposal.weight)


def _followed(by_column: list[list[Aspect]], scan: Scan) -> list[Aspect]:
    """All aspects, or in a wide table those of the columns that changed most on these rows."""

    def change(aspects: list[Aspect]) -> float:
        values = (np.nan_to_num(standardised(each.values(scan.rows))) for each in aspects)
        return max(abs(each[scan.in_b].sum()) for each in values)

    if len(by_column) > _MOST_FOLLOWED:
        by_column = sorted(by_column, key=change, reverse=True)[:_MOST_FOLLOWED]
    return [each for aspects in by_column for each in aspects]


def _peeled(scan: Scan, aspect: Aspect) -> Iterator[Candidate]:
    """The best segment, then the best among the rows outside it, and so on."""
    for _ in range(_MOST_A_COLUMN):
        found = scan.best(aspect)
        if found is None or found.score < _FAINT:
            return
        yield found
        if found.score < _CLEAR:
            return
        scan = scan[~members(found.where, scan.rows)]


def _rests_on(candidate: Candidate, names: Collection[str]) -> bool:
    return any(each.column.name in names for each in candidate.where)
