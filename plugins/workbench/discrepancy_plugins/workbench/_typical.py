"""The rows of each table that are least like the other's."""

import numpy as np
from jaxtyping import Float

from ._joint import Finding, Joint
from ._pooled import Pooled
from ._results import TypicalRow

_SHOWN, _COLUMNS_SHOWN = 3, 6


def typical_rows(
    columns: list[Pooled], changed: list[int], findings: list[Finding], joint: Joint
) -> tuple[tuple[TypicalRow, ...], tuple[TypicalRow, ...]]:
    """By a rough log ratio, from the significant changes alone. `changed` is by strength."""
    if not (changed or findings):
        return (), ()
    leaning = np.zeros(len(joint.rows))
    for place in changed:
        leaning += _log_ratios(columns[place])[columns[place].codes[joint.rows]]
    for finding in findings:
        leaning += finding.leaning
    named = [*changed, *(place for each in findings for place in each.columns)]
    shown = [columns[n] for n in dict.fromkeys(named or range(len(columns)))][:_COLUMNS_SHOWN]

    def side(own: np.ndarray, sign: int, offset: int) -> tuple[TypicalRow, ...]:
        rows = joint.rows[own]
        best = rows[np.lexsort((rows, -sign * leaning[own].round(4)))[:_SHOWN]].tolist()
        return tuple(
            TypicalRow(row - offset + 1, {each.name: each.value(each.codes[row]) for each in shown})
            for row in best
        )

    return side(joint.in_a, 1, 0), side(~joint.in_a, -1, columns[0].in_a)


def _log_ratios(column: Pooled) -> Float[np.ndarray, " codes"]:
    counts = column.binned.astype(float)
    if column.ordered and counts.shape[1] > 8:
        # Neighbouring bins are alike, so that sharing their rows calms the noise.
        counts[:, 1:] = [np.convolve(side[1:], [1, 2, 3, 2, 1], "same") / 9 for side in counts]
    shares = counts / column.binned.sum(axis=1, keepdims=True) + 1 / len(column.codes)
    return np.log(shares[0] / shares[1])[column.bins]
