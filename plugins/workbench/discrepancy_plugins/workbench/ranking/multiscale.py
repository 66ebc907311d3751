"""The information between two columns, as a sum over 2 by 2 tables of every size.

Each column is halved again and again. A node of x's tree and a node of y's share some rows, which
the two nodes' halves sort into a 2 by 2 table. By the chain rule, the mutual information is exactly
the sum of these tables' information, each weighted by its share of the rows. The tables of one
pair of depths are a stratum. Under independence all tables are nearly independent of each other.

Small tables are many and mostly noise. So a table counts as far as its parents or its stratum show
dependence, and what its parents predict stands in for the rest, as in wavelet shrinkage.

References:
    Ma and Mao (2019), Fisher exact scanning for dependency, https://arxiv.org/abs/1608.07885
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from .fourfold import Counts, EachTable, Evidence, design_effects, evidence, log_ratios, margins
from .variables import Labels, Split, Variable, refined

EachRow = Float[np.ndarray, " rows"]

# A table's children hold a quarter of its information where the density is smooth, and half at a
# jump. This and the next four were chosen on `TASKS` of tests/studies/ranking_tasks.py.
_DECAY = 0.42
_BOLDNESS = 4  # Tables are weighted for this many times what is predicted of them.
_WHOLE_SHARE = 1 / 4  # A table whose nodes would hold this share of the rows always counts whole.
# A stratum counts from this z-score. Labels have no coarse tables to show the way, so take less.
_ORDERED_Z_SCORE, _LABELS_Z_SCORE = 3, 2
_STRIKING = 6  # A table counts by itself if chance would put one as full in e⁻⁶ of the strata.
# The upper limit reads tables down to this share of the rows, and all those of labels.
_CAUTIOUS_SHARE = 1 / 16
# Strata are read whatever their parents show as far as this sum of depths, if their tables hold 8
# rows. So are those in which one column is read whole against the other's first few splits.
_DEEPEST, _DEPTHS_LEFT, _SPLITS_FOR_LABELS = 9, 3, 3
# A stratum's children are read if a table has this weight, and all add this share of the
# estimate's typical error, which is 1/√rows.
_LEAST_WEIGHT, _LEAST_ERRORS = 0.1, 0.01
_FEW_ROWS, _BLIND_ROWS = 16, 8  # Tables of so many rows show little, and next to nothing.
_EDGE_ROWS = 64
_MUCH_PASSED = (
    0.03  # nats a row, in tables that have an empty side and hand it on to their children
)


@dataclass
class Scan:
    """Sums over the tables, in nats a row.

    Attributes:
        ratios: Each row's log ratio of the joint density to the product of the margins.
        value: The estimate.
        noise: Its variance for independent columns.
        predicted: The part of it that was predicted and not seen.
        unresolved: The part in tables of a few rows, below which there may be more.
        at_edges: The part in small tables of numbers that have an empty cell. Where the density
            ends abruptly, about as much again lies at scales that the rows do not resolve.
        cautious: The estimate with more tables counted whole, so less biased and noisier.
        cautious_noise: Its variance for independent columns.
    """

    ratios: EachRow
    value: float = 0.0
    noise: float = 0.0
    predicted: float = 0.0
    unresolved: float = 0.0
    at_edges: float = 0.0
    cautious: float = 0.0
    cautious_noise: float = 0.0


@dataclass(frozen=True)
class _Cells:
    """A partition of the rows: each row's cell, and with groups its group's part of that cell."""

    cells: Labels
    parts: Labels | None

    def split(self, split: Split) -> Self:
        parts = None if self.parts is None else refined(self.parts, split.sides)
        return type(self)(refined(self.cells, split.sides), parts)


@dataclass(frozen=True)
class _Parent:
    """A stratum: the information a row in each row's table, and whether any of it counted."""

    densities: EachRow
    counted: bool


def scan(x: Variable, y: Variable, groups: Labels | None) -> Scan:
    """Read the strata from coarse to fine, as far as they may hold information."""
    rows = len(x.codes)
    found = Scan(np.zeros(rows))
    of_y = list(y.splits())
    nodes = _Cells(np.zeros(rows, np.intp), groups)
    above: dict[int, _Parent] = {}
    for x_depth, across in enumerate(x.splits()):
        tables, read = nodes, dict[int, _Parent]()
        for y_depth, down in enumerate(of_y):
            parents = [it for it in (read.get(y_depth - 1), above.get(y_depth)) if it is not None]
            is_wanted = any(it.counted for it in parents) or _is_always_read(x, y, x_depth, y_depth)
            if not is_wanted and y_depth >= max(above, default=0):
                break
            if y_depth > 0:
                tables = tables.split(of_y[y_depth - 1])
            if is_wanted:
                read[y_depth] = _read(found, _Stratum(x, y, across, down, tables), parents)
        above, nodes = read, nodes.split(across)
    return found


def _is_always_read(x: Variable, y: Variable, x_depth: int, y_depth: int) -> bool:
    return (
        x_depth + y_depth <= min(_DEEPEST, math.log2(len(x.codes)) - _DEPTHS_LEFT)
        or y_depth < (1 if x.ordered else _SPLITS_FOR_LABELS)
        or x_depth < (1 if y.ordered else _SPLITS_FOR_LABELS)
    )


class _Stratum:
    """The tables of one pair of depths. Only those with rows on all four sides are `live`."""

    def __init__(
        self, x: Variable, y: Variable, across: Split, down: Split, tables: _Cells
    ) -> None:
        self.tables = tables.cells
        self.corners = 2 * across.sides + down.sides
        every = _tabulated(self.tables, self.corners)
        rows, in_x, in_y = margins(every)
        self.is_live = (in_x > 0) & (in_x < rows) & (in_y > 0) & (in_y < rows)
        self.counts, self.rows = every[:, self.is_live], rows[self.is_live]
        self.idle_rows = np.where(self.is_live, 0, rows - 1)
        self.a_row = _a_row_of_each(self.tables)
        self.effects = self._design_effects(tables.parts)

        a_row = self.a_row[self.is_live]
        of_x, of_y = across.shares[x.codes[a_row]], down.shares[y.codes[a_row]]
        self.shares = of_x * of_y
        self.ordered_shares = of_x**x.ordered * of_y**y.ordered
        self.is_ordered = x.ordered and y.ordered and min(x.values, y.values) > 2
        has_labels = any(not each.ordered and each.values > 2 for each in (x, y))
        self.z_score = _LABELS_Z_SCORE if has_labels else _ORDERED_Z_SCORE

    def _design_effects(self, parts: Labels | None) -> EachTable:
        if parts is None:
            return np.ones(len(self.rows))
        tables = self.tables[_a_row_of_each(parts)]
        is_live = self.is_live[tables]
        places = np.cumsum(self.is_live) - 1
        own = _tabulated(parts, self.corners)[:, is_live]
        return design_effects(self.counts, own, places[tables[is_live]])


def _read(found: Scan, stratum: _Stratum, parents: list[_Parent]) -> _Parent:
    """Add a stratum to `found`."""
    rows, effects = len(stratum.tables), stratum.effects
    densities = np.zeros(len(stratum.a_row))
    for parent in parents:
        densities += _DECAY * parent.densities[stratum.a_row] / len(parents)
    passes_much = float(densities @ stratum.idle_rows) > _MUCH_PASSED * rows
    if not stratum.is_live.any():
        return _Parent(densities[stratum.tables], passes_much)

    # Here a table is as many independent rows as it is worth.
    seen = evidence(stratum.counts / effects)
    prior = densities[stratum.is_live] * stratum.rows / effects
    prior = np.clip(prior, -seen.room, seen.room)
    # A table of a few rows cannot show all that it holds, so there some of the prediction stands.
    hidden = np.maximum(1 - seen.power, 0) * np.minimum(_BLIND_ROWS * effects / stratum.rows, 1)
    surprises = seen.nats - (1 - hidden) * prior
    weights = _weights(stratum, seen, prior, surprises)
    nats = effects * (prior + weights * surprises)
    variances = seen.power * effects**2 / 2
    least = np.maximum(
        stratum.shares / max(_CAUTIOUS_SHARE, _FEW_ROWS / rows), 2 * stratum.ordered_shares
    )
    cautious = np.maximum(weights, np.minimum(least, 1) ** 2)

    found.value += nats.sum() / rows
    found.noise += np.sum(weights**2 * variances) / rows**2
    found.predicted += np.sum(nats - weights * effects * seen.nats) / rows
    found.unresolved += nats[stratum.rows < _FEW_ROWS * effects].sum() / rows
    if stratum.is_ordered:
        is_edge = (stratum.counts.min(axis=0) == 0) & (stratum.rows < _EDGE_ROWS * effects)
        found.at_edges += nats[is_edge].sum() / rows
    found.cautious += np.sum(effects * (prior + cautious * surprises)) / rows
    found.cautious_noise += np.sum(cautious**2 * variances) / rows**2
    ratios = np.zeros((4, len(densities)))
    ratios[:, stratum.is_live] = weights * log_ratios(stratum.counts)
    found.ratios += ratios.ravel()[stratum.corners * len(densities) + stratum.tables]

    densities[stratum.is_live] = nats / stratum.rows
    counted = weights.max() > _LEAST_WEIGHT and nats.sum() > _LEAST_ERRORS * math.sqrt(rows)
    return _Parent(densities[stratum.tables], counted or passes_much)


def _weights(
    stratum: _Stratum, seen: Evidence, prior: EachTable, surprises: EachTable
) -> EachTable:
    """How far each table's own reading counts, against what its parents predict.

    A normal prior of variance τ² on a table's z-score gives the weight (τ² / (1 + τ²))².
    """
    signal = _BOLDNESS * 2 * np.maximum(prior, 0)
    weights = np.clip(stratum.shares / _WHOLE_SHARE, signal / (1 + signal), 1) ** 2
    weights[seen.nats > math.log(len(weights)) + _STRIKING] = 1
    rest = 1 - weights
    excess, chance = rest @ surprises, stratum.z_score * math.sqrt(rest**2 @ seen.power / 2)
    if excess > chance > 0:
        weights += rest * (1 - (chance / excess) ** 4)
    return weights


def _tabulated(labels: Labels, corners: Labels) -> Counts:
    count = labels.max() + 1
    return np.bincount(corners * count + labels, minlength=4 * count).reshape(4, -1).astype(float)


def _a_row_of_each(labels: Labels) -> Int[np.ndarray, " labels"]:
    rows = np.empty(labels.max() + 1, np.intp)
    rows[labels] = np.arange(len(labels))
    return rows
