"""Precision and recall of the support, by balls around real rows.

A real row's ball reaches to its fifth nearest real row. Recall is the share of balls that hold a
synthetic row, which Naeem et al. (2020) call coverage. Precision is the share of synthetic rows in
the ball of one of their five nearest real rows: if any would do, an outlier's might take in all.
"""

import numpy as np
from jaxtyping import Bool, Float

from .auc import Z_95
from .distances import Space
from .results import Score, Support
from .tables import Rows, Tables
from .trees import affordable_rows

_NEIGHBOURS = 5
_MOST_ROWS = 5000
# Neighbouring balls overlap, so they are empty together. On normal and on clustered rows that
# multiplied the variance of recall by up to about this.
_OVERLAP = 2


def measure_support(tables: Tables) -> Support:
    """Score synthetic rows, and as many real ones, against other real rows: held out if any are."""
    reference, real = tables.holdout, tables.real
    if len(reference) < len(real) // 2:
        # A small holdout would waste rows, and here a copy can only hide a fault, not feign one.
        spare = (len(real) - len(reference)) // 2
        reference, real = np.concatenate([reference, real[:spare]]), real[spare:]
    most = min(_MOST_ROWS, affordable_rows(tables.columns))
    count = min(len(reference), len(real), len(tables.synthetic), most)
    reference = reference[:count]
    space = Space.by_rank(tables.columns)
    within = space.distances(reference, reference)
    radii = np.array([np.partition(each, _NEIGHBOURS)[_NEIGHBOURS] for each in within])
    precise, recalled = _in_balls(space, tables.synthetic[:count], reference, radii)
    real_precise, real_recalled = _in_balls(space, real[:count], reference, radii)
    return Support(_score(precise, real_precise), _score(recalled, real_recalled), count)


def _in_balls(
    space: Space, rows: Rows, reference: Rows, radii: Float[np.ndarray, " reference"]
) -> tuple[Bool[np.ndarray, " rows"], Bool[np.ndarray, " reference"]]:
    """Which rows lie in the ball of a reference row near them, and which balls hold a row."""
    inside, held = [], np.zeros(len(reference), bool)
    for distances in space.distances(rows, reference):
        holding = distances <= radii
        inside.append(holding[distances.argpartition(_NEIGHBOURS)[:_NEIGHBOURS]].any())
        held |= holding
    return np.array(inside), held


def _score(synthetic: Bool[np.ndarray, " rows"], real: Bool[np.ndarray, " rows"]) -> Score:
    """Agresti and Caffo's interval for a difference of shares."""
    rows = len(real) + 2
    shares = np.array([synthetic.sum() + 1, real.sum() + 1]) / rows
    margin = Z_95 * float(np.sqrt(_OVERLAP * np.sum(shares * (1 - shares)) / rows))
    gap = float(synthetic.mean() - real.mean())
    return Score(float(synthetic.mean()), float(real.mean()), (gap - margin, gap + margin))
