"""The three tests of a comparison, and what they say together."""

from dataclasses import replace

import numpy as np

import discrepancy_core as dc
from discrepancy_core import extend

from ._effects import describe
from ._joint import MOST_FEATURES, Finding, Joint
from ._margins import column_p_values
from ._matching import Matched
from ._relationships import relationships
from ._results import Comparison
from ._shuffles import Shuffles
from ._typical import typical_rows

# Each test's share of the level.
_COLUMNS, _PAIRS, _REST = 0.5, 0.35, 0.15
_SHUFFLES, _GROUP_SHUFFLES = 3999, 19_999


def verdict(tables: Matched, level: float, key: "dc.Seed") -> Comparison:
    columns, rng, grouped = tables.columns, extend.host_rng(key, 6), tables.groups is not None
    shuffles = Shuffles.of(
        tables.rows, tables.groups, _GROUP_SHUFFLES if grouped else _SHUFFLES, key
    )
    own = np.minimum(column_p_values(columns, shuffles if grouped else None, rng) / _COLUMNS, 1)
    results = [describe(*each) for each in zip(columns, own.tolist(), strict=True)]
    order = sorted(
        range(len(columns)), key=lambda n: (max(own[n], level), -round(results[n].strength, 9))
    )
    changed = [place for place in order if own[place] <= level]

    joint = Joint.of(columns, replace(shuffles, labels=shuffles.labels[: _SHUFFLES + 1]), rng)
    rest = joint.rest(rng)
    narrow = len(joint.owners) <= MOST_FEATURES
    pairs = joint.pairs(level * _PAIRS) if narrow else [_wide(joint, tables.groups, rest, key)]
    findings = [
        replace(each, p_value=min(each.p_value / share, 1.0))
        for share, some in ((_PAIRS, pairs), (_REST, [rest]))
        for each in some
    ]
    significant = [each for each in findings if each.p_value <= level]
    placed = [each for each in significant if each.columns]
    related = relationships(columns, joint, placed, set(changed), level) if narrow else ()
    # What has no place of its own is reported only where nothing else explains the difference,
    # or in a wide table, where no few columns can.
    telling = [each for each in placed if set(changed).isdisjoint(each.columns)]
    telling = telling if narrow and (telling or changed) else significant[:1]
    strengths = [each.strength for each in (*(results[n] for n in changed), *related, *telling)]
    return Comparison(
        p_value=min(float(own.min()), *(each.p_value for each in findings)),
        effect_size=max(strengths, default=0.0),
        columns=tuple(results[place] for place in order),
        relationships=tuple(each.names for each in related),
        relationship_results=related,
        typical_rows=typical_rows(columns, changed, telling, joint),
        rows=tables.rows,
        set_aside=tables.set_aside,
        level=level,
    )


def _wide(joint: Joint, groups: np.ndarray | None, rest: Finding, key: "dc.Seed") -> Finding:
    """Embeddings have too many pairs to name, and go to the test that is built for them."""
    from discrepancy_plugins.mmd import mmd_adaptive

    sides = joint.in_a, ~joint.in_a
    ids = None if groups is None else [groups[joint.rows[side]] for side in sides]
    x, y = (joint.features[side] for side in sides)
    found = dc.two_sample_test(x, y, mmd_adaptive(), permutations=1999, key=key, groups=ids)
    return replace(rest, p_value=found.p_value, strength=found.effect_size)
