"""Categories of B that A never has, beyond those that a long tail brings by chance."""

import numpy as np
from jaxtyping import Bool, Float

from ...io.cells import counted
from ...schema.coded import HIDDEN, Coded
from ..exact import all_in_b, excess_in_b
from ..relabelling import Labels, Relabelling
from ..words import percent, quoted
from .checks import SUSPICIOUS, Check, Sign

# Unseen categories are material together once they hold this many times the rows expected.
_EXCESS = 1.5
# Among this many categories, such as products or aircraft, some come and go every month. There it
# takes this share of B's rows.
_VERY_MANY, _LEAST_SHARE_AMONG_MANY = 1000, 0.05
_MOST_SHOWN = 3
_MOST_RELABELLED = 5000
# With groups, shuffles go on until the p-value can be this share of the level.
_SMALLEST_SHARE = 1e-3
_TILTS = np.geomspace(1e-3, 5, 60)


def unseen_categories(column: Coded, relabelling: Relabelling, level: float) -> Check:
    """Two tests share the check: of the largest unseen category, and of the rows in all of them."""
    rows = column.sizes
    least = 2 * float(all_in_b(int(column.totals.min()), rows))
    unseen = column.counts[0, 1:] == 0
    share = column.totals[unseen].sum() / rows[1]
    if share == 0 or (len(unseen) > _VERY_MANY and share < _LEAST_SHARE_AMONG_MANY):
        return Check(None, least, SUSPICIOUS)
    if relabelling.grouped:
        p_values = _by_groups(column, unseen, relabelling, level)
    else:
        p_values = _by_rows(column, unseen)

    in_b = np.append(False, unseen)[column.codes[rows[0] :]]
    commonest = (column.shown(place + 1) for place in np.flatnonzero(unseen)[:_MOST_SHOWN])
    values = tuple(each for each in commonest if each != HIDDEN)
    count = counted(int(unseen.sum()), "value")
    summary = f"{percent(in_b.mean())} of B's rows hold {count} that A never has"
    if values:
        summary += (": " if len(values) == unseen.sum() else ", such as ") + ", ".join(
            map(quoted, values)
        )
    return Check(Sign("unseen", 2 * min(p_values), in_b, values, summary), least, SUSPICIOUS)


def _by_rows(column: Coded, unseen: Bool[np.ndarray, " levels"]) -> tuple[float, float]:
    """A union bound for the largest, and Chernoff's bound for the rows in all.

    The events that a category falls wholly in B are negatively associated (Joag-Dev and Proschan
    1983), so Chernoff's bound holds for them as for independent ones.
    """
    sizes, categories = np.unique(column.totals, return_counts=True)
    chances = all_in_b(sizes, column.sizes)
    largest = float((categories * chances)[sizes >= column.totals[unseen].max()].sum())
    observed = column.totals[unseen].sum()
    if observed < _EXCESS * (categories * sizes) @ chances:
        return largest, 1.0
    with np.errstate(divide="ignore"):
        log_moments = np.logaddexp(np.log1p(-chances), np.log(chances) + np.outer(_TILTS, sizes))
    return largest, float(np.exp(min((log_moments @ categories - _TILTS * observed).min(), 0)))


def _by_groups(
    column: Coded, unseen: Bool[np.ndarray, " levels"], relabelling: Relabelling, level: float
) -> tuple[float, float]:
    """Bonferroni's bound for the largest, and relabelling for the rows in all."""
    largest = excess_in_b(column.codes == unseen.argmax() + 1, relabelling.units) * len(unseen)
    counts = relabelling.counts(np.where(column.codes <= _MOST_RELABELLED, column.codes, 0))[:, 1:]
    totals = counts.sum(axis=0)

    def unseen_rows(labels: Labels) -> Float[np.ndarray, "labellings 1"]:
        return (((labels @ counts) == 0) @ totals)[:, None]

    observed, *relabelled = unseen_rows(relabelling.labels)[:, 0]
    if observed < _EXCESS * np.mean(relabelled):
        return largest, 1.0
    return largest, float(relabelling.max_t(unseen_rows, level * _SMALLEST_SHARE)[0])
