"""The rows of each table that are least like the other's."""

import numpy as np
from jaxtyping import Bool, Float

from .binned import Binned
from .joint import Joint, JointChange
from .results import TypicalRow

_ROWS_SHOWN = 3
_COLUMNS_SHOWN = 6
# Neighbouring bins are alike, so that sharing their rows calms the noise.
_SMOOTHING = np.array([1, 2, 3, 2, 1]) / 9
_FEWEST_BINS_SMOOTHED = 8


def typical_rows(
    columns: list[Binned], changed: list[int], joint_changes: list[JointChange], joint: Joint
) -> tuple[tuple[TypicalRow, ...], tuple[TypicalRow, ...]]:
    """By a rough log ratio, from the significant changes alone. `changed` is by strength."""
    if not (changed or joint_changes):
        return (), ()
    witness = np.zeros(len(joint.rows))
    for binned in (columns[place] for place in changed):
        witness += _log_ratios(binned)[binned.bins[binned.column.codes[joint.rows]]]
    for change in joint_changes:
        witness += change.witness
    named = [*changed, *(place for each in joint_changes for place in each.columns)]
    places = list(dict.fromkeys(named or range(len(columns))))[:_COLUMNS_SHOWN]
    shown = [columns[place].column for place in places]

    def side(own: Bool[np.ndarray, " rows"], sign: int, rows_before: int) -> tuple[TypicalRow, ...]:
        rows = joint.rows[own]
        best = rows[np.lexsort((rows, -sign * witness[own].round(4)))[:_ROWS_SHOWN]].tolist()
        return tuple(
            TypicalRow(
                row - rows_before + 1, {it.name: it.shown(int(it.codes[row])) for it in shown}
            )
            for row in best
        )

    return side(joint.in_a, 1, 0), side(~joint.in_a, -1, shown[0].sizes[0])


def _log_ratios(binned: Binned) -> Float[np.ndarray, " bins"]:
    counts = binned.counts.astype(float)
    if binned.column.ordered and counts.shape[1] > _FEWEST_BINS_SMOOTHED:
        counts[:, 1:] = [np.convolve(side[1:], _SMOOTHING, "same") for side in counts]
    shares = counts / binned.counts.sum(axis=1, keepdims=True) + 1 / len(binned.column.codes)
    return np.log(shares[0] / shares[1])
