"""Every check of integrity, and the findings that survive the adjustment for all of them."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import get_args

import numpy as np

from ...schema.coded import Coded
from ...schema.tables import THREADS
from ..matching import Matched
from ..relabelling import Relabelling, Relabellings
from ..results import Finding, FindingKind
from .checks import Check, Sign, shares_of_level
from .spikes import placeholders
from .structure import emptied, fractions, repeated, strays, vanished
from .unseen import unseen_categories
from .wild import outside_period, wild_values


@dataclass(frozen=True)
class Integrity:
    """The findings, the least adjusted p-value among them, and the part of the level spent."""

    findings: tuple[Finding, ...]
    p_value: float
    share_of_level: float


def inspect(tables: Matched, relabellings: Relabellings, level: float) -> Integrity:
    """Check every column of A, compared or not, against B."""
    first, second = tables.tables
    relabelling = relabellings.joint
    compared = {column.name: column for column in tables.columns}
    periods = {column.name: column for column in tables.periods.columns}

    def checks_of(key: str) -> Iterator[Check]:
        a, b = first.columns[key], second.columns.get(key)
        name = a.field.name
        if b is None:
            yield vanished(a, second, relabelling)
            return
        yield from emptied(a, b, relabelling, compared=name in compared)
        yield from strays(a, b, relabelling)
        yield from fractions(a, b, relabelling)
        if a.field.kind == "identifier" and tables.groups is None:
            yield from repeated(a, b)
        if name in compared:
            own = relabellings.for_integrity(compared[name])
            yield from _checks_of_values(compared[name], own, level)
        elif name in periods and periods[name].ordered:
            yield outside_period(periods[name], relabelling)

    keys = sorted(first.columns)
    with ThreadPoolExecutor(THREADS) as pool:
        by_column = pool.map(lambda key: list(checks_of(key)), keys)
    named = [
        (first.columns[key].field.name, check)
        for key, checks in zip(keys, by_column, strict=True)
        for check in checks
    ]
    shares = shares_of_level([check for _, check in named], level)
    signs = [
        (name, check.sign, check.sign.p_value / share)
        for (name, check), share in zip(named, shares.tolist(), strict=True)
        if check.sign is not None and check.sign.p_value <= level * share
    ]
    findings = _distinct_findings(signs)
    p_value = min((each.p_value for each in findings), default=1.0)
    return Integrity(findings, p_value, float(shares.sum()))


def _checks_of_values(column: Coded, relabelling: Relabelling, level: float) -> Iterator[Check]:
    if len(column.levels) < 2 or not column.counts[:, 1:].any(axis=1).all():
        return
    if column.ordered:
        yield from placeholders(column, relabelling)
        yield from wild_values(column, relabelling)
    elif column.field.kind != "boolean":
        yield unseen_categories(column, relabelling, level)


def _distinct_findings(signs: list[tuple[str, Sign, float]]) -> tuple[Finding, ...]:
    """The gravest kinds first. A sign is dropped if others already cover most of its rows."""
    kinds = get_args(FindingKind)
    covered: dict[str, np.ndarray] = {}
    findings = []
    for name, sign, p_value in sorted(signs, key=lambda each: kinds.index(each[1].kind)):
        known = covered.get(name, np.zeros_like(sign.rows))
        if 2 * (known & sign.rows).sum() <= sign.rows.sum():
            covered[name] = known | sign.rows
            share = float(sign.rows.mean())
            findings.append(Finding(name, sign.kind, p_value, share, sign.values, sign.summary))
    return tuple(findings)
