"""The five families of tests in a comparison, and what they say together."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import discrepancy_core as dc
from discrepancy_core import extend

from ..schema.coded import Coded
from ..schema.notes import privacy_notes, reading_notes
from ..schema.tables import THREADS
from .binned import Binned
from .effects import describe
from .grouping import Grouping
from .integrity.inspection import inspect
from .joint import Joint, JointChange
from .margins import compare_margins
from .matching import Matched
from .relabelling import Relabelling, Relabellings
from .relationships import relationships
from .results import ColumnResult, Finding, RelationshipResult, Verdict
from .segments.locating import Locator
from .typical import typical_rows

# How the tests of the distribution divide what the checks of integrity leave of the level.
_COLUMNS, _PAIRS, _SPREAD, _SEGMENTS = 0.5, 0.3, 0.15, 0.05
_RANDOM_STREAM = 6


@dataclass(frozen=True)
class _Dependence:
    """What the joint tests found. `telling` is what the columns' own changes do not explain."""

    p_value: float
    relationships: tuple[RelationshipResult, ...]
    telling: list[JointChange]


def judge(tables: Matched, grouping: Grouping, level: float, key: "dc.Seed") -> Verdict:
    """Compare two matched tables. Every p-value is adjusted for all the tests made.

    Raises:
        ValueError: Nothing was found, and nothing could have been: there is no column to compare,
            or there are too few rows or given groups to reach `level`.
    """
    rng = extend.host_rng(key, _RANDOM_STREAM)
    every = [*tables.columns, *tables.periods.derived]
    relabellings = Relabellings.of(tables.rows, every, grouping, rng)
    relabelling = relabellings.joint
    integrity = inspect(tables, relabellings, level)
    left = 1 - integrity.share_of_level

    columns = [Binned(column) for column in tables.columns]
    tested = columns + [Binned(column) for column in tables.periods.derived]
    margins = compare_margins(tested, relabellings, level * left * _COLUMNS, rng)
    p_values = np.minimum(margins.p_values / (left * _COLUMNS), 1).tolist()
    with ThreadPoolExecutor(THREADS) as pool:
        result_of = partial(_result, findings=integrity.findings, level=level)
        results = list(pool.map(result_of, tested, p_values))
    broken = {finding.column for finding in integrity.findings}

    def rank(place: int) -> tuple[bool, float, float]:
        result = results[place]
        return result.name not in broken, max(result.p_value, level), -round(result.strength, 9)

    order = sorted(range(len(tested)), key=rank)
    significant = [place for place in order if results[place].p_value <= level]
    changed = [place for place in significant if place < len(columns)]

    joint = Joint.of(columns, relabelling, rng)
    dependence = _dependence(tables.columns, grouping, joint, changed, level, left, rng)
    p_value = min([*p_values, dependence.p_value, integrity.p_value])

    names = [results[place].name for place in significant]
    locator = Locator([each.column for each in tested], names, joint, rng)
    location = locator.locate(level, left * _SEGMENTS if p_value > level else None, broken)
    sized = (
        *(results[place] for place in significant),
        *dependence.relationships,
        *dependence.telling,
        *location.segments,
    )
    verdict = Verdict(
        p_value=min(p_value, location.p_value),
        effect_size=max((each.strength for each in sized), default=0.0),
        findings=integrity.findings,
        # A time of day or a delay is no column of the tables, so it is listed only if it changed.
        columns=tuple(results[n] for n in order if n < len(columns) or n in significant),
        relationships=tuple(each.names for each in dependence.relationships),
        relationship_results=locator.drawn(dependence.relationships),
        typical_rows=typical_rows(columns, changed, dependence.telling, joint),
        rows=tables.rows,
        periods=tuple(tables.periods.ranges),
        set_aside=tables.set_aside,
        level=level,
        dependence=grouping.facts,
        segments=location.segments,
        mix=location.mix,
        notes=(
            *grouping.notes,
            *reading_notes(*tables.tables),
            *privacy_notes(each.field for each in tables.columns),
        ),
    )
    if verdict.differ:
        return verdict
    least = margins.least / (left * _COLUMNS)
    if grouping.facts is None:
        _refuse_if_powerless(tables, relabelling, least, level)
    elif least > level:
        # The user did not ask for these groups, so they are no reason to refuse.
        warning = (
            f"So few groups cannot tell at level {level:g}: no change in a column's distribution "
            f"would get a p-value below {min(least, 1):.2g}."
        )
        notes = *grouping.notes, warning, *verdict.notes[len(grouping.notes) :]
        verdict = replace(verdict, notes=notes)
    return verdict


def _result(
    binned: Binned, p_value: float, findings: Sequence[Finding], level: float
) -> ColumnResult:
    """A finding counts as a change of its column, and is the better account of it."""
    own = [each for each in findings if each.column == binned.column.name]
    result = describe(binned, min([p_value, *(each.p_value for each in own)]), level)
    return replace(result, summary="; ".join(each.summary for each in own)) if own else result


def _dependence(
    columns: list[Coded],
    grouping: Grouping,
    joint: Joint,
    changed: list[int],
    level: float,
    left: float,
    rng: np.random.Generator,
) -> _Dependence:
    pairs = [] if joint.is_wide else joint.pairs(level * left * _PAIRS, changed)
    needed = not changed and all(each.p_value > level * left * _PAIRS for each in pairs)
    spread = joint.spread(level * left * _SPREAD, rng, needed=needed)
    if joint.is_wide:
        pairs = [joint.wide(level * left * _PAIRS if needed else 1, grouping.groups, spread)]
    changes = [
        replace(each, p_value=min(each.p_value / (left * share), 1.0))
        for share, some in ((_PAIRS, pairs), (_SPREAD, [spread]))
        for each in some
    ]
    p_value = min(each.p_value for each in changes)
    significant = [each for each in changes if each.p_value <= level]
    if joint.is_wide:
        return _Dependence(p_value, (), significant[:1])
    placed = [each for each in significant if each.columns]
    named = relationships(columns, joint, placed, set(changed), level)
    telling = [each for each in placed if set(changed).isdisjoint(each.columns)]
    # What has no place of its own is reported only where nothing else explains the difference.
    return _Dependence(p_value, named, telling if telling or changed else significant[:1])


def _refuse_if_powerless(
    tables: Matched, relabelling: Relabelling, least: float, level: float
) -> None:
    """Only a test that could have found a difference may say that there is none."""
    first, second = tables.tables
    if not tables.columns and not tables.periods.derived:
        reasons = "; ".join(
            f"{name}: {reason}" for name, reason in list(tables.set_aside.items())[:5]
        )
        raise ValueError(
            f"{first.name} and {second.name} share no column that can be compared ({reasons}). "
            "To compare a column whatever it looks like, name it in --keep."
        )
    same_values = all(np.array_equal(*column.counts) for column in tables.columns)
    if least <= level or same_values:
        return
    units = relabelling.units
    noun = "groups" if relabelling.grouped else "rows"
    paired = f", {units.pairs:,} of them in both" if units.pairs else ""
    raise ValueError(
        f"{units.in_x + units.pairs:,} and {units.in_y + units.pairs:,} {noun}{paired} are too few "
        f"to tell at level {level:g}: no change, however large, would get a p-value below "
        f"{min(least, 1):.2g}. Give more {noun}, fewer --columns or a higher --level."
    )
