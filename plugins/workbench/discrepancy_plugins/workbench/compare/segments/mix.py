"""Changes of a column that follow from another mix of rows, while like rows stay as they were."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ...schema.notes import listed
from ..results import Mix, MixEffect
from ..words import percent
from .aspects import Aspect, Values, aspects_of
from .conditions import Condition, Cuts, Rows
from .describing import movement
from .pool import Difference, Pool
from .profiles import Gauge
from .search import standardised

_STRATA = 200  # at most; in effect, every cut of a column
_MOST_SHARES = 8
# The mix is the only cause if it explains this much, and what is left is either chance or this
# little. It is part of the cause from the last share.
_MOST_OF_IT, _NEGLIGIBLE, _PART_OF_IT = 0.7, 0.1, 0.3
_LEVEL = 0.01
# The share of each table's rows that must have like rows in the other.
_LEAST_OVERLAP = 0.9
# One segment is said to be the cause if it makes this much of the mix's effect.
_ONE_SEGMENT = 0.7


@dataclass(frozen=True)
class _Target:
    """A changed column's aspects in standard deviations, the one that changed most first."""

    aspects: list[Aspect]
    values: list[Values]
    change: float


@dataclass(frozen=True)
class _Account:
    """How far one column's mix explains a target. `left` is the change among like rows."""

    target: _Target
    left: Difference
    only: bool

    @property
    def name(self) -> str:
        return self.target.aspects[0].column.name

    @property
    def explained(self) -> float:
        return 1 - self.left.value / self.target.change


def find_mix(pool: Pool, changed: list[Cuts], spared: Collection[str]) -> tuple[Mix, ...]:
    """The columns among `changed` whose mix explains others, by direct standardisation.

    Args:
        pool: The rows to read.
        changed: Columns whose own change is significant.
        spared: The names of those that changed within a segment, and so are no one's cause.
    """
    if len(changed) < 2:
        return ()
    targets = [it for each in changed if (it := _target(pool, each))]
    accounts = {
        cause: _accounts(pool, cause, targets)
        for cause in changed
        if cause.column.name not in spared
    }
    found: list[Mix] = []
    settled: set[str] = set()

    def open_accounts(cause: Cuts) -> list[_Account]:
        return [each for each in accounts[cause] if each.name not in settled]

    def merit(cause: Cuts) -> tuple[int, bool, float]:
        own = open_accounts(cause)
        closeness = sum(1 - min(abs(1 - each.explained), 1) for each in own)
        return sum(each.only for each in own), _is_categorical(cause), closeness

    while causes := [it for it in accounts if it.column.name not in settled and open_accounts(it)]:
        cause = max(causes, key=merit)
        found.append(_mix(pool, cause, open_accounts(cause), spared))
        settled |= {cause.column.name, *found[-1].columns}
    return tuple(found)


def _is_categorical(cuts: Cuts) -> bool:
    return not cuts.column.ordered or len(cuts.column.levels) <= _MOST_SHARES


def _target(pool: Pool, cuts: Cuts) -> _Target | None:
    aspects = aspects_of(cuts.column, _MOST_SHARES)
    values = [standardised(each.values(pool.rows)) for each in aspects]
    changes = [pool.difference(each) for each in values]
    order = np.argsort([-abs(each.value) for each in changes])
    if not aspects or changes[order[0]].p_value() > _LEVEL:
        return None
    return _Target([aspects[n] for n in order], [values[n] for n in order], changes[order[0]].value)


def _accounts(pool: Pool, cause: Cuts, targets: list[_Target]) -> list[_Account]:
    """Those of the targets that this column's mix explains, wholly or in part."""
    cells = cause.strata(pool.rows, _STRATA)
    count = int(cells.max()) + 1
    sizes = np.bincount(cells + count * pool.in_b, minlength=2 * count).reshape(2, count)
    shares = sizes / sizes.sum(axis=1, keepdims=True)
    shared = shares.min(axis=0) > 0
    if shares[:, shared].sum(axis=1).min() < _LEAST_OVERLAP:
        return []
    # Overlap weights: each row counts by the chance that one like it is in the other table.
    weights = shares[(~pool.in_b).astype(int), cells] / shares.sum(axis=0)[cells]
    found = []
    for target in targets:
        if target.aspects[0].column is cause.column:
            continue
        left = pool.difference(_within_strata(target.values[0], cells), True, weights)
        explained = 1 - left.value / target.change
        if explained < _PART_OF_IT:
            continue
        others = [
            pool.difference(_within_strata(it, cells), True, weights) for it in target.values[1:]
        ]
        only = explained >= _MOST_OF_IT and all(
            abs(each.value) <= _NEGLIGIBLE * abs(target.change)
            or each.p_value() > _LEVEL / len(target.values)
            for each in (left, *others)
        )
        # Any two related numbers that both moved would explain each other in part.
        if only or _is_categorical(cause):
            found.append(_Account(target, left, only))
    return found


def _within_strata(values: Values, cells: Rows) -> Values:
    """Less the mean of each row's stratum."""
    known = np.isfinite(values)
    means = np.bincount(cells, np.where(known, values, 0)) / np.bincount(cells, known).clip(1)
    return values - means[cells]


def _mix(pool: Pool, cause: Cuts, accounts: list[_Account], spared: Collection[str]) -> Mix:
    accounts = sorted(accounts, key=lambda each: (not each.only, -abs(each.target.change)))
    condition, alone = _main_segment(pool, cause, accounts[0])
    column = cause.column
    before, after = column.counts[:, condition.start : condition.stop].sum(axis=1) / column.sizes
    verb = "grew" if after > before else "shrank"
    reason = f"{condition} {verb} from {percent(before)} to {percent(after)} of the rows"
    if not alone:
        reason = f"the mix of {column.name} changed, most of all as {reason}"
    effects = [_effect(pool, each, condition, reason, each.name in spared) for each in accounts]
    summary = effects[0].summary
    for only, words in ((True, "That also explains"), (False, "It explains part of")):
        if names := [each.column for each in effects[1:] if each.only == only]:
            summary += f". {words} the change in {listed(names, 5)}"
    return Mix(
        where=str(condition),
        columns=tuple(each.column for each in effects),
        by=column.name,
        share=(float(before), float(after)),
        summary=summary,
        effects=tuple(effects),
    )


def _main_segment(pool: Pool, cause: Cuts, account: _Account) -> tuple[Condition, bool]:
    """The condition whose change of share explains most, and whether it explains enough alone."""
    values = account.target.values[0]
    known = np.isfinite(values)
    cells, in_b, count = cause.cells(pool.rows)[known], pool.in_b[known], len(cause.edges)

    def by_condition(weights: Values) -> Values:
        running = np.append(0, np.bincount(cells, weights, count).cumsum())
        return np.diff(running[cause.spans])[:, 0]

    before, after = (by_condition(own / own.sum()) for own in (~in_b, in_b))
    share = by_condition(np.ones(len(cells)) / len(cells))
    gap = by_condition(values[known] / len(cells)) / (share * (1 - share)).clip(1e-9)
    parts = (after - before) * gap / (account.target.change * account.explained)
    # Of two that explain about as much, such as a segment and all the rest, the one whose share
    # changed by the larger factor is the news.
    factors = np.abs(after - before) / share.clip(1e-9)
    near = parts >= parts.max() - _NEGLIGIBLE * abs(parts.max())
    place = int(np.where(near, factors, -1).argmax())
    return cause.condition(place), bool(parts[place] >= _ONE_SEGMENT)


def _effect(
    pool: Pool, account: _Account, condition: Condition, reason: str, has_segment: bool
) -> MixEffect:
    aspect = account.target.aspects[0]
    gauge = Gauge(aspect, np.arange(len(aspect.column.codes)))
    measure = "standard deviation" if aspect.kind == "spread" else gauge.centre
    moved = movement(gauge, measure, *gauge.measured(np.ones(len(gauge.rows), bool), measure))
    only = account.only and not has_segment
    by = condition.column.name
    if only:
        summary = f"{moved} only because {reason}"
    elif account.explained > 1 and account.left.p_value() <= _LEVEL:
        summary = f"{moved} because {reason}; among rows alike in {by}, it moved the other way"
    else:
        part = f"about {min(round(account.explained, 1), 0.9):.0%} of its change"
        summary = f"{moved} partly because {reason}, which makes {part}"
    profile = Gauge(aspect, pool.rows).across(condition.cuts, condition)
    return MixEffect(account.name, account.explained, only, summary, profile)
