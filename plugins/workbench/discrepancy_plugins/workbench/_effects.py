"""The size and the shape of one column's change."""

import itertools

import numpy as np
from jaxtyping import Float

from ._pooled import Pooled
from ._results import Bar, ColumnResult

_DAY = 86_400
_BARS, _CATEGORIES_SHOWN = 20, 12
_EMPTY = "(empty)"


def describe(column: Pooled, p_value: float) -> ColumnResult:
    shares = column.counts / column.counts.sum(axis=1, keepdims=True)
    missing = float(shares[0, 0]), float(shares[1, 0])
    changes = [(float(_cohen(*missing)), f"empty cells {_shares(*missing)}")]
    if not column.ordered:
        effect, unit = np.abs(shares[0] - shares[1]).sum() / 2, "share of rows"
        gaps = _cohen(*shares[:, 1:])
        a, b = shares[:, gaps.argmax() + 1]
        news = "new: " if a == 0 else "gone: " if b == 0 else ""
        name = column.value(int(gaps.argmax()) + 1)
        changes.append((float(gaps.max()), f"{news}{name!r:.40} {_shares(a, b)}"))
    else:
        effect, unit = 0.0, "days" if column.kind == "date" else "own units"
        if max(missing) < 1:
            present = shares[:, 1:] / shares[:, 1:].sum(axis=1, keepdims=True)
            crossing = np.abs(np.cumsum(present[0] - present[1])[:-1])
            effect = crossing @ np.diff(column.levels) / (_DAY if unit == "days" else 1)
            strength = float(crossing @ np.diff(column.scores[1:]))
            changes.append((strength, _movement(column, present, effect)))
    strength = max(size for size, _ in changes)
    words = [text for size, text in sorted(changes, reverse=True) if size > strength / 2]
    summary, bars = "; ".join(words) or "the same", _bars(column, shares)
    return ColumnResult(column.name, p_value, float(effect), unit, strength, missing, summary, bars)


def _cohen(a: float | np.ndarray, b: float | np.ndarray) -> np.ndarray:
    """Cohen's h: a difference of shares, in standard deviations."""
    return 2 * np.abs(np.arcsin(np.sqrt(a)) - np.arcsin(np.sqrt(b)))


def _shares(a: float, b: float) -> str:
    return f"{100 * a:.3g}% to {100 * b:.3g}%"


def _movement(column: Pooled, present: Float[np.ndarray, "2 levels"], effect: float) -> str:
    centred = column.levels - column.levels[0]
    means, unit = present @ centred, _DAY if column.kind == "date" else 1
    span = centred[-1] or 1.0  # so that a sentinel such as 1e300 can be squared
    spreads = (
        np.sqrt((present * ((centred - means[:, None]) / span) ** 2).sum(axis=1)) * span / unit
    )
    shift, days = (means[1] - means[0]) / unit, " days" * (unit > 1)
    if abs(shift) >= effect / 2:
        a, b = _labels(column, column.levels[0] + means)
        return f"mean {a} to {b} ({shift:+.3g}{days})"
    if abs(spreads[1] - spreads[0]) >= effect / 2:
        return f"standard deviation {spreads[0]:.3g} to {spreads[1]:.3g}{days}"
    return f"another shape: values move by {effect:.3g}{days} on average"


def _labels(column: Pooled, values: Float[np.ndarray, " count"]) -> list[str]:
    """With as few digits as keep the values apart."""
    if column.kind == "date":
        short = len(values) < 2 or np.abs(np.diff(values)).min() >= _DAY
        return [column.spell(each)[: 10 if short else None] for each in values]
    for digits in range(4, 17):
        labels = [f"{float(f'{each:.{digits}g}'):,.15g}" for each in values]
        if len(set(labels)) == len(set(values)):
            return labels
    return list(map(str, values))


def _bars(column: Pooled, shares: Float[np.ndarray, "2 codes"]) -> tuple[Bar, ...]:
    present = shares[:, 1:]
    if not column.ordered:
        # The commonest, and those that changed most.
        order = np.argsort(-np.abs(present[0] - present[1]) - present.sum(axis=0) / 10, stable=True)
        shown, rest = np.sort(order[:_CATEGORIES_SHOWN]), order[_CATEGORIES_SHOWN:]
        found = [(str(column.value(each + 1)), present[:, each]) for each in shown]
        if len(rest):
            found.append((f"({len(rest):,} others)", present[:, rest].sum(axis=1)))
    elif len(column.levels) <= _BARS:
        found = list(zip(_labels(column, column.levels), present.T, strict=True))
    else:
        # The outer bars take in the tails, so that an outlier cannot flatten the rest.
        total = present.sum(axis=0).cumsum()
        low, high = column.levels[total.searchsorted(total[-1] * np.array([0.005, 0.995]))]
        edges = np.linspace(*((low, high) if low < high else column.levels[[0, -1]]), _BARS + 1)
        places = edges[1:-1].searchsorted(column.levels, "right")
        ends = _labels(column, edges)[1:-1]
        inner = (f"{a} to {b}" for a, b in itertools.pairwise(ends))
        names = [f"below {ends[0]}", *inner, f"from {ends[-1]}"]
        heights = np.array([np.bincount(places, side, _BARS) for side in present])
        found = list(zip(names, heights.T, strict=True))
    found += [(_EMPTY, shares[:, 0])] * bool(shares[:, 0].any())
    return tuple(Bar(label, float(a), float(b)) for label, (a, b) in found)
