"""Confirmed segments and changed relationships as results, with their words and profiles."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from ...schema.coded import Coded
from ..bars import labels
from ..effects import cohens_h
from ..relationships import ANOTHER_WAY
from ..results import Profile, RelationshipResult, Segment, SegmentChange
from ..words import percent
from .conditions import Cuts, Members, Rows, members
from .profiles import SLICES, Gauge, telling_view
from .search import Candidate, Where

_SPREAD = "standard deviation"
# A normal distribution's values move by this much on average when its deviation changes by 1.
_SPREAD_MOVES = 0.8
_LEAST_RELATIVE = 0.01  # of a change given in percent; a year that moves by 3 is not
_WIDER = 2  # how much wider one table's range of a measure is, for that to be the news
_MOST_CHANGES_SAID = 3


@dataclass(frozen=True)
class Confirmed:
    """A candidate that held on other rows, with its adjusted p-value there."""

    candidate: Candidate
    p_value: float


def describe_segments(confirmed: list[Confirmed]) -> tuple[Segment, ...]:
    """One for each set of conditions, in the order given."""
    by_conditions: dict[frozenset[object], list[Confirmed]] = {}
    for each in confirmed:
        by_conditions.setdefault(frozenset(each.candidate.where), []).append(each)
    return tuple(_segment(own, confirmed) for own in by_conditions.values())


def drawn(result: RelationshipResult, first: Cuts, second: Cuts, rows: Rows) -> RelationshipResult:
    """A changed relationship with its profile, and with figures if its summary has none."""
    view = telling_view(first, second, rows)
    if view is None:
        return result
    gauge, by = view
    result = replace(result, profile=(profile := gauge.across(by)))
    values = {it.label: (it.a.value, it.b.value) for it in profile.slices if it.a and it.b}
    if result.summary != ANOTHER_WAY or gauge.aspect.kind == "spread" or not values:
        return result
    before, after = np.transpose(list(values.values()))
    narrower, wider = sorted(map(np.ptp, (before, after)))
    if wider > _WIDER * narrower:
        a, b = (from_to(gauge, gauge.centre, (it.min(), it.max())) for it in (before, after))
        summary = f"across {profile.by}, the {gauge.title} ranges from {a} in A, and from {b} in B"
        return replace(result, summary=summary)
    changes = after - before
    label = list(values)[np.abs(changes - np.median(changes)).argmax()]
    where = next(each for each in by.slices(SLICES) if each.label == label)
    figures = from_to(gauge, gauge.centre, values[label])
    return replace(result, summary=f"where {where}, the {gauge.title} went from {figures}")


def movement(gauge: Gauge, measure: str, before: float, after: float) -> str:
    """Such as "price rose by 12%". A percentage is given only for values that keep one sign."""
    column, verb = gauge.aspect.column, "rose" if after > before else "fell"
    if gauge.aspect.is_share:
        return f"the {gauge.title} {verb}"
    subject = f"the spread of {column.name}" if measure == _SPREAD else column.name
    is_amount = measure == _SPREAD or (column.field.kind == "number" and column.levels[0] >= 0)
    if is_amount and before > 0 and abs(after - before) >= _LEAST_RELATIVE * before:
        ratio = after / before
        size = f"{_short(ratio)}-fold" if ratio >= 3 else f"by {_short(100 * abs(ratio - 1))}%"
        return f"{subject} {verb} {size}"
    return f"{subject} {verb} by {_distance(column, abs(after - before))}"


def from_to(gauge: Gauge, measure: str, values: tuple[float, float]) -> str:
    """A measure in A and in B."""
    column = gauge.aspect.column
    if gauge.aspect.is_share:
        return " to ".join(map(percent, values))
    if measure == _SPREAD:
        return " to ".join(_distance(column, each) for each in values)
    return " to ".join(labels(column, np.array(values)))


def _segment(own: list[Confirmed], every: list[Confirmed]) -> Segment:
    where = tuple(sorted(own[0].candidate.where, key=lambda each: each.is_range))
    inside = members(where, np.arange(len(where[0].column.codes)))
    changes = sorted(
        (_change(each, where, inside, every) for each in own), key=lambda each: -each.strength
    )
    words = " and ".join(map(str, where))
    said = [each.summary for each in changes[:_MOST_CHANGES_SAID]]
    if more := len(changes) - len(said):
        said.append(f"and {more:,} more changed")
    in_a, in_b = (int(each.sum()) for each in np.split(inside, where[0].column.sizes[:1]))
    return Segment(
        where=words,
        columns=tuple(each.column for each in changes),
        by=tuple(each.column.name for each in where),
        rows=(in_a, in_b),
        p_value=min(each.p_value for each in changes),
        strength=changes[0].strength,
        summary=f"where {words}, {'; '.join(said)}",
        changes=tuple(changes),
    )


def _change(
    found: Confirmed, where: Where, inside: Members, every: list[Confirmed]
) -> SegmentChange:
    aspect = found.candidate.aspect
    column = aspect.column
    named = [it.candidate.where for it in every if it.candidate.aspect.column is column]
    gauge = Gauge(aspect, np.arange(len(inside)))
    outside = ~np.any([members(each, gauge.rows) for each in named], axis=0)
    measure, strength = _measure(gauge, inside)
    within, elsewhere = gauge.measured(inside, measure), gauge.measured(outside, measure)
    moved, figures = movement(gauge, measure, *within), from_to(gauge, measure, within)
    rest = f"elsewhere {from_to(gauge, measure, elsewhere)}"
    if aspect.is_share:
        summary = f"{moved} from {figures} ({rest if any(elsewhere) else 'none elsewhere'})"
    else:
        summary = f"{moved} ({measure} {figures}; {rest})"
    return SegmentChange(
        column=column.name,
        measure=measure,
        value=column.shown(aspect.code),
        inside=within,
        elsewhere=elsewhere,
        p_value=found.p_value,
        strength=strength,
        summary=summary,
        profile=_profile(gauge, where),
    )


def _measure(gauge: Gauge, inside: Members) -> tuple[str, float]:
    """The measure that shows a change best, and the change's strength.

    Ranks can mistake a spread for a level, and the reverse, in a segment far from the middle.
    """
    if gauge.aspect.is_share:
        return gauge.centre, cohens_h(*gauge.measured(inside))
    a, b = (gauge.tamed[own] for own in gauge.sides(inside))
    shift, stretch = abs(b.mean() - a.mean()), _SPREAD_MOVES * abs(b.std() - a.std())
    # What the ranks found stands, unless the other is more than twice as large.
    is_spread = stretch > (shift / 2 if gauge.aspect.kind == "spread" else 2 * shift)
    return _SPREAD if is_spread else gauge.centre, float(max(shift, stretch))


def _profile(gauge: Gauge, where: Where) -> Profile:
    if len(where) == 1 and (where[0].is_range or where[0].stop - where[0].start == 1):
        return gauge.across(where[0].cuts, where[0])
    holds = [each.holds(gauge.rows) for each in where]
    names = {
        1: [str(where[0]), "other rows"],
        2: ["both", *(f"only {it}" for it in where), "neither"],
    }
    cases = itertools.product(*([each, ~each] for each in holds))
    slices = [
        gauge.slice(label, np.all(case, axis=0), named=place == 0)
        for place, (label, case) in enumerate(zip(names[len(where)], cases, strict=True))
    ]
    return gauge.profile(" and ".join(each.column.name for each in where), "category", slices)


def _short(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def _distance(column: Coded, value: float) -> str:
    name, unit = column.unit
    return f"{float(f'{value / unit:.3g}'):,g}" + f" {name}" * (unit != 1)
