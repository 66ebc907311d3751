"""The size of one column's change, and that change in words."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from ..schema.coded import HIDDEN, Coded
from .bars import bars, labels
from .binned import Binned
from .quantiles import Quantiles
from .results import ColumnResult
from .words import percent, quoted

# Values are apart from the bulk beyond a gap that multiplies their distance from the median by
# this, if they are at most this share of the rows.
_GAP = 4
_MOST_APART = 0.1
# The most by which the standard deviation that a change is measured in exceeds the smaller one.
_MOST_DILUTION = 2


@dataclass(frozen=True)
class _Change:
    strength: float
    words: str


def describe(binned: Binned, p_value: float, level: float) -> ColumnResult:
    """A column's result. A change that chance explains gets no size."""
    column = binned.column
    shares = column.counts / column.counts.sum(axis=1, keepdims=True)
    missing = float(shares[0, 0]), float(shares[1, 0])
    effect, changes = 0.0, []
    if p_value <= level:
        changes = [_Change(cohens_h(*missing), f"empty cells {_from_to(*missing)}")]
        if not column.ordered:
            effect = float(np.abs(shares[0] - shares[1]).sum() / 2)
            changes += _changes_of_labels(binned, shares)
        elif max(missing) < 1:
            effect = _wasserstein(column.levels, column.counts[:, 1:]) / column.unit[1]
            changes += _changes_of_values(column)
    changes.sort(key=lambda each: -each.strength)
    strength = changes[0].strength if changes else 0.0
    words = [each.words for each in changes if each.strength > strength / 2]
    return ColumnResult(
        name=column.name,
        p_value=p_value,
        effect_size=effect,
        unit=column.unit[0] if column.ordered else "share of rows",
        strength=strength,
        missing=missing,
        summary="; ".join(words) or "no change found",
        bars=bars(column, shares),
    )


def cohens_h(a: float, b: float) -> float:
    """A difference of two shares, in standard deviations."""
    return float(2 * abs(np.arcsin(np.sqrt(a)) - np.arcsin(np.sqrt(b))))


def _from_to(a: float, b: float) -> str:
    return f"{percent(a)} to {percent(b)}"


def _changes_of_labels(binned: Binned, shares: Float[np.ndarray, "2 codes"]) -> list[_Change]:
    column = binned.column
    if len(column.levels) == 0:
        return []
    angles = np.arcsin(np.sqrt(shares[:, 1:]))
    code = int(np.abs(angles[0] - angles[1]).argmax()) + 1
    a, b = shares[:, code]
    news = "new: " if a == 0 else "gone: " if b == 0 else ""
    name = "one value" if column.shown(code) == HIDDEN else quoted(column.shown(code))
    single = _Change(cohens_h(a, b), f"{news}{name} {_from_to(a, b)}")
    # Cohen's h for many categories is twice Bhattacharyya's angle. Noise adds to its square.
    counts = binned.counts[:, binned.counts.any(axis=0)]
    overlap = np.sqrt((counts / counts.sum(axis=1, keepdims=True)).prod(axis=0)).sum()
    noise = (counts.shape[1] - 1) * (1 / counts.sum(axis=1)).sum()
    overall = float(np.sqrt(max((2 * np.arccos(min(overlap, 1))) ** 2 - noise, 0)))
    if overall <= _MOST_DILUTION * single.strength:
        return [_Change(max(overall, single.strength), single.words)]
    return [_Change(overall, f"many shares moved, most of all {single.words}")]


def _changes_of_values(column: Coded) -> list[_Change]:
    """The bulk's move in standard deviations, and the change in the share of values far from it.

    A placeholder in both tables would otherwise inflate the standard deviation and hide any move.
    """
    counts = column.counts[:, 1:].copy()
    for own, quantiles in zip(counts, Quantiles.of_sides(column), strict=True):
        low, high = _bulk(quantiles, own)
        own[:low] = own[high:] = 0
    apart = 1 - counts.sum(axis=1) / column.counts[:, 1:].sum(axis=1)
    outliers = _Change(cohens_h(*apart), f"values far from the rest {_from_to(*apart)}")

    held = counts.any(axis=0)
    levels, counts = column.levels[held], counts[:, held]
    distance = _wasserstein(levels, counts)
    if distance == 0:
        return [outliers]
    # As a share of the range, so that a value such as 1e300 can be squared.
    span = levels[-1] - levels[0]
    scaled = (levels - levels[0]) / span
    rows = counts.sum(axis=1)
    means = counts @ scaled / rows
    squares = np.array(
        [own @ (scaled - mean) ** 2 for own, mean in zip(counts, means, strict=True)]
    )
    deviations = span * np.sqrt(squares / np.maximum(rows - 1, 1))
    pooled = span * np.sqrt(squares.sum() / max(rows.sum() - 2, 1))
    if deviations.min() > 1e-12 * span:
        strength = distance / min(pooled, _MOST_DILUTION * deviations.min())
    else:
        # Two constants have no spread to measure in. They differ as far as two shares can.
        strength = distance / pooled if pooled > 1e-12 * span else cohens_h(0, 1)
    words = _movement(column, levels[0] + span * means, deviations, distance)
    return [_Change(float(strength), words), outliers]


def _bulk(quantiles: Quantiles, counts: Int[np.ndarray, " levels"]) -> tuple[int, int]:
    """The places from and up to which a table's levels are not cut off from its median by a gap."""
    held = np.flatnonzero(counts)
    distances = quantiles.levels[held] - quantiles.median
    below = quantiles.cumulative[held[:-1]] / quantiles.rows
    inner, outer = distances[:-1], distances[1:]
    upper_gaps = np.flatnonzero((inner > 0) & (outer > _GAP * inner) & (below >= 1 - _MOST_APART))
    lower_gaps = np.flatnonzero((outer < 0) & (inner < _GAP * outer) & (below <= _MOST_APART))
    # In a column of mostly zeros, the values next to zero have large ratios that mean nothing.
    upper_gaps = upper_gaps[
        1 - below[upper_gaps] < np.sum(counts[held[distances > 0]]) / quantiles.rows / 2
    ]
    lower_gaps = lower_gaps[
        below[lower_gaps] < np.sum(counts[held[distances < 0]]) / quantiles.rows / 2
    ]
    low = held[lower_gaps[-1] + 1] if len(lower_gaps) else 0
    high = held[upper_gaps[0] + 1] if len(upper_gaps) else len(counts)
    return int(low), int(high)


def _wasserstein(
    levels: Float[np.ndarray, " levels"], counts: Int[np.ndarray, "2 levels"]
) -> float:
    """W1: the area between the two distribution functions."""
    cumulative = counts.cumsum(axis=1)
    below = cumulative[:, :-1] / cumulative[:, -1:]
    return float(np.abs(below[0] - below[1]) @ np.diff(levels))


def _movement(
    column: Coded,
    means: Float[np.ndarray, " 2"],
    deviations: Float[np.ndarray, " 2"],
    distance: float,
) -> str:
    """By the mean if that accounts for half of the distance, or else by the spread if that does."""
    unit_name, unit = column.unit
    suffix = "" if unit == 1 else f" {unit_name}"
    if abs(means[1] - means[0]) >= distance / 2:
        a, b = labels(column, means)
        return f"mean {a} to {b} ({(means[1] - means[0]) / unit:+.3g}{suffix})"
    if abs(deviations[1] - deviations[0]) >= distance / 2:
        return (
            f"standard deviation {deviations[0] / unit:.3g} to {deviations[1] / unit:.3g}{suffix}"
        )
    return f"another shape: values move by {distance / unit:.3g}{suffix} on average"
